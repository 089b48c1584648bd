/* What point-to-point messages say about the clocks, and about who waited for whom. */
#include "merge/match.h"

static void bound_clocks(gt_job *job, gt_traffic *traffic, const gt_end *send,
                         const gt_end *receive)
{
    if (!send || !receive || receive->call == GT_NO_CALL)
        return;
    gt_precedence precedence = {send->posted_ns, receive->done_end_ns,
                                (uint32_t)job->inputs.items[send->input].clock,
                                (uint32_t)job->inputs.items[receive->input].clock};
    if (precedence.before != precedence.after)
        gt_sorter_add(traffic->precedences, &precedence);
}

void gt_messages_bound_clocks(gt_job *job, gt_traffic *traffic)
{
    gt_match(job, traffic, bound_clocks);
}

/* A send need not wait for its receive at all, so it counts only if it was still going on. */
static void add_wait(const gt_job *job, gt_traffic *traffic, const gt_end *own,
                     const gt_end *partner, gt_pattern pattern)
{
    if (own->call == GT_NO_CALL)
        return;
    int64_t start_ns = gt_job_time(job, own->input, own->done_start_ns);
    int64_t end_ns = gt_job_time(job, own->input, own->done_end_ns);
    int64_t posted_ns = gt_job_time(job, partner->input, partner->posted_ns);
    int64_t error_ns = gt_job_error(job, own->input, partner->input);
    if (pattern == GT_PATTERN_LATE_RECEIVER && error_ns >= 0 && posted_ns >= end_ns + error_ns)
        return;
    bool came_after = pattern == GT_PATTERN_LATE_RECEIVER && error_ns < 0 && posted_ns >= end_ns;
    if (posted_ns + error_ns > start_ns || error_ns < 0 || own->was_polled)
        gt_sorter_add(traffic->arrivals,
                      &(gt_arrival){own->input, own->call, came_after ? -GT_NEVER : posted_ns,
                                    error_ns, job->inputs.items[partner->input].rank, pattern});

    if (!partner->is_request || partner->input == own->input || own->type == GT_END_PROBE)
        return;
    int64_t from_ns = gt_max(start_ns, gt_job_time(job, partner->input, partner->post_end_ns));
    bool is_completing = partner->call != GT_NO_CALL &&
                         gt_job_time(job, partner->input, partner->done_start_ns) <= from_ns;
    if (from_ns < end_ns && !is_completing)
        gt_sorter_add(traffic->queries,
                      &(gt_progress_query){partner->input, from_ns, end_ns, own->input, own->call,
                                           start_ns, pattern});
}

static void add_message(const gt_job *job, gt_traffic *traffic, const gt_end *send,
                        const gt_end *receive)
{
    if (receive && receive->call == GT_NO_CALL)
        receive = NULL; /* it was posted, but we do not know when it took the message, if ever */
    const gt_end *known = send ? send : receive;
    if (!known)
        return;
    gt_message_row row = {
        .start_ns = gt_job_time(job, known->input, send ? send->posted_ns : known->done_end_ns),
        .bytes = known->bytes,
        .comm = (uint64_t)known->comm,
        .sender = gt_end_sender(known),
        .receiver = gt_end_receiver(known),
        .tag = (int32_t)known->tag,
        .state = !receive ? GT_MESSAGE_SEND_ONLY
                 : !send  ? GT_MESSAGE_RECV_ONLY
                          : GT_MESSAGE_MATCHED};
    if (send && receive)
        row.duration_ns =
            gt_max(gt_job_time(job, receive->input, receive->done_end_ns) - row.start_ns, 0);
    gt_sorter_add(traffic->messages, &row);
}

static void find_waits(gt_job *job, gt_traffic *traffic, const gt_end *send, const gt_end *receive)
{
    const gt_end *known = send ? send : receive;
    if (!known)
        return;
    bool is_probe = receive && receive->type == GT_END_PROBE;
    if (!is_probe && !known->is_counted)
        add_message(job, traffic, send, receive);
    if (!send || !receive) {
        job->inputs.items[known->input].missed_partner = true;
        gt_traffic_unmatched(traffic, known->input, known->call);
        return;
    }
    if (send->input != receive->input)
        job->inputs.items[send->input].met_partner = job->inputs.items[receive->input].met_partner =
            true;
    add_wait(job, traffic, receive, send, GT_PATTERN_LATE_SENDER);
    if (!is_probe)
        add_wait(job, traffic, send, receive, GT_PATTERN_LATE_RECEIVER);
}

void gt_messages_find_waits(gt_job *job, gt_traffic *traffic)
{
    gt_match(job, traffic, find_waits);
}
