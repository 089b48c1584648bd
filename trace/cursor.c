#include "trace/source_private.h"

#include "util/number.h"

static void (*fill_hook)(uint64_t rows);

void gt_cursor_on_fill(void (*hook)(uint64_t rows))
{
    fill_hook = hook;
}

gt_cursor gt_cursor_within(gt_source *source, gt_table table, gt_extent extent, int64_t from_ns,
                           int64_t to_ns)
{
    uint64_t rows = gt_source_rows(source, table);
    gt_vet_owners(source, table);
    if (extent.first > rows || extent.count > rows - extent.first)
        gt_source_reject(source, "it names rows that are not there");
    return (gt_cursor){.source = source,
                       .table = table,
                       .next = extent.first,
                       .end = extent.first + extent.count,
                       .from_ns = from_ns,
                       .to_ns = to_ns,
                       .row_size = gt_schemas[table].row_size};
}

gt_cursor gt_cursor_over(gt_source *source, gt_table table, gt_extent extent)
{
    return gt_cursor_within(source, table, extent, INT64_MIN, INT64_MAX);
}

gt_cursor gt_cursor_all(gt_source *source, gt_table table)
{
    return gt_cursor_over(source, table, (gt_extent){0, gt_source_rows(source, table)});
}

void gt_cursor_close(gt_cursor *cursor)
{
    if (cursor->block)
        gt_cache_release(&cursor->source->cache, cursor->block);
    cursor->block = NULL;
    cursor->at = cursor->stop = NULL;
}

static bool lies_outside(const gt_cursor *cursor, uint64_t number)
{
    const gt_bounds *index = cursor->source->tables[cursor->table].h5.index;
    return index &&
           (index[number].last_ns < cursor->from_ns || index[number].first_ns > cursor->to_ns);
}

static gt_held_block *hold_block(gt_source *source, gt_table table, uint64_t number)
{
    const gt_schema *schema = &gt_schemas[table];
    const gt_h5_table *h5 = &source->tables[table].h5;
    uint64_t first = number * GT_BLOCK_ROWS;
    uint64_t left = (source->journal ? source->journal->tables[table].rows : h5->rows) - first;
    size_t count = left < GT_BLOCK_ROWS ? left : GT_BLOCK_ROWS;
    bool is_new = false;
    gt_held_block *block = gt_cache_hold(&source->cache, number * GT_TABLE_COUNT + table,
                                         count * schema->row_size, &is_new);
    if (!is_new)
        return block;
    if (source->journal ? !gt_journal_read_rows(source->journal, table, number, block->rows)
                        : !gt_h5_read_rows(source->path, h5, first, count, block->rows))
        gt_source_reject_table(source, table,
                               "fails a checksum, lacks data or has a number that does not fit");
    /* Rows beyond gt_source_limit may name strings and threads that are beyond it too. */
    uint64_t shown = source->tables[table].rows - first;
    gt_vet_block(source, table, number, block->rows, shown < count ? shown : count);
    gt_cache_filled(block);
    return block;
}

bool gt_cursor_fill(gt_cursor *cursor)
{
    gt_cursor_close(cursor);
    while (cursor->next < cursor->end && lies_outside(cursor, cursor->next / GT_BLOCK_ROWS))
        cursor->next += GT_BLOCK_ROWS - cursor->next % GT_BLOCK_ROWS;
    if (cursor->next >= cursor->end)
        return false;

    uint64_t number = cursor->next / GT_BLOCK_ROWS, first = number * GT_BLOCK_ROWS;
    cursor->block = hold_block(cursor->source, cursor->table, number);
    uint64_t left = cursor->end - first;
    cursor->at = cursor->block->rows + (cursor->next - first) * cursor->row_size;
    cursor->stop =
        cursor->block->rows + (left < GT_BLOCK_ROWS ? left : GT_BLOCK_ROWS) * cursor->row_size;
    if (fill_hook)
        fill_hook((uint64_t)(cursor->stop - cursor->at) / cursor->row_size);
    return true;
}
