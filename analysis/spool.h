/* Bytes set aside in $TMPDIR. A full folder ends the command. One thread adds; afterwards any may
 * read. */
#ifndef GT_ANALYSIS_SPOOL_H
#define GT_ANALYSIS_SPOOL_H

#include "trace/schema.h"

/* All zero is empty, and has no file yet. */
typedef struct {
    int fd;
    uint64_t size;
} gt_spool;

/* Of at least one byte. Returns where they lie. */
gt_extent gt_spool_add(gt_spool *spool, const void *data, size_t size);

void gt_spool_read(const gt_spool *spool, gt_extent where, void *data);
void gt_spool_free(gt_spool *spool);

#endif
