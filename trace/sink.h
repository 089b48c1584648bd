/* Writes a trace or a timeline, row by row, in bounded memory. One thread at a time.
 *
 * After a failed write the sink ignores what it is given; gt_sink_commit and gt_sink_close then
 * return false with the reason in errno, and say nothing. */
#ifndef GT_TRACE_SINK_H
#define GT_TRACE_SINK_H

#include "trace/block.h"

#include <errno.h>

typedef struct gt_sink gt_sink;

/* An unfinished trace, readable at any instant up to its last commit; see gt_seal. */
gt_sink *gt_sink_create_trace(const char *path);

/* Readable once closed. A temporary timeline need not be compressed. */
gt_sink *gt_sink_create_timeline(const char *path, bool compressed);

/* Returns the row's number. */
uint64_t gt_sink_add(gt_sink *sink, gt_table table, const void *row);
uint64_t gt_sink_rows(const gt_sink *sink, gt_table table);

/* False if readers would refuse the row for a value that is out of its column's fixed range. */
bool gt_sink_accepts(gt_table table, const void *row);

/* Timelines only: a table's full blocks may be packed by other processes, and stored in any order.
 * Rows may be added again once no block is missing. */
void gt_sink_pack(gt_block *block, gt_table table, const void *rows, bool compressed);
void gt_sink_put_block(gt_sink *sink, uint64_t number, const gt_block *block);

/* The same in two steps, for the busiest tables: copying a row that was just put together field by
 * field stalls the processor, so it is filled in where it will lie. */
void *gt_sink_room(gt_sink *sink, gt_table table);
uint64_t gt_sink_keep(gt_sink *sink, gt_table table);

/* The room holds this many rows, at least one, and they can be kept at once. */
size_t gt_sink_room_left(const gt_sink *sink, gt_table table);
void gt_sink_keep_rows(gt_sink *sink, gt_table table, size_t count);

/* The number by which rows name this text. The empty text is 0. */
uint32_t gt_sink_bytes(gt_sink *sink, const char *text, size_t length);
uint32_t gt_sink_string(gt_sink *sink, const char *text);

void gt_sink_set_text(gt_sink *sink, const char *name, const char *text);
void gt_sink_set_number(gt_sink *sink, const char *name, int64_t number);

/* Traces only: writing fails with GT_SINK_FULL where the trace, sealed or not, would pass that
 * size. What is not committed by then is lost, so commit whenever it is near. */
enum { GT_SINK_FULL = EMSGSIZE };
void gt_sink_limit(gt_sink *sink, uint64_t bytes);
bool gt_sink_nears_limit(const gt_sink *sink);

/* Writing a trace fails with this where a table would pass what readers take; see capacity.h. */
enum { GT_SINK_BEYOND_CAPACITY = EOVERFLOW };

/* Traces only: goes on in a copy of the file. */
void gt_sink_continue(gt_sink *sink, const char *path);

/* Traces only: makes everything given so far survive a kill. */
bool gt_sink_commit(gt_sink *sink);

/* Frees the sink. A trace keeps what was committed. */
bool gt_sink_close(gt_sink *sink);

#endif
