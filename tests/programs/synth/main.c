/* gtsynth: the traces of a large job that never ran, and the truth that was planted in them. */
#include "tests/programs/synth/truth.h"
#include "util/cores.h"
#include "util/file.h"
#include "util/memory.h"
#include "util/options.h"
#include "util/progress.h"
#include "util/text.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RANKS = 1 << 24, MOST_WORKERS = 64 };
#define MOST_EVENTS (INT64_C(1) << 40)

static const char *ranks = "64", *events = "1000000", *per_host = "4", *seed = "1", *straggler,
                  *delay = "300us";

static const gt_option options[] = {
    {"ranks", 'n', "N", "this many ranks (default 64)", .value = &ranks},
    {"events", 0, "N", "about this many events in all (default 1000000)", .value = &events},
    {"ranks-per-host", 0, "N", "so many share a clock (default 4)", .value = &per_host},
    {"seed", 0, "N", "the same seed gives the same job (default 1)", .value = &seed},
    {"straggler", 0, "RANK", "the rank that is late (default by the seed)", .value = &straggler},
    {"delay", 0, "TIME", "by how much, in each step (default 300us)", .value = &delay},
    {0}};

static const gt_command command = {
    .name = "gtsynth",
    .usage = "[OPTIONS] FOLDER",
    .summary = "Simulates a job, and fills a new FOLDER with its traces and with truth.json.",
    .examples = "gtsynth --ranks 4096 --events 100000000 run\n",
    .tables = {options}};

typedef struct {
    gt_synth_job job;
    gt_synth_totals *totals;
    char *draft;
} task;

static int64_t parse_count(const char *option, const char *text, int64_t least, int64_t most)
{
    int64_t count = 0;
    if (!gt_parse_count(text, &count) || count < least || count > most)
        gt_usage_error("%s takes a number from %lld to %lld, not '%s'", option, (long long)least,
                       (long long)most, text);
    return count;
}

static gt_synth_job parse_job(void)
{
    gt_synth_job job = {.ranks = (int)parse_count("--ranks", ranks, 2, MOST_RANKS),
                        .per_host = (int)parse_count("--ranks-per-host", per_host, 1, MOST_RANKS),
                        .seed = (uint64_t)parse_count("--seed", seed, 0, UINT32_MAX)};
    job.straggler = straggler ? (int)parse_count("--straggler", straggler, 0, job.ranks - 1)
                              : (int)(gt_mix(job.seed, 0) % (uint64_t)job.ranks);
    if (!gt_parse_time(delay, &job.delay_ns) || job.delay_ns > GT_SECOND / 10)
        gt_usage_error("--delay takes a time of up to 100ms, not '%s'", delay);
    gt_synth_shape(&job, parse_count("--events", events, 1, MOST_EVENTS));
    return job;
}

/* Zeroed, and the same for the workers. */
static void *share(int64_t count, size_t size)
{
    void *memory =
        mmap(NULL, (size_t)count * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        gt_die("out of memory: %s", strerror(errno));
    return memory;
}

/* By processes, since HDF5 serves one thread at a time. Exits if an item fails. */
static void in_parallel(const char *what, const task *given, int64_t count,
                        bool (*work)(const task *, int64_t))
{
    _Atomic int64_t *next = share(1, sizeof *next);
    gt_progress_begin(what, (uint64_t)count);
    for (int64_t i = gt_min(gt_min((int64_t)gt_cores(), MOST_WORKERS), count); i > 0; i--) {
        pid_t worker = fork();
        if (worker)
            continue;
        for (int64_t item; (item = (*next)++) < count; gt_progress_add(1))
            if (!work(given, item)) {
                *next = count;
                _exit(GT_EXIT_FAULT);
            }
        _exit(GT_EXIT_OK);
    }
    bool has_failed = false;
    for (int status = 0; wait(&status) > 0;) {
        has_failed |= status != 0;
        if (WIFSIGNALED(status))
            gt_say("a worker ended by signal %d", WTERMSIG(status));
    }
    gt_progress_end();
    if (has_failed)
        exit(GT_EXIT_FAULT);
    if (*next < count)
        gt_die("cannot start a process; see ulimit -u");
}

static bool time_step(const task *given, int64_t step)
{
    given->job.origins[step + 1] = gt_synth_step_length(&given->job, step);
    return true;
}

static bool record_rank(const task *given, int64_t rank)
{
    return gt_synth_record(&given->job, (int)rank, given->draft, &given->totals[rank]);
}

/* Traces of an earlier job must not mix with these. */
static char *begin_folder(char *folder)
{
    for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/';)
        folder[--end] = '\0';
    if (rmdir(folder) != 0 && errno != ENOENT)
        gt_die("cannot use %s: %s; name a new folder", folder, strerror(errno));
    char *draft = gt_draft_path(folder);
    gt_remove_on_exit(draft);
    if (!gt_prepare_folder_of(folder) || mkdir(draft, 0777) != 0)
        gt_die("cannot create %s: %s", folder, strerror(errno));
    return draft;
}

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    if (gt_options_parse(&command, argc, argv) != 1)
        gt_usage_error("name one folder to write to");
    signal(SIGXFSZ, SIG_IGN);
    task given = {.job = parse_job()};
    gt_synth_job *job = &given.job;
    job->origins = share(job->steps + 1, sizeof *job->origins);
    given.totals = share(job->ranks, sizeof *given.totals);
    given.draft = begin_folder(argv[0]);

    in_parallel("simulating", &given, job->steps, time_step);
    gt_synth_add_up_origins(job);
    in_parallel("writing traces", &given, job->ranks, record_rank);
    if (!gt_synth_write_truth(job, given.totals, given.draft))
        exit(GT_EXIT_FAULT);
    if (rename(given.draft, argv[0]) != 0)
        gt_die("cannot create %s: %s", argv[0], strerror(errno));
    gt_remove_on_exit(NULL);
    free(given.draft);
    gt_say("%s holds a synthetic job of %d ranks and %lld events; rank %d is the straggler",
           argv[0], job->ranks, (long long)gt_synth_events(job), job->straggler);
    return GT_EXIT_OK;
}
