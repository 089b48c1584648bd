/* All that a query covers, rank by rank and in order of start, by the rule of analysis/scan.h.
 * Rows have been checked: their threads, GPUs, stacks and kinds exist. */
#ifndef GT_GTEXPORT_EVENTS_H
#define GT_GTEXPORT_EVENTS_H

#include "analysis/blame/gaps.h"
#include "analysis/gtexport/code.h"
#include "analysis/scan.h"

typedef enum {
    GT_EVENT_RANK, /* the time that it recorded, or a part of the window */
    GT_EVENT_UNKNOWN,
    GT_EVENT_RANGE,
    GT_EVENT_MARK,
    GT_EVENT_MPI,
    GT_EVENT_CUDA,
    GT_EVENT_OS,
    GT_EVENT_STALL,
    GT_EVENT_OPENMP,
    GT_EVENT_DESCHEDULED,
    GT_EVENT_SAMPLE,
    GT_EVENT_KERNEL,
    GT_EVENT_COPY,
    GT_EVENT_MEMSET,
    GT_EVENT_GRAPH,
    GT_EVENT_MIGRATION,
    GT_EVENT_PAGE_FAULT,
    GT_EVENT_ALLOCATION,
    GT_EVENT_GAP,
    /* These are not in a rank's stream. */
    GT_EVENT_MESSAGE,
    GT_EVENT_READING,
    GT_EVENT_WAIT, /* the beginning of an MPI call */
    GT_EVENT_KINDS
} gt_event_kind;

extern const char *const gt_event_kind_names[GT_EVENT_KINDS];

typedef struct {
    int64_t value;
    uint32_t host, device;
    int32_t ordinal; /* of a GPU that the event's rank uses; else -1 */
    const char *unit;
} gt_device_reading;

typedef struct {
    int64_t start_ns, duration_ns;
    gt_event_kind kind;
    int32_t rank;
    const char *name; /* lasts */
    uint64_t number;  /* of its row in the timeline's table */
    union {
        gt_unknown_row unknown;
        gt_range_row range;
        gt_call_row call;
        gt_host_call_row openmp;
        gt_descheduled_row descheduled;
        gt_sample_row sample;
        gt_device_reading reading;
        gt_work_row work;
        gt_paging_row paging;
        gt_allocation_row allocation;
        gt_placed_gap gap;
        gt_message_row message;
    };
} gt_event;

static inline bool gt_event_is_work(const gt_event *event)
{
    return event->kind >= GT_EVENT_KERNEL && event->kind <= GT_EVENT_GRAPH;
}

static inline const char *gt_message_state_name(const gt_message_row *message)
{
    return message->state == GT_MESSAGE_MATCHED     ? "matched"
           : message->state == GT_MESSAGE_RECV_ONLY ? "receive_only"
                                                    : "send_only";
}

/* It has a time, but no duration. */
static inline bool gt_event_is_instant(const gt_event *event)
{
    return event->kind == GT_EVENT_MARK || event->kind == GT_EVENT_ALLOCATION ||
           event->kind == GT_EVENT_SAMPLE || event->kind == GT_EVENT_READING ||
           (event->kind == GT_EVENT_MESSAGE && event->message.state != GT_MESSAGE_MATCHED);
}

typedef struct {
    const gt_query *query;
    /* Of the rank at hand: */
    const gt_rank_row *rank;
    gt_rank_parts parts;
    gt_window window;
    gt_code *code;
    struct gt_sources *sources;
} gt_events;

/* Shows how far the ranks have got, unless the export itself may reach the terminal. */
void gt_events_show_progress(const char *path);

/* Finds the gaps, which takes a pass over the whole job. */
gt_events gt_events_open(const gt_query *query);

/* Call it until it is false, which frees everything. */
bool gt_events_next_rank(gt_events *events);

/* Lasts until the following call; NULL after the rank's last. Read them all. */
const gt_event *gt_events_next(gt_events *events);

/* Every rank's events, then the messages, each under the rank whose time it has, and the readings.
 */
typedef void gt_event_visitor(void *context, const gt_events *events, const gt_event *event);
void gt_visit_events(const gt_query *query, gt_event_visitor *visit, void *context);

/* Over the rank's rows of any table. It may pass over those outside the window. */
gt_cursor gt_events_cursor(const gt_events *events, gt_table table, gt_extent extent);

/* From the first to the last instant of the rank's window; without the flags, all time. */
gt_interval gt_events_span(const gt_events *events);

/* It was still open where the trace ends, and is given as ending there. */
bool gt_event_is_unfinished(const gt_events *events, const gt_event *event);

#endif
