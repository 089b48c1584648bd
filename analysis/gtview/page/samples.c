#include "analysis/gtview/page/samples.h"

#include "analysis/scan.h"
#include "analysis/time/roster.h"
#include "analysis/time/stack_uses.h"

enum { FUNCTION, LINE, STACK, KEYS };

typedef struct {
    uint64_t keys[KEYS];
    int64_t count;
    uint32_t stack;
} entry;

/* The samples of one item. */
typedef struct {
    GT_VECTOR(entry) entries;
    size_t tidy_at;
    int64_t count, period_sum_ns;
} tally;

static int by_keys(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = 0;
    for (int key = 0; key < KEYS && !order; key++)
        order = GT_ORDER(a->keys[key], b->keys[key]);
    return order;
}

static void tidy(tally *all)
{
    gt_sort(&all->entries, by_keys);
    entry *entries = all->entries.items;
    size_t kept = 0;
    for (size_t i = 0; i < all->entries.count; i++)
        if (kept && by_keys(&entries[kept - 1], &entries[i]) == 0)
            entries[kept - 1].count += entries[i].count;
        else
            entries[kept++] = entries[i];
    all->entries.count = kept;
    all->tidy_at = 2 * kept;
}

static int64_t period_of(const gt_sample_row *sample)
{
    return gt_clamp(sample->period_ns, 1, UINT32_MAX);
}

static uint64_t function_of(const gt_keyed_stacks *stacks, const gt_stack_row *own)
{
    return gt_function_hash(gt_site_of(stacks->all.query, own));
}

static void count_sample(tally *all, gt_keyed_stacks *stacks, const gt_sample_row *sample)
{
    enum { SMALL_TALLY = 256 };
    const gt_stack_row *own = gt_own_frame(&stacks->all, sample->stack);
    gt_push(&all->entries, (entry){{function_of(stacks, own), own ? gt_site_key(own) : 0,
                                    stacks->keys[sample->stack]},
                                   1,
                                   sample->stack});
    all->count++;
    all->period_sum_ns += period_of(sample);
    if (all->entries.count > all->tidy_at + SMALL_TALLY)
        tidy(all);
}

/* Narrows the sorted entries to those with the commonest such key, and returns their samples. */
static int64_t keep_commonest(const entry **first, const entry **end, int key)
{
    int64_t most = 0;
    for (const entry *group = *first, *next = group, *stop = *end; group < stop; group = next) {
        int64_t count = 0;
        for (; next < stop && next->keys[key] == group->keys[key]; next++)
            count += next->count;
        if (count > most) {
            most = count;
            *first = group;
            *end = next;
        }
    }
    return most;
}

/* Empties the tally. */
static void name_item(gt_item *item, tally *all, gt_keyed_stacks *stacks)
{
    if (!all->count)
        return;
    tidy(all);
    const entry *first = all->entries.items, *end = first + all->entries.count;
    item->samples = (uint32_t)gt_min(all->count, UINT32_MAX);
    item->other_samples =
        (uint32_t)gt_min(all->count - keep_commonest(&first, &end, FUNCTION), UINT32_MAX);
    keep_commonest(&first, &end, LINE);
    keep_commonest(&first, &end, STACK);
    const gt_stack_row *own = gt_own_frame(&stacks->all, first->stack);
    item->stack = first->stack;
    item->name = own ? gt_frame_name(own) : 0;
    item->names_module = own && !own->function;
    item->facts[2] = (uint32_t)(all->period_sum_ns / all->count);
    *all = (tally){.entries = {all->entries.items, .capacity = all->entries.capacity}};
}

static gt_scan scan_samples(const gt_keyed_stacks *stacks, const gt_rank_row *rank)
{
    return gt_scan_begin(stacks->all.query, rank, GT_SAMPLES, rank->samples);
}

typedef struct {
    gt_item item; /* there is none while its `count` is 0 */
    int64_t last_ns;
    uint64_t function;
} sample_run;

static void end_run(gt_lanes *lanes, uint32_t thread, gt_item item)
{
    item.inside_ns = item.end_ns - item.start_ns;
    item.link_ns = item.start_ns;
    if (item.count)
        gt_lanes_add(lanes, (gt_lane_key){GT_LANE_SAMPLES, .owner = thread}, item);
}

/* Samples are never quite evenly spaced. One that comes half a period late was kept waiting: the
 * thread did not run all the time, and the row has a hole. */
