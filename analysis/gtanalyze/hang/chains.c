/* Finds the ranks that can never go on, and follows every rank's waits to where they end. */
#include "analysis/gtanalyze/hang/graph.h"

static void set_free(gt_waiters *freed, gt_waiter *waiter)
{
    if (waiter->is_stuck)
        gt_push(freed, waiter);
    waiter->is_stuck = false;
}

static void free_waits(gt_waiters *freed, const gt_party *party, bool needs_all)
{
    for (size_t i = 0; i < party->waits.count; i++)
        if (party->waits.items[i]->row.needs_all == needs_all)
            set_free(freed, party->waits.items[i]->waiter);
}

/* Supposes that all are stuck, and lets go of those that something could release. */
static void find_stuck(gt_wait_graph *graph)
{
    gt_waiters freed = {0};
    for (size_t i = 0; i < graph->query->rank_count; i++) {
        gt_waiter *waiter = &graph->waiters[i];
        waiter->is_stuck = true;
        if (!waiter->is_in_mpi)
            set_free(&freed, waiter);
        for (size_t w = 0; w < waiter->wait_count; w++) {
            const gt_wait *wait = &waiter->waits[w];
            if (!gt_wait_leads_on(graph, wait) || !wait->row.is_certain || wait->row.has_others ||
                wait->row.duration_ns < GT_HANG_NS ||
                (wait->party->has_unrecorded && !wait->row.needs_all))
                set_free(&freed, waiter);
        }
    }
    for (size_t i = 0; i < freed.count; i++) {
        const gt_waiter *waiter = freed.items[i];
        for (size_t p = 0; p < waiter->parties.count; p++) {
            gt_party *party = waiter->parties.items[p];
            if (++party->free_members == 1)
                free_waits(&freed, party, false);
            if (party->free_members == party->members.count)
                free_waits(&freed, party, true);
        }
    }
    free(freed.items);
}

bool gt_wait_leads_on(const gt_wait_graph *graph, const gt_wait *wait)
{
    const gt_party *party = wait->party;
    if (!party || !party->members.count || wait->row.state == GT_BLOCKED_MISMATCH)
        return false;
    if (party->has_unrecorded && party->members.count == 1 &&
        party->members.items[0] == wait->waiter)
        return false;
    return wait->row.duration_ns >= GT_HANG_NS ||
           gt_rank_has_ended(graph->query, wait->waiter->rank);
}

static void choose_wait(const gt_wait_graph *graph, gt_waiter *waiter)
{
    waiter->kind = GT_CHAIN_ROOT;
    waiter->wait = waiter->waits;
    for (size_t i = 0; i < waiter->wait_count && waiter->kind != GT_CHAIN_MISMATCH; i++) {
        const gt_wait *wait = &waiter->waits[i];
        if (wait->row.state == GT_BLOCKED_MISMATCH) {
            waiter->kind = GT_CHAIN_MISMATCH;
            waiter->wait = wait;
        } else if (waiter->kind == GT_CHAIN_ROOT && gt_wait_leads_on(graph, wait)) {
            waiter->kind = GT_CHAIN_NONE;
            waiter->wait = wait;
        }
    }
}

/* Hands the ends of the ranks in `reached` back to those that wait for them, the nearest first. */
static void spread(gt_wait_graph *graph, gt_waiters *reached)
{
    unsigned visit = ++graph->visits;
    for (size_t i = 0; i < reached->count; i++) {
        const gt_waiter *awaited = reached->items[i];
        for (size_t p = 0; p < awaited->parties.count; p++) {
            gt_party *party = awaited->parties.items[p];
            for (size_t w = 0; party->visit != visit && w < party->waits.count; w++) {
                const gt_wait *wait = party->waits.items[w];
                if (wait->waiter->end || !gt_wait_leads_on(graph, wait))
                    continue;
                wait->waiter->end = awaited->end;
                gt_push(reached, wait->waiter);
            }
            party->visit = visit;
        }
    }
    reached->count = 0;
}

/* The first two members of each party that are still in play: one of them is not the waiter. */
typedef struct {
    gt_waiter *members[2];
} choice;

static bool is_in_play(const gt_waiter *waiter, bool is_stuck)
{
    return !waiter->end && waiter->is_stuck == is_stuck;
}

static void choose_next(gt_wait_graph *graph, bool is_stuck)
{
    choice *choices = gt_alloc(graph->parties.count, sizeof *choices);
    for (size_t p = 0; p < graph->parties.count; p++) {
        const gt_waiters *members = &graph->parties.items[p].members;
        for (size_t m = 0, found = 0; m < members->count && found < 2; m++)
            if (is_in_play(members->items[m], is_stuck))
                choices[p].members[found++] = members->items[m];
    }
    for (size_t i = 0; i < graph->query->rank_count; i++) {
        gt_waiter *waiter = &graph->waiters[i];
        if (!is_in_play(waiter, is_stuck))
            continue;
        gt_waiter **two = choices[waiter->wait->party - graph->parties.items].members;
        waiter->next = two[0] == waiter && two[1] ? two[1] : two[0];
    }
    free(choices);
}

int64_t gt_cycle_overlap(const gt_waiter *first)
{
    int64_t from_ns = -GT_NEVER, to_ns = GT_NEVER;
    const gt_waiter *at = first;
    do {
        from_ns = gt_max(from_ns, at->wait->row.start_ns);
        to_ns = gt_min(to_ns, at->wait->row.start_ns + at->wait->row.duration_ns);
        at = at->next;
    } while (at != first);
    return to_ns - from_ns;
}

/* Each rank in play waits for another that is, so every way leads into a cycle. */
static void find_cycles(gt_wait_graph *graph, bool is_stuck)
{
    choose_next(graph, is_stuck);
    for (size_t i = 0; i < graph->query->rank_count; i++) {
        gt_waiter *first = &graph->waiters[i], *at = first;
        if (!is_in_play(first, is_stuck))
            continue;
        unsigned visit = ++graph->visits;
        for (; !at->end && at->visit != visit; at = at->next)
            at->visit = visit;
        gt_waiter *end = at->end;
        if (!end) {
            end = at;
            for (gt_waiter *other = at->next; other != at; other = other->next)
                end = other < end ? other : end;
            end->kind = is_stuck && gt_cycle_overlap(end) >= GT_HANG_NS ? GT_CHAIN_DEADLOCK
                                                                        : GT_CHAIN_CIRCLE;
        }
        for (at = first; !at->end; at = at->next)
            at->end = end;
    }
}

void gt_follow_waits(gt_wait_graph *graph)
{
    size_t count = graph->query->rank_count;
    gt_waiters reached = {0};
    find_stuck(graph);
    for (size_t i = 0; i < count; i++) {
        gt_waiter *waiter = &graph->waiters[i];
        choose_wait(graph, waiter);
        if (waiter->kind != GT_CHAIN_NONE) {
            waiter->end = waiter;
            gt_push(&reached, waiter);
        }
    }
    find_cycles(graph, true);
    spread(graph, &reached);
    for (size_t i = 0; i < count; i++)
        if (graph->waiters[i].is_stuck)
            gt_push(&reached, &graph->waiters[i]);
    spread(graph, &reached);
    find_cycles(graph, false);
    free(reached.items);
    for (size_t i = 0; i < graph->waits.count; i++) {
        const gt_wait *wait = &graph->waits.items[i];
        gt_waiter *end = wait->waiter->end;
        end->longest_ns = gt_max(end->longest_ns, wait->row.duration_ns);
    }
}
