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

/* Full blocks are copied as they are; only the pieces of the last one are packed again. */
static bool copy_table(const gt_journal *journal, gt_table table, gt_h5_writer *writer,
                       void (*progress)(void))
{
    const gt_journal_table *stored = &journal->tables[table];
    gt_block block = {0};
    bool copied = true;
    errno = EBADMSG; /* unless a system call has a better reason */
    for (size_t i = 0; i < stored->blocks.count && copied; i++) {
        copied = gt_journal_read_frame(journal, &stored->blocks.items[i], &block) &&
                 complete_block(&block) && gt_h5_put_block(writer, &block);
        if (progress)
            progress();
    }
    size_t rest = stored->rows % GT_BLOCK_ROWS;
    void *rows = gt_alloc(rest, gt_schemas[table].row_size);
    copied = copied && gt_journal_read_rows(journal, table, stored->blocks.count, rows) &&
             gt_h5_put_rest(writer, table, rows, rest);
    free(rows);
    free(block.bytes.items);
    return copied;
}

/* 0, or the reason why not. */
static int write_sealed(const gt_source *source, const char *draft, void (*progress)(void))
{
    gt_h5_writer *writer = gt_h5_create(draft, GT_FORMAT_TRACE, GT_DEFLATE_FAST);
    if (!writer)
        return errno ? errno : EIO;
    int error = 0;
    for (gt_table t = 0; t < GT_TABLE_COUNT && !error; t++)
        if (gt_schemas[t].formats & GT_FORMAT_TRACE &&
            (source->journal->tables[t].rows || !gt_table_is_sparse(t)) &&
            !copy_table(source->journal, t, writer, progress))
            error = errno ? errno : EBADMSG;
    if (!gt_h5_finish(writer, &source->facts) && !error)
        error = errno;
    return error;
}

bool gt_seal(const char *path, void (*progress)(void))
{
    gt_source *source = gt_source_open(path);
    if (!source)
        return false;
    int error = 0;
    if (source->journal) {
        char *draft = gt_draft_path(path);
        gt_note_draft(draft);
        error = write_sealed(source, draft, progress);
        if (!error && rename(draft, path) != 0)
            error = errno;
        if (error) {
            unlink(draft);
            gt_say("cannot seal %s: %s; it stays as it is, and gtmerge reads it", path,
                   strerror(error));
        }
        gt_note_draft(NULL);
        free(draft);
    }
    gt_source_close(source);
    return !error;
}