void gt_add_sample_runs(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank)
{
    sample_run *runs = gt_alloc(rank->threads.count, sizeof *runs);
    gt_scan scan = scan_samples(stacks, rank);
    for (const gt_sample_row *sample; (sample = gt_scan_next(&scan));) {
        sample_run *run = &runs[sample->thread];
        int64_t now_ns = sample->time_ns, half_ns = (period_of(sample) + 1) / 2;
        const gt_stack_row *own = gt_own_frame(&stacks->all, sample->stack);
        uint32_t name = own ? gt_frame_name(own) : 0;
        uint64_t function = function_of(stacks, own);
        bool follows = run->item.count && now_ns - run->item.end_ns <= 2 * half_ns;
        if (!follows || function != run->function) {
            int64_t start_ns = now_ns - half_ns;
            if (follows)
                run->item.end_ns = start_ns = now_ns - (now_ns - run->last_ns) / 2;
            end_run(lanes, sample->thread, run->item);
            run->item = (gt_item){gt_max(start_ns, 0), .count = 1, .bytes = GT_UNKNOWN,
                                  .name = name, .late_rank = -1};
        }
        run->item.end_ns = gt_max(now_ns + half_ns, run->item.start_ns);
        run->last_ns = now_ns;
        run->function = function;
    }
    for (uint32_t thread = 0; thread < rank->threads.count; thread++)
        end_run(lanes, thread, runs[thread].item);
    free(runs);
}

typedef struct {
    gt_item *item, *end;
    tally samples;
} lane_place;

void gt_name_sample_runs(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank)
{
    lane_place *places = gt_alloc(rank->threads.count, sizeof *places);
    for (gt_lane *lane = lanes->lanes.items; lane < lanes->lanes.items + lanes->lanes.count; lane++)
        if (lane->key.kind == GT_LANE_SAMPLES && !lane->key.level && lane->items.count)
            places[lane->key.owner] =
                (lane_place){lane->items.items, .end = lane->items.items + lane->items.count};
    gt_scan scan = scan_samples(stacks, rank);
    for (const gt_sample_row *sample; (sample = gt_scan_next(&scan));) {
        lane_place *at = &places[sample->thread];
        for (; at->item != at->end && at->item->end_ns <= sample->time_ns; at->item++)
            name_item(at->item, &at->samples, stacks);
        if (at->item != at->end && at->item->start_ns <= sample->time_ns)
            count_sample(&at->samples, stacks, sample);
    }
    for (lane_place *at = places; at < places + rank->threads.count; at++) {
        if (at->item != at->end)
            name_item(at->item, &at->samples, stacks);
        free(at->samples.entries.items);
    }
    free(places);
}

struct gt_sample_reader {
    gt_keyed_stacks *stacks;
    gt_stack_uses uses;
    gt_scan scan;
    const gt_sample_row *next;
    tally samples;
};

gt_sample_reader *gt_sample_reader_open(gt_keyed_stacks *stacks, const gt_rank_row *rank)
{
    gt_sample_reader *reader = gt_alloc(1, sizeof *reader);
    reader->stacks = stacks;
    reader->uses = gt_stack_uses_create(&stacks->all);
    reader->scan = scan_samples(stacks, rank);
    reader->next = gt_scan_next(&reader->scan);
    return reader;
}

void gt_name_by_samples(gt_sample_reader *reader, gt_item *item, uint32_t thread, uint32_t stand_in)
{
    int64_t works_until_ns = -GT_NEVER;
    for (const gt_sample_row *sample; (sample = reader->next) && sample->time_ns < item->end_ns;
         reader->next = gt_scan_next(&reader->scan)) {
        if (sample->thread == thread && thread != stand_in &&
            gt_is_at_work(gt_use_of(&reader->uses, sample->stack)))
            works_until_ns = gt_sample_reach(sample);
        if (sample->time_ns >= item->start_ns &&
            sample->thread == (sample->time_ns < works_until_ns ? thread : stand_in))
            count_sample(&reader->samples, reader->stacks, sample);
    }
    name_item(item, &reader->samples, reader->stacks);
}

void gt_sample_reader_close(gt_sample_reader *reader)
{
    gt_scan_end(&reader->scan);
    free(reader->samples.entries.items);
    free(reader->uses.found);
    free(reader);
}
