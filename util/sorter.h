/* Sorts any number of fixed-size records in bounded memory, spilling sorted runs to $TMPDIR.
 *
 * A record is a struct whose first `key_words` members are int64_t and form the key. Equal keys
 * keep the order in which they were added; with no key, the sorter is a plain spool. Add all the
 * records, then read them as often as needed. A full temporary folder ends the command.
 * One thread at a time. */
#ifndef GT_UTIL_SORTER_H
#define GT_UTIL_SORTER_H

#include <stddef.h>
#include <stdint.h>

typedef struct gt_sorter gt_sorter;

/* A merge keeps about six sorters filled at a time. */
#define GT_SORTER_MEMORY ((size_t)20 << 20)

/* Where several processes share a job, each of their later sorters takes only a part of `memory`.
 */
void gt_sorter_share_memory(size_t processes);

/* So does one that a thread of util/parallel.h makes, where there are more than two. */
gt_sorter *gt_sorter_create(size_t record_size, size_t key_words, size_t memory);
void gt_sorter_free(gt_sorter *sorter);

void gt_sorter_add(gt_sorter *sorter, const void *record);

/* Adds a record for the caller to fill in, which is faster than copying one that was just made. */
void *gt_sorter_room(gt_sorter *sorter);

uint64_t gt_sorter_count(const gt_sorter *sorter);

/* Ends adding, and goes to the first record. */
void gt_sorter_rewind(gt_sorter *sorter);

/* The current record, or NULL after the last. It lasts until the sorter moves. */
const void *gt_sorter_peek(const gt_sorter *sorter);

/* Moves on by one record, and returns what gt_sorter_peek would. */
const void *gt_sorter_next(gt_sorter *sorter);

static inline const void *gt_sorter_first(gt_sorter *sorter)
{
    gt_sorter_rewind(sorter);
    return gt_sorter_peek(sorter);
}

#endif
