#include "wrap/writer/recording.h"

#include "trace/source.h"
#include "util/file.h"
#include "util/ranks.h"
#include "wrap/writer/kernel_name.h"
#include "wrap/writer/naming.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void set_collectors(gt_sink *sink, const char *fact, unsigned collectors)
{
    static const char *const names[] = {GT_COLLECTOR_NAMES};
    char list[128] = "";
    for (size_t i = 0, used = 0; i < GT_COUNT(names); i++)
        if (collectors & 1U << i)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", used ? "," : "",
                                     names[i]);
    gt_sink_set_text(sink, fact, list);
}

static void set_identity(const gt_recording *recording)
{
    gt_sink_set_number(recording->sink, "rank", recording->who.rank);
    gt_sink_set_number(recording->sink, "size", recording->who.size);
    gt_sink_set_number(recording->sink, "pid", recording->who.pid);
}

static void describe(gt_recording *recording)
{
    gt_sink *sink = recording->sink;
    const gt_run *run = recording->run;
    set_identity(recording);
    gt_sink_set_text(sink, "command", run->command);
    gt_sink_set_text(sink, "host", gt_host_name());
    gt_sink_set_text(sink, "boot_id", gt_host_boot_id());
    gt_sink_set_text(sink, "time_namespace", gt_host_time_namespace());
    gt_sink_set_text(sink, "job", gt_launcher_job());
    gt_sink_set_text(sink, "launch", gt_launcher_launch());
    gt_sink_set_number(sink, "start_ns", run->start_ns);
    set_collectors(sink, "requested", run->collectors);
    set_collectors(sink, "collectors", 0);
    const char *subset = getenv(GT_ENV_SUBSET);
    if (subset)
        gt_sink_set_text(sink, "subset", subset);
    if (getenv(GT_ENV_DOMAINS))
        gt_sink_set_number(sink, "nvtx_filtered", 1);
    if (*run->cuda_note)
        gt_sink_set_text(sink, "cuda_note", run->cuda_note);
    if (*run->mpi_note)
        gt_sink_set_text(sink, "mpi_note", run->mpi_note);
    if (run->plan.skips_symbols)
        gt_sink_set_text(sink, "symbols_note", "gtwrap was given --resolve-symbols false");
    const char *perf_note = getenv(GT_ENV_PERF_NOTE);
    if (perf_note && run->collectors & GT_COLLECT_SWITCHES)
        gt_recording_note(recording, GT_COLLECT_SWITCHES, perf_note);
    if (perf_note && run->collectors & GT_COLLECT_SAMPLES && !run->plan.has_timers)
        gt_recording_note(recording, GT_COLLECT_SAMPLES, perf_note);
}

static bool commit(const gt_recording *recording, int64_t now_ns)
{
    gt_clock_row reading = {gt_now(CLOCK_MONOTONIC_RAW), gt_now(CLOCK_REALTIME)};
    for (int i = 0, tightest = INT_MAX; i < 3; i++) {
        int64_t before = gt_now(CLOCK_MONOTONIC_RAW), realtime = gt_now(CLOCK_REALTIME);
        int64_t spread = gt_now(CLOCK_MONOTONIC_RAW) - before;
        if (spread < tightest) {
            tightest = (int)spread;
            reading = (gt_clock_row){before + spread / 2, realtime};
        }
    }
    gt_sink_add(recording->sink, GT_TRACE_CLOCK, &reading);
    gt_sink_set_number(recording->sink, "end_ns", now_ns);
    gt_sink_set_number(recording->sink, "end_realtime_ns",
                       reading.realtime_ns - (reading.time_ns - now_ns));
    gt_capture_describe(&recording->capture, recording->sink, now_ns);
    return gt_sink_commit(recording->sink);
}

static void abandon(gt_recording *recording)
{
    if (recording->sink)
        gt_sink_close(recording->sink);
    recording->sink = NULL;
}

/* Within the local folder, if there is one. */
static char *take_first_name(const gt_recording *recording, const char *from)
{
    const char *stem = recording->stem, *slash = strrchr(stem, '/');
    char *here = recording->local ? gt_format("%s/%s", recording->local, slash ? slash + 1 : stem)
                                  : gt_strdup(stem);
    char *path = gt_take_name(from, here, recording->who.rank, recording->run->force);
    free(here);
    return path;
}

/* The file is whole before it gets its name, so no reader ever meets half a header. */
static bool begin_file(gt_recording *recording)
{
    char *beside = recording->local ? gt_format("%s/", recording->local) : NULL;
    char *draft = gt_draft_path(beside ? beside : recording->stem);
    if (gt_prepare_folder_of(draft))
        recording->sink = gt_sink_create_trace(draft);
    if (recording->sink) {
        describe(recording);
        if (commit(recording, recording->run->start_ns))
            recording->path = take_first_name(recording, draft);
    }
    int error = errno;
    if (!recording->path) {
        abandon(recording);
        unlink(draft);
    }
    free(draft);
    free(beside);
    errno = error;
    return recording->path;
}

static void leave_local_folder(gt_recording *recording)
{
    if (recording->local)
        rmdir(recording->local);
    free(recording->local);
    recording->local = NULL;
}

