#include "wrap/writer/roster.h"

#include "util/file.h"
#include "wrap/writer/bells.h"
#include "wrap/writer/meters/meters.h"
#include "wrap/writer/open_calls.h"

#include <signal.h>
#include <string.h>

/* At one time. Each has a thread here, and keeps its shared memory in use. */
enum { MOST_PROCESSES = 4096 };

static void drain_processes(gt_roster *roster)
{
    for (size_t i = 0; i < roster->processes.count; i++)
        gt_process_look(roster->processes.items[i]);
    gt_ticks_add(&roster->ticks, gt_read_clocks(roster->run->cycles));
    for (size_t i = 0; i < roster->processes.count; i++)
        gt_process_take_definitions(roster->processes.items[i]);
    for (size_t i = 0; i < roster->recordings.count; i++) {
        gt_recording *recording = roster->recordings.items[i];
        gt_capture_settle(&recording->capture, recording->sink, roster->run->cycles);
    }
    for (size_t i = 0; i < roster->processes.count; i++)
        gt_process_drain(roster->processes.items[i]);
}

static bool is_same_rank(gt_identity a, gt_identity b)
{
    return a.rank == b.rank && (a.size == b.size || a.size < 0 || b.size < 0);
}

static gt_identity identity_of(const gt_process *process)
{
    int32_t rank = __atomic_load_n(&process->segment->worker_rank, __ATOMIC_RELAXED);
    int32_t size = __atomic_load_n(&process->segment->worker_size, __ATOMIC_RELAXED);
    if (rank >= 0 && rank != gt_worker_rank() && gt_is_rank_and_size(rank, size))
        return (gt_identity){process->origin.pid, rank, size};
    return (gt_identity){process->origin.pid, process->origin.rank, process->origin.size};
}

/* A process belongs to the program's trace, unless a launcher beneath us made it another rank.
 * Whether the program is such a launcher or has only set RANK for itself cannot be told, so its
 * trace goes to the first rank that appears, unless it has shown itself to be a different one. */
static gt_recording *recording_for(gt_roster *roster, const gt_process *process)
{
    gt_recording *own = roster->recordings.items[0];
    gt_identity who = identity_of(process), ours = gt_guess_identity(0);
    if (who.rank < 0 || (who.rank == ours.rank && who.size == ours.size))
        return own;
    drain_processes(roster); /* to know all that the program did before this one started */
    for (size_t i = !roster->is_handed_over; i < roster->recordings.count; i++)
        if (is_same_rank(roster->recordings.items[i]->who, who))
            return roster->recordings.items[i];
    bool is_rank = own->has_mpi_process || (own->sink && gt_sink_rows(own->sink, GT_TRACE_GPU));
    if (roster->is_handed_over || (is_rank && who.rank != gt_max(own->who.rank, 0)))
        return gt_recording_open(&roster->recordings, roster->run, who, 0);
    roster->is_handed_over = true;
    if (!own->has_mpi_process)
        gt_recording_hand_over(own, who);
    return own;
}

void gt_roster_refuse(gt_roster *roster, pid_t pid, const char *why)
{
    char *line = gt_format("process %d runs unrecorded: %s", pid, why);
    gt_recording_lose_track(roster->recordings.items[0], line);
    free(line);
}

/* So that it does not wait for us. */
static void turn_away(int memory)
{
    const uint32_t yes = 1;
    gt_write_at(memory, &yes, sizeof yes, offsetof(gt_segment, closed));
    gt_write_at(memory, &yes, sizeof yes, offsetof(gt_segment, is_admitted));
}

void gt_roster_add(gt_roster *roster, int memory, pid_t pid)
{
    if (!gt_process_is_memory(memory)) {
        gt_roster_refuse(roster, pid, "what it has sent is not gtwrap's buffers");
        return;
    }
    bool has_room = roster->processes.count < MOST_PROCESSES;
    gt_process *process = has_room ? gt_process_attach(memory, pid, roster->run) : NULL;
    if (!process) {
        char *why = has_room ? gt_format("the writer cannot map its buffers: %s", strerror(errno))
                             : gt_format("%d others are being recorded", MOST_PROCESSES);
        gt_roster_refuse(roster, pid, why);
        free(why);
        turn_away(memory);
        return;
    }
    for (size_t i = 0; i < roster->processes.count; i++)
        if (roster->processes.items[i]->pid == pid)
            gt_process_note_exec(roster->processes.items[i]);
    process->ticks = &roster->ticks;
    process->recordings = &roster->recordings;
    process->bell = gt_bell_attach(process->segment);
    gt_process_join(process, recording_for(roster, process));
    gt_push(&roster->processes, process);
}

/* A process asks again, once, if it has become a launcher's worker since it came. MPI has the last
 * word. */
static void readmit(gt_roster *roster, gt_process *process)
{
    gt_process_look(process);
    if (process->was_readmitted)
        gt_process_damaged(process, "the header");
    if (process->is_damaged)
        return;
    process->was_readmitted = true;
    gt_recording *recording =
        process->has_rank ? process->recording : recording_for(roster, process);
    if (recording != process->recording && !process->has_rank && !process->is_damaged)
        gt_process_join(process, recording);
    recording->has_worker = recording->has_worker || process->segment->worker_rank >= 0;
    process->segment->is_admitted = 1;
}

void gt_roster_drain(gt_roster *roster)
{
    for (size_t i = 0; i < roster->processes.count; i++)
        if (!roster->processes.items[i]->segment->is_admitted)
            readmit(roster, roster->processes.items[i]);
    drain_processes(roster);
}

/* For good, whoever gets its pid next. */
void gt_roster_note_deaths(gt_roster *roster)
{
    for (size_t i = 0; i < roster->processes.count; i++) {
        gt_process *process = roster->processes.items[i];
        process->is_dead =
            process->is_dead || (process->pid > 0 && kill(process->pid, 0) != 0 && errno == ESRCH);
    }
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
void gt_roster_commit(gt_roster *roster, int64_t now_ns, const char *ended)
{
    for (size_t i = roster->processes.count; i-- > 0;) {
        gt_process *process = roster->processes.items[i];
        gt_process_catch_up(process, now_ns);
        gt_placement_note(process);
        bool is_in_call = gt_open_calls_note(process, now_ns, now_ns - polling_within(ended));
        if (ended || process->is_damaged || (process->is_dead && !is_in_call)) {
            gt_process_detach(process);
            roster->processes.items[i] = roster->processes.items[--roster->processes.count];
        }
    }
    for (size_t i = 0; i < roster->recordings.count; i++) {
        gt_recording *recording = roster->recordings.items[i];
        if (ended && *ended && recording->sink)
            gt_sink_set_text(recording->sink, "ended", ended);
        gt_recording_commit(recording, now_ns);
    }
}
