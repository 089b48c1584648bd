/* The parts of one NCCL operation, brought together and checked against each other. */
#ifndef GT_MERGE_NCCL_MEETINGS_H
#define GT_MERGE_NCCL_MEETINGS_H

#include "merge/nccl.h"

typedef struct {
    gt_nccl_part part;
    size_t clock;
} gt_nccl_guest;

typedef struct {
    const gt_job *job;
    gt_sorter *parts;
    GT_VECTOR(gt_nccl_guest) guests; /* the parts that have a kernel, in order of clock */
    bool is_possible;                /* as far as can be told with the clocks unsolved */
    bool is_shifted; /* this or an earlier one of the series shows that its members count apart */
    gt_nccl_part first;
} gt_nccl_meeting;

/* Stands before this worker's first meeting; all workers call it. A series may have begun with
 * earlier workers, who go through theirs to see if it is shifted. `check`, if given, is what the
 * caller does with each meeting that may show that. */
gt_nccl_meeting gt_nccl_begin_meetings(const gt_job *job, gt_sorter *parts,
                                       void (*check)(gt_nccl_meeting *meeting));

/* False after the last, when it has freed its memory. */
bool gt_nccl_next_meeting(gt_nccl_meeting *meeting);

bool gt_nccl_is_same_place(const gt_nccl_part *a, const gt_nccl_part *b);

/* Whether two parts in the same place can be of one operation. */
bool gt_nccl_agree(const gt_nccl_part *a, const gt_nccl_part *b);

/* Notes that a kernel would have ended this long before one that it needs had started. */
void gt_nccl_note_miss(gt_nccl_meeting *meeting, int64_t miss_ns);

bool gt_nccl_is_root(const gt_nccl_part *part);

/* Whether others cannot end before this part starts, and whether it cannot end before those do. */
bool gt_nccl_is_needed(const gt_nccl_part *part);
bool gt_nccl_needs(const gt_nccl_part *part);

/* On the clock of guest `first`: the last start that is needed, and the first end that needs it.
 * Returns the first guest of the next clock. */
size_t gt_nccl_clock_bounds(const gt_nccl_meeting *meeting, size_t first, gt_interval *bounds);

#endif
