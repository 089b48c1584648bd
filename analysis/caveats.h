/* What an analysis across ranks cannot know of this job. */
#ifndef GT_ANALYSIS_CAVEATS_H
#define GT_ANALYSIS_CAVEATS_H

#include "analysis/time/summary.h"

/* For people below the report, and otherwise as a message. */
void gt_tell_caveat(const gt_query *query, const char *format, ...) GT_PRINTF(2);

/* Words that begin each from now on, such as "in A, ". */
void gt_caveats_are_about(const char *lead);

/* Whole sentences, which the list owns. */
typedef GT_VECTOR(char *) gt_notes;
void gt_notes_free(gt_notes *notes);

/* From now on caveats are added to `notes` instead of being told; NULL ends that. */
void gt_caveats_go_to(gt_notes *notes);

/* The first few of gt_rank_note's, each with the chosen ranks that share it. */
gt_notes gt_notes_on_ranks(const gt_query *query);

/* Those that hold for any such analysis: missing ranks and records, kills, and poor clocks. */
void gt_tell_caveats_of(const gt_query *query, const gt_totals *sum);
void gt_tell_caveats(const gt_query *query, gt_interval stretch);

#endif
