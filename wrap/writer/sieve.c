#include "wrap/writer/sieve.h"

#include "wrap/writer/fields.h"
#include "wrap/writer/nccl_skips.h"

#include <string.h>

/* A launch and its work come close together, so a slot is free again long before its next turn.
 * Ranges beyond the limit are kept whether they are needed or not. */
enum { LAUNCH_SLOTS = 1 << 14, MOST_HELD_WORK = 1 << 16, MOST_HELD_RANGES = 1 << 16 };
enum { MOST_HELD_BYTES = 16 << 20 };

/* Beyond this they are forgotten, and stored again when they come again. */
enum { MOST_CATEGORIES = 1 << 16 };

typedef struct {
    gt_nvtx_row row;
    char *parts;
    gt_nvtx_lengths lengths;
} held_range;

typedef struct {
    uint64_t correlation;
    bool is_kept, has_call;
    gt_cuda_call_row call;
    GT_VECTOR(gt_gpu_row) work;
} launch;

struct gt_sieve {
    const gt_capture *capture;
    gt_sink *const *sink;
    gt_map ranges;     /* of held_range, by serial */
    gt_map categories; /* those that the trace has a name for, by domain and number */
    gt_nccl_skips nccl;
    launch *launches;
    size_t held_work, held_bytes;
};

gt_sieve *gt_sieve_create(const gt_capture *capture, gt_sink *const *sink)
{
    gt_sieve *sieve = gt_alloc(1, sizeof *sieve);
    *sieve =
        (gt_sieve){capture, sink, .ranges = GT_MAP_OF(held_range), .categories = GT_MAP_OF(bool),
                   .nccl = {capture, GT_MAP_OF(gt_nccl_skip_row)}};
    return sieve;
}

void gt_sieve_free(gt_sieve *sieve)
{
    size_t position = 0;
    for (held_range *range; (range = gt_map_next(&sieve->ranges, &position));)
        free(range->parts);
    gt_map_clear(&sieve->ranges);
    gt_map_clear(&sieve->categories);
    gt_map_clear(&sieve->nccl.counts);
    for (size_t i = 0; sieve->launches && i < LAUNCH_SLOTS; i++)
        free(sieve->launches[i].work.items);
    free(sieve->launches);
    free(sieve);
}

static bool *is_named(gt_sieve *sieve, uint32_t domain, uint32_t category)
{
    if (sieve->categories.count > MOST_CATEGORIES)
        gt_map_clear(&sieve->categories);
    return gt_map_put(&sieve->categories, (uint64_t)domain << 32 | category);
}

void gt_sieve_name_category(gt_sieve *sieve, gt_category_row row)
{
    *is_named(sieve, row.domain, row.category) = true;
    gt_sink_add(*sieve->sink, GT_TRACE_CATEGORIES, &row);
}

static void add_nvtx(gt_sieve *sieve, gt_nvtx_row row, const char *parts, gt_nvtx_lengths lengths)
{
    gt_sink *sink = *sieve->sink;
    const char *name = parts + lengths.domain, *category = name + lengths.name;
    row.name = gt_sink_bytes(sink, name, lengths.name);
    row.domain = gt_sink_bytes(sink, parts, lengths.domain);
    gt_sink_add(sink, GT_TRACE_NVTX, &row);
    /* It was named before a fork, or while the process belonged to another recording. */
    if (lengths.category_name && !*is_named(sieve, row.domain, row.category))
        gt_sieve_name_category(
            sieve, (gt_category_row){row.domain, row.category,
                                     gt_sink_bytes(sink, category, lengths.category_name)});
    if (lengths.fields && row.serial)
        gt_add_fields(sink, row.serial, category + lengths.category_name, lengths.fields);
}

static void hold(gt_sieve *sieve, gt_nvtx_row row, const char *parts, gt_nvtx_lengths lengths)
{
    size_t size = gt_nvtx_size(lengths);
    sieve->held_bytes += size;
    *(held_range *)gt_map_put(&sieve->ranges, row.serial) =
        (held_range){row, memcpy(gt_alloc(size + 1, 1), parts, size), lengths};
}

static void let_go(gt_sieve *sieve, held_range *range, bool is_kept)
{
    if (is_kept)
        add_nvtx(sieve, range->row, range->parts, range->lengths);
    sieve->held_bytes -= gt_nvtx_size(range->lengths);
    free(range->parts);
    gt_map_remove(&sieve->ranges, range->row.serial);
}

static bool is_end(const gt_nvtx_row *row)
{
    return row->action == GT_NVTX_POP || row->action == GT_NVTX_END;
}

