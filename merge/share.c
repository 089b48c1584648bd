#include "merge/share.h"

#include "merge/renumber.h"
#include "merge/stitch.h"
#include "merge/team/post.h"
#include "util/progress.h"

#include <string.h>

struct gt_share {
    gt_team *team;
    gt_sink *sink;
    bool is_compressed;
    bool is_whole; /* the only worker's, whose rows go straight to the sink */
    gt_pool strings;
    gt_sorter *spools[GT_TABLE_COUNT];
    gt_stitched tables[GT_TABLE_COUNT];
    gt_renumbering numbers;
};

gt_share *gt_share_create(gt_team *team, gt_sink *sink, bool is_compressed)
{
    gt_share *share = gt_alloc(1, sizeof *share);
    *share = (gt_share){team, sink, is_compressed, .is_whole = team->size == 1};
    for (gt_table t = 0; t < GT_TABLE_COUNT; t++) {
        share->tables[t].table = t;
        share->spools[t] = gt_sorter_create(gt_schemas[t].row_size, 0, GT_SPOOL_MEMORY);
    }
    gt_share_string(share, "");
    return share;
}

void gt_share_add(gt_share *share, gt_table table, const void *row)
{
    if (share->is_whole)
        gt_sink_add(share->sink, table, row);
    else
        gt_sorter_add(share->spools[table], row);
}

uint64_t gt_share_rows(const gt_share *share, gt_table table)
{
    return share->is_whole ? gt_sink_rows(share->sink, table)
                           : share->tables[table].rows + gt_sorter_count(share->spools[table]);
}

uint32_t gt_share_string(gt_share *share, const char *text)
{
    return gt_pool_intern(&share->strings, text, strlen(text));
}

uint32_t gt_share_take_string(gt_share *share, char *text)
{
    uint32_t number = gt_share_string(share, text);
    free(text);
    return number;
}

const char *gt_share_text(const gt_share *share, uint32_t string)
{
    return gt_pool_text(&share->strings, string);
}

gt_extent gt_share_add_sorted(gt_share *share, gt_table table, gt_sorter *sorter)
{
    gt_extent extent = {gt_share_rows(share, table), 0};
    for (const void *row = gt_sorter_first(sorter); row; row = gt_sorter_next(sorter)) {
        gt_share_add(share, table, row);
        if (++extent.count % GT_BLOCK_ROWS == 0)
            gt_progress_add(0);
    }
    gt_sorter_free(sorter);
    return extent;
}

typedef struct {
    const gt_renumbering *numbers;
    gt_table table;
    gt_sorter *records;
    gt_row_maker *make; /* NULL if they are rows */
} supply;

static void fill(void *context, void *rows, size_t count)
{
    const supply *from = context;
    size_t size = gt_schemas[from->table].row_size;
    const void *record = gt_sorter_peek(from->records);
    for (size_t i = 0; i < count; i++, record = gt_sorter_next(from->records))
        if (from->make)
            from->make(record, (char *)rows + i * size);
        else
            memcpy((char *)rows + i * size, record, size);
    gt_renumber(from->numbers, from->table, rows, count);
}

/* The caller frees it. */
static int64_t *count_rows(gt_share *share, gt_table table, const gt_sorter *records)
{
    int64_t *before = gt_team_count(share->team, (int64_t)gt_sorter_count(records));
    share->numbers.shifts[table] = (uint64_t)before[share->team->me];
    return before;
}

/* Frees the records and the counts. */
static void write_rows(gt_share *share, supply from, int64_t *before)
{
    gt_sorter_rewind(from.records);
    gt_stitch(&share->tables[from.table],
              &(gt_stitching){share->team, share->sink, share->is_compressed, before, fill, &from});
    gt_sorter_free(from.records);
    free(before);
}

void gt_share_write_from(gt_share *share, gt_table table, gt_sorter *records, gt_row_maker *make)
{
    write_rows(share, (supply){&share->numbers, table, records, make},
               count_rows(share, table, records));
}

void gt_share_write(gt_share *share, gt_table table)
{
    gt_share_write_from(share, table, share->spools[table], NULL);
    share->spools[table] = gt_sorter_create(gt_schemas[table].row_size, 0, GT_SPOOL_MEMORY);
}

void gt_share_finish(gt_share *share, const uint32_t *devices)
{
    gt_numbering strings = gt_team_number(share->team, &share->strings);
    for (uint32_t i = 0; share->sink && i < share->strings.starts.count; i++)
        gt_sink_string(share->sink, gt_share_text(share, i));
    share->numbers.strings = strings.numbers;
    share->numbers.devices = devices;

    int64_t *before[GT_TABLE_COUNT] = {0};
    uint64_t rows = 0;
    for (gt_table t = 0; t < GT_TABLE_COUNT; t++) {
        if (gt_schemas[t].formats & GT_FORMAT_TIMELINE)
            before[t] = count_rows(share, t, share->spools[t]);
        rows += gt_sorter_count(share->spools[t]);
    }
    gt_team_begin_step(share->team, "writing the timeline", rows);
    for (gt_table t = 0; t < GT_TABLE_COUNT; t++) {
        if (before[t])
            write_rows(share, (supply){&share->numbers, t, share->spools[t], NULL}, before[t]);
        else
            gt_sorter_free(share->spools[t]);
        gt_stitch_finish(&share->tables[t], share->sink);
    }
    gt_numbering_free(&strings);
    gt_pool_clear(&share->strings);
    free(share);
}
