#include "merge/merge.h"

#include "merge/rank.h"
#include "util/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static gt_sorter *sorter_of(size_t size, size_t key_words)
{
    return gt_sorter_create(size, key_words, GT_SORTER_MEMORY);
}

/* Clocks are numbered in order of their first ranks. */
static void read_traffic(gt_job *job, gt_traffic *traffic)
{
    size_t clocks_seen = 0;
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_source *source = gt_input_open(&job->inputs.items[i]);
        gt_extract(job, i, source, traffic);
        if (job->inputs.items[i].clock == clocks_seen) {
            size_t count = 0;
            gt_clock_row *readings = gt_source_load(source, GT_TRACE_CLOCK, &count);
            gt_clock_set_realtime(&job->clocks.items[clocks_seen++], readings, count);
            free(readings);
        }
        gt_source_close(source);
    }
}

static void solve_clocks(gt_job *job, gt_traffic *traffic)
{
    if (job->clocks.count > 1) {
        traffic->precedences = sorter_of(sizeof(gt_precedence), 0);
        gt_messages_bound_clocks(job, traffic);
        gt_collectives_bound_clocks(job, traffic);
        if (!gt_clocks_solve(&job->clocks, traffic->precedences))
            gt_say(
                "the traffic between some hosts fits no steady clock; see gtstats -r clock_sync");
        gt_sorter_free(traffic->precedences);
    }
    job->start_ns = GT_NEVER;
    for (size_t c = 0; c < job->clocks.count; c++) {
        const gt_clock *clock = &job->clocks.items[c];
        job->start_ns = gt_min(job->start_ns, gt_curve_apply(&clock->curve, clock->first_ns));
    }
}

static void find_waits(gt_job *job, gt_traffic *traffic, gt_sink *sink)
{
    traffic->queries = sorter_of(sizeof(gt_progress_query), GT_QUERY_KEY);
    gt_collectives_find_waits(job, traffic);
    gt_sorter_free(traffic->entries);
    traffic->messages = sorter_of(sizeof(gt_message_row), 1);
    gt_messages_find_waits(job, traffic);
    gt_sorter_free(traffic->sends);
    gt_sorter_free(traffic->receives);
    gt_write_sorted(sink, GT_TIMELINE_MESSAGES, traffic->messages);
    gt_progress_find_waits(job, traffic);
    gt_sorter_free(traffic->queries);
}

static void write_timeline(gt_job *job, gt_sink *sink)
{
    gt_traffic traffic = {.sends = sorter_of(sizeof(gt_end), GT_END_KEY),
                          .receives = sorter_of(sizeof(gt_end), GT_END_KEY),
                          .entries = sorter_of(sizeof(gt_entry), GT_ENTRY_KEY),
                          .arrivals = sorter_of(sizeof(gt_arrival), GT_ARRIVAL_KEY)};
    read_traffic(job, &traffic);
    solve_clocks(job, &traffic);
    find_waits(job, &traffic, sink);

    gt_devices devices = {0};
    gt_sorter_rewind(traffic.arrivals);
    for (size_t i = 0; i < job->inputs.count; i++)
        gt_rank_write(job, i, traffic.arrivals, &devices, sink);
    gt_sorter_free(traffic.arrivals);
    gt_devices_write(&devices, sink);

    const gt_facts *facts = &job->inputs.items[0].facts;
    gt_sink_set_number(sink, "size", gt_facts_number(facts, "size", -1));
    gt_sink_set_text(sink, "job", gt_facts_text(facts, "job"));
}

bool gt_merge(gt_job *job, const char *draft, const char *name, bool compressed)
{
    if (!gt_job_identify(job))
        return false;
    gt_sink *sink = gt_sink_create_timeline(draft, compressed);
    if (sink)
        write_timeline(job, sink);
    if (!sink || !gt_sink_close(sink))
        return gt_fail("cannot write %s: %s", name, strerror(errno));
    return true;
}

static gt_source *open_merged(gt_job *job)
{
    char *path = gt_format("%s/gtwrap-XXXXXX", gt_temp_folder());
    char *name = gt_format("a temporary timeline in %s (set TMPDIR)", gt_temp_folder());
    gt_source *timeline = NULL;
    int fd = mkstemp(path);
    if (fd < 0) {
        gt_say("cannot write %s: %s", name, strerror(errno));
    } else {
        close(fd);
        gt_remove_on_exit(path);
        if (gt_merge(job, path, name, false))
            timeline = gt_source_open(path);
        unlink(path);
        gt_remove_on_exit(NULL);
    }
    free(name);
    free(path);
    return timeline;
}

static gt_source *open_stored(const char *path)
{
    gt_source *timeline = gt_source_open(path);
    size_t count = 0;
    gt_rank_row *ranks = timeline ? gt_source_load(timeline, GT_TIMELINE_RANKS, &count) : NULL;
    if (count)
        gt_name_missing_ranks(&ranks->rank, sizeof *ranks, count, gt_source_facts(timeline));
    free(ranks);
    return timeline;
}

gt_source *gt_timeline_open(char *const *paths, size_t count)
{
    gt_job job = {0};
    gt_source *timeline = NULL;
    if (gt_job_find(&job, paths, count))
        timeline = job.timeline ? open_stored(job.timeline) : open_merged(&job);
    gt_job_free(&job);
    return timeline;
}
