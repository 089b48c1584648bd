/* What point-to-point messages say about the clocks, and about who waited for whom. */
#include "merge/match.h"

/* A row of the timeline, with its time and channel as the key. */
typedef struct {
    int64_t start_ns, comm, ranks, tag;
    int64_t duration_ns, bytes, posted_ns, sent_ns, send_ns, receive_ns;
    uint8_t state;
} message;

enum { MESSAGE_KEY = 4 };

static void bound_clocks(gt_job *job, gt_traffic *traffic, const gt_pair *pair)
{
    const gt_end *send = pair->send, *receive = pair->receive;
    if (!send || !receive || receive->is_signal)
        return;
    gt_precedence precedence = {pair->sent.earliest_ns, gt_end_seen_ns(receive),
                                (uint32_t)job->inputs.items[send->input].clock,
                                (uint32_t)job->inputs.items[receive->input].clock,
                                gt_min(send->comm, GT_FROM_COLLECTIVES - 1)};
    if (precedence.before != precedence.after && pair->sent.earliest_ns != -GT_NEVER &&
        gt_end_seen_ns(receive) != GT_NEVER)
        gt_sorter_add(traffic->precedences, &precedence);
}

void gt_messages_bound_clocks(gt_job *job, gt_traffic *traffic)
{
    gt_match(&(gt_matcher){job, traffic, bound_clocks});
}

static int64_t bound_in_job_time(const gt_job *job, size_t input, int64_t local_ns)
{
    return local_ns == GT_NEVER || local_ns == -GT_NEVER ? local_ns
                                                         : gt_job_time(job, input, local_ns);
}

static void add_wait(const gt_job *job, gt_traffic *traffic, const gt_end *own,
                     const gt_end *partner, gt_doubt doubt, gt_pattern pattern)
{
    if (own->call == GT_NO_CALL)
        return;
    int64_t start_ns = gt_job_time(job, own->input, own->done_start_ns);
    int64_t end_ns = gt_job_time(job, own->input, own->done_end_ns);
    int64_t error_ns = gt_job_error(job, own->input, partner->input),
            slack_ns = gt_max(error_ns, 0);
    gt_arrival arrival =
        gt_arrival_of(job, own->input, own->call, partner->input,
                      gt_job_time(job, partner->input, partner->posted_ns), error_ns, pattern);
    if (doubt.earliest_ns != doubt.latest_ns) {
        arrival.earliest_ns = bound_in_job_time(job, partner->input, doubt.earliest_ns) - slack_ns;
        arrival.latest_ns = bound_in_job_time(job, partner->input, doubt.latest_ns) + slack_ns;
    }
    /* A send need not wait for its receive at all, so it counts only if it was still going on. */
    if (pattern == GT_PATTERN_LATE_RECEIVER || own->is_signal) {
        if (arrival.earliest_ns >= end_ns && error_ns >= 0)
            return;
        if (arrival.until_ns >= end_ns + slack_ns)
            arrival.until_ns = -GT_NEVER;
        if (arrival.latest_ns >= end_ns + 2 * slack_ns)
            arrival.earliest_ns = -GT_NEVER;
    }
    gt_traffic_arrived(traffic, &arrival, start_ns, own->was_polled);

    if (partner->is_request && own->type != GT_END_PROBE)
        gt_visits_ask(traffic,
                      (gt_progress_query){partner->input,
                                          gt_job_time(job, partner->input, partner->post_end_ns),
                                          end_ns, own->input, own->call, start_ns, pattern},
                      partner->call == GT_NO_CALL
                          ? GT_NEVER
                          : gt_job_time(job, partner->input, partner->done_start_ns));
}

/* The part of a receive that its matched probe played. */
static gt_end as_probe(const gt_end *receive)
{
    gt_end probe = *receive;
    probe.type = GT_END_PROBE;
    probe.call = receive->probe;
    probe.done_start_ns = receive->posted_ns;
    probe.done_end_ns = receive->post_end_ns;
    probe.was_polled = true;
    return probe;
}

/* A short standard send ends whether or not its receive is posted. Libraries differ in what is
 * short, so between the two sizes it goes by whether the send seems to have waited. */
