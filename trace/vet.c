#include "trace/vet.h"

#include "trace/capacity.h"
#include "trace/constraints.h"
#include "trace/source_private.h"
#include "util/number.h"

#include <pthread.h>
#include <string.h>

/* The rows of one rank, device or counter, and how many of its own they may name. */
typedef struct {
    gt_extent rows;
    uint32_t threads, gpus, stacks;
} part;

/* The times of a block's first and last rows. */
typedef struct {
    int64_t first_ns, last_ns;
} edges;

struct gt_vetting {
    GT_VECTOR(part) parts; /* in order, and none empty */
    gt_map blocks;         /* edges by number */
};

/* Some rows of one part. */
typedef struct {
    gt_source *source;
    gt_table table;
    const part *owner; /* NULL if the table has no parts */
    uint64_t first;
    const char *rows;
    size_t count, row_size;
} stretch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool has_parts(const gt_source *source, gt_table table)
{
    return source->format == GT_FORMAT_TIMELINE && gt_constraints[table].extent_offset;
}

static bool is_sorted(const gt_source *source, gt_table table)
{
    return table == GT_TIMELINE_MESSAGES ||
           (has_parts(source, table) && gt_schemas[table].timing != GT_UNTIMED);
}

static void read_parts(gt_source *source, gt_table table, gt_vetting *vetting)
{
    const gt_table_constraints *constraints = &gt_constraints[table];
    uint64_t next = 0, rows = gt_source_rows(source, table);
    bool fits = true;
    gt_cursor owners = gt_cursor_all(source, constraints->owner);
    for (const char *owner; fits && (owner = gt_cursor_next(&owners));) {
        part own = {.rows = *(const gt_extent *)(owner + constraints->extent_offset)};
        if (!own.rows.count)
            continue;
        fits = own.rows.first == next && own.rows.count <= rows - next;
        next += own.rows.count;
        if (constraints->owner == GT_TIMELINE_RANKS) {
            const gt_rank_row *rank = (const gt_rank_row *)owner;
            own = (part){own.rows, (uint32_t)rank->threads.count, (uint32_t)rank->gpus.count,
                         (uint32_t)rank->stacks.count};
        }
        gt_push(&vetting->parts, own);
    }
    gt_cursor_close(&owners);
    if (!fits || next != rows)
        gt_source_reject_table(source, table, "does not have the rows that table %s gives it",
                               gt_schemas[constraints->owner].name);
}

/* The lock is not held while the owners are read, since they are vetted too. */
static gt_vetting *vetting_of(gt_source *source, gt_table table)
{
    gt_vetting *known = source->tables[table].vetting;
    if (known)
        return known;
    gt_vetting *made = gt_alloc(1, sizeof *made);
    made->blocks = (gt_map)GT_MAP_OF(edges);
    if (has_parts(source, table))
        read_parts(source, table, made);
    if (atomic_compare_exchange_strong(&source->tables[table].vetting, &known, made))
        return made;
    gt_vetting_free(made);
    return known;
}

void gt_vet_owners(gt_source *source, gt_table table)
{
    vetting_of(source, table);
}

void gt_vetting_free(gt_vetting *vetting)
{
    if (!vetting)
        return;
    free(vetting->parts.items);
    gt_map_clear(&vetting->blocks);
    free(vetting);
}

static const part *part_with(const gt_vetting *vetting, uint64_t row)
{
    size_t first = 0;
    for (size_t end = vetting->parts.count; end - first > 1;) {
        size_t middle = (first + end) / 2;
        *(vetting->parts.items[middle].rows.first <= row ? &first : &end) = middle;
    }
    return vetting->parts.count ? &vetting->parts.items[first] : NULL;
}

static int64_t rows_to_name(const stretch *at, gt_table table)
{
    if (at->owner && (table == GT_TRACE_THREADS || table == GT_TIMELINE_THREADS))
        return at->owner->threads;
    if (at->owner && (table == GT_TRACE_STACKS || table == GT_TIMELINE_GPUS))
        return table == GT_TRACE_STACKS ? at->owner->stacks : at->owner->gpus;
    return (int64_t)gt_source_rows(at->source, table);
}

