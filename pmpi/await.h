/* Shows the writer whom the call in progress waits for, in case it never returns.
 *
 * All of this comes before the real call, so it must not ask MPI about any argument. */
#ifndef GT_PMPI_AWAIT_H
#define GT_PMPI_AWAIT_H

#include "pmpi/posting.h"

#define GT_AWAITED_UNKNOWN ((gt_awaited){.peer = GT_NOBODY, .tag = GT_NOBODY, .op = GT_OP_UNKNOWN})

/* Empties the list, which is of no call until gt_await_show. */
static inline gt_awaiting *gt_await_begin(bool needs_all)
{
    gt_awaiting *list = &gt_self.ring->awaiting;
    atomic_store_explicit(&list->start, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    list->count = 0;
    list->needs_all = needs_all;
    return list;
}

static inline void gt_await_add(gt_awaiting *list, gt_awaited item)
{
    uint32_t count = list->count;
    if (count < GT_MOST_AWAITED)
        list->items[count] = item;
    __atomic_store_n(&list->count, count + 1, __ATOMIC_RELEASE);
}

static inline void gt_await_show(gt_awaiting *list, int64_t start)
{
    atomic_store_explicit(&list->start, start, memory_order_release);
}

/* A call that waits for one thing. */
static inline void gt_await(const gt_call *call, gt_awaited item)
{
    gt_awaiting *list = gt_await_begin(true);
    gt_await_add(list, item);
    gt_await_show(list, call->start);
}

/* `op` is GT_OP_SEND, GT_OP_RECV or GT_OP_PROBE. */
static inline gt_awaited gt_awaited_message(const gt_call *call, gt_op op, int peer, int tag)
{
    if (GT_UNLIKELY(!call->on))
        return GT_AWAITED_UNKNOWN;
    return (gt_awaited){.comm = call->on->number,
                        .peer = gt_world_rank(call->on, peer),
                        .tag = tag == MPI_ANY_TAG ? GT_ANY : tag,
                        .op = op};
}

static inline gt_awaited gt_awaited_request(const gt_posting *posting)
{
    const gt_action *action = &posting->action;
    gt_op op = posting->is_among_collectives ? GT_OP_COLLECTIVE : action->op;
    return (gt_awaited){action->serial, action->comm, action->peer, action->tag, op, true};
}

static inline void gt_await_exchange(const gt_call *call, int dest, int send_tag, int source,
                                     int receive_tag)
{
    gt_awaiting *list = gt_await_begin(true);
    if (source != MPI_PROC_NULL)
        gt_await_add(list, gt_awaited_message(call, GT_OP_RECV, source, receive_tag));
    if (dest != MPI_PROC_NULL)
        gt_await_add(list, gt_awaited_message(call, GT_OP_SEND, dest, send_tag));
    gt_await_show(list, call->start);
}

/* The list for a poll. A loop may poll several things in turn, so it goes on while polls fail. */
gt_awaiting *gt_await_polls(const gt_call *call, bool needs_all);

/* Adds to that list, unless the item is there. */
void gt_await_again(gt_awaiting *list, const gt_call *call, gt_awaited item);

static inline void gt_await_poll(const gt_call *call, gt_awaited item)
{
    gt_await_again(gt_await_polls(call, false), call, item);
}

#endif
