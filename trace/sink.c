#include "trace/sink.h"

#include "trace/constraints.h"
#include "trace/h5.h"
#include "trace/journal.h"
#include "util/intern.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A program that puts a step number in its names would fill the memory. Past this size the pool
 * starts afresh, and a trace may then hold a text twice. A timeline never does. */
enum { POOL_STRINGS = 1 << 16, POOL_BYTES = 4 << 20 };

enum { SEALED_HEADERS = 57000, SEALED_COLUMN = 500 };

typedef struct {
    char *block;
    uint64_t rows;
    size_t committed; /* rows of `block` already in the journal */
} table_buffer;

struct gt_sink {
    gt_h5_writer *h5; /* NULL for a trace */
    gt_journal_writer journal;
    int level, error;
    table_buffer tables[GT_TABLE_COUNT];
    gt_block packed;
    gt_facts facts;
    gt_pool pool;
    uint32_t pool_first;
    uint64_t limit;       /* of the journal, or 0 */
    uint64_t uncommitted; /* bytes of rows, before compression */
};

static gt_sink *start(gt_h5_writer *h5, gt_journal_writer journal, int level)
{
    gt_sink *sink = gt_alloc(1, sizeof *sink);
    sink->h5 = h5;
    sink->journal = journal;
    sink->level = level;
    gt_sink_string(sink, "");
    gt_sink_set_text(sink, "gtwrap_version", GT_VERSION);
    return sink;
}

gt_sink *gt_sink_create_trace(const char *path)
{
    gt_journal_writer journal;
    return gt_journal_create(&journal, path) ? start(NULL, journal, GT_DEFLATE_FAST) : NULL;
}

static int level_of(bool compressed)
{
    return compressed ? GT_DEFLATE_FAST : GT_DEFLATE_NONE;
}

gt_sink *gt_sink_create_timeline(const char *path, bool compressed)
{
    int level = level_of(compressed);
    gt_h5_writer *h5 = gt_h5_create(path, GT_FORMAT_TIMELINE, level);
    return h5 ? start(h5, (gt_journal_writer){.fd = -1}, level) : NULL;
}

static void note(gt_sink *sink, bool succeeded)
{
    if (!succeeded && !sink->error)
        sink->error = errno ? errno : EIO;
}

static void put_rows(gt_sink *sink, gt_table table, size_t first, size_t end)
{
    if (sink->error || first == end)
        return;
    uint64_t most_rows = gt_constraints[table].most_rows;
    if (!sink->h5 && most_rows && sink->tables[table].rows > most_rows) {
        sink->error = GT_SINK_BEYOND_CAPACITY;
        return;
    }
    const char *rows = sink->tables[table].block + first * gt_schemas[table].row_size;
    gt_block_pack(&sink->packed, table, rows, end - first, end - first, sink->level);
    if (sink->limit && sink->journal.size + sink->packed.bytes.count > sink->limit) {
        sink->error = GT_SINK_FULL;
        return;
    }
    note(sink, sink->h5 ? gt_h5_put_block(sink->h5, &sink->packed)
                        : gt_journal_put_block(&sink->journal, &sink->packed));
    sink->tables[table].committed = end % GT_BLOCK_ROWS;
}

void *gt_sink_room(gt_sink *sink, gt_table table)
{
    table_buffer *buffer = &sink->tables[table];
    size_t size = gt_schemas[table].row_size;
    if (!buffer->block) {
        buffer->block = gt_resize(NULL, GT_BLOCK_ROWS, size);
        uint64_t header =
            gt_table_is_sparse(table) * gt_schemas[table].column_count * SEALED_COLUMN;
        sink->limit = sink->limit > header ? sink->limit - header : sink->limit > 0;
    }
    return buffer->block + buffer->rows % GT_BLOCK_ROWS * size;
}

size_t gt_sink_room_left(const gt_sink *sink, gt_table table)
{
    return GT_BLOCK_ROWS - sink->tables[table].rows % GT_BLOCK_ROWS;
}

void gt_sink_keep_rows(gt_sink *sink, gt_table table, size_t count)
{
    table_buffer *buffer = &sink->tables[table];
    sink->uncommitted += count * gt_schemas[table].row_size;
    buffer->rows += count;
    if (buffer->rows % GT_BLOCK_ROWS == 0 && count)
        put_rows(sink, table, 0, GT_BLOCK_ROWS);
}

uint64_t gt_sink_keep(gt_sink *sink, gt_table table)
{
    gt_sink_keep_rows(sink, table, 1);
    return sink->tables[table].rows - 1;
}