static inline size_t first_outside(const stretch *at, size_t offset, size_t size, bool is_signed,
                                   int64_t low, int64_t high)
{
    const char *cell = at->rows + offset;
    const size_t count = at->count, row_size = at->row_size;
    size_t i = 0;
    while (i < count && (uint64_t)gt_cell_value(cell, size, is_signed) - (uint64_t)low <=
                            (uint64_t)high - (uint64_t)low)
        i++, cell += row_size;
    return high < low ? 0 : i;
}

static size_t find_outside(const stretch *at, const gt_constraint *constraint, int64_t low,
                           int64_t high)
{
    if (constraint->size == 4 && low < 0)
        return first_outside(at, constraint->offset, 4, true, low, high);
    if (constraint->size == 4)
        return first_outside(at, constraint->offset, 4, false, low, high);
    return constraint->size == 8 ? first_outside(at, constraint->offset, 8, true, low, high)
                                 : first_outside(at, constraint->offset, 1, false, low, high);
}

/* For the constraints that depend on the row. */
static size_t find_misfit(const stretch *at, const gt_constraint *constraint)
{
    const uint64_t own_first = at->first - (at->owner ? at->owner->rows.first : 0);
    const uint64_t rows =
        constraint->kind == GT_IS_EXTENT ? gt_source_rows(at->source, constraint->table) : 0;
    size_t i = 0;
    for (const char *row = at->rows; i < at->count; i++, row += at->row_size) {
        const void *cell = row + constraint->offset;
        const gt_extent *extent = cell;
        const int64_t *part_ns = cell;
        if (constraint->kind == GT_IS_PART
                ? *part_ns < constraint->low || *part_ns > ((const gt_span *)row)->duration_ns
            : constraint->kind == GT_IS_CALLER
                ? *(const uint32_t *)cell > own_first + i
                : extent->first > rows || extent->count > rows - extent->first ||
                      extent->count > (uint64_t)constraint->high)
            break;
    }
    return i;
}

/* The first row that breaks the constraint, or their count. */
static size_t find_breach(const stretch *at, const gt_constraint *constraint)
{
    const bool is_trace = at->source->format == GT_FORMAT_TRACE;
    const int64_t latest = is_trace ? GT_LATEST_IN_TRACE : GT_LATEST_IN_TIMELINE;
    switch (constraint->kind) {
    case GT_IS_WITHIN:
        return find_outside(at, constraint, constraint->low, constraint->high);
    case GT_IS_TIME:
        return find_outside(at, constraint, -latest, latest);
    case GT_IS_LENGTH:
        return find_outside(at, constraint, constraint->low, is_trace ? GT_LONGEST_RUN : latest);
    case GT_IS_TEXT:
    case GT_IS_ROW:
        return find_outside(at, constraint, constraint->low,
                            rows_to_name(at, constraint->table) - 1);
    case GT_IS_STACK:
        return find_outside(at, constraint, 0, rows_to_name(at, constraint->table));
    default:
        return find_misfit(at, constraint);
    }
}

static _Noreturn void reject_cell(const stretch *at, const gt_constraint *constraint, size_t i)
{
    static const char *const flaws[] = {[GT_IS_WITHIN] = "is out of range",
                                        [GT_IS_TIME] = "is an impossible time",
                                        [GT_IS_LENGTH] = "is an impossible time",
                                        [GT_IS_PART] = "is no part of the duration",
                                        [GT_IS_TEXT] = "names a string that is not there",
                                        [GT_IS_ROW] = "names a row that is not there",
                                        [GT_IS_STACK] = "names a stack that is not there",
                                        [GT_IS_CALLER] = "is no earlier frame",
                                        [GT_IS_EXTENT] = "begins rows that are not there"};
    const gt_column *column = gt_schemas[at->table].columns;
    while (column->offset != constraint->offset)
        column++;
    const char *cell = at->rows + i * at->row_size + constraint->offset;
    gt_source_reject_table(at->source, at->table, "has %s %lld in row %llu, which %s", column->name,
                           (long long)gt_cell_value(cell, column->size, column->type == GT_SIGNED),
                           (unsigned long long)at->first + i, flaws[constraint->kind]);
}

