#include "analysis/gtstats/job/call_totals.h"

enum { RANK, NAME, PATTERN, STACK, COMM, MEMORY };    /* a key's numbers; RANK is its row */
enum { CALLS, BYTES, MPI_NS, WAIT_NS, UNMATCHED_NS }; /* a group's sums */

static inline bool counts(const gt_batch *to, const gt_call_row *call)
{
    return gt_cause_is_mpi(call->cause) &&
           gt_window_touches(to->window, call->start_ns, call->duration_ns);
}

static inline void add_call(const gt_window *window, const gt_call_row *call, int64_t *sums)
{
    sums[CALLS] = gt_add_bytes(sums[CALLS], (int64_t)call->count);
    sums[BYTES] = gt_add_bytes(sums[BYTES], call->bytes);
    int64_t end_ns = gt_call_end(call);
    for (size_t i = gt_window_find(window, call->start_ns);
         i < window->count && window->items[i].from_ns < end_ns; i++) {
        int64_t from_ns = gt_max(window->items[i].from_ns, call->start_ns),
                to_ns = gt_min(window->items[i].to_ns, end_ns);
        int64_t arrival_ns = gt_clamp(gt_wait_end(call), from_ns, to_ns);
        sums[MPI_NS] += gt_time_in_call(call, from_ns, to_ns);
        sums[WAIT_NS] += gt_time_in_call(call, from_ns, arrival_ns);
        if (call->cause == GT_CAUSE_MPI_UNMATCHED)
            sums[UNMATCHED_NS] += gt_time_in_call(call, arrival_ns, to_ns);
    }
}

static void add_by_pattern(gt_batch *to, const gt_call_row *call)
{
    gt_key key = {.numbers = {to->rank - to->query->ranks, call->name, [PATTERN] = call->pattern}};
    if (counts(to, call))
        add_call(to->window, call, gt_tally_group(&to->tally, key)->sums);
}

static void add_by_comm_and_memory(gt_batch *to, const gt_call_row *call)
{
    gt_key key = {
        .numbers = {to->rank - to->query->ranks, call->name, [COMM] = call->comm, call->memory}};
    if (counts(to, call))
        add_call(to->window, call, gt_tally_group(&to->tally, key)->sums);
}

static void add_by_stack(gt_batch *to, const gt_call_row *call)
{
    gt_key key = {.numbers = {to->rank - to->query->ranks, call->name, [STACK] = call->stack}};
    if (counts(to, call))
        add_call(to->window, call, gt_tally_group(&to->tally, key)->sums);
}

const gt_gatherer gt_calls_by_pattern = {.call = add_by_pattern};
const gt_gatherer gt_calls_by_comm_and_memory = {.call = add_by_comm_and_memory};
const gt_gatherer gt_calls_by_stack = {.call = add_by_stack};

static int by_rank_and_cost(const gt_group *a, const gt_group *b)
{
    int order = GT_ORDER(a->key.numbers[RANK], b->key.numbers[RANK]);
    order = order ? order : GT_ORDER(b->sums[WAIT_NS], a->sums[WAIT_NS]);
    return order ? order : GT_ORDER(b->sums[MPI_NS], a->sums[MPI_NS]);
}

gt_call_totals gt_list_calls(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, by_rank_and_cost);
    gt_call_totals list = {0};
    for (size_t i = 0; i < tally->groups.count; i++) {
        const int64_t *key = tally->groups.items[i]->key.numbers,
                      *sums = tally->groups.items[i]->sums;
        gt_push(&list,
                (gt_call_total){&request->query->ranks[key[RANK]], (uint32_t)key[NAME],
                                (uint32_t)key[COMM], (uint32_t)key[STACK], (uint8_t)key[PATTERN],
                                (uint8_t)key[MEMORY], (uint64_t)sums[CALLS], sums[BYTES],
                                sums[MPI_NS], sums[WAIT_NS], sums[UNMATCHED_NS]});
    }
    return list;
}
