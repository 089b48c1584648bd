#include "pmpi/await.h"

/* A loop comes to its items in the same order each time, so the search starts after the last. */
static GT_THREAD_LOCAL uint32_t next_item;

gt_awaiting *gt_await_polls(const gt_call *call, bool needs_all)
{
    gt_awaiting *list = &gt_self.ring->awaiting;
    int64_t since = gt_self.folding ? gt_self.ring->polling.start : call->start;
    if (atomic_load_explicit(&list->start, memory_order_relaxed) != since)
        gt_await_show(gt_await_begin(needs_all), since);
    else if (!needs_all)
        list->needs_all = false;
    return list;
}

static bool is_same(const gt_awaited *a, const gt_awaited *b)
{
    return a->serial == b->serial && a->comm == b->comm && a->peer == b->peer && a->tag == b->tag &&
           a->op == b->op;
}

void gt_await_again(gt_awaiting *list, const gt_call *call, gt_awaited item)
{
    uint32_t count = list->count;
    if (count > GT_MOST_AWAITED)
        return;
    bool is_first_poll = atomic_load_explicit(&list->start, memory_order_relaxed) == call->start;
    for (uint32_t i = 0; i < count && !is_first_poll; i++) {
        uint32_t at = next_item < count ? next_item : 0;
        next_item = at + 1;
        if (is_same(&list->items[at], &item))
            return;
    }
    /* Of different polls, the success of any one may end the loop. */
    if (!is_first_poll)
        list->needs_all = false;
    gt_await_add(list, item);
}
