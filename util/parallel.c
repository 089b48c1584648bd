#include "util/parallel.h"

#include "util/cores.h"
#include "util/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>

enum { RESULTS_PER_WORKER = 2 };

typedef struct {
    void *result;
    bool is_done;
} slot;

/* Item `i` has slot `i % slot_count`, from when it is handed out until it has been taken. */
typedef struct {
    const gt_parallel *job;
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_result;
    slot *slots;
    size_t slot_count, handed_out, taken;
} pool;

static size_t limit = GT_MOST_THREADS;
static _Thread_local bool is_within_run;
static _Thread_local size_t side_by_side = 1;

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

void gt_parallel_limit(size_t most_workers)
{
    limit = least(most_workers, GT_MOST_THREADS);
}

size_t gt_parallel_workers(void)
{
    return is_within_run ? 1 : least(gt_cores(), limit);
}

size_t gt_parallel_at_work(void)
{
    return side_by_side;
}

static void work_on(const gt_parallel *job, size_t item, void *result)
{
    memset(result, 0, job->result_size);
    job->work(job->context, item, result);
}

static void run_alone(const gt_parallel *job)
{
    void *result = gt_alloc(1, job->result_size);
    for (size_t item = 0; item < job->count; item++) {
        work_on(job, item, result);
        if (job->take)
            job->take(job->context, item, result);
    }
    free(result);
}

static void *serve(void *argument)
{
    pool *all = argument;
    is_within_run = true;
    side_by_side = all->slot_count / RESULTS_PER_WORKER;
    pthread_mutex_lock(&all->lock);
    while (all->taken < all->job->count) {
        if (all->handed_out == least(all->taken + all->slot_count, all->job->count)) {
            pthread_cond_wait(&all->has_room, &all->lock);
            continue;
        }
        size_t item = all->handed_out++;
        slot *own = &all->slots[item % all->slot_count];
        pthread_mutex_unlock(&all->lock);
        work_on(all->job, item, own->result);
        pthread_mutex_lock(&all->lock);
        own->is_done = true;
        if (item == all->taken)
            pthread_cond_signal(&all->has_result);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static void take_all(pool *all)
{
    const gt_parallel *job = all->job;
    is_within_run = true;
    pthread_mutex_lock(&all->lock);
    while (all->taken < job->count) {
        slot *next = &all->slots[all->taken % all->slot_count];
        while (!next->is_done)
            pthread_cond_wait(&all->has_result, &all->lock);
        pthread_mutex_unlock(&all->lock);
        if (job->take)
            job->take(job->context, all->taken, next->result);
        pthread_mutex_lock(&all->lock);
        next->is_done = false;
        all->taken++;
        pthread_cond_signal(&all->has_room);
    }
    pthread_cond_broadcast(&all->has_room);
    pthread_mutex_unlock(&all->lock);
    is_within_run = false;
}

/* False if the system allows no thread at all. */
static bool run_on_threads(const gt_parallel *job, size_t workers)
{
    pool all = {job, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                .slot_count = RESULTS_PER_WORKER * workers};
    all.slots = gt_alloc(all.slot_count, sizeof *all.slots);
    for (size_t i = 0; i < all.slot_count; i++)
        all.slots[i].result = gt_alloc(1, job->result_size);
    pthread_t threads[GT_MOST_THREADS];
    size_t started = 0;
    while (started < workers && pthread_create(&threads[started], NULL, serve, &all) == 0)
        started++;
    if (started)
        take_all(&all);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < all.slot_count; i++)
        free(all.slots[i].result);
    free(all.slots);
    /* Each thread's heap would keep what it has freed, and the peaks of all steps would add up. */
    malloc_trim(0);
    return started > 0;
}

void gt_parallel_run(const gt_parallel *job)
{
    size_t workers = least(gt_parallel_workers(), job->count);
    if (job->most_workers)
        workers = least(workers, job->most_workers);
    if (workers < 2 || !run_on_threads(job, workers))
        run_alone(job);
}
