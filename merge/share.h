/* One worker's share of the timeline. Each table is the workers' rows, in order of worker.
 *
 * A worker cannot know where its rows will lie, nor which texts the others have, until all are
 * done. So it numbers both for itself and spools the rows; then all renumber and pack their own,
 * and the chief stores the blocks. */
#ifndef GT_MERGE_SHARE_H
#define GT_MERGE_SHARE_H

#include "merge/team/team.h"
#include "trace/sink.h"
#include "util/sorter.h"

typedef struct gt_share gt_share;

/* Only the chief has a sink, and closes it afterwards. */
gt_share *gt_share_create(gt_team *team, gt_sink *sink, bool is_compressed);

/* As for a sink. */
void gt_share_add(gt_share *share, gt_table table, const void *row);
uint64_t gt_share_rows(const gt_share *share, gt_table table);
uint32_t gt_share_string(gt_share *share, const char *text);

/* The same, and frees the text. */
uint32_t gt_share_take_string(gt_share *share, char *text);

/* Lasts until the next gt_share_string. */
const char *gt_share_text(const gt_share *share, uint32_t string);

/* Adds the sorter's records as rows, and frees it. */
gt_extent gt_share_add_sorted(gt_share *share, gt_table table, gt_sorter *sorter);

/* All workers call the rest together. */

/* Writes the rows so far of a table that has no texts. Later ones will follow those of all. */
void gt_share_write(gt_share *share, gt_table table);

/* The same for a table that has no other rows than are made from these records. Frees the sorter.
 */
typedef void gt_row_maker(const void *record, void *row);
void gt_share_write_from(gt_share *share, gt_table table, gt_sorter *records, gt_row_maker *make);

/* Writes all that is left, and frees the share. `devices` renumbers those that `gpus` names. */
void gt_share_finish(gt_share *share, const uint32_t *devices);

#endif
