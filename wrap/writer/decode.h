/* Turns ring records into rows of a trace, but for those of decode_mpi.h. */
#ifndef GT_WRITER_DECODE_H
#define GT_WRITER_DECODE_H

#include "wrap/writer/process.h"

/* `head` is a checked copy of the record's first bytes. False if the record is malformed. */
bool gt_decode(gt_process *process, gt_ring_reader *reader, gt_record head, const void *record);

void gt_decode_polls(gt_process *process, uint32_t thread, const gt_polls *polls);

#endif
