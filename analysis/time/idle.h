/* Splits one rank's window on one GPU into busy, unknown and idle, and idle into its causes.
 * See docs/method.md. */
#ifndef GT_ANALYSIS_TIME_IDLE_H
#define GT_ANALYSIS_TIME_IDLE_H

#include "analysis/time/leaders.h"
#include "analysis/time/mpi_time.h"

extern const char *const gt_cause_names[GT_CAUSE_COUNT];

/* Those that have the same name are one. */
static inline gt_cause gt_shown_cause(gt_cause cause)
{
    return cause == GT_CAUSE_MPI_IO ? GT_CAUSE_OS : cause;
}

/* For which causes the function or call is looked for that has most of them. */
typedef enum {
    GT_LEADS_OF_NONE,
    GT_LEADS_OF_CODE, /* `host` and `os`, on ranks that recorded more of these than usual */
    GT_LEADS_OF_ALL
} gt_leads_of;

typedef struct {
    gt_cause cause;
    uint32_t range; /* a string number */
    int64_t idle_ns, gaps;
    gt_lead lead;
} gt_cause_total;

/* The owner frees `items`. */
typedef GT_VECTOR(gt_cause_total) gt_causes;

static inline bool gt_is_readback(const gt_work_row *work)
{
    return work->kind == GT_GPU_COPY &&
           (work->detail.target == GT_SPACE_PAGEABLE || work->detail.target == GT_SPACE_PINNED);
}

#define GT_LONGEST_ROUND_TRIP (100 * GT_US)

/* The host launches the next work only once a copy has brought it a result. `idle_ns` is for the
 * short gaps on either side of those copies, and cuts across the causes. */
typedef struct {
    int64_t count, idle_ns, bytes;
} gt_round_trips;

typedef struct {
    int64_t busy_ns, idle_ns, unknown_ns, comm_ns, idle_in_wait_ns;
    int64_t comm_wait_ns, comm_unmatched_ns; /* parts of `comm_ns` */
    int64_t comm_error_ns;                   /* of that wait, or GT_UNKNOWN */
    gt_round_trips round_trips;
    gt_causes causes; /* largest first */
} gt_gpu_time;

/* An unbroken stretch of idle time, with its main cause. Names are string numbers. */
typedef struct {
    int64_t start_ns, idle_ns;
    gt_cause cause;
    uint32_t range, before, after;
    int32_t late_rank;
    int64_t arrival_ns; /* of that rank, at the end of the longest wait for it */
    gt_lead lead;
} gt_gap;

/* Where operations overlap, the first of these that runs counts. */
typedef enum {
    GT_GPU_COMPUTES,
    GT_GPU_COPIES,
    GT_GPU_COMMUNICATES,
    GT_GPU_AWAITS, /* another rank's kernel, within one that communicates */
    GT_GPU_IS_UNKNOWN,
    GT_GPU_IDLES
} gt_gpu_state;

/* A stretch in which nothing changes. The rows last until the visitor returns. */
typedef struct {
    int64_t from_ns, to_ns;
    gt_gpu_state state;
    const gt_work_row *work; /* that runs */
    /* The rest is for idle time. A fold of polls gives two pieces, its pauses first. */
    gt_cause cause;
    uint32_t range;
    const gt_call_row *call;        /* that the thread was in, or NULL */
    const gt_work_row *last, *next; /* on either side of the gap, or NULL */
    const gt_call_row *fold;        /* whose pauses these are, or NULL */
    gt_sightings seen;              /* of its host code or call, if the visitor asks for leads */
} gt_piece;

/* Either function may be NULL. */
typedef struct {
    void (*gap)(void *context, const gt_gap *gap);
    void (*piece)(void *context, const gt_piece *piece);
    void *context;
    gt_leads_of leads;
    gt_mpi_sweep *mpi; /* if not NULL, it is given the calls, which spares reading them twice */
} gt_gpu_visitor;

/* One of a rank's GPUs; `index` counts from the rank's first. */
typedef struct {
    uint32_t index;
    int32_t ordinal;
    uint32_t device_number;
    gt_job_device_row device;
} gt_gpu;

/* In order of ordinal. The caller frees `items`. */
typedef GT_VECTOR(gt_gpu) gt_gpus;
gt_gpus gt_rank_gpus(const gt_query *query, const gt_rank_row *rank);

/* `visitor` may be NULL. */
gt_gpu_time gt_measure_gpu(const gt_query *query, const gt_rank_row *rank, const gt_gpu *gpu,
                           const gt_window *window, const gt_gpu_visitor *visitor);

/* Quicker, for a caller that needs no totals. */
void gt_visit_gpu(const gt_query *query, const gt_rank_row *rank, const gt_gpu *gpu,
                  const gt_window *window, const gt_gpu_visitor *visitor);

/* The pieces of each of the rank's GPUs in turn. */
void gt_visit_pieces(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                     void (*visit)(void *context, const gt_piece *piece), void *context);

/* Joins equal causes and sorts them, largest first. */
void gt_causes_tidy(gt_causes *causes);

#endif
