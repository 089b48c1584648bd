/* gtwriter: drains the rings of one gtwrap's processes into traces. See wrap/protocol.h. */
#include "util/memory.h"
#include "util/text.h"
#include "wrap/collect/socket.h"
#include "wrap/witness.h"
#include "wrap/writer/afterwards.h"
#include "wrap/writer/bells.h"
#include "wrap/writer/control.h"
#include "wrap/writer/intrusion.h"
#include "wrap/writer/meters/meters.h"
#include "wrap/writer/process.h"
#include "wrap/writer/samples/perf_buffer.h"
#include "wrap/writer/samples/sampler.h"
#include "wrap/writer/schedule.h"
#include "wrap/writer/stacks/symbols.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { COMMAND_LIMIT = 32 << 10 };

typedef struct {
    int fd;
    pid_t pid;
} caller;

static gt_run run;
static gt_tick_map ticks;
static gt_recordings recordings; /* the first is the program's own */
static GT_VECTOR(gt_process *) processes;
static GT_VECTOR(caller) callers; /* connected, but their memory has not come yet */

static gt_recording *new_recording(gt_identity who, unsigned reasons)
{
    gt_recording *recording = gt_recording_open(&run, who, gt_first_reasons(&run) | reasons);
    gt_push(&recordings, recording);
    return recording;
}

static bool is_same_rank(gt_identity a, gt_identity b)
{
    return a.rank == b.rank && (a.size == b.size || a.size < 0 || b.size < 0);
}

static void drain_processes(void)
{
    for (size_t i = 0; i < processes.count; i++)
        gt_process_look(processes.items[i]);
    gt_ticks_add(&ticks, gt_read_clocks(run.cycles));
    for (size_t i = 0; i < processes.count; i++)
        gt_process_take_definitions(processes.items[i]);
    for (size_t i = 0; i < recordings.count; i++)
        gt_capture_settle(&recordings.items[i]->capture, recordings.items[i]->sink, run.cycles);
    for (size_t i = 0; i < processes.count; i++)
        gt_process_drain(processes.items[i]);
}

/* A process belongs to the program's trace, unless a launcher beneath us made it another rank.
 * Whether the program is such a launcher or has only set RANK for itself cannot be told, so its
 * trace goes to the first rank that appears, unless it has shown itself to be a different one. */
static gt_recording *recording_for(const gt_process *process)
{
    static bool is_handed_over;
    const gt_segment *segment = process->segment;
    gt_recording *own = recordings.items[0];
    gt_identity who = {process->own_pid, segment->rank, segment->size}, ours = gt_guess_identity(0);
    if (segment->worker_rank >= 0 && segment->worker_rank != gt_worker_rank())
        who = (gt_identity){process->own_pid, segment->worker_rank, segment->worker_size};
    if (who.rank < 0 || (who.rank == ours.rank && who.size == ours.size))
        return own;
    drain_processes(); /* to know all that the program did before this one started */
    for (size_t i = !is_handed_over; i < recordings.count; i++)
        if (is_same_rank(recordings.items[i]->who, who))
            return recordings.items[i];
    bool is_rank = own->has_mpi_process || (own->sink && gt_sink_rows(own->sink, GT_TRACE_GPU));
    if (is_handed_over || (is_rank && who.rank != gt_max(own->who.rank, 0)))
        return new_recording(who, 0);
    is_handed_over = true;
    if (!own->has_mpi_process)
        gt_recording_hand_over(own, who);
    return own;
}

/* False if the caller has not sent anything yet. */
static bool take_memory(caller from)
{
    gt_fd_message message;
    gt_fd_message_init(&message, -1);
    if (recvmsg(from.fd, &message.header, 0) < 0 && errno == EAGAIN)
        return false;
    int memory = gt_fd_message_get(&message);
    gt_process *process = memory < 0 ? NULL : gt_process_attach(memory, from.pid, &run);
    if (process) {
        for (size_t i = 0; i < processes.count; i++)
            if (processes.items[i]->pid == from.pid)
                gt_process_note_exec(processes.items[i]);
        process->ticks = &ticks;
        process->bell = gt_bell_attach(process->segment);
        process->new_recording = new_recording;
        gt_process_join(process, recording_for(process));
        gt_push(&processes, process);
    }
    if (memory >= 0)
        close(memory);
    close(from.fd);
    return true;
}

