/* One simulated rank as the trace that gtwrap would have written of it. */
#ifndef GT_SYNTH_RECORD_H
#define GT_SYNTH_RECORD_H

#include "tests/programs/synth/model.h"

#include <stdbool.h>

/* In true time, over the whole run but for MPI_Finalize. */
typedef struct {
    int64_t mpi_wait_ns, gpu_busy_ns;
} gt_synth_totals;

/* Writes and seals the trace in `folder`, and adds to `totals`. If it fails, it has said why. */
bool gt_synth_record(const gt_synth_job *job, int rank, const char *folder,
                     gt_synth_totals *totals);

#endif
