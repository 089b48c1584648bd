#include "analysis/gtanalyze/diagnosis/delays.h"

#include "analysis/blame/culprit.h"

/* A culprit has at least this part of the blame that the top one has. A chain is one if this part
 * of its blame lies with ranks that had waited in it themselves. */
enum { CULPRIT_SHARE = 5, CHAINED_SHARE = 4 };

typedef struct {
    int32_t rank;
    int64_t ns;
    bool is_culprit;
} suspect;

/* What the rank whose rows are being read has waited. */
typedef struct {
    int64_t rank, ns, by_origin_ns[GT_ORIGIN_COUNT];
} waiter;

typedef struct {
    gt_delay delay;
    gt_map suspects;
    gt_deed_mix deeds;
    int64_t total_ns, chained_ns, top_ns;
    int64_t culprits_wait_ns, waiters_ns; /* the longest among the culprits; the sum over all */
    waiter current;
} group;

typedef struct {
    int64_t rank, ns, longest_ns;
    size_t group; /* plus 1 */
} range_total;

typedef struct {
    const gt_query *query;
    const gt_choice *choice;
    gt_blame_rows rows; /* before the first */
    bool on_gpu;
    int64_t least_ns;
    gt_map ranges;
    GT_VECTOR(group) groups; /* the first is the pool */
} gatherer;

/* In a job on GPUs, a rank without one that waits loses nothing by it. */
static int64_t time_lost(const gatherer *from, const gt_blame_row *row)
{
    const gt_rank_row *rank = gt_query_find_rank(from->query, (int)row->rank);
    unsigned state = row->root.deed.state;
    if (!gt_root_explains(&row->root) || (from->on_gpu && !rank->work.count) ||
        (state == GT_CAUSE_PROFILER && from->choice->is_chosen[GT_RULE_profiler_cost]) ||
        (state == GT_CAUSE_GPU_SHARED && from->choice->is_chosen[GT_RULE_gpu_sharing]))
        return 0;
    if (!gt_query_has_rank(from->query, rank->rank) &&
        !gt_query_has_rank(from->query, row->root.rank))
        return 0;
    return (row->held_ns + row->comm_wait_ns) / gt_max((int64_t)rank->gpus.count, 1);
}

static void weigh_range(gatherer *from, const gt_blame_row *row, int64_t ns)
{
    range_total *range = gt_map_put(&from->ranges, row->root.deed.range);
    range->ns = ns + (range->rank == row->rank ? range->ns : 0);
    range->rank = row->rank;
    range->longest_ns = gt_max(range->longest_ns, range->ns);
}

static void add_group(gatherer *from, bool is_pooled)
{
    gt_push(&from->groups,
            (group){{.is_pooled = is_pooled}, GT_MAP_OF(suspect), .current.rank = -1});
}

static group *group_of(gatherer *from, const gt_blame_row *row)
{
    range_total *range = gt_map_put(&from->ranges, row->root.deed.range);
    if (!range->group && range->longest_ns >= from->least_ns) {
        add_group(from, false);
        range->group = from->groups.count;
    }
    return &from->groups.items[range->group ? range->group - 1 : 0];
}

static suspect *suspect_of(group *in, int32_t rank)
{
    suspect *one = gt_map_put(&in->suspects, (uint32_t)rank);
    one->rank = rank;
    return one;
}

static void weigh_root(gatherer *from, const gt_blame_row *row, int64_t ns)
{
    group *in = group_of(from, row);
    int64_t own_ns = suspect_of(in, row->root.rank)->ns += ns;
    in->delay.top = own_ns > in->top_ns ? row->root.rank : in->delay.top;
    in->top_ns = gt_max(in->top_ns, own_ns);
    in->total_ns += ns;
    in->chained_ns += row->root.is_chained ? ns : 0;
}

static void pick_culprits(group *in)
{
    in->delay.is_chain = !in->delay.is_pooled && in->chained_ns > in->total_ns / CHAINED_SHARE &&
                         in->top_ns < in->total_ns / 4 * 3;
    size_t position = 0;
    for (suspect *one; (one = gt_map_next(&in->suspects, &position));)
        one->is_culprit = in->delay.is_chain || one->ns >= in->top_ns / CULPRIT_SHARE;
}

