#include "wrap/writer/samples/sampler.h"

#include "wrap/perf_event.h"
#include "wrap/writer/samples/perf_buffer.h"
#include "wrap/writer/samples/sample.h"
#include "wrap/writer/task.h"
#include "wrap/writer/thread_rows.h"

#include <dirent.h>
#include <string.h>
#include <sys/resource.h>

/* The first is for the main thread. */
enum { LARGE_BUFFER = 4 << 20, MEDIUM_BUFFER = 1 << 20, SMALL_BUFFER = 256 << 10 };
enum { MEDIUM_THREADS = 16 };

/* Shorter absences would fill the trace and explain nothing. */
#define SHORTEST_ABSENCE (10 * GT_US)

typedef struct {
    gt_perf_buffer buffer;
    pid_t tid;                  /* as we see it */
    int32_t own_tid;            /* as it sees itself */
    gt_descheduled_row absence; /* that goes on, unless its start is 0 */
    bool has_ended;
} watched_thread;

struct gt_sampler {
    gt_process *process;
    const gt_run *run;
    GT_VECTOR(watched_thread) threads;
    GT_VECTOR(pid_t) born;
    bool has_lost_track, has_execed;
    int64_t compared_ns, user_ns; /* when the CPU time was last read, and what it was */
    gt_sampling_faults first;     /* until the process has a recording */
};

/* What ends every record but a sample, and begins that. */
typedef struct {
    uint64_t time;
    uint32_t cpu, reserved;
} record_time;

static int64_t last_birth_ns;

int64_t gt_samplers_last_birth(void)
{
    return last_birth_ns;
}

static gt_sampling_faults *faults_of(gt_sampler *sampler)
{
    gt_recording *recording = sampler->process->recording;
    return recording ? &recording->sampling : &sampler->first;
}

/* Buffers are locked memory. Beyond its own limit, a process shares 512 kB for each core with the
 * user's others, so the first threads must leave some. */
static size_t buffer_size(bool is_main, size_t others)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    size_t size = is_main ? LARGE_BUFFER : others <= MEDIUM_THREADS ? MEDIUM_BUFFER : SMALL_BUFFER;
    while (size > SMALL_BUFFER && size > locked.rlim_cur / (is_main ? 4 : MEDIUM_THREADS))
        size /= 2;
    return size;
}

/* False if there is nothing new to watch. */
static bool watch(gt_sampler *sampler, pid_t tid)
{
    for (size_t i = 0; i < sampler->threads.count; i++)
        if (sampler->threads.items[i].tid == tid)
            return false;
    pid_t pid = sampler->process->pid;
    watched_thread thread = {
        .tid = tid,
        .own_tid = pid == sampler->process->origin.pid ? tid : gt_task_own_tid(pid, tid)};
    size_t size = buffer_size(tid == pid, sampler->threads.count);
    const char *why = gt_perf_buffer_open(&thread.buffer, sampler->run, tid, size);
    int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    if (!why && sampler->run->collectors & GT_COLLECT_SWITCHES && gt_task_is_asleep(pid, tid))
        thread.absence = (gt_descheduled_row){now_ns, .cpu = -1};
    if (!why)
        gt_push(&sampler->threads, thread);
    else if (errno != ESRCH)
        gt_sampling_refused(faults_of(sampler), why);
    else if (tid != pid)
        faults_of(sampler)->missed_threads++;
    return !why;
}

/* A thread may start another before we watch it. */
static void watch_all(gt_sampler *sampler)
{
    char *path = gt_format("/proc/%d/task", sampler->process->pid);
    DIR *tasks = opendir(path);
    free(path);
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        if (*entry->d_name != '.')
            watch(sampler, (pid_t)strtol(entry->d_name, NULL, 10));
    if (tasks)
        closedir(tasks);
}

