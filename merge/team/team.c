#include "merge/team/team.h"

#include "util/number.h"
#include "util/progress.h"

#include <math.h>
#include <string.h>

/* Storing what this many others have packed keeps the chief busy. */
enum { FULL_TIME_CHIEF = 10 };

/* Down a binary tree. */
void gt_team_broadcast(gt_team *team, gt_parcel *parcel)
{
    if (!gt_is_chief(team)) {
        gt_parcel_clear(parcel);
        *parcel = gt_team_receive(team, (team->me - 1) / 2);
    }
    for (size_t to = 2 * team->me + 1; to <= 2 * team->me + 2 && to < team->size; to++) {
        gt_parcel alias = *parcel;
        gt_team_send(team, to, &alias);
    }
}

void gt_team_gather(gt_team *team, gt_parcel *own, gt_listener *listener, void *context)
{
    if (gt_is_chief(team))
        listener(context, GT_CHIEF, own);
    else
        gt_team_send(team, GT_CHIEF, own);
    gt_parcel_clear(own);
    for (size_t from = 1; gt_is_chief(team) && from < team->size; from++) {
        gt_parcel other = gt_team_receive(team, from);
        listener(context, from, &other);
        gt_parcel_clear(&other);
    }
}

void gt_append_parcel(void *all, size_t from, gt_parcel *parcel)
{
    (void)from;
    gt_parcel_put(all, parcel->bytes.items, parcel->bytes.count);
}

void gt_team_join(gt_team *team, gt_parcel *parcel)
{
    gt_parcel all = {0};
    gt_team_gather(team, parcel, gt_append_parcel, &all);
    gt_team_broadcast(team, &all);
    *parcel = all;
}

int64_t *gt_team_count(gt_team *team, int64_t own)
{
    gt_parcel counts = {0};
    gt_parcel_put_number(&counts, own);
    gt_team_join(team, &counts);
    int64_t *sums = gt_alloc(team->size + 1, sizeof *sums);
    for (size_t i = 0; i < team->size; i++)
        sums[i + 1] = sums[i] + gt_parcel_take_number(&counts);
    gt_parcel_clear(&counts);
    return sums;
}

typedef struct {
    gt_team *team;
    gt_pool *pool;
    int64_t *firsts;
} registry;

static void register_texts(void *context, size_t from, gt_parcel *parcel)
{
    registry *all = context;
    size_t count = 0;
    uint32_t *numbers = gt_parcel_take_pool(parcel, all->pool, &count);
    all->firsts[from + 1] = (int64_t)all->pool->starts.count;
    gt_parcel reply = {0};
    gt_parcel_put(&reply, numbers, (count + !count) * sizeof *numbers);
    gt_team_send(all->team, from, &reply);
    gt_parcel_clear(&reply);
    free(numbers);
}

gt_numbering gt_team_number(gt_team *team, gt_pool *pool)
{
    size_t firsts_size = (team->size + 1) * sizeof(int64_t);
    registry all = {team, pool, gt_alloc(1, firsts_size)};
    gt_parcel parcel = {0};
    gt_parcel_put_pool(&parcel, pool);
    gt_team_gather(team, &parcel, register_texts, &all);
    gt_parcel reply = gt_team_receive(team, GT_CHIEF);
    gt_parcel_put(&parcel, all.firsts, firsts_size);
    gt_team_broadcast(team, &parcel);
    memcpy(all.firsts, gt_parcel_take(&parcel, firsts_size), firsts_size);
    gt_parcel_clear(&parcel);
    return (gt_numbering){(uint32_t *)reply.bytes.items, all.firsts};
}

void gt_numbering_free(gt_numbering *numbering)
{
    free(numbering->numbers);
    free(numbering->firsts);
}

static void add_units(void *total, size_t from, gt_parcel *parcel)
{
    (void)from;
    *(int64_t *)total += gt_parcel_take_number(parcel);
}

void gt_team_begin_step(gt_team *team, const char *what, uint64_t own)
{
    int64_t total = 0;
    gt_parcel parcel = {0};
    gt_parcel_put_number(&parcel, (int64_t)own);
    gt_team_gather(team, &parcel, add_units, &total);
    if (gt_is_chief(team))
        gt_progress_begin(what, (uint64_t)total);
    gt_team_broadcast(team, &parcel);
    gt_parcel_clear(&parcel);
}

size_t gt_team_turn(const gt_team *team, double share)
{
    double others = (double)team->size - 1, relief = fmin(others / FULL_TIME_CHIEF, 1);
    if (team->size <= FULL_TIME_CHIEF / 2)
        relief = 0;
    double turn = relief + share * ((double)team->size - relief);
    return (size_t)fmin(turn, others);
}
