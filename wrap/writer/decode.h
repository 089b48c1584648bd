/* Turns ring records into rows of a trace, but for those of gt_decode_mpi. */
#ifndef GT_WRITER_DECODE_H
#define GT_WRITER_DECODE_H

#include "wrap/writer/process.h"

static inline bool gt_is_definition(gt_record head)
{
    return head.type >= GT_RECORD_NAME;
}

/* `head` is a copy of the record's first bytes, and that many can be read. False if the record is
 * malformed. */
bool gt_decode(gt_process *process, gt_ring_holder *holder, gt_record head, const void *record);

#endif