gt_sampler *gt_sampler_start(gt_process *process, const gt_run *run)
{
    if (!(run->collectors & (GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES)))
        return NULL;
    gt_sampler *sampler = gt_alloc(1, sizeof *sampler);
    sampler->process = process;
    sampler->run = run;
    if (!run->plan.lacks_perf && watch(sampler, process->pid)) {
        watch_all(sampler);
        process->code.mappings.is_reported = run->plan.sample_period_ns > 0;
        process->segment->collectors |=
            run->collectors & (GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES);
    }
    if (run->plan.sample_period_ns)
        gt_mappings_look(&process->code.mappings);
    return sampler;
}

static void end_absence(gt_process *process, watched_thread *thread, int64_t end_ns)
{
    gt_descheduled_row row = thread->absence;
    thread->absence.start_ns = 0;
    row.duration_ns = end_ns - row.start_ns;
    if (!row.start_ns || row.duration_ns < SHORTEST_ABSENCE || !process->recording->sink ||
        !gt_capture_touches(&process->recording->capture, row.start_ns, end_ns))
        return;
    row.thread = gt_thread_row_of(process, thread->own_tid);
    gt_sink_add(process->recording->sink, GT_DESCHEDULED, &row);
}

static void take_switch(gt_sampler *sampler, watched_thread *thread,
                        const struct perf_event_header *record)
{
    const record_time *when = (const void *)(record + 1);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        thread->absence = (gt_descheduled_row){
            gt_perf_time(when->time), .cpu = (int32_t)when->cpu,
            .is_preempted = (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0};
    else
        end_absence(sampler->process, thread, gt_perf_time(when->time));
}

/* After its time: the kind of registers, those, the room for the stack, that, and its size. */
static void take_sample(gt_sampler *sampler, const watched_thread *thread,
                        const struct perf_event_header *record)
{
    const record_time *when = (const void *)(record + 1);
    const uint64_t *word = (const void *)(when + 1);
    if (*word++ != PERF_SAMPLE_REGS_ABI_64)
        return;
    gt_thread_state state = {.time_ns = gt_perf_time(when->time)};
    for (size_t i = 0; i < GT_COUNT(gt_perf_registers); i++)
        state.registers[gt_perf_registers[i]] = *word++;
    if (sampler->run->plan.has_backtraces) {
        state.stack = (const char *)(word + 1);
        state.size = *word ? word[1 + *word / sizeof *word] : 0;
    }
    gt_sample_add(sampler->process, thread->own_tid, sampler->run->plan.sample_period_ns, &state);
}

static void take_mapping(gt_sampler *sampler, const struct perf_event_header *record)
{
    const struct {
        uint32_t pid, tid;
        uint64_t start, length, offset;
        char path[];
    } *mapped = (const void *)(record + 1);
    gt_mappings_add(&sampler->process->code.mappings,
                    (gt_mapping){mapped->start, mapped->start + mapped->length, mapped->offset,
                                 gt_module_get(mapped->path)});
}

static void take_record(gt_sampler *sampler, watched_thread *thread,
                        const struct perf_event_header *record)
{
    const struct {
        uint32_t pid, parent_pid, tid, parent_tid;
    } *task = (const void *)(record + 1);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(sampler, thread, record);
        break;
    case PERF_RECORD_SWITCH:
        take_switch(sampler, thread, record);
        break;
    case PERF_RECORD_MMAP:
        take_mapping(sampler, record);
        break;
    case PERF_RECORD_FORK:
        if (task->pid == (uint32_t)sampler->process->pid)
            gt_push(&sampler->born, (pid_t)task->tid);
        break;
    case PERF_RECORD_EXIT:
        thread->has_ended = true;
        break;
    case PERF_RECORD_COMM: /* the new program attaches for itself */
        sampler->has_execed = sampler->has_execed || record->misc & PERF_RECORD_MISC_COMM_EXEC;
        thread->has_ended = sampler->has_execed;
        break;
    case PERF_RECORD_LOST:
        faults_of(sampler)->lost += ((const uint64_t *)(record + 1))[1];
        sampler->has_lost_track = true;
        thread->absence.start_ns = 0;
        break;
    case PERF_RECORD_THROTTLE:
        faults_of(sampler)->is_throttled = true;
        break;
    default:
        break;
    }
}