uint64_t gt_sink_add(gt_sink *sink, gt_table table, const void *row)
{
    memcpy(gt_sink_room(sink, table), row, gt_schemas[table].row_size);
    return gt_sink_keep(sink, table);
}

bool gt_sink_accepts(gt_table table, const void *row)
{
    for (const gt_constraint *rule = gt_constraints[table].columns; rule && rule->kind; rule++) {
        if (rule->kind != GT_IS_WITHIN)
            continue;
        int64_t value = gt_cell_value((const char *)row + rule->offset, rule->size, rule->low < 0);
        if (value < rule->low || value > rule->high)
            return false;
    }
    return true;
}

void gt_sink_pack(gt_block *block, gt_table table, const void *rows, bool compressed)
{
    gt_block_pack(block, table, rows, GT_BLOCK_ROWS, GT_BLOCK_ROWS, level_of(compressed));
}

void gt_sink_put_block(gt_sink *sink, uint64_t number, const gt_block *block)
{
    sink->tables[block->table].rows += GT_BLOCK_ROWS;
    if (!sink->error)
        note(sink, gt_h5_put_block_at(sink->h5, number, block));
}

uint64_t gt_sink_rows(const gt_sink *sink, gt_table table)
{
    return sink->tables[table].rows;
}

uint32_t gt_sink_bytes(gt_sink *sink, const char *text, size_t length)
{
    uint32_t stored = (uint32_t)gt_sink_rows(sink, GT_STRINGS);
    if (!length && stored)
        return 0;
    if (!sink->h5 &&
        (sink->pool.starts.count > POOL_STRINGS || sink->pool.bytes.count > POOL_BYTES)) {
        gt_pool_clear(&sink->pool);
        sink->pool_first = stored;
    }
    uint32_t number = sink->pool_first + gt_pool_intern(&sink->pool, text, length);
    if (number == stored) {
        for (size_t i = 0; i < length; i++)
            gt_sink_add(sink, GT_TEXT, &text[i]);
        uint64_t end = gt_sink_rows(sink, GT_TEXT);
        gt_sink_add(sink, GT_STRINGS, &end);
    }
    return number;
}

uint32_t gt_sink_string(gt_sink *sink, const char *text)
{
    return gt_sink_bytes(sink, text, strlen(text));
}

static void set_fact(gt_sink *sink, const char *name, const char *text, int64_t number)
{
    if (sink->h5)
        gt_facts_set(&sink->facts, name, text, number);
    else if (!sink->error)
        note(sink, gt_journal_put_fact(&sink->journal, name, text, number));
}

void gt_sink_set_text(gt_sink *sink, const char *name, const char *text)
{
    set_fact(sink, name, text, 0);
}

void gt_sink_set_number(gt_sink *sink, const char *name, int64_t number)
{
    set_fact(sink, name, NULL, number);
}

/* Sealing adds HDF5's headers and indexes, and pads each table's last block. */
void gt_sink_limit(gt_sink *sink, uint64_t bytes)
{
    uint64_t added = SEALED_HEADERS + bytes / 64;
    sink->limit = bytes > added ? bytes - added : 1;
}

bool gt_sink_nears_limit(const gt_sink *sink)
{
    return sink->limit && sink->journal.size + sink->uncommitted > sink->limit;
}

void gt_sink_continue(gt_sink *sink, const char *path)
{
    note(sink, gt_journal_continue(&sink->journal, path));
}

bool gt_sink_commit(gt_sink *sink)
{
    sink->uncommitted = 0;
    for (gt_table t = 0; t < GT_TABLE_COUNT; t++)
        put_rows(sink, t, sink->tables[t].committed, sink->tables[t].rows % GT_BLOCK_ROWS);
    if (!sink->error)
        note(sink, gt_journal_commit(&sink->journal));
    errno = sink->error;
    return !sink->error;
}

bool gt_sink_close(gt_sink *sink)
{
    for (gt_table t = 0; t < GT_TABLE_COUNT; t++) {
        const table_buffer *buffer = &sink->tables[t];
        if (sink->h5 && !sink->error && gt_schemas[t].formats & GT_FORMAT_TIMELINE)
            note(sink, gt_h5_put_rest(sink->h5, t, buffer->block, buffer->rows % GT_BLOCK_ROWS));
        free(buffer->block);
    }
    note(sink, sink->h5 ? gt_h5_finish(sink->h5, &sink->facts) : close(sink->journal.fd) == 0);
    int error = sink->error;
    free(sink->packed.bytes.items);
    gt_facts_clear(&sink->facts);
    gt_pool_clear(&sink->pool);
    free(sink);
    errno = error;
    return !error;
}
