/* A sorter that spans a team: any worker adds records, and each ends up with those of one range of
 * keys, in order. Records of equal keys keep their order if one worker added them all.
 *
 * Those for others wait in $TMPDIR until all deliver together, so no worker holds up another. */
#ifndef GT_MERGE_TEAM_POST_H
#define GT_MERGE_TEAM_POST_H

#include "merge/team/team.h"
#include "util/sorter.h"

/* Enough that a small job needs no temporary file. */
#define GT_SPOOL_MEMORY (GT_SORTER_MEMORY / 8)

typedef struct gt_post gt_post;

/* A record is for the last worker whose number in `firsts` is no more than the record's `word`, or
 * else for the chief. `firsts` must last until the delivery. */
gt_post *gt_post_by_word(gt_team *team, size_t record_size, size_t key_words, size_t word,
                         const int64_t *firsts);

static inline gt_post *gt_post_to_chief(gt_team *team, size_t record_size, size_t key_words)
{
    return gt_post_by_word(team, record_size, key_words, 0, NULL);
}

/* All get about as many records. Those that agree in their first `words` stay together. */
gt_post *gt_post_evenly(gt_team *team, size_t record_size, size_t key_words, size_t words);

void gt_post_add(gt_post *post, const void *record);

/* As gt_sorter_room, for a post by word, and a record that will have this one. */
void *gt_post_room(gt_post *post, int64_t word);

/* All workers call it. Frees the post, and returns this worker's records for the caller to free. */
gt_sorter *gt_post_deliver(gt_post *post);

/* Delivers the records of a spool, which it frees. Each begins with the number of a text in this
 * worker's pool, and goes with its number in the numbering to the first worker that has the text.
 */
gt_sorter *gt_post_renumbered(gt_team *team, gt_sorter *spool, size_t record_size, size_t key_words,
                              const gt_numbering *numbering);

#endif
