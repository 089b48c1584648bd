/* Traces every wait to the ranks and deeds that caused it. See docs/method.md.
 *
 * The ranks are read on all cores, each onto tapes of its own. One sweep then splits the waits in
 * order of time, holding of a rank what it did since it last met each of the others. The splits are
 * added up on all cores again. */
#ifndef GT_ANALYSIS_BLAME_BLAME_H
#define GT_ANALYSIS_BLAME_BLAME_H

#include "analysis/time/deeds.h"
#include "util/tape.h"

/* How the root was waited for by the first rank in the chain. */
typedef enum {
    GT_ORIGIN_MEETING, /* in a collective, or in an exchange in which both send */
    GT_ORIGIN_SENDER,
    GT_ORIGIN_RECEIVER,
    GT_ORIGIN_PROGRESS,
    GT_ORIGIN_COUNT
} gt_origin;

typedef struct {
    int32_t rank; /* -1 for what is scattered over too many */
    gt_deed deed;
    uint8_t origin;
    bool is_chained; /* it began only once it had itself waited for the same range elsewhere */
} gt_root;

typedef struct {
    int64_t rank;
    int32_t late_rank;
    bool is_direct; /* no other wait lies between this one and the root */
    gt_root root;
    int64_t mpi_wait_ns, idle_in_wait_ns, comm_wait_ns;
    int64_t held_ns; /* the GPU's idle time in MPI; without one, the pacing thread's wait */
} gt_blame_row;

/* One wait, with the root that has most of it. */
typedef struct {
    int64_t rank, arrival_ns, start_ns;
    int64_t lost_ns; /* as `held_ns`, and in kernels that wait */
    gt_root root;
    int32_t late_rank;
    bool idles_gpu;
} gt_traced_wait;

typedef struct gt_blame gt_blame;

enum { GT_MOST_STRETCHES = 4 };

/* For the chosen ranks' waits within each of some stretches, which need not differ. That costs
 * little more than for one. */
gt_blame *gt_blame_open(const gt_query *query, const gt_interval *stretches, size_t count,
                        bool wants_sites);
void gt_blame_close(gt_blame *blame);

/* The parts of one stretch's blame. They last as long as it does, and any thread may read them. */
typedef struct gt_blame_sums gt_blame_sums;

const gt_blame_sums *gt_blame_add_up(gt_blame *blame, gt_interval stretch);

/* By rank, for those that `query` chooses. Rows that agree in all but their times are to be added
 * up. It is read to its end. */
typedef struct {
    const gt_blame_sums *sums;
    const gt_query *query;
    const gt_rank_row *rank;
    gt_reel reel;
    gt_blame_row whole, part;
    const gt_lead *site, *end_of_sites; /* among which `whole` is being shared out */
    int64_t given, total;
} gt_blame_rows;

static inline gt_blame_rows gt_blame_rows_of(const gt_blame_sums *sums, const gt_query *query)
{
    return (gt_blame_rows){sums, .query = query};
}

const gt_blame_row *gt_blame_next_row(gt_blame_rows *rows);

/* Tells of each of a rank's waits that count in the stretch, in order of time. On any thread. */
void gt_blame_visit_waits(const gt_blame *blame, gt_interval stretch, const gt_rank_row *rank,
                          void (*visit)(void *context, const gt_traced_wait *wait), void *context);

#endif
