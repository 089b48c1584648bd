#include "analysis/gtanalyze/replay/replay.h"

uint64_t gt_write_leg(gt_legs *legs, const gt_leg *leg)
{
    gt_tape *tape = &legs->tape;
    uint64_t number = gt_tape_place(tape) + 1;
    gt_tape_put(tape, number - leg->before, (uint64_t)leg->rank);
    gt_tape_put(tape, (uint64_t)leg->to_ns, gt_step_to(leg->from_ns, leg->to_ns));
    gt_tape_put(tape, (uint64_t)(leg->thread + 1) << 2 | leg->place, leg->name);
    if (leg->place != GT_LEG_ON_HOST)
        gt_tape_put(tape, gt_step_to(leg->start_ns, leg->from_ns), (uint64_t)leg->launch_ns);
    return number;
}

static gt_leg read_leg(gt_reel *reel, uint64_t number)
{
    gt_reel_seek(reel, number - 1);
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
gt_sorter *gt_critical_path(const gt_query *query, gt_interval span)
{
    gt_shelf *shelf = gt_shelf_create(1);
    gt_legs legs = {.tape = {shelf}};
    gt_replay(query, span, &GT_AS_MEASURED, &legs);
    gt_tape_seal(&legs.tape);
    gt_sorter *path = gt_sorter_create(sizeof(gt_leg), 2, GT_SORTER_MEMORY);
    gt_reel reel = {.tape = &legs.tape};
    for (gt_leg leg = {.before = legs.last}; leg.before;) {
        leg = read_leg(&reel, leg.before);
        if (leg.to_ns > leg.from_ns)
            gt_sorter_add(path, &leg);
    }
    gt_reel_close(&reel);
    gt_tape_free(&legs.tape);
    gt_shelf_free(shelf);
    return path;
}
