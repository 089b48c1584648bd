/* The point-to-point messages that a query covers: those with a chosen rank at either end, and
 * sent in the window. */
#ifndef GT_ANALYSIS_MESSAGES_H
#define GT_ANALYSIS_MESSAGES_H

#include "analysis/scan.h"

/* In order of time. A row lasts until the visitor returns. */
void gt_visit_messages(const gt_query *query,
                       void (*visit)(void *context, const gt_message_row *message), void *context);

/* The same in parts, for several threads. The owner frees `windows`. */
typedef struct {
    const gt_query *query;
    gt_windows windows;
    uint64_t rows;
} gt_messages;

gt_messages gt_messages_open(const gt_query *query);
void gt_visit_some_messages(const gt_messages *all, gt_extent extent,
                            void (*visit)(void *context, const gt_message_row *message),
                            void *context);

typedef struct {
    int32_t peer, tag;
    int64_t bytes;
} gt_call_message;

/* What a call sent to one rank, then what it received from one or probed. Returns how many. */
size_t gt_messages_of(const gt_call_row *call, gt_call_message messages[2]);

static inline bool gt_messages_are_alike(const gt_call_message *a, const gt_call_message *b)
{
    return a->peer == b->peer && a->tag == b->tag && a->bytes == b->bytes;
}

#endif