static void add_rendezvous(const gt_job *job, const gt_end *send, const gt_end *receive,
                           message *row)
{
    enum { SHORT_BYTES = 4000, LONG_BYTES = 64 << 10, CHANCE_NS = 10 * GT_US };
    if (send->call == GT_NO_CALL)
        return;
    int64_t posted_ns = gt_job_time(job, receive->input, receive->posted_ns);
    int64_t sent_ns = gt_job_time(job, send->input, send->done_end_ns);
    int64_t wait_ns = posted_ns - gt_job_time(job, send->input, send->done_start_ns);
    bool is_long = send->bytes > (wait_ns > CHANCE_NS ? SHORT_BYTES : LONG_BYTES);
    if (posted_ns < sent_ns && (is_long || send->is_synchronous)) {
        row->posted_ns = posted_ns;
        row->sent_ns = sent_ns;
    }
}

static int64_t time_in_flight(const gt_job *job, const gt_end *end)
{
    if (!end || end->call == GT_NO_CALL)
        return GT_UNKNOWN;
    int64_t done_ns = gt_job_time(job, end->input, end->done_end_ns);
    return gt_max(done_ns - gt_job_time(job, end->input, end->posted_ns), 0);
}

static void add_message(const gt_job *job, gt_traffic *traffic, const gt_end *send,
                        const gt_end *receive)
{
    if (receive && receive->call == GT_NO_CALL)
        receive = NULL; /* it was posted, but we do not know when it took the message, if ever */
    const gt_end *known = send ? send : receive;
    if (!known)
        return;
    message row = {.start_ns =
                       gt_job_time(job, known->input, send ? send->posted_ns : known->done_end_ns),
                   .bytes = known->bytes,
                   .comm = known->comm,
                   .ranks = known->ranks,
                   .tag = known->tag,
                   .state = !receive ? GT_MESSAGE_SEND_ONLY
                            : !send  ? GT_MESSAGE_RECV_ONLY
                                     : GT_MESSAGE_MATCHED,
                   .posted_ns = GT_UNKNOWN,
                   .sent_ns = GT_UNKNOWN,
                   .send_ns = time_in_flight(job, send),
                   .receive_ns = time_in_flight(job, receive)};
    if (send && receive) {
        row.duration_ns =
            gt_max(gt_job_time(job, receive->input, receive->done_end_ns) - row.start_ns, 0);
        add_rendezvous(job, send, receive, &row);
    }
    gt_post_add(traffic->post.messages, &row);
}

static void find_waits(gt_job *job, gt_traffic *traffic, const gt_pair *pair)
{
    const gt_end *send = pair->send, *receive = pair->receive, *known = send ? send : receive;
    if (!known)
        return;
    bool is_probe = receive && receive->type == GT_END_PROBE;
    if (!is_probe && !known->is_counted && !known->is_signal)
        add_message(job, traffic, send, receive);
    if (!send || !receive) {
        job->inputs.items[known->input].missed_partner = true;
        gt_traffic_unmatched(traffic, known->input, known->call);
        gt_traffic_unmatched(traffic, known->input, known->probe);
        return;
    }
    if (send->input != receive->input)
        job->inputs.items[send->input].met_partner = job->inputs.items[receive->input].met_partner =
            true;
    add_wait(job, traffic, receive, send, pair->sent, GT_PATTERN_LATE_SENDER);
    if (receive->probe != GT_NO_CALL) {
        gt_end probe = as_probe(receive);
        add_wait(job, traffic, &probe, send, pair->sent, GT_PATTERN_LATE_SENDER);
    }
    if (!is_probe)
        add_wait(job, traffic, send, receive, pair->awaited, GT_PATTERN_LATE_RECEIVER);
}

void gt_messages_find_waits(gt_job *job, gt_traffic *traffic)
{
    traffic->post.messages = gt_post_evenly(job->team, sizeof(message), MESSAGE_KEY, MESSAGE_KEY);
    gt_match(&(gt_matcher){job, traffic, find_waits});
}

static void make_row(const void *record, void *row)
{
    const message *from = record;
    const gt_end channel = {.ranks = from->ranks};
    *(gt_message_row *)row = (gt_message_row){from->start_ns,
                                              from->duration_ns,
                                              from->bytes,
                                              (uint64_t)from->comm,
                                              gt_end_sender(&channel),
                                              gt_end_receiver(&channel),
                                              (int32_t)from->tag,
                                              from->state,
                                              from->posted_ns,
                                              from->sent_ns,
                                              from->send_ns,
                                              from->receive_ns};
}

void gt_messages_write(const gt_job *job, gt_traffic *traffic)
{
    gt_sorter *messages = gt_post_deliver(traffic->post.messages);
    gt_team_begin_step(job->team, "writing messages", gt_sorter_count(messages));
    gt_share_write_from(traffic->share, GT_TIMELINE_MESSAGES, messages, make_row);
}
