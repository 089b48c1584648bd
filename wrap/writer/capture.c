#include "wrap/writer/capture.h"

#include <string.h>

/* An event from before the oldest of them is simply kept. */
enum { GAPS_KEPT = 1 << 16 };

void gt_capture_init(gt_capture *capture, unsigned reasons, int64_t ranges, int64_t start_ns,
                     int64_t since_ns)
{
    *capture = (gt_capture){.reasons = reasons,
                            .first_ns = reasons ? GT_NEVER : since_ns,
                            .ranges_left = ranges ? ranges : GT_NEVER};
    if (capture->first_ns > start_ns)
        gt_push(&capture->gaps, (gt_interval){-GT_NEVER, capture->first_ns});
}

void gt_capture_free(gt_capture *capture)
{
    free(capture->gaps.items);
    free(capture->news.items);
    free(capture->members.items);
}

void gt_capture_join(gt_capture *capture, gt_segment *member)
{
    gt_capture_switch(&member->capture, capture->reasons & (GT_OFF_HELD | GT_OFF_OVER), true, 0);
    member->capture.shared_range_end = capture->open_ranges ? GT_NEVER : 0;
    member->is_admitted = 1;
    gt_push(&capture->members, (gt_member){member, false});
}

static gt_member *find(const gt_capture *capture, const gt_segment *member)
{
    for (size_t i = 0; i < capture->members.count; i++)
        if (capture->members.items[i].segment == member)
            return &capture->members.items[i];
    return NULL;
}

void gt_capture_leave(gt_capture *capture, const gt_segment *member)
{
    gt_member *found = find(capture, member);
    if (found)
        *found = capture->members.items[--capture->members.count];
}

bool gt_capture_has_range_of(const gt_capture *capture, const gt_segment *member)
{
    const gt_member *found = find(capture, member);
    return found && found->is_in_range;
}

static void tell(const gt_capture *capture, unsigned reason, bool is_off, bool cycles)
{
    for (size_t i = 0; i < capture->members.count; i++)
        gt_capture_switch(&capture->members.items[i].segment->capture, reason, is_off,
                          gt_ticks(cycles));
}

void gt_capture_report(gt_capture *capture, const gt_segment *member, gt_switch news)
{
    gt_member *from = news.reason == GT_OFF_RANGE ? find(capture, member) : NULL;
    if (from)
        from->is_in_range = !news.is_off;
    news.order = capture->news.count;
    gt_push(&capture->news, news);
}

/* The time in the trace lies within that in which the members record. */
void gt_capture_order(gt_capture *capture, unsigned reason, bool is_off, bool cycles)
{
    int64_t before_ns = gt_now(CLOCK_MONOTONIC_RAW);
    tell(capture, reason, is_off, cycles);
    gt_capture_report(
        capture, NULL,
        (gt_switch){is_off ? before_ns : gt_now(CLOCK_MONOTONIC_RAW), 0, reason, is_off});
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

static unsigned reasons_after(gt_capture *capture, gt_switch news)
{
    if (news.reason != GT_OFF_RANGE)
        return news.is_off ? capture->reasons | news.reason : capture->reasons & ~news.reason;
    if (!news.is_off) {
        capture->open_ranges++;
        return capture->reasons & ~GT_OFF_RANGE;
    }
    if (!capture->open_ranges || --capture->open_ranges)
        return capture->reasons;
    capture->ranges_left = gt_max(capture->ranges_left - 1, 0);
    return capture->reasons | GT_OFF_RANGE | (capture->ranges_left ? 0 : GT_OFF_OVER);
}

/* A member with a range of its own follows that at once, and must not be kept on beyond it. */
static void share_range(const gt_capture *capture, bool cycles)
{
    for (size_t i = 0; i < capture->members.count; i++) {
        gt_capture_state *state = &capture->members.items[i].segment->capture;
        state->shared_range_end = capture->open_ranges > capture->members.items[i].is_in_range
                                      ? GT_NEVER
                                      : gt_min(state->shared_range_end, gt_ticks(cycles));
    }
}

void gt_capture_settle(gt_capture *capture, gt_sink *sink, bool cycles)
{
    if (!capture->news.count)
        return;
    gt_sort(&capture->news, by_time);
    for (size_t i = 0; i < capture->news.count; i++) {
        unsigned before = capture->reasons;
        capture->reasons = reasons_after(capture, capture->news.items[i]);
        if (capture->reasons && !before)
            stop(capture, capture->news.items[i].time_ns);
        else if (before && !capture->reasons)
            start(capture, capture->news.items[i].time_ns, sink);
    }
    capture->news.count = 0;
    share_range(capture, cycles);
    if (capture->reasons & GT_OFF_OVER)
        tell(capture, GT_OFF_OVER, true, cycles);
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
    if (capture->reasons & GT_OFF_HELD)
        return "--delay or --start-later still held it back";
    if (capture->reasons & GT_OFF_PAUSED)
        return "the program turned it off by MPI_Pcontrol";
    return capture->reasons & GT_OFF_OVER ? "the capture was over before it could start"
                                          : "no capture range began";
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
