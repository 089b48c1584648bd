#include "analysis/gtanalyze/rules/common.h"

#include "analysis/gtanalyze/devices.h"

/* Only so that no other rule does: the cost is the device's. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    (void)view;
    (void)claim;
    return piece->state == GT_GPU_IDLES && piece->cause == GT_CAUSE_GPU_SHARED;
}

static bool uses_any(const gt_query *query, const gt_rank_row *rank, const gt_map *devices)
{
    bool found = false;
    gt_gpus gpus = gt_rank_gpus(query, rank);
    for (size_t i = 0; i < gpus.count; i++)
        found = found || gt_map_get(devices, gpus.items[i].device_number);
    free(gpus.items);
    return found;
}

/* That of most of the rank's GPU time; 0 if none has half. */
static uint32_t main_range(const gt_query *query, const gt_rank_row *rank, gt_interval stretch)
{
    gt_map totals = GT_MAP_OF(int64_t);
    gt_range_index *ranges = gt_range_index_open(query, rank);
    gt_window window = gt_rank_window(query, rank, stretch);
    int64_t all_ns = 0, most_ns = 0;
    uint32_t best = 0;
    gt_cursor rows = gt_window_cursor(query, &window, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        uint32_t range = gt_range_of_work(ranges, work);
        int64_t ns =
            work->is_comm ? 0 : gt_window_overlap(&window, work->start_ns, gt_work_end(work));
        int64_t total_ns = *(int64_t *)gt_map_put(&totals, range) += ns;
        best = total_ns > most_ns ? range : best;
        most_ns = gt_max(most_ns, total_ns);
        all_ns += ns;
    }
    free(window.items);
    gt_range_index_close(ranges);
    gt_map_clear(&totals);
    return most_ns > all_ns / 2 ? best : 0;
}

static bool find(const gt_query *query, gt_interval stretch, gt_finding *finding)
{
    gt_device_uses devices =
        gt_job_shares_gpus(query) ? gt_measure_device_use(query, stretch) : (gt_device_uses){0};
    gt_map crowded = GT_MAP_OF(bool);
    for (size_t i = 0; i < devices.count; i++)
        finding->cost_ns = gt_max(finding->cost_ns, devices.items[i].contention_ns);
    for (size_t i = 0; i < devices.count; i++)
        if (devices.items[i].contention_ns > finding->cost_ns / 2)
            gt_map_put(&crowded, devices.items[i].device);
    free(devices.items);
    if (!crowded.count)
        return false;
    gt_rank_list list = {0};
    size_t count = 0;
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        if (!uses_any(query, rank, &crowded))
            continue;
        gt_rank_list_add(&list, rank->rank, rank->rank);
        finding->range = count++ ? finding->range : main_range(query, rank, stretch);
    }
    finding->ranks = gt_rank_list_take(&list);
    finding->text =
        gt_format("%zu ranks share %zu GPU%s, and lost %s in taking turns.", count, crowded.count,
                  crowded.count > 1 ? "s" : "", gt_label_time(finding->cost_ns).text);
    gt_map_clear(&crowded);
    return true;
}

const gt_rule gt_gpu_sharing_rule = {
    "gpu_sharing",
    "several ranks are piled on one GPU",
    .advice = "Give each rank its own GPU: cudaSetDevice by local rank, or --gpus-per-task=1. If "
              "they have to share, run them under MPS.",
    .command = "gtgaps --by device",
    .claims = claims,
    .find = find};
