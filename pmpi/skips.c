#include "pmpi/skips.h"

#include "pmpi/call.h"
#include "util/map.h"

#include <pthread.h>

enum { MOST_SKIPS = 1 << 15, AT_HAND = 64 };

atomic_bool gt_skips_pending;

/* Guards the rest, where threads may be in MPI at once. A row whose count is 0 has been recorded.
 */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gt_map counts = GT_MAP_OF(gt_mpi_skip_row);
static gt_map receives = GT_MAP_OF(gt_mpi_skip_row); /* in flight, by serial */
static gt_mpi_skip_row given_up = {.first_ns = GT_NEVER, .op = GT_OP_UNKNOWN};

/* Shortcuts to `counts`, and the place of most receives: those that end before many more begin. */
static gt_mpi_skip_row *recent_counts[AT_HAND];
static gt_mpi_skip_row recent_receives[AT_HAND];

static bool lock(void)
{
    bool is_needed = gt_mpi_threaded;
    if (is_needed)
        pthread_mutex_lock(&mutex);
    return is_needed;
}

static void unlock(bool is_locked)
{
    if (is_locked)
        pthread_mutex_unlock(&mutex);
}

static void give_up(int64_t time)
{
    given_up.first_ns = given_up.last_ns = gt_min(given_up.first_ns, time);
    given_up.count = 1;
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

static bool record_all(gt_map *rows)
{
    size_t position = 0;
    for (gt_mpi_skip_row *row; (row = gt_map_next(rows, &position));)
        if (!record(row))
            return false;
    gt_map_clear(rows);
    memset(recent_counts, 0, sizeof recent_counts);
    return true;
}

static bool record_recent_receives(void)
{
    for (size_t i = 0; i < AT_HAND; i++)
        if (!record(&recent_receives[i]))
            return false;
    return true;
}

/* A program that puts the step into its tags has no end of channels. While capture is merely off,
 * the ring can take them. */
static gt_mpi_skip_row *new_row(gt_map *rows, uint64_t key, int64_t time)
{
    bool has_room = rows->count < MOST_SKIPS || (!gt_capture_is_over() && record_all(rows));
    gt_mpi_skip_row *row = has_room ? gt_map_try_put(rows, key) : NULL;
    if (!row)
        give_up(time);
    return row;
}

static bool is_same(const gt_mpi_skip_row *a, const gt_mpi_skip_row *b)
{
    return a->op == b->op && a->comm == b->comm && a->peer == b->peer && a->tag == b->tag &&
           a->serial == b->serial;
}

static gt_mpi_skip_row *find_count(gt_mpi_skip_row skip)
{
    uint64_t key = gt_mix(gt_mix(gt_mix(skip.serial, skip.op), skip.comm), (uint32_t)skip.peer);
    key = gt_mix(key, (uint32_t)skip.tag);
    gt_mpi_skip_row *row = NULL;
    while ((row = gt_map_get(&counts, key)) && !is_same(row, &skip))
        key++;
    if (row)
        return row;
    size_t capacity = counts.capacity;
    row = new_row(&counts, key, skip.first_ns);
    if (counts.capacity != capacity)
        memset(recent_counts, 0, sizeof recent_counts);
    return row;
}

static void add_one(gt_mpi_skip_row *row, int64_t first, int64_t last)
{
    row->first_ns = gt_min(row->first_ns, first);
    row->last_ns = gt_max(row->last_ns, last);
    row->count++;
}

/* NULL if it could not be counted. */
static gt_mpi_skip_row *count(gt_mpi_skip_row skip)
{
    gt_mpi_skip_row *row = find_count(skip);
    if (row && !row->count)
        *row = skip;
    else if (row)
        add_one(row, skip.first_ns, skip.last_ns);
    return row;
}

GT_INLINE void count_message(gt_op op, uint32_t comm, int32_t peer, int32_t tag, gt_interval call)
{
    size_t place = (op + 2 * (comm + peer + 7U * tag)) % AT_HAND;
    gt_mpi_skip_row *row = recent_counts[place];
    if (row && row->count && row->op == op && row->comm == comm && row->peer == peer &&
        row->tag == tag)
        add_one(row, call.from_ns, call.to_ns);
    else
        recent_counts[place] =
            count((gt_mpi_skip_row){call.from_ns, call.to_ns, 1, 0, comm, peer, tag, op});
}

static void unlock_with_news(bool is_locked)
{
    atomic_store_explicit(&gt_skips_pending, true, memory_order_relaxed);
    unlock(is_locked);
}

void gt_skip_message(gt_op op, uint32_t comm, int32_t peer, int32_t tag, gt_interval call)
{
    bool is_locked = lock();
    count_message(op, comm, peer, tag, call);
    unlock_with_news(is_locked);
}

void gt_skip_receive(uint64_t serial, uint32_t comm, int32_t peer, int32_t tag, gt_interval call)
{
    bool is_locked = lock();
    gt_mpi_skip_row *row = &recent_receives[serial % AT_HAND];
    row = row->count ? new_row(&receives, serial, call.from_ns) : row;
    if (row)
        *row = (gt_mpi_skip_row){call.from_ns, call.to_ns, 1,   serial,
                                 comm,         peer,       tag, GT_OP_RECV_POST};
    unlock_with_news(is_locked);
}

/* One that does not say what it took stays an open wildcard. */
bool gt_skip_receive_ended(gt_op op, uint64_t serial, int32_t peer, int32_t tag)
{
    bool is_locked = lock();
    gt_mpi_skip_row *row = &recent_receives[serial % AT_HAND];
    bool is_recent = row->count && row->serial == serial;
    row = is_recent ? row : gt_map_get(&receives, serial);
    bool is_here = row && row->count;
    bool has_channel = op == GT_OP_RECV_DONE && peer != GT_ANY && tag != GT_ANY;
    if (is_here && has_channel)
        count_message(GT_OP_RECV, row->comm, peer, tag, (gt_interval){row->first_ns, row->last_ns});
    if (is_here && (has_channel || op == GT_OP_CANCELLED)) {
        row->count = 0;
        if (!is_recent)
            gt_map_remove(&receives, serial);
    }
    unlock(is_locked);
    return is_here;
}

/* It bears on what has been recorded, and recording may never resume. */
void gt_skip_outcome(gt_op op, uint64_t serial, int32_t peer, int32_t tag)
{
    int64_t now = gt_clock();
    gt_mpi_skip_row row = {now, now, 1, serial, 0, peer, tag, op};
    if (record(&row))
        return;
    bool is_locked = lock();
    count(row);
    unlock_with_news(is_locked);
}

void gt_skip_give_up(int64_t time)
{
    bool is_locked = lock();
    give_up(time);
    unlock_with_news(is_locked);
}

bool gt_skips_flush_slowly(void)
{
    if (!gt_ring_reserve(sizeof(gt_skip_record)))
        return false;
    bool is_locked = lock();
    bool flushed = record(&given_up) && record_all(&counts) && record_recent_receives() &&
                   record_all(&receives);
    gt_skips_pending = !flushed;
    unlock(is_locked);
    return flushed;
}