static bool begin_local_file(gt_recording *recording)
{
    recording->local = gt_make_local_folder(recording->run->tmpdir);
    if (recording->local && begin_file(recording))
        return true;
    gt_say("cannot write in --tmpdir %s: %s; writing to %s.h5 from the start",
           recording->run->tmpdir, strerror(errno), recording->stem);
    leave_local_folder(recording);
    return false;
}

gt_recording *gt_recording_open(gt_recordings *all, const gt_run *run, gt_identity who,
                                unsigned reasons)
{
    gt_recording *recording = gt_alloc(1, sizeof *recording);
    gt_push(all, recording);
    reasons |= (gt_plan_reasons(&run->plan) & GT_OFF_RANGE) |
               (run->released_ns == GT_NEVER ? GT_OFF_HELD : 0);
    *recording = (gt_recording){.run = run,
                                .who = who,
                                .gpu_known_ns = GT_NEVER,
                                .gpu_lost_ns = GT_NEVER,
                                .demangled = GT_MAP_OF(uint32_t),
                                .locations = GT_MAP_OF(uint32_t),
                                .stacks = GT_MAP_OF(uint32_t)};
    gt_capture_init(&recording->capture, reasons, run->plan.ranges, run->start_ns,
                    run->released_ns);
    gt_expansion name;
    errno = ENAMETOOLONG; /* the supervisor has ruled out the pattern's other faults */
    bool expanded = gt_pattern_expand(run->pattern, who, &name);
    recording->stem = gt_strdup(name.stem);
    if (!expanded || !((run->tmpdir && begin_local_file(recording)) || begin_file(recording)))
        gt_say("cannot write %s.h5: %s; the program runs unrecorded", name.stem, strerror(errno));
    else if (run->plan.max_bytes)
        gt_sink_limit(recording->sink, (uint64_t)run->plan.max_bytes);
    return recording;
}

void gt_recording_set_rank(gt_recording *recording, int rank, int size)
{
    recording->who.rank = rank;
    recording->who.size = size;
    recording->has_news = true;
    if (!recording->sink)
        return;
    set_identity(recording);
    gt_expansion name;
    if (!gt_pattern_expand(recording->run->pattern, recording->who, &name) ||
        strcmp(name.stem, recording->stem) == 0)
        return;
    char *path = recording->local
                     ? gt_strdup(recording->path)
                     : gt_take_name(recording->path, name.stem, rank, recording->run->force);
    if (!path) {
        gt_say("cannot rename %s to %s.h5: %s", recording->path, name.stem, strerror(errno));
        return;
    }
    free(recording->path);
    recording->path = path;
    free(recording->stem);
    recording->stem = gt_strdup(name.stem);
}

bool gt_recording_has_work(const gt_recording *recording)
{
    const gt_sink *sink = recording->sink;
    return !sink || gt_sink_rows(sink, GT_TRACE_NVTX) || gt_sink_rows(sink, GT_TRACE_GPU);
}

void gt_recording_hand_over(gt_recording *recording, gt_identity who)
{
    if (!gt_recording_has_work(recording))
        recording->who.pid = who.pid;
    gt_recording_set_rank(recording, who.rank, who.size);
}

void gt_recording_add_collectors(gt_recording *recording, unsigned collectors)
{
    recording->collectors |= collectors;
    recording->has_news = true;
    if (recording->sink)
        set_collectors(recording->sink, "collectors", recording->collectors);
}

void gt_recording_note(gt_recording *recording, unsigned collector, const char *why)
{
    gt_sampling_keep_cause(&recording->sampling, collector, why);
    char *fact = gt_format("%s_note", gt_collector_name(collector));
    if (recording->sink)
        gt_sink_set_text(recording->sink, fact, why);
    free(fact);
}

uint32_t gt_recording_demangle(gt_recording *recording, uint32_t number, const char *symbol)
{
    enum { MOST_REMEMBERED = 1 << 16 };
    if (recording->demangled.count > MOST_REMEMBERED)
        gt_map_clear(&recording->demangled);
    uint32_t *name = gt_map_put(&recording->demangled, number);
    if (!*name) {
        char *text = gt_kernel_name(symbol);
        *name = text ? gt_sink_string(recording->sink, text) : number;
        free(text);
    }
    return *name;
}

void gt_recording_add_stall(gt_recording *recording, gt_stall_row row, const char *name)
{
    if (!recording->sink ||
        !gt_capture_touches(&recording->capture, row.start_ns, row.start_ns + row.duration_ns))
        return;
    row.name = gt_sink_string(recording->sink, name);
    gt_sink_add(recording->sink, GT_TRACE_STALLS, &row);
}

void gt_recording_add_hole(gt_recording *recording, gt_interval time, uint64_t count)
{
    recording->lost += count;
    gt_sink_add(recording->sink, GT_TRACE_HOLES,
                &(gt_hole_row){time.from_ns, gt_max(time.to_ns - time.from_ns, 0), count, 0});
}

