#include "merge/stitch.h"

#include "util/number.h"
#include "util/progress.h"

#include <string.h>

enum { ROWS, BLOCK };

typedef struct {
    const gt_stitching *how;
    gt_table table;
    size_t row_size;
    int64_t first, end; /* of all the new rows */
    /* The block that begins among this worker's rows and ends with another's. */
    char *shared;
    /* The chief's: the one that earlier rows have begun, and that with which the table will end. */
    char *begun, *last;
    int64_t shared_number;
    gt_block block;
    gt_parcel parcel;
} stitcher;

static size_t keeper_of(const stitcher *state, int64_t number)
{
    const gt_stitching *how = state->how;
    size_t worker = GT_CHIEF;
    while (number < state->end / GT_BLOCK_ROWS &&
           state->first + how->before[worker + 1] <= number * GT_BLOCK_ROWS)
        worker++;
    return worker;
}

static void keep_rows(stitcher *state, int64_t first, const void *rows, size_t count)
{
    int64_t number = first / GT_BLOCK_ROWS;
    char **block = number == state->end / GT_BLOCK_ROWS    ? &state->last
                   : number * GT_BLOCK_ROWS < state->first ? &state->begun
                                                           : &state->shared;
    if (!*block)
        *block = gt_resize(NULL, GT_BLOCK_ROWS, state->row_size);
    if (block == &state->shared)
        state->shared_number = number;
    memcpy(*block + first % GT_BLOCK_ROWS * state->row_size, rows, count * state->row_size);
}

static void listen(void *context, size_t from, gt_parcel *parcel)
{
    (void)from;
    stitcher *state = context;
    int64_t kind = gt_parcel_take_number(parcel), first = gt_parcel_take_number(parcel);
    if (kind == ROWS) {
        size_t count = (size_t)gt_parcel_take_number(parcel);
        keep_rows(state, first, gt_parcel_take(parcel, count * state->row_size), count);
        return;
    }
    gt_block block = {state->table, GT_BLOCK_ROWS,
                      .bounds = *(const gt_bounds *)gt_parcel_take(parcel, sizeof(gt_bounds))};
    gt_parcel_take_vector(parcel, &block.bytes);
    gt_sink_put_block(state->how->sink, (uint64_t)first / GT_BLOCK_ROWS, &block);
    free(block.bytes.items);
}

static void send_rows(stitcher *state, int64_t first, const void *rows, size_t count)
{
    gt_parcel_put_number(&state->parcel, ROWS);
    gt_parcel_put_number(&state->parcel, first);
    gt_parcel_put_number(&state->parcel, (int64_t)count);
    gt_parcel_put(&state->parcel, rows, count * state->row_size);
    gt_team_send(state->how->team, keeper_of(state, first / GT_BLOCK_ROWS), &state->parcel);
}

static void send_block(stitcher *state, int64_t first, const void *rows)
{
    gt_sink_pack(&state->block, state->table, rows, state->how->is_compressed);
    gt_parcel_put_number(&state->parcel, BLOCK);
    gt_parcel_put_number(&state->parcel, first);
    gt_parcel_put(&state->parcel, &state->block.bounds, sizeof state->block.bounds);
    gt_parcel_put_vector(&state->parcel, &state->block.bytes);
    gt_team_send(state->how->team, GT_CHIEF, &state->parcel);
}

static void send_own(stitcher *state)
{
    const gt_stitching *how = state->how;
    int64_t first = state->first + how->before[how->team->me];
    int64_t end = state->first + how->before[how->team->me + 1];
    char *rows = gt_resize(NULL, (size_t)gt_min(end - first, GT_BLOCK_ROWS), state->row_size);
    for (int64_t count = 0; first < end; first += count) {
        count = gt_min(end - first, GT_BLOCK_ROWS - first % GT_BLOCK_ROWS);
        how->fill(how->context, rows, (size_t)count);
        if (count == GT_BLOCK_ROWS)
            send_block(state, first, rows);
        else
            send_rows(state, first, rows, (size_t)count);
        gt_progress_add((uint64_t)count);
    }
    free(rows);
}

void gt_stitch(gt_stitched *table, const gt_stitching *how)
{
    gt_team *team = how->team;
    stitcher state = {how, table->table, gt_schemas[table->table].row_size, (int64_t)table->rows,
                      .end = (int64_t)table->rows + how->before[team->size]};
    if (state.first == state.end)
        return;
    int64_t kept = state.first % GT_BLOCK_ROWS;
    if (table->rest)
        keep_rows(&state, state.first - kept, table->rest, (size_t)kept);
    gt_team_begin_exchange(team, listen, &state);
    send_own(&state);
    gt_team_end_exchange(team);
    if (state.first / GT_BLOCK_ROWS < state.end / GT_BLOCK_ROWS) {
        gt_team_begin_exchange(team, listen, &state);
        if (state.begun)
            send_block(&state, state.first - kept, state.begun);
        if (state.shared)
            send_block(&state, state.shared_number * GT_BLOCK_ROWS, state.shared);
        gt_team_end_exchange(team);
    }
    free(table->rest);
    table->rest = state.last;
    table->rows = (uint64_t)state.end;
    free(state.begun);
    free(state.shared);
    free(state.block.bytes.items);
    gt_parcel_clear(&state.parcel);
}

void gt_stitch_finish(gt_stitched *table, gt_sink *sink)
{
    for (size_t i = 0; table->rest && i < table->rows % GT_BLOCK_ROWS; i++)
        gt_sink_add(sink, table->table, table->rest + i * gt_schemas[table->table].row_size);
    free(table->rest);
    table->rest = NULL;
}
