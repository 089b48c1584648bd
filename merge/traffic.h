/* The records that cross between ranks in a merge, and the passes that make and use them.
 *
 * Each kind lives in a gt_sorter, whose key is the record's first members. So no pass holds more
 * than a few of them, however large the job. Times are on the input's own clock unless noted. */
#ifndef GT_MERGE_TRAFFIC_H
#define GT_MERGE_TRAFFIC_H

#include "merge/job.h"
#include "trace/sink.h"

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
    int64_t post_end_ns;
    int64_t call;                       /* the row of the call that completed it, or GT_NO_CALL */
    int64_t done_start_ns, done_end_ns; /* of that call, with the spin of polls that led to it */
    int64_t bytes;
    uint32_t input;
    uint8_t type;
    bool is_certain; /* of its place in the channel */
    bool is_request; /* it was in flight after its posting returned */
    bool was_polled; /* polls before `done_start_ns` also wait for it */
    bool is_counted; /* an unpaired receive whose message an unpaired send stands for */
} gt_end;

enum { GT_END_KEY = 4 };

static inline int32_t gt_end_sender(const gt_end *end)
{
    return (int32_t)((uint64_t)end->ranks >> 32);
}

static inline int32_t gt_end_receiver(const gt_end *end)
{
    return (int32_t)end->ranks;
}

/* One member's part in a collective. */
typedef struct {
    int64_t comm, serial;
    int64_t start_ns, end_ns, call;
    uint32_t input;
    int32_t size, rank; /* on the communicator */
    uint8_t op;
    bool is_root, has_bytes;
} gt_entry;

enum { GT_ENTRY_KEY = 2 };

/* The `comm` of MPI_Finalize, which no communicator has. */
enum { GT_FINALIZE_COMM = 0 };

/* A call's partner arrived at `until_ns`, in job time; or, with no pattern, was not recorded. */
typedef struct {
    int64_t input, call;
    int64_t until_ns, error_ns;
    int32_t late_rank;
    uint8_t pattern;
} gt_arrival;

enum { GT_ARRIVAL_KEY = 2 };

/* Asks whether `partner` was outside MPI at `from_ns`, and if so, when it entered before `to_ns`.
 * In job time. */
typedef struct {
    int64_t partner, from_ns;
    int64_t to_ns, input, call;
    int64_t start_ns; /* of the call, which waited with `pattern` until the partner had posted */
    uint8_t pattern;
} gt_progress_query;

enum { GT_QUERY_KEY = 2 };

typedef struct {
    gt_sorter *sends, *receives, *entries;
    gt_sorter *precedences, *arrivals, *queries, *messages;
} gt_traffic;

static inline void gt_traffic_unmatched(gt_traffic *traffic, size_t input, int64_t call)
{
    if (call != GT_NO_CALL)
        gt_sorter_add(traffic->arrivals, &(gt_arrival){.input = (int64_t)input, .call = call});
}

/* Reads one trace's sends, receives and entries. */
void gt_extract(gt_job *job, size_t input, gt_source *source, gt_traffic *traffic);

/* Before the clocks are solved: add precedences. */
void gt_messages_bound_clocks(gt_job *job, gt_traffic *traffic);
void gt_collectives_bound_clocks(gt_job *job, gt_traffic *traffic);

/* After: add arrivals, and for messages also queries and gt_message_rows. */
void gt_messages_find_waits(gt_job *job, gt_traffic *traffic);
void gt_collectives_find_waits(gt_job *job, gt_traffic *traffic);

/* Turns the queries into arrivals. */
void gt_progress_find_waits(const gt_job *job, gt_traffic *traffic);

#endif
