#include "analysis/gtstats/cuda/time_sums.h"

#include "analysis/gtstats/report.h"

void gt_tally_cuda_calls(const gt_request *request, gt_tally *tally)
{
    const gt_query *query = request->query;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_CALLS, rank->calls);
        for (const gt_call_row *call; (call = gt_scan_next(&scan));) {
            if (!gt_is_cuda_call(call))
                continue;
            gt_key key = {.texts = {gt_query_string(query, call->name), "CUDA_API"}};
            gt_tally_add_call(tally, gt_tally_group(tally, key), call);
        }
    }
}

static void add_operation(void *tally, const gt_operation *operation)
{
    const gt_work_row *work = &operation->work;
    gt_key key = {
        .texts = {operation->name, work->kind == GT_GPU_KERNEL ? "CUDA_KERNEL" : "MEMORY_OPER"}};
    gt_tally_add(tally, gt_tally_group(tally, key), 0, work->duration_ns);
}

void gt_tally_operations(const gt_request *request, unsigned kinds, gt_tally *tally)
{
    gt_walk_operations(request, kinds, add_operation, tally);
}

int gt_by_total_and_count(const gt_group *a, const gt_group *b)
{
    int order = gt_by_total(a, b);
    return order ? order : GT_ORDER(a->series->count, b->series->count);
}

void gt_list_time_sums(const gt_request *request, const gt_tally *tally, bool has_category)
{
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        gt_add_row(request, (gt_cell[]){GT_SUMMARY_CELLS(tally, group),
                                        gt_words(group->key.texts[has_category]),
                                        gt_words(group->key.texts[0])});
    }
}

void gt_find_largest_share(const gt_request *request, const gt_tally *tally, const char *what)
{
    if (tally->total <= 0)
        return;
    const gt_group *first = tally->groups.items[0];
    char *name = gt_printable(first->key.texts[0], GT_PAGE_WIDTH * 2 / 3);
    gt_add_finding(request, "Of %s in %s, %s goes to %s.", gt_label_time(tally->total).text, what,
                   gt_label_percent(first->series->total, tally->total).text, name);
    free(name);
}