/* A pop that finds nothing here belongs to a range that was kept. An end on another thread may
 * also have overtaken its start, so it waits for that until the next commit. */
void gt_sieve_nvtx(gt_sieve *sieve, gt_nvtx_row row, const char *parts, gt_nvtx_lengths lengths)
{
    held_range *held = sieve->ranges.count ? gt_map_get(&sieve->ranges, row.serial) : NULL;
    int64_t other_ns = held ? held->row.time_ns : row.time_ns;
    bool is_full = sieve->ranges.count == MOST_HELD_RANGES || sieve->held_bytes > MOST_HELD_BYTES;
    bool is_kept = (!held && (row.action == GT_NVTX_POP || is_full)) ||
                   gt_capture_touches(sieve->capture, gt_min(row.time_ns, other_ns),
                                      gt_max(row.time_ns, other_ns));
    if (held && !is_kept && row.action == GT_NVTX_POP)
        gt_nccl_skips_count(&sieve->nccl, *sieve->sink, other_ns,
                            (gt_range_end){held->parts, held->lengths},
                            (gt_range_end){parts, lengths});
    if (held)
        let_go(sieve, held, is_kept);
    if (is_kept)
        add_nvtx(sieve, row, parts, lengths);
    else if (!held && row.action != GT_NVTX_MARK)
        hold(sieve, row, parts, lengths);
}

bool gt_sieve_is_open(const gt_sieve *sieve, int64_t time_ns)
{
    return !sieve->ranges.count && gt_capture_is_unbroken(sieve->capture, time_ns);
}

void gt_sieve_release(gt_sieve *sieve, int64_t now_ns)
{
    GT_VECTOR(uint64_t) due = {0};
    size_t position = 0;
    for (const held_range *range; *sieve->sink && (range = gt_map_next(&sieve->ranges, &position));)
        if (is_end(&range->row) || gt_capture_touches(sieve->capture, range->row.time_ns, now_ns))
            gt_push(&due, range->row.serial);
    for (size_t i = 0; i < due.count; i++)
        let_go(sieve, gt_map_get(&sieve->ranges, due.items[i]), true);
    free(due.items);
    if (*sieve->sink)
        gt_nccl_skips_release(&sieve->nccl, *sieve->sink, now_ns);
}

static void forget_held(gt_sieve *sieve, launch *slot)
{
    sieve->held_work -= slot->work.count;
    free(slot->work.items);
    *slot = (launch){slot->correlation, slot->is_kept, .has_call = false};
}

/* The launch that an event of this time belongs to. Once it is kept, it holds nothing back. */
static launch *find_launch(gt_sieve *sieve, uint64_t correlation, int64_t start_ns,
                           int64_t duration_ns)
{
    if (!sieve->launches)
        sieve->launches = gt_alloc(LAUNCH_SLOTS, sizeof *sieve->launches);
    launch *slot = &sieve->launches[correlation % LAUNCH_SLOTS];
    if (slot->correlation != correlation || !correlation) {
        *slot = (launch){correlation, .work = slot->work};
        forget_held(sieve, slot);
    }
    if (slot->is_kept || !gt_capture_touches(sieve->capture, start_ns, start_ns + duration_ns))
        return slot;
    if (slot->has_call)
        gt_sink_add(*sieve->sink, GT_TRACE_CUDA_CALLS, &slot->call);
    for (size_t i = 0; i < slot->work.count; i++)
        gt_sink_add(*sieve->sink, GT_TRACE_GPU, &slot->work.items[i]);
    slot->is_kept = true;
    forget_held(sieve, slot);
    return slot;
}

void gt_sieve_call(gt_sieve *sieve, const gt_cuda_call_row *row)
{
    launch *slot = find_launch(sieve, row->correlation, row->start_ns, row->duration_ns);
    if (slot->is_kept)
        gt_sink_add(*sieve->sink, GT_TRACE_CUDA_CALLS, row);
    slot->call = *row;
    slot->has_call = !slot->is_kept;
}

void gt_sieve_work(gt_sieve *sieve, const gt_gpu_row *row)
{
    launch *slot = find_launch(sieve, row->correlation, row->start_ns, row->duration_ns);
    if (slot->is_kept) {
        gt_sink_add(*sieve->sink, GT_TRACE_GPU, row);
        return;
    }
    /* Graphs of many kernels would fill the slots with more than is worth holding. */
    for (size_t i = 0; sieve->held_work == MOST_HELD_WORK && i < LAUNCH_SLOTS; i++)
        forget_held(sieve, &sieve->launches[(row->correlation + 1 + i) % LAUNCH_SLOTS]);
    gt_push(&slot->work, *row);
    sieve->held_work++;
}
