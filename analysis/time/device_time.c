/* The figures of physical GPUs, over all the ranks that share each. */
#include "analysis/time/cover.h"
#include "analysis/time/summary.h"
#include "util/parallel.h"
#include "util/progress.h"
#include "util/text.h"

typedef struct {
    gt_gpu gpu;
    const gt_rank_row *rank;
} use;

static int by_device(const void *left, const void *right)
{
    const use *a = left, *b = right;
    return a->gpu.device_number != b->gpu.device_number
               ? GT_ORDER(a->gpu.device_number, b->gpu.device_number)
               : GT_ORDER(a->rank->rank, b->rank->rank);
}

static void split_window(const gt_query *query, const gt_window *window, const gt_window *unknown,
                         gt_device_time *time)
{
    gt_cover busy =
        gt_cover_open(gt_window_cursor(query, window, GT_TIMELINE_DEVICE_BUSY, time->device.busy));
    for (size_t i = 0; i < window->count; i++)
        for (int64_t now_ns = window->items[i].from_ns; now_ns < window->items[i].to_ns;) {
            int64_t change_ns = window->items[i].to_ns, *total = &time->idle_ns;
            size_t hole = gt_window_find(unknown, now_ns);
            if (gt_covers(&busy, now_ns, &change_ns)) {
                total = &time->busy_ns;
            } else if (hole < unknown->count) {
                bool is_unknown = unknown->items[hole].from_ns <= now_ns;
                change_ns = gt_min(change_ns, is_unknown ? unknown->items[hole].to_ns
                                                         : unknown->items[hole].from_ns);
                total = is_unknown ? &time->unknown_ns : total;
            }
            *total += change_ns - now_ns;
            now_ns = change_ns;
        }
    gt_cursor_close(&busy.rows);
}

static gt_device_time measure(const gt_query *query, const use *uses, size_t count,
                              gt_interval outer)
{
    gt_device_time time = {.device = uses[0].gpu.device, .rank_count = count};
    gt_window window = {0}, unknown = {0};
    gt_rank_list ranks = {0};
    for (size_t i = 0; i < count; i++) {
        gt_window_absorb(&window, gt_rank_window(query, uses[i].rank, outer));
        gt_add_unknown_time(query, uses[i].rank, &unknown);
        gt_rank_list_add(&ranks, uses[i].rank->rank, uses[i].rank->rank);
    }
    gt_window_tidy(&unknown);
    time.ranks = gt_rank_list_take(&ranks);
    time.window_ns = gt_window_length(&window);
    split_window(query, &window, &unknown, &time);
    free(window.items);
    free(unknown.items);
    return time;
}

typedef struct {
    const gt_query *query;
    gt_interval outer;
    const use *uses;
    GT_VECTOR(gt_extent) chosen; /* of `uses`, for each device */
    gt_device_times devices;
} job;

static void measure_device(void *context, size_t item, void *time)
{
    const job *of = context;
    gt_extent own = of->chosen.items[item];
    *(gt_device_time *)time = measure(of->query, of->uses + own.first, own.count, of->outer);
    gt_progress_add(1);
}

static void take_device(void *context, size_t item, void *time)
{
    (void)item;
    gt_push(&((job *)context)->devices, *(gt_device_time *)time);
}

gt_device_times gt_measure_devices(const gt_query *query, gt_interval outer)
{
    GT_VECTOR(use) uses = {0};
    for (size_t r = 0; r < query->rank_count; r++) {
        gt_gpus gpus = gt_rank_gpus(query, &query->ranks[r]);
        for (size_t g = 0; g < gpus.count; g++)
            gt_push(&uses, (use){gpus.items[g], &query->ranks[r]});
        free(gpus.items);
    }
    gt_sort(&uses, by_device);
    job all = {query, outer, .uses = uses.items};
    for (size_t first = 0, end = 0; first < uses.count; first = end) {
        bool is_chosen = false;
        for (; end < uses.count &&
               uses.items[end].gpu.device_number == uses.items[first].gpu.device_number;
             end++)
            is_chosen = is_chosen || gt_query_has_rank(query, uses.items[end].rank->rank);
        if (is_chosen)
            gt_push(&all.chosen, (gt_extent){first, end - first});
    }
    gt_progress_begin("adding up the devices", all.chosen.count);
    gt_parallel_run(&(gt_parallel){all.chosen.count, measure_device, take_device, &all,
                                   .result_size = sizeof(gt_device_time)});
    gt_progress_end();
    free(all.chosen.items);
    free(uses.items);
    return all.devices;
}

void gt_device_times_free(gt_device_times *devices)
{
    for (size_t i = 0; i < devices->count; i++)
        free(devices->items[i].ranks);
    free(devices->items);
}