static void vet_cells(stretch at)
{
    /* So many stay in the processor's first cache while each constraint passes over them. */
    const size_t tile = (24 << 10) / at.row_size;
    for (size_t left = at.count; left; left -= at.count) {
        at.count = left < tile ? left : tile;
        for (const gt_constraint *constraint = gt_constraints[at.table].columns;
             constraint && constraint->kind; constraint++) {
            size_t breach = find_breach(&at, constraint);
            if (breach < at.count)
                reject_cell(&at, constraint, breach);
        }
        at.first += at.count;
        at.rows += at.count * at.row_size;
    }
}

static int64_t time_of(const stretch *at, size_t i)
{
    return *(const int64_t *)(at->rows + i * at->row_size);
}

static _Noreturn void reject_order(const stretch *at, uint64_t row)
{
    gt_source_reject_table(at->source, at->table, "is not in order of time at row %llu",
                           (unsigned long long)row);
}

static void vet_order(const stretch *at)
{
    for (size_t i = 1; i < at->count; i++)
        if (time_of(at, i) < time_of(at, i - 1))
            reject_order(at, at->first + i);
}

static bool goes_back(const gt_vetting *vetting, uint64_t number)
{
    const edges *before = gt_map_get(&vetting->blocks, number - 1);
    const edges *after = gt_map_get(&vetting->blocks, number);
    const part *owner = part_with(vetting, number * GT_BLOCK_ROWS);
    return before && after && after->first_ns < before->last_ns &&
           !(owner && owner->rows.first == number * GT_BLOCK_ROWS);
}

/* Blocks are read in any order, so whichever of two neighbours comes second is compared. */
static void vet_edges(gt_vetting *vetting, const stretch *block)
{
    const uint64_t number = block->first / GT_BLOCK_ROWS;
    pthread_mutex_lock(&lock);
    *(edges *)gt_map_put(&vetting->blocks, number) =
        (edges){time_of(block, 0), time_of(block, block->count - 1)};
    uint64_t breach = goes_back(vetting, number)       ? number
                      : goes_back(vetting, number + 1) ? number + 1
                                                       : 0;
    pthread_mutex_unlock(&lock);
    if (breach)
        reject_order(block, breach * GT_BLOCK_ROWS);
}

/* A block that the index puts outside a window is never read, so an index that is stale, as after
 * an edit with another tool, can only be known by those that are. */
static void vet_index(const stretch *block)
{
    const gt_bounds *index = block->source->tables[block->table].h5.index;
    if (!index)
        return;
    gt_bounds found = gt_block_bounds(block->table, block->rows, block->count);
    gt_bounds claimed = index[block->first / GT_BLOCK_ROWS];
    if (found.first_ns < claimed.first_ns || found.last_ns > claimed.last_ns)
        gt_source_reject_table(block->source, block->table,
                               "has other times than index/%s says; delete that dataset",
                               gt_schemas[block->table].name);
}

void gt_vet_block(gt_source *source, gt_table table, uint64_t number, const char *rows,
                  size_t count)
{
    gt_vetting *vetting = vetting_of(source, table);
    const stretch block = {
        source, table, NULL, number * GT_BLOCK_ROWS, rows, count, gt_schemas[table].row_size};
    for (stretch at = block; at.first < block.first + count; at.first += at.count) {
        at.owner = part_with(vetting, at.first);
        at.rows = rows + (at.first - block.first) * at.row_size;
        at.count = block.first + count - at.first;
        if (at.owner && at.owner->rows.first + at.owner->rows.count < at.first + at.count)
            at.count = at.owner->rows.first + at.owner->rows.count - at.first;
        vet_cells(at);
        if (is_sorted(source, table))
            vet_order(&at);
    }
    if (is_sorted(source, table))
        vet_edges(vetting, &block);
    vet_index(&block);
}
