#include "merge/match.h"

/* The writers of one host convert the cycle counter each for itself. */
#define SAME_CLOCK_SLACK (2 * GT_US)

/* The sends or the receives of the current channel. */
typedef struct {
    gt_sorter *sorter;
    const gt_end *end; /* the next, perhaps of a later channel; NULL after the last */
    uint64_t position;
    int64_t doubtful_until_ns, doubtful_since_ns;
} side;

static int compare_channels(const gt_end *a, const gt_end *b)
{
    return a->comm != b->comm     ? GT_ORDER(a->comm, b->comm)
           : a->ranks != b->ranks ? GT_ORDER(a->ranks, b->ranks)
                                  : GT_ORDER(a->tag, b->tag);
}

/* The side's next recorded end on the channel, or NULL. Skipped ones keep their places, though
 * not their order against those that were recorded meanwhile. */
static const gt_end *peek(side *of, const gt_end *channel)
{
    for (; of->end && compare_channels(of->end, channel) == 0;
         of->end = gt_sorter_next(of->sorter)) {
        if (of->end->type != GT_END_SKIPPED)
            return of->end;
        of->position += (uint64_t)of->end->bytes;
        of->doubtful_until_ns = gt_max(of->doubtful_until_ns, of->end->done_end_ns);
    }
    return NULL;
}

static void advance(side *of)
{
    of->position += of->end->type == GT_END_MESSAGE;
    of->end = gt_sorter_next(of->sorter);
}

static bool is_placed(const side *of)
{
    return of->end->is_certain && of->end->posted_ns > of->doubtful_until_ns &&
           of->end->posted_ns < of->doubtful_since_ns;
}

/* From when on an open wildcard may have taken a message of this channel. */
static int64_t first_open_wildcard(const gt_job *job, const gt_end *receive)
{
    const gt_input *input = &job->inputs.items[receive->input];
    int64_t first_ns = GT_NEVER;
    for (size_t i = 0; i < input->wildcards.count; i++) {
        const gt_open_wildcard *open = &input->wildcards.items[i];
        if (open->comm == receive->comm && (open->tag == GT_ANY || open->tag == receive->tag) &&
            (open->sender == GT_ANY || open->sender == gt_end_sender(receive)))
            first_ns = gt_min(first_ns, open->posted_ns);
    }
    return first_ns;
}

/* A pair that cannot be true shows that calls which we do not see have shifted the count. */
static bool is_possible(const gt_job *job, const gt_end *send, const gt_end *receive)
{
    if (receive->bytes >= 0 && send->bytes >= 0 && receive->bytes != send->bytes)
        return false;
    return receive->call == GT_NO_CALL ||
           job->inputs.items[send->input].clock != job->inputs.items[receive->input].clock ||
           receive->done_end_ns + SAME_CLOCK_SLACK >= send->posted_ns;
}

static void match_channel(gt_job *job, gt_traffic *traffic, side *sends, side *receives,
                          const gt_end *channel, gt_pair_visitor *visit)
{
    *sends = (side){sends->sorter, sends->end, 0, -GT_NEVER, GT_NEVER};
    *receives = (side){receives->sorter, receives->end, 0, -GT_NEVER, GT_NEVER};
    if (peek(receives, channel))
        receives->doubtful_since_ns = first_open_wildcard(job, receives->end);
    for (bool is_shifted = false;;) {
        const gt_end *send = peek(sends, channel), *receive = peek(receives, channel);
        if (!send && !receive)
            return;
        bool are_level = send && receive && sends->position == receives->position;
        bool is_pair = are_level && !is_shifted && is_placed(sends) && is_placed(receives);
        if (is_pair && !is_possible(job, send, receive)) {
            is_shifted = true;
            is_pair = false;
        }
        if (is_pair) {
            visit(job, traffic, send, receive);
            if (receive->type == GT_END_MESSAGE)
                advance(sends);
            advance(receives);
        } else if (receive && (!send || receives->position <= sends->position)) {
            gt_end alone = *receive;
            alone.is_counted = are_level;
            visit(job, traffic, NULL, &alone);
            advance(receives);
        } else {
            visit(job, traffic, send, NULL);
            advance(sends);
        }
    }
}

void gt_match(gt_job *job, gt_traffic *traffic, gt_pair_visitor *visit)
{
    side sends = {.sorter = traffic->sends, .end = gt_sorter_first(traffic->sends)};
    side receives = {.sorter = traffic->receives, .end = gt_sorter_first(traffic->receives)};
    while (sends.end || receives.end) {
        bool send_is_first =
            sends.end && (!receives.end || compare_channels(sends.end, receives.end) <= 0);
        gt_end channel = send_is_first ? *sends.end : *receives.end;
        match_channel(job, traffic, &sends, &receives, &channel, visit);
    }
}
