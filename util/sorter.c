#include "util/sorter.h"

#include "util/file.h"
#include "util/memory.h"
#include "util/number.h"
#include "util/order.h"
#include "util/parallel.h"
#include "util/squeeze.h"

#include <string.h>
#include <unistd.h>

/* Records are spilled in squeezed batches. Reading holds one of each run, so they are small. */
enum { BATCH_BYTES = 8 << 10, TRANSFER_BYTES = 128 << 10, CACHED_BYTES = 384 << 10 };

typedef struct {
    uint64_t begin, end, next; /* bytes of the spill file; `next` is the first not yet read */
    char *batch, *stop;        /* the same block goes on with what has been read ahead */
    size_t used, filled;       /* of that */
} run;

typedef struct {
    int64_t key; /* the first word, which nearly always decides */
    const char *record;
    run *source;
} head;

struct gt_sorter {
    size_t size, stride, key_words, limit, batch_records;
    char *records;
    size_t count, capacity, position;
    uint32_t *order; /* of the records in memory, once it is known, unless it is theirs */
    size_t usual_limit, whole_limit; /* of its own part of the memory, and of all */
    bool has_strayed;
    int fd;
    uint64_t spilled_bytes, spilled_records;
    int64_t *last_key; /* of the last run */
    GT_VECTOR(run) runs;
    GT_VECTOR(head) heap; /* of the runs that still have records, least first */
    size_t read_ahead;
    const void *current;
};

static size_t sharing_processes = 1;

void gt_sorter_share_memory(size_t processes)
{
    sharing_processes = processes;
}

static size_t own_part(size_t memory)
{
    enum { MOST_PARTS = 8 }; /* smaller runs would be too many to read side by side */
    size_t parts = sharing_processes * ((gt_parallel_at_work() + 1) / 2);
    return memory / (parts < MOST_PARTS ? parts : MOST_PARTS);
}

gt_sorter *gt_sorter_create(size_t record_size, size_t key_words, size_t memory)
{
    gt_sorter *sorter = gt_alloc(1, sizeof *sorter);
    size_t stride = gt_squeeze_stride(record_size);
    *sorter = (gt_sorter){
        record_size, stride, key_words, own_part(memory) / stride + 1, BATCH_BYTES / stride + 8,
        .fd = -1};
    sorter->usual_limit = sorter->limit;
    sorter->whole_limit = memory / stride + 1;
    return sorter;
}

void gt_sorter_free(gt_sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].batch);
    if (sorter->fd >= 0)
        close(sorter->fd);
    free(sorter->runs.items);
    free(sorter->heap.items);
    free(sorter->last_key);
    free(sorter->order);
    free(sorter->records);
    free(sorter);
}

uint64_t gt_sorter_count(const gt_sorter *sorter)
{
    return sorter->spilled_records + sorter->count;
}

