/* The records that cross between ranks in a merge, and the passes that make and use them.
 *
 * Each kind lives in sorters, whose key is the record's first members. So no pass holds more than a
 * few of them, however large the job. A worker has the channels of its own senders, a stretch of
 * the collectives, and the arrivals and queries of its own inputs.
 * Times are on the input's own clock unless noted. */
#ifndef GT_MERGE_TRAFFIC_H
#define GT_MERGE_TRAFFIC_H

#include "merge/job.h"
#include "merge/share.h"

enum { GT_NO_CALL = -1 };

typedef enum {
    GT_END_MESSAGE,
    GT_END_PROBE,  /* takes no place in its channel */
    GT_END_SKIPPED /* stands for `bytes` unrecorded ones, posted up to `done_end_ns` */
} gt_end_type;

/* A send or a receive. */
typedef struct {
    int64_t comm, ranks, tag; /* the channel; `ranks` is the sender above the receiver */
    int64_t posted_ns;
    int64_t order; /* among those that one call posted */
    int64_t post_end_ns;
    int64_t call;                       /* the row of the call that completed it, or GT_NO_CALL */
    int64_t done_start_ns, done_end_ns; /* of that call, with the spin of polls that led to it */
    int64_t probe;                      /* the matched probe that posted it, or GT_NO_CALL */
    int64_t bytes;
    uint32_t input, thread; /* that posted it */
    uint8_t type;
    bool is_certain; /* of its place in the channel */
    bool is_request; /* it was in flight after its posting returned */
    bool was_polled; /* polls before `done_start_ns` also wait for it */
    bool is_counted; /* an unpaired receive whose message an unpaired send stands for */
    bool is_signal;  /* of a window: no message of the program's, and it need not be waited for */
    bool is_synchronous; /* a send that cannot end before its receive is posted */
} gt_end;

enum { GT_END_KEY = 5 };

/* By when a receive had certainly found its message; GT_NEVER if that is not known. */
static inline int64_t gt_end_seen_ns(const gt_end *receive)
{
    return receive->probe != GT_NO_CALL  ? receive->post_end_ns
           : receive->call != GT_NO_CALL ? receive->done_end_ns
                                         : GT_NEVER;
}

static inline int gt_compare_channels(const gt_end *a, const gt_end *b)
{
    return a->comm != b->comm     ? GT_ORDER(a->comm, b->comm)
           : a->ranks != b->ranks ? GT_ORDER(a->ranks, b->ranks)
                                  : GT_ORDER(a->tag, b->tag);
}

/* The one whose channel comes first; either may be NULL. */
static inline const gt_end *gt_first_end(const gt_end *send, const gt_end *receive)
{
    return send && (!receive || gt_compare_channels(send, receive) <= 0) ? send : receive;
}

static inline int32_t gt_end_sender(const gt_end *end)
{
    return (int32_t)((uint64_t)end->ranks >> 32);
}

static inline int32_t gt_end_receiver(const gt_end *end)
{
    return (int32_t)end->ranks;
}

/* One member's part in a collective. A blocking one is posted and completed by one call. */
typedef struct {
    int64_t comm, serial, input;
    int64_t posted_ns, post_end_ns;
    int64_t call, done_start_ns, done_end_ns; /* as in gt_end */
    int32_t size, rank;                       /* on the communicator */
    int32_t first_neighbour, neighbours; /* in its input's list; -1 of them if that lacks some */
    int32_t root;
    uint32_t name; /* of the call that posted it, from gt_hang_name */
    uint8_t op;
    bool is_root, has_bytes, is_request, was_polled;
} gt_entry;

enum { GT_ENTRY_KEY = 3, GT_MEETING_KEY = 2 };

/* The `comm` of MPI_Finalize, which no communicator has. */
enum { GT_FINALIZE_COMM = 0 };