/* The launches that they leave unanswered show their time. */
void gt_recording_add_unplaced(gt_recording *recording, uint64_t count, uint64_t correlation)
{
    recording->lost += count;
    recording->gpu_records_missing = true;
    gt_sink_add(recording->sink, GT_TRACE_HOLES,
                &(gt_hole_row){recording->run->start_ns, 0, count, correlation});
}

/* From the start: what is lost may have begun at any time, and damage need not show at once. */
void gt_recording_lose_track(gt_recording *recording, const char *why)
{
    if (!recording->sink)
        return;
    if (!recording->unknown_until_ns) {
        gt_say("%s; reports show the time of %s.h5 as unknown", why, recording->stem);
        recording->unknown_until_ns = recording->run->start_ns;
        recording->has_news = true;
    }
    recording->untracked++;
    recording->gpu_records_missing = true;
}

static void extend_unknown(gt_recording *recording, int64_t now_ns)
{
    int64_t start_ns = recording->run->start_ns;
    gt_recording_add_hole(recording, (gt_interval){recording->unknown_until_ns, now_ns},
                          recording->untracked);
    recording->unknown_until_ns = now_ns;
    recording->untracked = 0;
    if (recording->has_given_up_counts || !gt_sink_rows(recording->sink, GT_TRACE_COMMS))
        return;
    recording->has_given_up_counts = true;
    gt_sink_add(recording->sink, GT_TRACE_MPI_SKIPS,
                &(gt_mpi_skip_row){start_ns, start_ns, 1, .op = GT_OP_UNKNOWN});
}

void gt_recording_commit(gt_recording *recording, int64_t now_ns)
{
    if (!recording->sink)
        return;
    if (recording->unknown_until_ns)
        extend_unknown(recording, now_ns);
    if (recording->collectors & GT_COLLECT_CUDA) {
        gt_sink_set_number(recording->sink, "gpu_complete",
                           !recording->gpu_unflushed && !recording->gpu_records_missing);
        gt_sink_set_number(recording->sink, "gpu_known_ns",
                           gt_min(recording->gpu_known_ns, now_ns));
    }
    gt_sampling_describe(&recording->sampling, recording->run->collectors, recording->sink);
    recording->gpu_known_ns = recording->gpu_lost_ns;
    recording->has_news = false;
    if (commit(recording, now_ns))
        return;
    if (errno == GT_SINK_FULL)
        gt_say("%s has reached --max-size; the program runs on, and the trace ends here",
               recording->path);
    else if (errno == GT_SINK_BEYOND_CAPACITY)
        gt_say(
            "%s has as many names, threads or the like as a trace can hold; the program runs on, "
            "and the trace ends here",
            recording->path);
    else
        gt_say("cannot write %s: %s; the program runs on, and the trace ends here", recording->path,
               strerror(errno));
    abandon(recording);
    gt_capture_order(&recording->capture, GT_OFF_OVER, true, recording->run->cycles);
}

void gt_recording_move_home(gt_recording *recording, void (*progress)(void))
{
    if (!recording->path || !recording->local)
        return;
    char *path = gt_move_home(recording->path, recording->stem, recording->who.rank,
                              recording->run->force, progress);
    if (!path) {
        gt_say("cannot write %s.h5: %s; the trace stays in %s on %s", recording->stem,
               strerror(errno), recording->path, gt_host_name());
        return;
    }
    free(recording->path);
    recording->path = path;
    leave_local_folder(recording);
    if (recording->sink)
        gt_sink_continue(recording->sink, path);
}

static void free_recording(gt_recording *recording)
{
    abandon(recording);
    leave_local_folder(recording);
    gt_capture_free(&recording->capture);
    gt_other_ranges_free(&recording->other_ranges);
    gt_sampling_free(&recording->sampling);
    gt_map_clear(&recording->demangled);
    gt_map_clear(&recording->locations);
    gt_map_clear(&recording->stacks);
    free(recording->stem);
    free(recording->path);
    free(recording);
}

/* The journal stays open meanwhile, so that readers take the trace to be in use. One that has
 * failed has had its line, and is sealed if there is room by now. */
char *gt_recording_seal(gt_recording *recording, void (*progress)(void))
{
    bool is_whole = recording->sink != NULL;
    gt_message_mute(!is_whole);
    bool is_sealed = recording->path && gt_seal(recording->path, progress);
    gt_message_mute(false);
    gt_recording_move_home(recording, progress);
    if (is_whole && is_sealed && recording->lost && !recording->unknown_until_ns)
        gt_say("%s is incomplete (lost records: %llu); reports show that time as unknown",
               recording->path, (unsigned long long)recording->lost);
    if (is_whole && recording->capture.first_ns == GT_NEVER && getenv(GT_ENV_FIRST))
        gt_say("nothing was captured in %s: %s%s", recording->path,
               gt_capture_why_never(&recording->capture),
               gt_other_ranges_nearest(&recording->other_ranges).text);
    char *path = recording->path;
    recording->path = NULL;
    free_recording(recording);
    return path;
}

void gt_recording_discard(gt_recording *recording)
{
    if (recording->path)
        unlink(recording->path);
    free_recording(recording);
}
