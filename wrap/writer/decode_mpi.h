/* Turns MPI calls and their ops into rows, many at a time: a program can make them so fast that it
 * would otherwise wait for the writer. */
#ifndef GT_WRITER_DECODE_MPI_H
#define GT_WRITER_DECODE_MPI_H

#include "wrap/writer/process.h"

static inline bool gt_is_mpi_record(gt_record head)
{
    return head.type == GT_RECORD_MPI_CALL || head.type == GT_RECORD_MPI_OP;
}

/* Takes some of those with which `records` begins, and returns their size; 0 if the first is
 * malformed. The recording must have a sink. */
size_t gt_decode_mpi(gt_process *process, gt_ring_reader *reader, const char *records, size_t size);

#endif