/* A call's partner arrived at `until_ns`, in job time; or, with no pattern, was not recorded. */
typedef struct {
    int64_t input, call;
    int64_t until_ns;
    int64_t earliest_ns, latest_ns; /* where `until_ns` could really be */
    int32_t late_rank;
    uint8_t pattern;
    bool error_is_unknown;
} gt_arrival;

enum { GT_ARRIVAL_KEY = 2 };

/* An arrival that only the clocks put in doubt, by `error_ns`, which may be GT_UNKNOWN. */
static inline gt_arrival gt_arrival_of(const gt_job *job, int64_t input, int64_t call,
                                       size_t partner, int64_t until_ns, int64_t error_ns,
                                       gt_pattern pattern)
{
    return (gt_arrival){input,
                        call,
                        until_ns,
                        until_ns - gt_max(error_ns, 0),
                        until_ns + gt_max(error_ns, 0),
                        job->inputs.items[partner].rank,
                        pattern,
                        error_ns < 0};
}

/* Asks whether `partner` was outside MPI at `from_ns`, and if so, when it entered before `to_ns`.
 * In job time. */
typedef struct {
    int64_t partner, from_ns;
    int64_t to_ns, input, call;
    int64_t start_ns; /* of the call, which waited with `pattern` until the partner had posted */
    uint8_t pattern;
} gt_progress_query;

enum { GT_QUERY_KEY = 2 };

typedef struct gt_hang gt_hang;

typedef struct {
    gt_sorter *sends, *receives, *entries;
    gt_sorter *precedences, *visits;
    struct {
        gt_post *receives, *entries, *arrivals, *queries, *messages;
    } post; /* on their way to other workers */
    gt_share *share;
    gt_hang *hang;
} gt_traffic;

static inline void gt_traffic_unmatched(gt_traffic *traffic, size_t input, int64_t call)
{
    if (call != GT_NO_CALL)
        gt_post_add(traffic->post.arrivals, &(gt_arrival){.input = (int64_t)input, .call = call});
}

/* Leaves out an arrival that certainly came before the call and any polls that led to it. */
static inline void gt_traffic_arrived(gt_traffic *traffic, const gt_arrival *arrival,
                                      int64_t start_ns, bool was_polled)
{
    if (arrival->latest_ns > start_ns || arrival->error_is_unknown || was_polled)
        gt_post_add(traffic->post.arrivals, arrival);
}

gt_hang *gt_hang_create(const gt_job *job);

/* The times in which each input was in MPI, kept so that its trace need not be read for them. */
gt_sorter *gt_visits_create(void);
void gt_visits_add_call(gt_sorter *sightings, const gt_mpi_call_row *call,
                        const gt_mpi_polls_row *fold);
void gt_visits_add_unseen(gt_sorter *sightings, const gt_input *input, gt_source *source);

/* Reads one trace's sends, receives, entries and visits. */
void gt_extract(gt_job *job, size_t input, gt_source *source, gt_traffic *traffic);

/* Before the clocks are solved: add precedences. */
void gt_messages_bound_clocks(gt_job *job, gt_traffic *traffic);
void gt_collectives_bound_clocks(gt_job *job, gt_traffic *traffic);

/* After: add arrivals and queries, and the timeline's messages and collectives. */
void gt_messages_find_waits(gt_job *job, gt_traffic *traffic);
void gt_collectives_find_waits(gt_job *job, gt_traffic *traffic);

/* With all workers, after those. */
void gt_messages_write(const gt_job *job, gt_traffic *traffic);

/* Adds a query, whose `from_ns` is when the partner's posting returned, unless the partner was
 * completing its side, which it began to at `completing_ns`, by the time that it matters. */
void gt_visits_ask(gt_traffic *traffic, gt_progress_query query, int64_t completing_ns);

/* Adds the timeline's rows for the calls that never returned, and frees `traffic->hang`. It needs
 * all workers, the clocks, sends, receives and entries. */
void gt_hang_write(gt_traffic *traffic);

/* With all workers: turns the queries into arrivals, and frees the visits. */
void gt_visits_find_waits(const gt_job *job, gt_traffic *traffic);

#endif
