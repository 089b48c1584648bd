#include "trace/source_private.h"

#include "util/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* An earlier writer may have known fewer columns. */
static bool complete_block(gt_block *block)
{
    const gt_schema *schema = &gt_schemas[block->table];
    size_t chunks = 0;
    for (size_t position = 0, size = 0; gt_block_next_chunk(block, &position, &size);)
        chunks++;
    if (chunks >= schema->column_count)
        return true;
    void *rows = gt_alloc(block->rows, schema->row_size);
    bool whole = gt_block_unpack(block, rows);
    gt_block_pack(block, block->table, rows, block->rows, GT_BLOCK_ROWS, GT_DEFLATE_FAST);
    free(rows);
    return whole;
}

typedef struct {
    char *draft;
    gt_h5_writer *writer; /* NULL until there is something to write */
    gt_block block;
    int error; /* the first reason why not */
    void (*progress)(void);
} sealing;

static void note(sealing *state, bool succeeded)
{
    if (!succeeded && !state->error)
        state->error = errno ? errno : EBADMSG;
}

static bool can_write(sealing *state)
{
    if (!state->writer && !state->error) {
        errno = EIO;
        state->writer = gt_h5_create(state->draft, GT_FORMAT_TRACE, GT_DEFLATE_FAST);
        note(state, state->writer);
    }
    errno = EBADMSG; /* unless a system call has a better reason */
    return !state->error;
}

/* Full blocks are copied as they are, while the journal is scanned. */
static void copy_block(void *context, const gt_journal *journal, const gt_frame *frame)
{
    sealing *state = context;
    if (gt_schemas[frame->header.table].formats & GT_FORMAT_TRACE && can_write(state))
        note(state, gt_journal_read_frame(journal, frame, &state->block) &&
                        complete_block(&state->block) &&
                        gt_h5_put_block(state->writer, &state->block));
    if (state->progress)
        state->progress();
}

/* Only the pieces of each table's last block are packed again. */
static void copy_rest(sealing *state, const gt_journal *journal, gt_table table)
{
    uint64_t count = journal->tables[table].rows;
    if (!(gt_schemas[table].formats & GT_FORMAT_TRACE) || (!count && gt_table_is_sparse(table)) ||
        !can_write(state))
        return;
    void *rows = gt_alloc(count % GT_BLOCK_ROWS, gt_schemas[table].row_size);
    note(state, gt_journal_read_rows(journal, table, count / GT_BLOCK_ROWS, rows) &&
                    gt_h5_put_rest(state->writer, table, rows, count % GT_BLOCK_ROWS));
    free(rows);
}

bool gt_seal(const char *path, void (*progress)(void))
{
    sealing state = {gt_draft_path(path), .progress = progress};
    gt_note_draft(state.draft);
    gt_refusal refusal = {0};
    gt_source *source = gt_source_scan(path, &refusal, &(gt_block_taker){copy_block, &state});
    bool is_unfinished = source && source->journal;
    for (gt_table t = 0; is_unfinished && t < GT_TABLE_COUNT; t++)
        copy_rest(&state, source->journal, t);
    if (state.writer)
        note(&state, gt_h5_finish(state.writer, source ? &source->facts : &(gt_facts){0}));
    if (is_unfinished && !state.error)
        note(&state, gt_replace_file(state.draft, path));
    bool is_sealed = source && !state.error;
    if (!is_sealed)
        unlink(state.draft);
    if (!source)
        gt_say("%s", refusal.text);
    else if (state.error)
        gt_say("cannot seal %s: %s; it stays as it is, and gtmerge reads it", path,
               strerror(state.error));
    free(refusal.text);
    free(state.block.bytes.items);
    gt_note_draft(NULL);
    free(state.draft);
    gt_source_close(source);
    return is_sealed;
}
