#include "analysis/messages.h"

/* A message is in the window of the rank whose time it has. */
static bool is_in_window(const gt_query *query, const gt_window *windows,
                         const gt_message_row *message)
{
    const gt_rank_row *rank = gt_query_find_rank(
        query, message->state == GT_MESSAGE_RECV_ONLY ? message->receiver : message->sender);
    if (!rank)
        return false;
    const gt_window *window = &windows[rank - query->ranks];
    size_t at = gt_window_find(window, message->start_ns);
    return at < window->count && window->items[at].from_ns <= message->start_ns;
}

gt_messages gt_messages_open(const gt_query *query)
{
    gt_query all = *query;
    all.only = NULL;
    all.chosen.count = 0;
    return (gt_messages){query, query->is_narrowed ? gt_rank_windows(&all) : (gt_windows){0},
                         gt_source_rows(query->timeline, GT_TIMELINE_MESSAGES)};
}

void gt_visit_some_messages(const gt_messages *all, gt_extent extent,
                            void (*visit)(void *context, const gt_message_row *message),
                            void *context)
{
    const gt_query *query = all->query;
    bool has_all_ranks = !query->only && !query->chosen.count;
    gt_cursor rows = gt_cursor_within(query->timeline, GT_TIMELINE_MESSAGES, extent,
                                      query->limits.from_ns, query->limits.to_ns);
    for (const gt_message_row *row; (row = gt_cursor_next(&rows));)
        if ((has_all_ranks || gt_query_has_rank(query, row->sender) ||
             gt_query_has_rank(query, row->receiver)) &&
            (!query->is_narrowed || is_in_window(query, all->windows.items, row)))
            visit(context, row);
}

void gt_visit_messages(const gt_query *query,
                       void (*visit)(void *context, const gt_message_row *message), void *context)
{
    gt_messages all = gt_messages_open(query);
    gt_visit_some_messages(&all, (gt_extent){0, all.rows}, visit, context);
    gt_windows_free(&all.windows);
}

/* The peer alone does not tell: one of another launch has no world rank. */
size_t gt_messages_of(const gt_call_row *call, gt_call_message messages[2])
{
    size_t count = 0;
    if (call->role != GT_ROLE_MESSAGE && call->role != GT_ROLE_OTHER)
        return 0;
    if (call->send_tag != GT_NOBODY)
        messages[count++] = (gt_call_message){call->send_peer, call->send_tag, call->send_bytes};
    if (call->recv_tag != GT_NOBODY)
        messages[count++] = (gt_call_message){call->recv_peer, call->recv_tag, call->recv_bytes};
    return count;
}
