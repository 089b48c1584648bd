/* One rank's trace, from taking its name to sealing it. The writer's main thread only. */
#ifndef GT_WRITER_RECORDING_H
#define GT_WRITER_RECORDING_H

#include "wrap/collect/plan.h"
#include "wrap/protocol.h"
#include "wrap/writer/capture.h"
#include "wrap/writer/other_ranges.h"
#include "wrap/writer/samples/faults.h"

/* What all the recordings of one gtwrap have in common. */
typedef struct {
    const char *pattern, *command, *cuda_note, *mpi_note;
    const char *tmpdir; /* or NULL */
    bool force, cycles;
    unsigned collectors;
    gt_plan plan;
    int64_t start_ns;
    int64_t released_ns; /* when --delay or gtctl last let capture start; GT_NEVER while held */
} gt_run;

typedef struct {
    const gt_run *run;
    gt_sink *sink; /* NULL after a failure that has been said */
    char *stem;    /* its name in the end, less .h5 */
    char *path;    /* where it lies now; NULL if it could not be begun */
    char *local;   /* the folder in --tmpdir that it lies in, or NULL */
    gt_capture capture;
    gt_other_ranges other_ranges;
    bool has_news; /* of what it is a trace of, which should not wait for the next commit */
    gt_identity who;
    uint32_t processes; /* ever attached */
    unsigned collectors;
    bool has_mpi_process, has_worker;
    uint32_t gpu_unflushed; /* processes that CUPTI may still owe records */
    bool gpu_records_missing;
    /* The earliest gpu_known_ns of its processes as of the next commit, and of those now gone. */
    int64_t gpu_known_ns, gpu_lost_ns;
    uint64_t lost;
    /* Once a process cannot be followed, a hole covers all the time up to each commit. */
    int64_t unknown_until_ns; /* 0 before */
    uint64_t untracked;       /* such processes that no hole counts yet */
    bool has_given_up_counts;
    gt_map demangled;         /* from a symbol's string number to its name's */
    gt_map locations, stacks; /* their numbers plus 1; see stacks/code.c */
    gt_sampling_faults sampling;
} gt_recording;

typedef GT_VECTOR(gt_recording *) gt_recordings;

/* Adds it to `all`. Its capture is off at first as the plan has it, and for those `reasons`. */
gt_recording *gt_recording_open(gt_recordings *all, const gt_run *run, gt_identity who,
                                unsigned reasons);

/* MPI has the last word on the rank, which may change the file's name. */
void gt_recording_set_rank(gt_recording *recording, int rank, int size);

/* Whether it has, or may have had, any NVTX or GPU event. */
bool gt_recording_has_work(const gt_recording *recording);

/* Makes it the trace of that rank, and of that process if the program has recorded no work. */
void gt_recording_hand_over(gt_recording *recording, gt_identity who);

void gt_recording_add_collectors(gt_recording *recording, unsigned collectors);

/* Keeps why that collector has no data, or less. A later note replaces an earlier one. */
void gt_recording_note(gt_recording *recording, unsigned collector, const char *why);

/* The string number of a kernel's name as its programmer wrote it. */
uint32_t gt_recording_demangle(gt_recording *recording, uint32_t number, const char *symbol);

/* If it bears on the capture. */
void gt_recording_add_stall(gt_recording *recording, gt_stall_row row, const char *name);

/* Records were lost within that time; or without any, and were then work of that launch unless
 * `correlation` is 0. These need a sink. */
void gt_recording_add_hole(gt_recording *recording, gt_interval time, uint64_t count);
void gt_recording_add_unplaced(gt_recording *recording, uint64_t count, uint64_t correlation);

/* What one of its processes does, and has done, is not known. Says `why`, the first time. */
void gt_recording_lose_track(gt_recording *recording, const char *why);

/* Everything up to `now_ns` has been added. */
void gt_recording_commit(gt_recording *recording, int64_t now_ns);

/* Moves the trace from --tmpdir to its name, if it is still there. Writing can go on. */
void gt_recording_move_home(gt_recording *recording, void (*progress)(void));

/* After the last commit. These free the recording. Sealing returns where the trace is, or NULL;
 * the caller frees that. */
char *gt_recording_seal(gt_recording *recording, void (*progress)(void));
void gt_recording_discard(gt_recording *recording);

#endif
