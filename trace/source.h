/* Reads a trace, finished or not, or a timeline. Several threads may read, each with cursors of its
 * own; opening, limiting and closing are for when no other thread does.
 *
 * Opening reports its failure and returns NULL. Damage that only shows while rows are read ends
 * the process with one line, so that no figure ever rests on part of a table.
 *
 * Every row that is handed out keeps trace/constraints.c: the strings, threads, GPUs and stacks
 * that it names are there, its kinds exist, and its times can be added to each other. In a
 * timeline, a rank's extents lie within their tables, and its rows are in order of time. */
#ifndef GT_TRACE_SOURCE_H
#define GT_TRACE_SOURCE_H

#include "trace/facts.h"
#include "trace/schema.h"

typedef struct gt_source gt_source;

gt_source *gt_source_open(const char *path);

/* Why a file did not open. The caller frees `text`, which names the file. */
typedef struct {
    enum { GT_UNREADABLE, GT_NOT_HDF5, GT_FOREIGN_HDF5 } kind;
    char *text;
} gt_refusal;

/* Tells the caller instead of the user. */
gt_source *gt_source_try_open(const char *path, gt_refusal *refusal);

void gt_source_close(gt_source *source);

/* What messages call it, instead of a path that the user never gave. */
void gt_source_set_name(gt_source *source, const char *name);

gt_file_format gt_source_format(const gt_source *source);
const gt_facts *gt_source_facts(const gt_source *source);
uint64_t gt_source_rows(gt_source *source, gt_table table);

/* How much of the blocks that have been read is kept for reading again. */
void gt_source_set_cache(gt_source *source, size_t bytes);

/* The table's row count and content as of `rows` rows: lets a second pass over a trace that is
 * still growing see what the first pass saw. Call it before any row is read. */
void gt_source_limit(gt_source *source, gt_table table, uint64_t rows);

bool gt_source_is_unfinished(const gt_source *source);

/* Unfinished, and its writer was alive when it was opened. */
bool gt_source_is_running(const gt_source *source);

/* Lasts until the source is closed. */
const char *gt_source_string(gt_source *source, uint32_t number);

/* A whole small table. The caller frees it. */
void *gt_source_load(gt_source *source, gt_table table, size_t *count);

/* Reads every row, for the sake of the checksums and constraints. */
void gt_source_verify(gt_source *source);

/* Ends the process: the file's content breaks a rule of the format. */
_Noreturn void gt_source_reject(const gt_source *source, const char *what);

/* The same, for any reason why a file cannot be read on. */
_Noreturn void gt_source_give_up(const char *path, const char *line);

/* From now on `handler` gets those lines instead of the user, and ends the process itself. */
void gt_source_on_damage(void (*handler)(const char *path, const char *line));

/* Walks rows in order, holding one block. */
typedef struct {
    gt_source *source;
    gt_table table;
    uint64_t next, end; /* `next` is the number of the row that comes next */
    int64_t from_ns, to_ns;
    const char *at, *stop;
    size_t row_size;
    struct gt_held_block *block;
} gt_cursor;

gt_cursor gt_cursor_all(gt_source *source, gt_table table);
gt_cursor gt_cursor_over(gt_source *source, gt_table table, gt_extent extent);

/* May pass over rows that lie wholly outside the times, without reading them. */
gt_cursor gt_cursor_within(gt_source *source, gt_table table, gt_extent extent, int64_t from_ns,
                           int64_t to_ns);

/* From now on, a thread whose cursor enters a block tells `hook` how many of its rows it has there.
 */
void gt_cursor_on_fill(void (*hook)(uint64_t rows));

/* For gt_cursor_next. */
bool gt_cursor_fill(gt_cursor *cursor);

/* The next row, which lasts until the following call; NULL after the last. */
static inline const void *gt_cursor_next(gt_cursor *cursor)
{
    if (cursor->at == cursor->stop && !gt_cursor_fill(cursor))
        return NULL;
    cursor->next++;
    cursor->at += cursor->row_size;
    return cursor->at - cursor->row_size;
}

/* Needed only for a cursor that is left before its end; harmless otherwise. */
void gt_cursor_close(gt_cursor *cursor);

/* Rewrites an unfinished trace as ordinary HDF5 tables, whole or not at all. Calls `progress`,
 * if given, after each block. */
bool gt_seal(const char *path, void (*progress)(void));

#endif
