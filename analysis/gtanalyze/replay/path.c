/* The critical path: the legs of a replay with nothing changed, followed back from the last. */
#include "analysis/gtanalyze/replay/graph.h"
#include "util/parallel.h"

#include <pthread.h>

struct gt_path_search {
    gt_scenario as_measured;
    gt_graph graph;
    bool is_aside;
    pthread_t thread;
    gt_path path;
};

static void put_leg(gt_tape *tape, const gt_leg *leg, uint64_t number)
{
    gt_tape_put(tape, number - leg->before, (uint64_t)leg->rank);
    gt_tape_put(tape, (uint64_t)leg->to_ns, gt_step_to(leg->from_ns, leg->to_ns));
    gt_tape_put(tape, (uint64_t)(leg->thread + 1) << 2 | leg->place, leg->name);
    if (leg->place != GT_LEG_ON_HOST)
        gt_tape_put(tape, gt_step_to(leg->start_ns, leg->from_ns), (uint64_t)leg->launch_ns);
}

uint64_t gt_write_leg(gt_legs *legs, const gt_leg *leg)
{
    uint64_t number = gt_tape_place(&legs->tape) + 1;
    put_leg(&legs->tape, leg, number);
    return number;
}

static gt_leg read_leg(gt_reel *reel, uint64_t number)
{
    gt_pair whose = gt_reel_get(reel), when = gt_reel_get(reel), what = gt_reel_get(reel);
    gt_leg leg = {(int64_t)whose.b,
                  gt_step_from((int64_t)when.a, when.b),
                  .to_ns = (int64_t)when.a,
                  .before = number - whose.a,
                  (uint32_t)(what.a >> 2) - 1,
                  (uint32_t)what.b,
                  what.a & 3};
    if (leg.place != GT_LEG_ON_HOST) {
        gt_pair work = gt_reel_get(reel);
        leg.start_ns = gt_step_from(leg.from_ns, work.a);
        leg.launch_ns = (int64_t)work.b;
    }
    return leg;
}

/* Follows the legs back from the last. */
static gt_sorter *follow_path(gt_path_search *search)
{
    gt_shelf *shelf = gt_shelf_create(1);
    gt_legs legs = {.tape = {shelf}};
    gt_graph_sweep(&search->graph, &legs, !search->is_aside);
    gt_graph_free(&search->graph);
    gt_tape_seal(&legs.tape);
    gt_sorter *path = gt_sorter_create(sizeof(gt_leg), 2, GT_SORTER_MEMORY);
    gt_reel reel = {.tape = &legs.tape};
    for (gt_leg leg = {.before = legs.last}; leg.before;) {
        gt_reel_seek(&reel, leg.before - 1);
        leg = read_leg(&reel, leg.before);
        if (leg.to_ns > leg.from_ns)
            gt_sorter_add(path, &leg);
    }
    gt_reel_close(&reel);
    gt_tape_free(&legs.tape);
    gt_shelf_free(shelf);
    return path;
}

static void *find_path(void *context)
{
    gt_path_search *search = context;
    const gt_query *query = search->graph.query;
    gt_path path = {search->graph.span.from_ns, gt_shelf_create(1),
                    gt_alloc(query->rank_count, sizeof *path.ranks)};
    gt_sorter *legs = follow_path(search);
    for (const gt_leg *leg = gt_sorter_first(legs); leg;) {
        gt_tape *own = &path.ranks[leg->rank];
        own->shelf = path.shelf;
        for (; leg && &path.ranks[leg->rank] == own; leg = gt_sorter_next(legs))
            put_leg(own, leg, leg->before);
        gt_tape_seal(own);
    }
    gt_sorter_free(legs);
    search->path = path;
    return NULL;
}

static gt_path_search *begin(const gt_query *query, gt_interval span, bool may_go_aside)
{
    gt_path_search *search = gt_alloc(1, sizeof *search);
    search->as_measured = GT_AS_MEASURED;
    gt_graph graph = gt_graph_read(query, span, &search->as_measured);
    search->graph = graph;
    search->is_aside = may_go_aside && gt_parallel_workers() > 1;
    if (!search->is_aside || pthread_create(&search->thread, NULL, find_path, search) != 0) {
        search->is_aside = false;
        find_path(search);
    }
    return search;
}

gt_path_search *gt_path_search_begin(const gt_query *query, gt_interval span)
{
    return begin(query, span, true);
}

gt_path gt_path_search_end(gt_path_search *search)
{
    if (search->is_aside)
        pthread_join(search->thread, NULL);
    gt_path path = search->path;
    free(search);
    return path;
}

gt_path gt_critical_path(const gt_query *query, gt_interval span)
{
    return gt_path_search_end(begin(query, span, false));
}

void gt_path_free(gt_path *path, const gt_query *query)
{
    if (!path->ranks)
        return;
    gt_tapes_free(path->ranks, query->rank_count);
    gt_shelf_free(path->shelf);
}

bool gt_next_leg(gt_reel *legs, gt_leg *leg)
{
    if (!gt_reel_has_more(legs))
        return false;
    *leg = read_leg(legs, 0);
    return true;
}
