/* gtwriter: drains the rings of one gtwrap's processes into traces. See wrap/protocol.h. */
#include "util/memory.h"
#include "util/text.h"
#include "wrap/witness.h"
#include "wrap/writer/afterwards.h"
#include "wrap/writer/bells.h"
#include "wrap/writer/control.h"
#include "wrap/writer/door.h"
#include "wrap/writer/intrusion.h"
#include "wrap/writer/meters/meters.h"
#include "wrap/writer/roster.h"
#include "wrap/writer/samples/perf_buffer.h"
#include "wrap/writer/samples/sampler.h"
#include "wrap/writer/schedule.h"
#include "wrap/writer/stacks/symbols.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { COMMAND_LIMIT = 32 << 10 };

static gt_run run;
static gt_roster roster = {.run = &run};

/* Returns a time before which all that has ended is then taken. */
static int64_t drain(bool is_last)
{
    int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    gt_door_admit(&roster, is_last);
    gt_roster_drain(&roster);
    gt_symbols_exchange();
    return now_ns;
}

static void commit(const char *ended)
{
    gt_roster_note_deaths(&roster);
    int64_t now_ns = drain(ended);
    gt_meters_drain(roster.recordings.items[0], ended);
    gt_roster_commit(&roster, now_ns, ended);
}

/* The trace is to have its rank and name soon after MPI_Init. A bell there would hold up the ranks
 * just as they set out together. */
static bool needs_watching(const gt_process *process, int64_t now_ns)
{
    bool is_starting_mpi =
        process->collectors & GT_COLLECT_MPI && !process->recording->has_mpi_process;
    return is_starting_mpi || !process->bell || now_ns - process->threads_changed_ns < GT_ALERTNESS;
}

/* Each waking costs a program on the same core, so those that no bell asks for are few. */
static int64_t choose_nap(int64_t now_ns)
{
    /* Where threads come and go, each is to be sampled from near its start. */
    if (now_ns - gt_samplers_last_birth() < GT_ALERTNESS)
        return GT_MS;
    /* Nobody rings for a time to come, for gtctl, for another process's range or for samples. */
    bool is_alert = gt_plan_reasons(&run.plan) || run.plan.duration_ns || gt_door_is_busy() ||
                    run.collectors & (GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES);
    for (size_t i = 0; i < roster.processes.count; i++)
        is_alert = is_alert || needs_watching(roster.processes.items[i], now_ns);
    return is_alert ? 10 * GT_MS : 100 * GT_MS;
}

/* True once the program or supervisor has ended. */
static bool wait_for_work(int64_t now_ns)
{
    struct pollfd watched[] = {{GT_FD_CONTROL, POLLIN, 0},
                               {gt_bells_descriptor(), POLLIN, 0},
                               {gt_door_listener(), POLLIN, 0},
                               {gt_door_caller(), POLLIN, 0},
                               {gt_perf_buffers_alarm(), POLLIN, 0}};
    ppoll(watched, GT_COUNT(watched), &(struct timespec){.tv_nsec = choose_nap(now_ns)}, NULL);
    if (watched[1].revents)
        gt_bells_reset();
    return gt_control_listen()->is_over;
}

/* A SIGKILL may follow, and then the node's disk is out of reach. */
static void leave_tmpdir_after_sigterm(void)
{
    static size_t moved;
    for (; run.tmpdir && moved < roster.recordings.count && gt_control_listen()->sigterms; moved++)
        gt_recording_move_home(roster.recordings.items[moved], gt_control_show_progress);
}

/* A shell script that is signalled leaves its children running. */
static void signal_program(pid_t program)
{
    kill(program, (int)run.plan.kill_signal);
    for (size_t i = 0; i < roster.processes.count; i++)
        if (roster.processes.items[i]->pid > 0 && roster.processes.items[i]->pid != program &&
            !roster.processes.items[i]->is_dead)
            kill(roster.processes.items[i]->pid, (int)run.plan.kill_signal);
}

/* Returns when it began. */
static int64_t work(gt_schedule *schedule, pid_t program)
{
    int64_t now_ns = drain(false);
    gt_schedule_switch(schedule, now_ns);
    leave_tmpdir_after_sigterm();
    if (!gt_schedule_wants_commit(schedule, now_ns))
        return now_ns;
    gt_intrusion_go_on();
    commit(NULL);
    if (gt_schedule_committed(schedule, now_ns))
        signal_program(program);
    return now_ns;
}

