#include "pmpi/skips.h"

#include "util/map.h"
#include "wrap/collect/collect.h"

#include <pthread.h>

enum { MOST_SKIPS = 1 << 15 };

atomic_bool gt_skips_pending;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A row whose count is 0 has been recorded. */
static gt_map skips = GT_MAP_OF(gt_mpi_skip_row);
static gt_mpi_skip_row given_up = {.first_ns = GT_NEVER, .op = GT_OP_UNKNOWN};

static void give_up(int64_t time)
{
    given_up.first_ns = given_up.last_ns = gt_min(given_up.first_ns, time);
    given_up.count = 1;
}

static bool is_same(const gt_mpi_skip_row *a, const gt_mpi_skip_row *b)
{
    return a->op == b->op && a->comm == b->comm && a->peer == b->peer && a->tag == b->tag &&
           a->serial == b->serial;
}

static void add(gt_mpi_skip_row skip)
{
    uint64_t key = gt_mix(gt_mix(gt_mix(skip.serial, skip.op), skip.comm), (uint32_t)skip.peer);
    key = gt_mix(key, (uint32_t)skip.tag);
    pthread_mutex_lock(&lock);
    gt_mpi_skip_row *row = NULL;
    while ((row = gt_map_get(&skips, key)) && !is_same(row, &skip))
        key++;
    if (!row && skips.count < MOST_SKIPS)
        row = gt_map_try_put(&skips, key);
    if (!row) {
        give_up(skip.first_ns);
    } else if (!row->count) {
        *row = skip;
    } else {
        row->first_ns = gt_min(row->first_ns, skip.first_ns);
        row->last_ns = gt_max(row->last_ns, skip.last_ns);
        row->count++;
    }
    gt_skips_pending = true;
    pthread_mutex_unlock(&lock);
}

void gt_skip_message(gt_op op, uint32_t comm, int32_t peer, int32_t tag, int64_t time)
{
    add((gt_mpi_skip_row){time, time, 1, 0, comm, peer, tag, op});
}

void gt_skip_outcome(gt_op op, uint64_t serial, int32_t peer, int32_t tag)
{
    int64_t now = gt_clock();
    add((gt_mpi_skip_row){now, now, 1, serial, 0, peer, tag, op});
}

void gt_skip_give_up(int64_t time)
{
    pthread_mutex_lock(&lock);
    give_up(time);
    gt_skips_pending = true;
    pthread_mutex_unlock(&lock);
}

static bool record(gt_mpi_skip_row *row)
{
    if (!row->count)
        return true;
    gt_skip_record *slot = gt_ring_reserve(sizeof *slot);
    if (!slot)
        return false;
    *slot = (gt_skip_record){{sizeof *slot, GT_RECORD_MPI_SKIP, 0, 0}, *row};
    gt_ring_publish(sizeof *slot);
    row->count = 0;
    return true;
}

bool gt_skips_flush_slowly(void)
{
    if (!gt_ring_reserve(sizeof(gt_skip_record)))
        return false;
    pthread_mutex_lock(&lock);
    bool flushed = record(&given_up);
    size_t position = 0;
    for (gt_mpi_skip_row *row; flushed && (row = gt_map_next(&skips, &position));)
        flushed = record(row);
    if (flushed) {
        gt_map_clear(&skips);
        gt_skips_pending = false;
    }
    pthread_mutex_unlock(&lock);
    return flushed;
}
