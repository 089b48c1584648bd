/* The kill-safe form of a trace, for use within trace/ only.
 *
 * HDF5 rewrites its indexes in place, so a kill can ruin what was already flushed. An unfinished
 * trace is therefore a tiny, closed HDF5 file that says so, followed by frames that are only ever
 * appended. Frames count once a commit frame follows them. Failures are silent and set errno. */
#ifndef GT_TRACE_JOURNAL_H
#define GT_TRACE_JOURNAL_H

#include "trace/block.h"
#include "trace/facts.h"

typedef struct {
    int fd;
    uint64_t size;
} gt_journal_writer;

bool gt_journal_create(gt_journal_writer *writer, const char *path);

/* Goes on in a copy of all that has been written. */
bool gt_journal_continue(gt_journal_writer *writer, const char *path);

/* A block of fewer than GT_BLOCK_ROWS continues the table's unfinished block. The full block,
 * when it comes, replaces those pieces. */
bool gt_journal_put_block(gt_journal_writer *writer, const gt_block *block);
bool gt_journal_put_fact(gt_journal_writer *writer, const char *name, const char *text,
                         int64_t number);
bool gt_journal_commit(gt_journal_writer *writer);

typedef struct {
    uint32_t magic;
    uint16_t type, table;
    uint32_t rows, size;
    gt_bounds bounds;
    uint32_t payload_crc, header_crc;
} gt_frame_header;

typedef struct {
    gt_frame_header header;
    uint64_t payload_at;
} gt_frame;

typedef struct {
    GT_VECTOR(gt_frame) blocks;
    GT_VECTOR(gt_frame) pieces;
    uint64_t rows;
} gt_journal_table;

typedef struct {
    int fd;
    gt_journal_table tables[GT_TABLE_COUNT];
} gt_journal;

/* Is given each full block in turn, which is then left out of `blocks` to save the memory. */
typedef struct {
    void (*take)(void *context, const gt_journal *journal, const gt_frame *frame);
    void *context;
} gt_block_taker;

/* Takes over `fd`, even on failure, and adds the committed facts to `facts`. `taker` may be NULL.
 */
bool gt_journal_scan(gt_journal *journal, int fd, uint64_t offset, gt_facts *facts,
                     const gt_block_taker *taker);
bool gt_journal_read_frame(const gt_journal *journal, const gt_frame *frame, gt_block *block);

/* Block `number` of a table; the last may be short. */
bool gt_journal_read_rows(const gt_journal *journal, gt_table table, size_t number, void *rows);

/* 1 if a writer still holds the file, 0 if none does, -1 if the file system cannot tell. */
int gt_journal_is_held(int fd);

void gt_journal_close(gt_journal *journal);

#endif
