#include "wrap/writer/capture.h"

#include <string.h>

/* An event from before the oldest of them is simply kept. */
enum { GAPS_KEPT = 1 << 16 };

void gt_capture_init(gt_capture *capture, unsigned reasons, int64_t start_ns, int64_t since_ns)
{
    *capture = (gt_capture){.reasons = reasons, .first_ns = reasons ? GT_NEVER : since_ns};
    if (capture->first_ns > start_ns)
        gt_push(&capture->gaps, (gt_interval){-GT_NEVER, capture->first_ns});
}

void gt_capture_free(gt_capture *capture)
{
    free(capture->gaps.items);
    free(capture->news.items);
    free(capture->members.items);
}

/* A process starts outside its capture range, and may be within it by now. */
void gt_capture_join(gt_capture *capture, gt_segment *member)
{
    gt_capture_switch(&member->capture, capture->reasons & ~GT_OFF_RANGE, true, 0);
    gt_capture_switch(&member->capture, ~capture->reasons & GT_OFF_RANGE, false, 0);
    member->is_admitted = 1;
    gt_push(&capture->members, member);
}

void gt_capture_leave(gt_capture *capture, const gt_segment *member)
{
    for (size_t i = capture->members.count; i-- > 0;)
        if (capture->members.items[i] == member)
            capture->members.items[i] = capture->members.items[--capture->members.count];
}

static void tell(const gt_capture *capture, const gt_segment *except, gt_switch news, bool cycles)
{
    for (size_t i = 0; i < capture->members.count; i++)
        if (capture->members.items[i] != except)
            gt_capture_switch(&capture->members.items[i]->capture, news.reason, news.is_off,
                              gt_ticks(cycles));
}

/* The time in the trace lies within that in which the members record. */
void gt_capture_order(gt_capture *capture, unsigned reason, bool is_off, bool cycles)
{
    gt_switch news = {gt_now(CLOCK_MONOTONIC_RAW), capture->news.count, reason, is_off};
    tell(capture, NULL, news, cycles);
    news.time_ns = is_off ? news.time_ns : gt_now(CLOCK_MONOTONIC_RAW);
    gt_push(&capture->news, news);
}

void gt_capture_report(gt_capture *capture, const gt_segment *member, gt_switch news, bool cycles)
{
    news.order = capture->news.count;
    tell(capture, member, news, cycles);
    gt_push(&capture->news, news);
}

static int by_time(const void *left, const void *right)
{
    const gt_switch *a = left, *b = right;
    return a->time_ns != b->time_ns ? GT_ORDER(a->time_ns, b->time_ns)
                                    : GT_ORDER(a->order, b->order);
}

static void stop(gt_capture *capture, int64_t time_ns)
{
    if (capture->gaps.count == 2 * (size_t)GAPS_KEPT) {
        capture->gaps.count = GAPS_KEPT;
        memcpy(capture->gaps.items, capture->gaps.items + GAPS_KEPT,
               GAPS_KEPT * sizeof(gt_interval));
    }
    if (capture->gaps.count)
        time_ns = gt_max(time_ns, capture->gaps.items[capture->gaps.count - 1].to_ns);
    gt_push(&capture->gaps, (gt_interval){time_ns, GT_NEVER});
}

static void start(gt_capture *capture, int64_t time_ns, gt_sink *sink)
{
    gt_interval *gap = &capture->gaps.items[capture->gaps.count - 1];
    gap->to_ns = gt_max(time_ns, gap->from_ns);
    if (capture->first_ns == GT_NEVER)
        capture->first_ns = gap->to_ns;
    else if (sink)
        gt_sink_add(sink, GT_TRACE_CAPTURE_GAPS,
                    &(gt_span){gap->from_ns, gap->to_ns - gap->from_ns});
}

void gt_capture_settle(gt_capture *capture, gt_sink *sink)
{
    gt_sort(&capture->news, by_time);
    for (size_t i = 0; i < capture->news.count; i++) {
        gt_switch news = capture->news.items[i];
        unsigned before = capture->reasons;
        capture->reasons = news.is_off ? before | news.reason : before & ~news.reason;
        if (capture->reasons && !before)
            stop(capture, news.time_ns);
        else if (before && !capture->reasons)
            start(capture, news.time_ns, sink);
    }
    capture->news.count = 0;
}

bool gt_capture_touches(const gt_capture *capture, int64_t from_ns, int64_t to_ns)
{
    size_t low = 0, high = capture->gaps.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (capture->gaps.items[middle].from_ns < from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return !low || to_ns >= capture->gaps.items[low - 1].to_ns;
}

int64_t gt_capture_off_for(const gt_capture *capture, int64_t now_ns)
{
    return capture->reasons ? now_ns - capture->gaps.items[capture->gaps.count - 1].from_ns : 0;
}

const char *gt_capture_why_never(const gt_capture *capture)
{
    unsigned reasons = capture->reasons;
    return reasons & GT_OFF_HELD    ? "--delay or --start-later still held it back"
           : reasons & GT_OFF_RANGE ? "no capture range began"
                                    : "the program turned it off by MPI_Pcontrol";
}

void gt_capture_describe(const gt_capture *capture, gt_sink *sink, int64_t now_ns)
{
    if (!capture->gaps.count)
        return;
    bool has_started = capture->first_ns != GT_NEVER;
    int64_t off_ns = has_started ? gt_max(gt_capture_off_for(capture, now_ns), 0) : 0;
    gt_sink_set_number(sink, "capture_start_ns", gt_min(capture->first_ns, now_ns));
    gt_sink_set_number(sink, "capture_end_ns", now_ns - off_ns);
    gt_sink_set_text(sink, "capture_note", has_started ? "" : gt_capture_why_never(capture));
}
