/* Turns MPI's ring records into rows. Calls and their ops are taken many at a time: a program can
 * make them so fast that it would otherwise wait for the writer. The recording must have a sink. */
#ifndef GT_WRITER_DECODE_MPI_H
#define GT_WRITER_DECODE_MPI_H

#include "wrap/writer/decode_input.h"

static inline bool gt_is_mpi_record(gt_record head)
{
    return head.type == GT_RECORD_MPI_CALL || head.type == GT_RECORD_MPI_OP;
}

/* Takes some of those with which `records` begins, and returns their size; 0 if the first is
 * malformed. */
size_t gt_decode_mpi(gt_process *process, gt_ring_holder *holder, const char *records, size_t size);

/* False if they are malformed. */
bool gt_add_polls(gt_process *process, gt_ring_holder *holder, const gt_polls *polls);

/* Whether the recording has that communicator, and its job that peer. */
bool gt_is_channel(const gt_recording *recording, uint32_t comm, int64_t peer);

/* For decode.c. */
gt_decoder gt_decode_polls, gt_decode_skip, gt_decode_rank, gt_decode_comm, gt_decode_members,
    gt_decode_comm_name, gt_decode_neighbour;

#endif
