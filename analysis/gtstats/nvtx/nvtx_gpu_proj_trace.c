#include "analysis/gtstats/nvtx/range_list.h"

static const gt_heading headings[] = {{"Name", GT_WORDS, false},
                                      {"Projected Start", GT_NSYS_TIME, false},
                                      {"Projected Duration", GT_NSYS_TIME, true},
                                      {"Orig Start", GT_NSYS_TIME, false},
                                      {"Orig Duration", GT_NSYS_TIME, false},
                                      {"Style", GT_WORDS, false},
                                      {"PID", GT_NUMBER, false},
                                      {"TID", GT_NUMBER, false},
                                      {"NumGPUOps", GT_NUMBER, false},
                                      GT_PLACE_HEADINGS};

static void list(const gt_request *request, const gt_listed_range *range, const char *stack)
{
    const gt_launched *work = &range->launched;
    gt_add_row(request,
               (gt_cell[]){gt_words(range->name), gt_number(work->start_ns),
                           gt_number(work->end_ns - work->start_ns), gt_number(range->start_ns),
                           gt_number(range->duration_ns), gt_words(range->style),
                           gt_number(range->pid), gt_number(range->tid),
                           gt_number((int64_t)work->launches), GT_PLACE_CELLS(range, stack)});
}

static void run(const gt_request *request)
{
    gt_list_ranges(request, GT_THOSE_WITH_WORK, list);
}

const gt_report gt_nvtx_gpu_proj_trace = {
    .name = "nvtx_gpu_proj_trace",
    .older_name = "nvtxgpuproj",
    .title = "every NVTX range, with the GPU time that it spans",
    .help = "The ranges that nvtx_gpu_proj_sum adds up, in order of their start on the host (Orig "
            "Start).\n"
            "A range's parent is the shortest one around it on its thread. RangeStack has the ids "
            "from the\n"
            "outermost range to this one; they hold within one timeline.\n",
    .subject = "NVTX range with GPU work",
    .collectors = GT_COLLECT_CUDA | GT_COLLECT_NVTX,
    GT_HEADINGS(headings),
    .spare = "RangeStack|ParentId|RangeId|PID|Style|NumChild|Lvl|TID",
    .is_long = true,
    .run = run};