static void drain_threads(gt_sampler *sampler)
{
    gt_process *process = sampler->process;
    bool is_over = process->recording->capture.reasons & GT_OFF_OVER || !process->recording->sink;
    size_t kept = 0;
    for (size_t i = 0; i < sampler->threads.count; i++) {
        watched_thread *thread = &sampler->threads.items[i];
        for (const struct perf_event_header *record;
             !thread->has_ended && (record = gt_perf_buffer_next(&thread->buffer));)
            take_record(sampler, thread, record);
        if (is_over)
            end_absence(process, thread, gt_now(CLOCK_MONOTONIC_RAW));
        if (thread->has_ended || is_over)
            gt_perf_buffer_close(&thread->buffer);
        else
            sampler->threads.items[kept++] = *thread;
    }
    sampler->threads.count = kept;
    bool has_news = sampler->has_lost_track;
    if (sampler->has_lost_track)
        gt_mappings_drop_unloaded(&process->code.mappings);
    for (size_t i = 0; i < sampler->born.count && !is_over && !sampler->has_execed; i++) {
        has_news = watch(sampler, sampler->born.items[i]) || has_news;
        last_birth_ns = gt_now(CLOCK_MONOTONIC_RAW);
    }
    if (has_news && !is_over && !sampler->has_execed)
        watch_all(sampler);
    sampler->born.count = 0;
    sampler->has_lost_track = false;
}

/* Whatever keeps threads from being sampled, it shows here. */
static void compare_with_cpu_time(gt_sampler *sampler)
{
    gt_process *process = sampler->process;
    if (process->looked_ns - sampler->compared_ns < GT_SECOND / 4)
        return;
    /* After an exec, the time is another sampler's. */
    int64_t user_ns = process->code.mappings.pid ? gt_task_user_ns(process->pid) : -1;
    if (sampler->compared_ns && user_ns >= sampler->user_ns && sampler->user_ns >= 0 &&
        gt_capture_is_unbroken(&process->recording->capture, sampler->compared_ns)) {
        faults_of(sampler)->used_ns += user_ns - sampler->user_ns;
        faults_of(sampler)->sampled_ns += process->sampled_ns;
    }
    process->sampled_ns = 0;
    sampler->user_ns = user_ns;
    sampler->compared_ns = process->looked_ns;
}

void gt_sampler_drain(gt_sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->run->plan.lacks_perf)
        gt_snapshots_take(sampler->process);
    else
        drain_threads(sampler);
    const gt_plan *plan = &sampler->run->plan;
    if (plan->sample_period_ns && (!plan->lacks_perf || plan->has_timers))
        compare_with_cpu_time(sampler);
    gt_sampling_faults *faults = faults_of(sampler);
    faults->refusal = faults->refusal ? faults->refusal : sampler->first.refusal;
    faults->no_unwinder = sampler->run->plan.has_backtraces ? gt_cfi_lack() : NULL;
}

static bool has_interpreter(const gt_mappings *mappings)
{
    for (size_t i = 0; i < mappings->all.count; i++)
        if (mappings->all.items[i].module->is_interpreter)
            return true;
    return false;
}

void gt_sampler_stop(gt_sampler *sampler)
{
    if (!sampler)
        return;
    gt_process *process = sampler->process;
    for (size_t i = 0; i < sampler->threads.count; i++) {
        end_absence(process, &sampler->threads.items[i], gt_now(CLOCK_MONOTONIC_RAW));
        gt_perf_buffer_close(&sampler->threads.items[i].buffer);
    }
    if (sampler->run->plan.has_python_map && has_interpreter(&process->code.mappings))
        gt_python_map_remove(process->origin.pid);
    /* Not of the scripts that only start the program. */
    bool is_program = process->collectors & (GT_COLLECT_MPI | GT_COLLECT_CUDA) ||
                      process->recording->processes == 1;
    faults_of(sampler)->lacks_python |= is_program && sampler->run->plan.has_backtraces &&
                                        process->code.has_run_interpreter &&
                                        !process->code.has_run_python;
    free(sampler->threads.items);
    free(sampler->born.items);
    free(sampler);
}
