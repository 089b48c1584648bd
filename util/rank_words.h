/* Ranks within a sentence. The caller frees the text. Any thread. */
#ifndef GT_UTIL_RANK_WORDS_H
#define GT_UTIL_RANK_WORDS_H

#include "util/text.h"

/* Of a list as gt_rank_list writes it: "rank 3", "ranks 0,4-7", or if the list is longer than
 * `width`, "ranks 0,2,4,... (512 in all)". */
char *gt_name_ranks(const char *list, size_t width);

/* The same, and leaves the list empty. NULL if it was. */
char *gt_rank_list_name(gt_rank_list *list, size_t width);

#endif