static inline int compare(const gt_sorter *sorter, const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    for (size_t i = 0; i < sorter->key_words; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static inline char *record_at(const gt_sorter *sorter, size_t position)
{
    return sorter->records + (sorter->order ? sorter->order[position] : position) * sorter->stride;
}

/* The same, for one who goes through them all. */
static inline const char *fetch(const gt_sorter *sorter, size_t position)
{
    enum { AHEAD = 8, LINE = 64 };
    if (sorter->order && position + AHEAD < sorter->count)
        for (size_t offset = 0; offset < sorter->stride; offset += LINE)
            __builtin_prefetch(record_at(sorter, position + AHEAD) + offset);
    return record_at(sorter, position);
}

static bool is_in_order(const gt_sorter *sorter)
{
    for (size_t i = 1; i < sorter->count; i++)
        if (compare(sorter, record_at(sorter, i - 1), record_at(sorter, i)) > 0)
            return false;
    return true;
}

static void sort_in_memory(gt_sorter *sorter)
{
    if (!sorter->order && sorter->key_words && !is_in_order(sorter))
        sorter->order =
            gt_order_of(sorter->records, sorter->stride, sorter->count, sorter->key_words);
}

static void forget_order(gt_sorter *sorter)
{
    free(sorter->order);
    sorter->order = NULL;
}

static void write_batches(gt_sorter *sorter, size_t end)
{
    size_t stride = sorter->stride, batch_size = sorter->batch_records * stride, filled = 0;
    char *batch = gt_resize(
        NULL, batch_size + TRANSFER_BYTES + gt_squeeze_bound(stride, sorter->batch_records), 1);
    char *out = batch + batch_size;
    for (size_t first = 0, count = 0; first < end; first += count) {
        count = (size_t)gt_min((int64_t)sorter->batch_records, (int64_t)(end - first));
        for (size_t i = 0; sorter->order && i < count; i++)
            memcpy(batch + i * stride, fetch(sorter, first + i), stride);
        filled += gt_squeeze(out + filled, sorter->order ? batch : record_at(sorter, first), stride,
                             count);
        if (filled < TRANSFER_BYTES && first + count < end)
            continue;
        if (!gt_write_at(sorter->fd, out, filled, sorter->spilled_bytes))
            gt_temp_file_failed();
        sorter->spilled_bytes += filled;
        filled = 0;
    }
    free(batch);
}

/* Whether the records that were added last are also the last in order, but for a few places. */
static bool is_nearly_in_order(const gt_sorter *sorter, size_t places)
{
    for (size_t i = sorter->count - places; sorter->order && i < sorter->count; i++)
        if (sorter->order[i] + places / 4 < i || sorter->order[i] > i + places / 4)
            return false;
    return true;
}

static void keep_last(gt_sorter *sorter, size_t kept)
{
    char *last = gt_resize(NULL, kept, sorter->stride);
    for (size_t i = 0; i < kept; i++)
        memcpy(last + i * sorter->stride, record_at(sorter, sorter->count - kept + i),
               sorter->stride);
    memcpy(sorter->records, last, kept * sorter->stride);
    free(last);
    sorter->count = kept;
}

/* Records that come nearly in order need no more room than the processor's cache has, and make one
 * long run if the last few wait for the next. Once they break it, that is not tried again. */
static size_t plan_next_run(gt_sorter *sorter, bool goes_on)
{
    size_t small = CACHED_BYTES / sorter->stride, kept = small / 16;
    bool is_small = sorter->limit < sorter->usual_limit;
    sorter->has_strayed |= is_small && !goes_on;
    bool streams = kept && small < sorter->usual_limit && sorter->count >= small &&
                   !sorter->has_strayed && (is_small || is_nearly_in_order(sorter, kept));
    sorter->limit = streams ? small : sorter->usual_limit;
    return streams && sorter->key_words ? kept : 0;
}

static void spill(gt_sorter *sorter, bool is_last)
{
    sort_in_memory(sorter);
    bool goes_on =
        sorter->runs.count && compare(sorter, sorter->last_key, record_at(sorter, 0)) <= 0;
    if (!goes_on)
        gt_push(&sorter->runs, (run){.begin = sorter->spilled_bytes});
    size_t kept = is_last ? 0 : plan_next_run(sorter, goes_on), count = sorter->count - kept;
    write_batches(sorter, count);
    sorter->runs.items[sorter->runs.count - 1].end = sorter->spilled_bytes;
    memcpy(sorter->last_key, record_at(sorter, count - 1),
           sorter->key_words * sizeof *sorter->last_key);
    sorter->spilled_records += count;
    keep_last(sorter, kept);
    forget_order(sorter);
}

/* What would fit in memory on one thread must not fail on many for want of a temporary folder. */
static void begin_file(gt_sorter *sorter)
{
    sorter->fd = gt_temp_file();
    if (sorter->fd >= 0)
        sorter->last_key = gt_alloc(sorter->key_words, sizeof *sorter->last_key);
    else if (sorter->limit < sorter->whole_limit)
        sorter->limit = sorter->usual_limit = sorter->whole_limit;
    else
        gt_temp_file_failed();
}

static void make_room(gt_sorter *sorter)
{
    size_t capacity = sorter->capacity ? 4 * sorter->capacity : 64;
    if (sorter->count == sorter->limit && sorter->fd < 0)
        begin_file(sorter);
    if (sorter->count == sorter->limit)
        spill(sorter, false);
    sorter->capacity = capacity < sorter->limit ? capacity : sorter->limit;
    sorter->records = gt_resize(sorter->records, sorter->capacity, sorter->stride);
}

void *gt_sorter_room(gt_sorter *sorter)
{
    if (sorter->order)
        forget_order(sorter);
    if (sorter->count == sorter->capacity)
        make_room(sorter);
    char *to = sorter->records + sorter->count++ * sorter->stride;
    return sorter->size < sorter->stride ? memset(to, 0, sorter->stride) : to;
}

void gt_sorter_add(gt_sorter *sorter, const void *record)
{
    memcpy(gt_sorter_room(sorter), record, sorter->size);
}

static bool next_batch(gt_sorter *sorter, run *source)
{
    char *ahead = source->batch + sorter->batch_records * sorter->stride;
    size_t held = source->filled - source->used;
    if (held < GT_SQUEEZE_SLACK || held < gt_squeezed_size(ahead + source->used)) {
        size_t more = (size_t)gt_min((int64_t)(source->end - source->next),
                                     (int64_t)(sorter->read_ahead - held));
        if (!more)
            return false;
        memmove(ahead, ahead + source->used, held);
        if (!gt_read_at(sorter->fd, ahead + held, more, source->next))
            gt_temp_file_failed();
        source->next += more;
        source->used = 0;
        source->filled = held + more;
    }
    size_t count = gt_unsqueeze(source->batch, ahead + source->used, sorter->stride);
    source->stop = source->batch + count * sorter->stride;
    source->used += gt_squeezed_size(ahead + source->used);
    return true;
}

static inline head head_at(const char *record, run *source)
{
    return (head){*(const int64_t *)record, record, source};
}

static inline bool precedes(const gt_sorter *sorter, const head *a, const head *b)
{
    if (__builtin_expect(a->key != b->key, 1))
        return a->key < b->key;
    int order = compare(sorter, a->record, b->record);
    return order ? order < 0 : a->source < b->source;
}

static inline void sift_down(gt_sorter *sorter, size_t at, head moved)
{
    head *heap = sorter->heap.items;
    for (size_t child, count = sorter->heap.count; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count)
            child += precedes(sorter, &heap[child + 1], &heap[child]);
        if (!precedes(sorter, &heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void begin_runs(gt_sorter *sorter)
{
    if (sorter->count)
        spill(sorter, true);
    free(sorter->records);
    sorter->records = NULL;
    sorter->capacity = 0;

    size_t share = sorter->usual_limit * sorter->stride / 8 / sorter->runs.count;
    sorter->read_ahead = gt_squeeze_bound(sorter->stride, sorter->batch_records) +
                         (share < TRANSFER_BYTES ? share : TRANSFER_BYTES);
    sorter->heap.count = 0;
    for (size_t i = 0; i < sorter->runs.count; i++) {
        run *source = &sorter->runs.items[i];
        source->batch = gt_resize(
            source->batch,
            sorter->batch_records * sorter->stride + sorter->read_ahead + GT_SQUEEZE_SLACK, 1);
        source->next = source->begin;
        source->used = source->filled = 0;
        if (next_batch(sorter, source))
            gt_push(&sorter->heap, head_at(source->batch, source));
    }
    for (size_t i = sorter->heap.count; i-- > 0;)
        sift_down(sorter, i, sorter->heap.items[i]);
}

void gt_sorter_rewind(gt_sorter *sorter)
{
    sorter->position = 0;
    if (sorter->runs.count) {
        begin_runs(sorter);
        sorter->current = sorter->heap.items[0].record;
    } else {
        sort_in_memory(sorter);
        sorter->current = sorter->count ? record_at(sorter, 0) : NULL;
    }
}

const void *gt_sorter_peek(const gt_sorter *sorter)
{
    return sorter->current;
}

const void *gt_sorter_next(gt_sorter *sorter)
{
    if (!sorter->heap.count)
        return sorter->current =
                   ++sorter->position < sorter->count ? fetch(sorter, sorter->position) : NULL;
    head *heap = sorter->heap.items;
    run *source = heap->source;
    if (heap->record + sorter->stride < source->stop && sorter->heap.count == 1)
        heap->record += sorter->stride;
    else if (heap->record + sorter->stride < source->stop)
        sift_down(sorter, 0, head_at(heap->record + sorter->stride, source));
    else if (next_batch(sorter, source))
        sift_down(sorter, 0, head_at(source->batch, source));
    else
        sift_down(sorter, 0, heap[--sorter->heap.count]);
    return sorter->current = sorter->heap.count ? heap->record : NULL;
}
