/* One rank's rows on the timeline, and their level of detail.
 *
 * Once there are too many items, those shorter than the grain are joined: all that follow each
 * other and begin within one grain become a block, which keeps their number and their times. The
 * grain is a power of two, so doubling it gives what starting with it would have given. */
#ifndef GT_GTVIEW_PAGE_LANES_H
#define GT_GTVIEW_PAGE_LANES_H

#include "analysis/window.h"

/* In the order in which they are shown. web/lane.js has the same. */
typedef enum {
    GT_LANE_UNKNOWN,
    GT_LANE_STATE, /* of a GPU */
    GT_LANE_PATH,
    GT_LANE_RANGES,
    GT_LANE_FREE_RANGES,
    GT_LANE_MPI,
    GT_LANE_CUDA,
    GT_LANE_OS,
    GT_LANE_STALLS,
    GT_LANE_OPENMP,
    GT_LANE_SAMPLES,
    GT_LANE_OFF_CORE,
    GT_LANE_STREAM
} gt_lane_kind;

/* What `sort`, `link_ns` and `facts` mean is up to the lane's kind: see events.c. The first
 * fact is a string number. */
typedef struct {
    int64_t start_ns, end_ns;
    int64_t inside_ns; /* less than its length in a block, and in a fold of polls */
    int64_t wait_ns;   /* the beginning of a single item; the sum over a block */
    int64_t link_ns;
    int64_t busy_ns, comm_wait_ns; /* of a GPU's states; neither is part of the other */
    int64_t count, bytes;
    /* A block has the name and sort of its longest item, and the late rank of its longest wait. */
    int64_t longest_ns, longest_wait_ns;
    uint32_t name, facts[3];
    int32_t late_rank;               /* or -1; then `link_ns` is when it arrived */
    uint32_t root;                   /* for the caller; it goes with `late_rank` */
    uint32_t stack;                  /* of the rank; a block loses it, and the samples */
    uint32_t samples, other_samples; /* see samples.h; the latter are in other functions */
    uint8_t sort;
    bool is_block, is_in_focus;
    bool names_module; /* for want of a function */
    bool is_state;     /* then what is not `inside_ns` is the host's pauses, and idle too */
} gt_item;

typedef struct {
    gt_lane_kind kind;
    uint32_t owner, stream; /* a thread or a GPU */
    uint32_t level;         /* items that overlap go one deeper */
} gt_lane_key;

typedef struct {
    gt_lane_key key;
    int64_t end_ns;
    GT_VECTOR(gt_item) items;
} gt_lane;

/* Begins as {focus, most_items}. What touches `focus` is never joined, nor counted. */
typedef struct {
    const gt_window *focus;
    size_t most_items;
    size_t items;
    int64_t grain_ns; /* GT_NEVER: all outside the focus is left out */
    bool is_reduced;
    GT_VECTOR(gt_lane) lanes;
    gt_map places;
} gt_lanes;

/* A lane's items come in order of their start. */
void gt_lanes_add(gt_lanes *lanes, gt_lane_key key, gt_item item);

/* With no more than before, as if it had begun with that. */
void gt_lanes_limit(gt_lanes *lanes, size_t most_items);

/* Doubles the grain. False if nothing is left to reduce. */
bool gt_lanes_coarsen(gt_lanes *lanes);

/* After the last item: takes over the lanes of another, and frees it. */
void gt_lanes_absorb(gt_lanes *lanes, gt_lanes *other);

/* After the last item: puts the lanes in the order in which they are shown. */
void gt_lanes_sort(gt_lanes *lanes);

void gt_lanes_free(gt_lanes *lanes);

#endif
