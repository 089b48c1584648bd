#include "analysis/gtstats/mpi/calls.h"
#include "util/sorter.h"

static const gt_heading headings[] = {{"Start", GT_NSYS_TIME, false},
                                      {"End", GT_NSYS_TIME, false},
                                      {"Duration", GT_NSYS_TIME, true},
                                      {"Event", GT_WORDS, false},
                                      {"Pid", GT_NUMBER, false},
                                      {"Tid", GT_NUMBER, false},
                                      {"Tag", GT_NUMBER, false},
                                      {"Rank", GT_NUMBER, false},
                                      {"PeerRank", GT_NUMBER, false},
                                      {"RootRank", GT_NUMBER, false},
                                      {"Size", GT_NSYS_BYTES, false},
                                      {"CollSendSize", GT_NSYS_BYTES, false},
                                      {"CollRecvSize", GT_NSYS_BYTES, false}};

typedef struct {
    int64_t start_ns, end_ns, duration_ns;
    gt_call_message message;
    int64_t sent, received; /* by a collective */
    int32_t root, rank, pid, tid;
    uint32_t name;
} event;

/* Where an exchange's halves differ, the send has a row of its own, which takes no time. */
static void add_call(gt_sorter *events, const gt_call_row *call, int32_t rank,
                     const gt_rank_thread_row *thread)
{
    event row = {.start_ns = call->start_ns,
                 .end_ns = call->start_ns,
                 .message = {GT_NOBODY, GT_NOBODY, GT_UNKNOWN},
                 .root = GT_NOBODY,
                 .rank = rank,
                 .pid = thread ? thread->pid : -1,
                 .tid = thread ? thread->tid : -1,
                 .name = call->name};
    gt_call_message messages[2];
    size_t count = gt_messages_of(call, messages);
    if (count == 2 && !gt_messages_are_alike(&messages[0], &messages[1])) {
        row.message = messages[0];
        gt_sorter_add(events, &row);
    }
    if (count)
        row.message = messages[count - 1];
    if (call->role == GT_ROLE_COLLECTIVE) {
        row.root = call->send_peer;
        row.sent = call->send_bytes;
        row.received = call->recv_bytes;
    }
    row.end_ns += call->duration_ns;
    row.duration_ns = gt_time_in_call(call, row.start_ns, row.end_ns);
    gt_sorter_add(events, &row);
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    gt_sorter *events = gt_sorter_create(sizeof(event), 1, GT_SORTER_MEMORY);
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_rank_parts parts = gt_rank_parts_load(query, rank);
        gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_CALLS, rank->calls);
        for (const gt_call_row *call; (call = gt_scan_next(&scan));)
            if (gt_is_mpi_call(request, call))
                add_call(events, call, rank->rank, gt_thread_at(&parts, call->thread));
        gt_rank_parts_free(&parts);
    }
    for (const event *row = gt_sorter_first(events); row; row = gt_sorter_next(events))
        gt_add_row(
            request,
            (gt_cell[]){gt_number(row->start_ns), gt_number(row->end_ns),
                        gt_number(row->duration_ns), gt_words(gt_query_string(query, row->name)),
                        gt_unless_negative(row->pid), gt_unless_negative(row->tid),
                        gt_unless_negative(row->message.tag), gt_number(row->rank),
                        gt_number_if(row->message.peer >= GT_ANY, row->message.peer),
                        gt_unless_negative(row->root), gt_unless_negative(row->message.bytes),
                        gt_number_if(row->sent > 0, row->sent),
                        gt_number_if(row->received > 0, row->received)});
    gt_sorter_free(events);
}

const gt_report gt_mpi_event_trace = {
    .name = "mpi_event_trace",
    .title = "every MPI call, in order of time",
    .help =
        "A row for each MPI call, and two for an exchange whose halves differ: first the send,\n"
        "with no duration. Peers and roots are world ranks. A receive, also a non-blocking one,\n"
        "has the peer, tag and size of what arrived; PeerRank -1 is a wildcard that took nothing.\n"
        "A collective's sizes count each block once for every member that needs it.\n"
        "A fold of failed polls is one row, whose Duration leaves out the pauses between them.\n",
    .subject = "MPI call",
    .collectors = GT_COLLECT_MPI,
    GT_HEADINGS(headings),
    .spare = "End|Pid|Tid|CollRecvSize|RootRank|Tag",
    .is_long = true,
    .run = run};
