#include "analysis/gtstats/cuda/time_sums.h"

#include <string.h>

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Instances"),
                                      {"GridXYZ", GT_WORDS, false},
                                      {"BlockXYZ", GT_WORDS, false},
                                      {"Name", GT_WORDS, false}};

static void add_kernel(void *batch, const gt_operation *kernel)
{
    gt_tally *tally = &((gt_batch *)batch)->tally;
    const gt_gpu_detail *shape = &kernel->work.detail;
    gt_key key = {{kernel->name},
                  {shape->grid_x, shape->grid_y, shape->grid_z, shape->block_x, shape->block_y,
                   shape->block_z}};
    gt_tally_add(tally, gt_tally_group(tally, key), 0, kernel->work.duration_ns);
}

static int by_total_and_name(const gt_group *a, const gt_group *b)
{
    int order = gt_by_total_and_count(a, b);
    return order ? order : strcmp(a->key.texts[0], b->key.texts[0]);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, by_total_and_name);
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        const int64_t *sizes = group->key.numbers;
        gt_label grid = gt_label_shape(sizes[0], sizes[1], sizes[2]),
                 block = gt_label_shape(sizes[3], sizes[4], sizes[5]);
        gt_add_row(request, (gt_cell[]){GT_SUMMARY_CELLS(tally, group), gt_words(grid.text),
                                        gt_words(block.text), gt_words(group->key.texts[0])});
    }
}

const gt_report gt_cuda_gpu_kern_gb_sum = {
    .name = "cuda_gpu_kern_gb_sum",
    .older_name = "gpukerngbsum",
    .title = "time of kernels by grid and block",
    .help = "As cuda_gpu_kern_sum, with a row for each grid and block size that a kernel was\n"
            "launched with.\n",
    .arguments = GT_KERNEL_ARGS,
    .subject = "CUDA kernel",
    .collectors = GT_COLLECT_CUDA,
    .spare = "StdDev|Min|Max|Med",
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.operation = add_kernel, .kinds = GT_KERNELS},
    .run = run};
