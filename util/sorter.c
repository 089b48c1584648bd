#include "util/sorter.h"

#include "util/file.h"
#include "util/memory.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint64_t begin, end, next; /* bytes of the spill file; `next` is the first not yet read */
    char *buffer;
    size_t at, filled;
} run;

struct gt_sorter {
    size_t size, key_words, limit;
    char *records;
    size_t count, capacity, position;
    bool in_order; /* the records in memory need no sorting */
    int fd;
    uint64_t spilled;
    GT_VECTOR(run) runs;
    GT_VECTOR(size_t) heap; /* runs that still have records, least first */
    size_t run_buffer_size;
};

gt_sorter *gt_sorter_create(size_t record_size, size_t key_words, size_t memory)
{
    gt_sorter *sorter = gt_alloc(1, sizeof *sorter);
    *sorter = (gt_sorter){.size = record_size, .key_words = key_words, .in_order = true, .fd = -1};
    sorter->limit = memory / record_size + 1;
    return sorter;
}

void gt_sorter_free(gt_sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].buffer);
    if (sorter->fd >= 0)
        close(sorter->fd);
    free(sorter->runs.items);
    free(sorter->heap.items);
    free(sorter->records);
    free(sorter);
}

static inline int compare(const gt_sorter *sorter, const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    for (size_t i = 0; i < sorter->key_words; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static inline char *record_at(const gt_sorter *sorter, size_t index)
{
    return sorter->records + index * sorter->size;
}

static void merge_halves(const gt_sorter *sorter, const uint32_t *from, uint32_t *to, size_t middle,
                         size_t end)
{
    size_t left = 0, right = middle, out = 0;
    /* Events come nearly in order, so most halves are already one after the other. */
    if (middle < end &&
        compare(sorter, record_at(sorter, from[middle - 1]), record_at(sorter, from[middle])) > 0) {
        while (left < middle && right < end) {
            bool take_right =
                compare(sorter, record_at(sorter, from[left]), record_at(sorter, from[right])) > 0;
            to[out++] = take_right ? from[right++] : from[left++];
        }
    }
    memcpy(to + out, from + left, (middle - left) * sizeof *to);
    memcpy(to + out + (middle - left), from + right, (end - right) * sizeof *to);
}

/* A stable merge sort of the record numbers, then one move of each record. */
static void sort_in_memory(gt_sorter *sorter)
{
    if (sorter->in_order)
        return;
    size_t count = sorter->count;
    uint32_t *numbers = gt_resize(NULL, 2 * count, sizeof *numbers);
    uint32_t *order = numbers, *spare = numbers + count;
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t at = 0; at < count; at += 2 * width) {
            size_t rest = count - at;
            merge_halves(sorter, order + at, spare + at, rest < width ? rest : width,
                         rest < 2 * width ? rest : 2 * width);
        }
        uint32_t *merged = spare;
        spare = order;
        order = merged;
    }
    char *sorted = gt_resize(NULL, sorter->capacity, sorter->size);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * sorter->size, record_at(sorter, order[i]), sorter->size);
    free(sorter->records);
    free(numbers);
    sorter->records = sorted;
    sorter->in_order = true;
}

static _Noreturn void fail_on_disk(void)
{
    gt_die("cannot keep temporary data in %s: %s; set TMPDIR to a folder with room",
           gt_temp_folder(), strerror(errno));
}

static void spill(gt_sorter *sorter)
{
    sort_in_memory(sorter);
    size_t bytes = sorter->count * sorter->size;
    if (sorter->fd < 0)
        sorter->fd = gt_temp_file();
    if (sorter->fd < 0 || !gt_write_at(sorter->fd, sorter->records, bytes, sorter->spilled))
        fail_on_disk();
    gt_push(&sorter->runs, (run){.begin = sorter->spilled, .end = sorter->spilled + bytes});
    sorter->spilled += bytes;
    sorter->count = 0;
}

void gt_sorter_add(gt_sorter *sorter, const void *record)
{
    if (sorter->count == sorter->limit)
        spill(sorter);
    if (sorter->count == sorter->capacity) {
        size_t larger = sorter->capacity ? 4 * sorter->capacity : 256;
        sorter->capacity = larger < sorter->limit ? larger : sorter->limit;
        sorter->records = gt_resize(sorter->records, sorter->capacity, sorter->size);
    }
    if (sorter->in_order && sorter->count &&
        compare(sorter, record_at(sorter, sorter->count - 1), record) > 0)
        sorter->in_order = false;
    memcpy(record_at(sorter, sorter->count++), record, sorter->size);
}

static bool refill(gt_sorter *sorter, run *source)
{
    uint64_t left = source->end - source->next;
    source->at = 0;
    source->filled = left < sorter->run_buffer_size ? left : sorter->run_buffer_size;
    if (!gt_read_at(sorter->fd, source->buffer, source->filled, source->next))
        fail_on_disk();
    source->next += source->filled;
    return source->filled > 0;
}

static bool run_precedes(const gt_sorter *sorter, size_t a, size_t b)
{
    const run *left = &sorter->runs.items[a], *right = &sorter->runs.items[b];
    int order = compare(sorter, left->buffer + left->at, right->buffer + right->at);
    return order ? order < 0 : a < b;
}

static void sift_down(gt_sorter *sorter, size_t at)
{
    size_t *heap = sorter->heap.items;
    for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
        if (child + 1 < sorter->heap.count && run_precedes(sorter, heap[child + 1], heap[child]))
            child++;
        if (!run_precedes(sorter, heap[child], heap[at]))
            break;
        size_t parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

void gt_sorter_rewind(gt_sorter *sorter)
{
    sorter->position = 0;
    if (!sorter->runs.count) {
        sort_in_memory(sorter);
        return;
    }
    if (sorter->count)
        spill(sorter);
    free(sorter->records);
    sorter->records = NULL;
    sorter->capacity = 0;

    sorter->run_buffer_size = (sorter->limit / 4 / sorter->runs.count + 16) * sorter->size;
    sorter->heap.count = 0;
    for (size_t i = 0; i < sorter->runs.count; i++) {
        run *source = &sorter->runs.items[i];
        source->buffer = gt_resize(source->buffer, sorter->run_buffer_size, 1);
        source->next = source->begin;
        if (refill(sorter, source))
            gt_push(&sorter->heap, i);
    }
    for (size_t i = sorter->heap.count; i-- > 0;)
        sift_down(sorter, i);
}

const void *gt_sorter_peek(const gt_sorter *sorter)
{
    if (!sorter->runs.count)
        return sorter->position < sorter->count ? record_at(sorter, sorter->position) : NULL;
    if (!sorter->heap.count)
        return NULL;
    const run *least = &sorter->runs.items[sorter->heap.items[0]];
    return least->buffer + least->at;
}

const void *gt_sorter_next(gt_sorter *sorter)
{
    sorter->position++;
    if (sorter->heap.count) {
        run *least = &sorter->runs.items[sorter->heap.items[0]];
        least->at += sorter->size;
        if (least->at == least->filled && !refill(sorter, least))
            sorter->heap.items[0] = sorter->heap.items[--sorter->heap.count];
        sift_down(sorter, 0);
    }
    return gt_sorter_peek(sorter);
}
