/* One rank's trace, from taking its name to sealing it. The writer's main thread only. */
#ifndef GT_WRITER_RECORDING_H
#define GT_WRITER_RECORDING_H

#include "trace/sink.h"
#include "util/map.h"
#include "wrap/protocol.h"

/* What all the recordings of one gtwrap have in common. */
typedef struct {
    const char *pattern, *command, *cuda_note, *mpi_note;
    bool force, cycles;
    unsigned collectors;
    int64_t start_ns;
} gt_run;

typedef struct {
    const gt_run *run;
    gt_sink *sink; /* NULL after a failure that has been said */
    char *stem, *path;
    gt_identity who;
    uint32_t processes; /* ever attached */
    unsigned collectors;
    bool has_mpi_process;
    uint32_t gpu_unflushed; /* processes that CUPTI may still owe records */
    bool gpu_records_missing;
    uint64_t lost;
    gt_map demangled; /* from a symbol's string number to its name's */
} gt_recording;

gt_recording *gt_recording_open(const gt_run *run, gt_identity who);

/* MPI has the last word on the rank, which may change the file's name. */
void gt_recording_set_rank(gt_recording *recording, int rank, int size);

/* Makes it the trace of that rank, and of that process if the program has recorded no work. */
void gt_recording_hand_over(gt_recording *recording, gt_identity who);

void gt_recording_add_collectors(gt_recording *recording, unsigned collectors);

/* The string number of a kernel's name as its programmer wrote it. */
uint32_t gt_recording_demangle(gt_recording *recording, uint32_t number, const char *symbol);

/* Everything up to `now_ns` has been added. */
void gt_recording_commit(gt_recording *recording, int64_t now_ns);

/* After the last commit. Frees the recording. */
void gt_recording_seal(gt_recording *recording, void (*progress)(void));

#endif
