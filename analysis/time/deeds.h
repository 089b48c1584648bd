/* What a thread or a GPU is doing, in the terms by which ranks are compared: range, state and
 * detail. See docs/method.md. */
#ifndef GT_ANALYSIS_TIME_DEEDS_H
#define GT_ANALYSIS_TIME_DEEDS_H

#include "analysis/time/host.h"
#include "analysis/time/idle.h"
#include "analysis/time/range_index.h"

/* A state is a gt_cause, or one of these. */
enum {
    GT_STATE_GPU_BUSY = GT_CAUSE_COUNT,
    GT_STATE_GPU_COMM,
    GT_STATE_GPU_COMM_WAIT,
    GT_STATE_UNKNOWN,
    GT_STATE_UNEXPLAINED,
    GT_STATE_SCATTERED,
    GT_STATE_COUNT
};

const char *gt_state_name(unsigned state);

/* `range` and `detail` are string numbers. Deeds are compared without their sites. */
typedef struct {
    uint32_t range, state, detail;
    gt_site site; /* of host code, or from where the call was made */
} gt_deed;

static inline bool gt_deed_is_wait(gt_deed deed)
{
    return deed.state == GT_CAUSE_MPI_WAIT || deed.state == GT_STATE_GPU_COMM_WAIT;
}

static inline uint64_t gt_deed_hash(gt_deed deed)
{
    return gt_mix(gt_mix(deed.state, deed.range), deed.detail);
}

/* In percent. A smaller part is named with its share. */
enum { GT_NEARLY_ALL = 80 };

/* In words, such as "GPU work (stencil) in range 'solve'"; and a kernel's or call's name alone, cut
 * for a terminal. The caller frees them. */
char *gt_describe_deed(const gt_query *query, gt_deed deed);
char *gt_short_name(const gt_query *query, uint32_t number);

/* That name whole. The caller frees it. */
char *gt_copy_base_name(const char *name);

/* What the column `detail` holds: the call or operation; without one, or where another thread was
 * waited for, the site's name. The caller frees it. */
char *gt_detail_text(const gt_query *query, uint32_t detail, gt_site site);

/* For people: "pack_halo at halo.f90:88", or "fsync from save at io.c:12". The caller frees it. */
char *gt_describe_detail(const gt_query *query, uint32_t detail, gt_site site);

/* Names its function or system call too. The caller frees it. */
char *gt_describe_cause(const gt_query *query, const gt_cause_total *cause);

static inline bool gt_has_sites(unsigned state)
{
    return state == GT_CAUSE_HOST || state == GT_CAUSE_OS;
}

gt_deed gt_deed_of_piece(const gt_piece *piece, gt_range_index *ranges);

/* A rank's threads, for times that only go forward. */
typedef struct gt_deeds gt_deeds;

gt_deeds *gt_deeds_open(const gt_query *query, const gt_rank_row *rank, const gt_window *window);
void gt_deeds_close(gt_deeds *deeds);

/* Lowers `*change_ns` to a later time up to which the answer holds. The pauses of the call in
 * `*doing`, if it has any, are the host's. */
gt_deed gt_deed_at(gt_deeds *deeds, uint32_t thread, int64_t now_ns, int64_t *change_ns,
                   gt_activity *doing);

#endif
