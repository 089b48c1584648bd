#include "analysis/gtstats/cuda/time_sums.h"

#include "analysis/gtstats/report.h"

void gt_add_cuda_call(gt_batch *to, const gt_call_row *call)
{
    if (!gt_is_cuda_call(call))
        return;
    gt_key key = {.texts = {gt_query_string(to->query, call->name), "CUDA_API"}};
    gt_tally_add_call(&to->tally, gt_tally_group(&to->tally, key), call);
}

void gt_add_operation_time(void *batch, const gt_operation *operation)
{
    gt_tally *tally = &((gt_batch *)batch)->tally;
    const gt_work_row *work = &operation->work;
    gt_key key = {
        .texts = {operation->name, work->kind == GT_GPU_KERNEL ? "CUDA_KERNEL" : "MEMORY_OPER"}};
    gt_tally_add(tally, gt_tally_group(tally, key), 0, work->duration_ns);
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
