#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/gather.h"

static const gt_heading headings[] = {{"Total", GT_NSYS_BYTES, true},
                                      {"Count", GT_NUMBER, false},
                                      GT_SPREAD_HEADINGS("", GT_NSYS_BYTES),
                                      {"Operation", GT_WORDS, false}};

static void add_size(void *batch, const gt_operation *operation)
{
    gt_tally *tally = &((gt_batch *)batch)->tally;
    gt_tally_add(tally, gt_tally_group(tally, (gt_key){.texts = {operation->name}}), 0,
                 (int64_t)operation->work.bytes);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        gt_add_row(request,
                   (gt_cell[]){gt_total(group->series), gt_number(group->series->count),
                               GT_SPREAD_CELLS(group->series), gt_words(group->key.texts[0])});
    }
    if (tally->total > 0) {
        const gt_group *first = tally->groups.items[0];
        gt_add_finding(
            request, "Of %s copied or set, %s is in %s.", gt_label_bytes(tally->total).text,
            gt_label_percent(first->series->total, tally->total).text, first->key.texts[0]);
    }
}

const gt_report gt_cuda_gpu_mem_size_sum = {
    .name = "cuda_gpu_mem_size_sum",
    .older_name = "gpumemsizesum",
    .title = "bytes of copies and memsets",
    .help = "The sizes of the operations in cuda_gpu_mem_time_sum. A megabyte is 1,000,000\n"
            "bytes; -f csv:mem=B gives bytes.\n",
    .is_default = true,
    .subject = "copy or memset on a GPU",
    .collectors = GT_COLLECT_CUDA,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.operation = add_size, .kinds = GT_MEMORY_WORK},
    .run = run};
