/* Makes one table's blocks from rows that the workers hold in turn. Each packs the blocks that
 * begin among its rows, and is sent what it lacks of the last. */
#ifndef GT_MERGE_STITCH_H
#define GT_MERGE_STITCH_H

#include "merge/team/team.h"
#include "trace/sink.h"

/* A table as far as it is written. The chief keeps the rows after its last full block. */
typedef struct {
    gt_table table;
    uint64_t rows;
    char *rest;
} gt_stitched;

typedef struct {
    gt_team *team;
    gt_sink *sink; /* the chief's */
    bool is_compressed;
    const int64_t *before; /* the new rows, as gt_team_count counts them */
    void (*fill)(void *context, void *rows, size_t count); /* with this worker's next ones */
    void *context;
} gt_stitching;

/* All workers call it. */
void gt_stitch(gt_stitched *table, const gt_stitching *how);

/* Gives the sink the rest. */
void gt_stitch_finish(gt_stitched *table, gt_sink *sink);

#endif