static void close_waiter(group *in)
{
    const waiter *done = &in->current;
    const suspect *own = gt_map_get(&in->suspects, (uint32_t)done->rank);
    in->delay.cost_ns = gt_max(in->delay.cost_ns, done->ns);
    in->delay.waiters += done->ns > 0;
    in->waiters_ns += done->ns;
    if (own && own->is_culprit)
        in->culprits_wait_ns = gt_max(in->culprits_wait_ns, done->ns);
    for (size_t i = 0; i < GT_ORIGIN_COUNT; i++)
        in->delay.by_origin_ns[i] = gt_max(in->delay.by_origin_ns[i], done->by_origin_ns[i]);
}

static void weigh_waiter(gatherer *from, const gt_blame_row *row, int64_t ns)
{
    group *in = group_of(from, row);
    if (!suspect_of(in, row->root.rank)->is_culprit)
        return;
    if (in->current.rank != row->rank) {
        close_waiter(in);
        in->current = (waiter){.rank = row->rank};
    }
    in->current.ns += ns;
    in->current.by_origin_ns[row->root.origin] += ns;
    in->delay.wait_ns += row->held_ns + row->comm_wait_ns;
    gt_deed_mix_add(&in->deeds, row->root.deed, ns);
    /* Nobody waits for the last of a chain to do its part. */
    if (in->delay.is_chain && row->is_direct && row->root.is_chained)
        suspect_of(in, (int32_t)row->rank)->is_culprit = true;
}

static void for_all_rows(gatherer *from, void (*take)(gatherer *, const gt_blame_row *, int64_t))
{
    gt_blame_rows rows = from->rows;
    for (const gt_blame_row *row; (row = gt_blame_next_row(&rows));) {
        int64_t ns = time_lost(from, row);
        if (ns > 0)
            take(from, row, ns);
    }
}

static uint32_t common_host(const gt_query *query, const gt_delay *delay)
{
    uint32_t host = gt_query_find_rank(query, delay->top)->host;
    bool has_others = false;
    for (size_t i = 0; i < delay->culprits.count; i++)
        if (gt_query_find_rank(query, delay->culprits.items[i])->host != host)
            return 0;
    for (size_t i = 0; i < query->rank_count; i++)
        has_others = has_others || query->ranks[i].host != host;
    return has_others && delay->culprits.count > 1 ? host : 0;
}

/* Where ranks are late in turn, each misses the wait for itself. */
static gt_delay conclude(const gt_query *query, group *in)
{
    gt_delay *delay = &in->delay;
    close_waiter(in);
    size_t position = 0;
    for (const suspect *one; (one = gt_map_next(&in->suspects, &position));)
        if (one->is_culprit)
            gt_push(&delay->culprits, one->rank);
    gt_sort(&delay->culprits, gt_by_rank_number);
    delay->deeds = gt_take_main_deeds(&in->deeds);
    delay->host = common_host(query, delay);
    delay->is_moving =
        !delay->is_chain && delay->culprits.count > 1 && in->culprits_wait_ns >= delay->cost_ns / 2;
    if (delay->is_moving && delay->waiters > 1 && delay->waiters <= delay->culprits.count)
        delay->cost_ns = gt_max(delay->cost_ns, in->waiters_ns / ((int64_t)delay->waiters - 1));
    return *delay;
}

gt_delays gt_find_delays(const gt_query *query, const gt_blame_sums *sums, const gt_choice *choice,
                         int64_t least_ns)
{
    gt_query all = *query;
    all.chosen.count = 0;
    gatherer from = {query,
                     choice,
                     gt_blame_rows_of(sums, &all),
                     gt_job_has_gpu_data(query),
                     least_ns,
                     .ranges = GT_MAP_OF(range_total)};
    add_group(&from, true);
    for_all_rows(&from, weigh_range);
    for_all_rows(&from, weigh_root);
    for (size_t i = 0; i < from.groups.count; i++)
        pick_culprits(&from.groups.items[i]);
    for_all_rows(&from, weigh_waiter);
    gt_delays delays = {0};
    for (group *one = from.groups.items; one < from.groups.items + from.groups.count; one++) {
        if (one->total_ns)
            gt_push(&delays, conclude(query, one));
        gt_map_clear(&one->suspects);
    }
    free(from.groups.items);
    gt_map_clear(&from.ranges);
    return delays;
}

void gt_delays_free(gt_delays *delays)
{
    for (size_t i = 0; i < delays->count; i++)
        free(delays->items[i].culprits.items);
    free(delays->items);
}
