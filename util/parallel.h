/* Does one piece of work for each of some items on several threads, and takes the results in order.
 *
 * No thread is left when a run returns, so the caller may fork. With one worker or one item, or
 * within another run, none is started. Work may end the process with gt_die. */
#ifndef GT_UTIL_PARALLEL_H
#define GT_UTIL_PARALLEL_H

#include <stddef.h>

/* Each worker has memory of its own, whose sum must not grow with the machine. */
enum { GT_MOST_THREADS = 32 };

typedef struct {
    size_t count;
    /* On any thread. `result` is `result_size` zeroed bytes. */
    void (*work)(void *context, size_t item, void *result);
    /* On the caller's thread, for items 0, 1, 2... while later ones are at work. May be NULL. At
     * most two results for each worker exist at a time. */
    void (*take)(void *context, size_t item, void *result);
    void *context;
    size_t result_size;
    size_t most_workers; /* for work that needs much memory; 0 for GT_MOST_THREADS */
} gt_parallel;

void gt_parallel_run(const gt_parallel *job);

/* For all later runs. */
void gt_parallel_limit(size_t most_workers);

/* How many threads a run with enough items would have, if it were started here. */
size_t gt_parallel_workers(void);

/* On a run's thread, how many it has; elsewhere 1. */
size_t gt_parallel_at_work(void);

#endif