static void record_until_end(pid_t program)
{
    gt_schedule schedule = gt_schedule_begin(&run, &roster.recordings);
    for (bool is_over = false; !is_over;) {
        gt_intrusion_begin();
        int64_t now_ns = work(&schedule, program);
        gt_intrusion_end();
        is_over = wait_for_work(now_ns);
    }
    gt_schedule_end(&schedule);
}

/* A launcher none of whose workers are among the --ranks is no rank itself. */
static bool is_mere_launcher(const gt_recording *recording)
{
    return getenv(GT_ENV_RANKS) && !recording->has_worker && !recording->has_mpi_process &&
           !gt_recording_has_work(recording);
}

static void finish(void)
{
    commit(gt_control_listen()->ended);
    leave_tmpdir_after_sigterm();
    gt_symbols_finish(&roster.recordings);
    GT_VECTOR(char *) paths = {0};
    for (size_t i = 0; i < roster.recordings.count; i++) {
        gt_control_show_progress();
        char *path = NULL;
        if (is_mere_launcher(roster.recordings.items[i]))
            gt_recording_discard(roster.recordings.items[i]);
        else
            path = gt_recording_seal(roster.recordings.items[i], gt_control_show_progress);
        if (path)
            gt_push(&paths, path);
    }
    bool goes_on = true;
    for (size_t i = 0; i < paths.count; i++) {
        goes_on = goes_on && gt_run_afterwards(&run.plan, paths.items[i], run.force);
        free(paths.items[i]);
    }
    free(paths.items);
}

/* As it could be typed into a shell again. */
static char *quote_command(char **words)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    char *command = NULL;
    size_t size = 0;
    FILE *out = gt_text_stream(&command, &size);
    for (char **word = words; *word; word++) {
        const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";
        fprintf(out, "%s%s", word == words ? "" : " ", quote);
        for (const char *c = *word; *c; c++)
            fprintf(out, *c == '\'' ? "'\\'%c" : "%c", *c);
        fputs(quote, out);
    }
    fclose(out);
    if (size > COMMAND_LIMIT)
        memcpy(command + COMMAND_LIMIT - 3, "...", 4);
    return command;
}

/* On a thread of its own, so that a slow disk does not delay the program's signals. */
static void *bear_witness(void *unused)
{
    gt_witness_serve(GT_FD_WITNESS);
    return unused;
}

int main(int argc, char **argv)
{
    gt_message_init("gtwrap");
    int64_t pid = 0, force = 0, collectors = 0;
    gt_reading started;
    run.pattern = getenv(GT_ENV_OUTPUT);
    run.cuda_note = getenv(GT_ENV_CUDA_NOTE);
    run.mpi_note = getenv(GT_ENV_MPI_NOTE);
    if (argc < 6 || !gt_parse_count(argv[1], &pid) || !gt_parse_count(argv[2], &started.ticks) ||
        !gt_parse_count(argv[3], &started.ns) || !gt_parse_count(argv[4], &force) || !run.pattern ||
        !run.cuda_note || !run.mpi_note || !gt_parse_count(getenv(GT_ENV_COLLECTORS), &collectors))
        gt_die("gtwriter is started by gtwrap, not by hand");
    pthread_t witness;
    if (pthread_create(&witness, NULL, bear_witness, NULL) != 0)
        close(GT_FD_WITNESS);

    run.command = quote_command(argv + 5);
    run.force = force;
    run.collectors = (unsigned)collectors;
    run.start_ns = started.ns;
    run.cycles = getenv(GT_ENV_CYCLES) != NULL;
    run.plan = gt_plan_read();
    run.tmpdir = getenv(GT_ENV_TMPDIR);
    run.released_ns = gt_plan_reasons(&run.plan) & GT_OFF_HELD ? GT_NEVER : run.start_ns;
    gt_ticks_add(&roster.ticks, started);
    if (!gt_recording_open(&roster.recordings, &run, gt_guess_identity((int)pid), 0)->sink)
        return GT_EXIT_FAULT;
    gt_meters_start(&run);
    record_until_end((pid_t)pid);
    finish();
    return GT_EXIT_OK;
}