/* An abstract socket has no permissions, so other users are turned away here. */
static void admit_processes(void)
{
    for (int fd; (fd = accept4(GT_FD_LISTEN, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        struct ucred peer;
        socklen_t size = sizeof peer;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
            close(fd);
        else if (!take_memory((caller){fd, peer.pid}))
            gt_push(&callers, (caller){fd, peer.pid});
    }
    for (size_t i = callers.count; i-- > 0;)
        if (take_memory(callers.items[i]))
            callers.items[i] = callers.items[--callers.count];
}

/* A process asks again if it has become a launcher's worker since it came. */
static void readmit_processes(void)
{
    for (size_t i = 0; i < processes.count; i++) {
        gt_process *process = processes.items[i];
        if (process->segment->is_admitted)
            continue;
        gt_recording *recording = recording_for(process);
        if (recording != process->recording)
            gt_process_join(process, recording);
        recording->has_worker = recording->has_worker || process->segment->worker_rank >= 0;
        process->segment->is_admitted = 1;
    }
}

/* Returns a time before which all that has ended is then taken. */
static int64_t drain(void)
{
    int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    admit_processes();
    readmit_processes();
    drain_processes();
    gt_symbols_exchange();
    return now_ns;
}

/* For good, whoever gets its pid next. */
static bool is_dead(const gt_process *process)
{
    return process->is_dead || (process->pid > 0 && kill(process->pid, 0) != 0 && errno == ESRCH);
}

/* How lately a thread must have polled to count as polling still. We hear of a kill only once the
 * kernel has taken the process apart, which is slow for one with much memory or a GPU. */
static int64_t polling_within(const char *ended)
{
    if (!ended)
        return 100 * GT_MS;
    return strcmp(ended, "exit 0") == 0 ? 0 : 5 * GT_SECOND;
}

/* A process that died in an MPI call stays, so that every commit shows that call. */
static void commit(const char *ended)
{
    for (size_t i = 0; i < processes.count; i++)
        processes.items[i]->is_dead = is_dead(processes.items[i]);
    int64_t now_ns = drain();
    for (size_t i = processes.count; i-- > 0;) {
        gt_process *process = processes.items[i];
        gt_process_catch_up(process, now_ns);
        gt_placement_note(process);
        bool is_in_call =
            gt_process_note_open_calls(process, now_ns, now_ns - polling_within(ended));
        if (ended || (process->is_dead && !is_in_call)) {
            gt_process_detach(process);
            processes.items[i] = processes.items[--processes.count];
        }
    }
    gt_meters_drain(recordings.items[0], ended);
    for (size_t i = 0; i < recordings.count; i++) {
        if (ended && *ended && recordings.items[i]->sink)
            gt_sink_set_text(recordings.items[i]->sink, "ended", ended);
        gt_recording_commit(recordings.items[i], now_ns);
    }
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
    bool is_alert = gt_plan_reasons(&run.plan) || run.plan.duration_ns || callers.count ||
                    run.collectors & (GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES);
    for (size_t i = 0; i < processes.count; i++)
        is_alert = is_alert || needs_watching(processes.items[i], now_ns);
    return is_alert ? 10 * GT_MS : 100 * GT_MS;
}

/* True once the program or supervisor has ended. */
static bool wait_for_work(int64_t now_ns)
{
    struct pollfd watched[] = {{GT_FD_CONTROL, POLLIN, 0},
                               {gt_bells_descriptor(), POLLIN, 0},
                               {GT_FD_LISTEN, POLLIN, 0},
                               {callers.count ? callers.items[0].fd : -1, POLLIN, 0},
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
    for (; run.tmpdir && moved < recordings.count && gt_control_listen()->sigterms; moved++)
        gt_recording_move_home(recordings.items[moved], gt_control_show_progress);
}

/* A shell script that is signalled leaves its children running. */
static void signal_program(pid_t program)
{
    kill(program, (int)run.plan.kill_signal);
    for (size_t i = 0; i < processes.count; i++)
        if (processes.items[i]->pid > 0 && processes.items[i]->pid != program &&
            !processes.items[i]->is_dead)
            kill(processes.items[i]->pid, (int)run.plan.kill_signal);
}

/* Returns when it began. */
static int64_t work(gt_schedule *schedule, pid_t program)
{
    int64_t now_ns = drain();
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
    gt_schedule schedule = gt_schedule_begin(&run, &recordings);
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
    gt_symbols_finish(&recordings);
    GT_VECTOR(char *) paths = {0};
    for (size_t i = 0; i < recordings.count; i++) {
        gt_control_show_progress();
        char *path = NULL;
        if (is_mere_launcher(recordings.items[i]))
            gt_recording_discard(recordings.items[i]);
        else
            path = gt_recording_seal(recordings.items[i], gt_control_show_progress);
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
    gt_ticks_add(&ticks, started);
    if (!new_recording(gt_guess_identity((int)pid), 0)->sink)
        return GT_EXIT_FAULT;
    gt_meters_start(&run);
    record_until_end((pid_t)pid);
    finish();
    return GT_EXIT_OK;
}
