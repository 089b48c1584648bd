#include "analysis/gtstats/gather.h"
#include "analysis/gtstats/nvtx/chosen_ranges.h"
#include "analysis/gtstats/nvtx/range_words.h"

enum { HOST_NS, LAUNCHES, LEVELS, CHILDREN }; /* a group's sums */

static const gt_heading headings[] = {{"Range", GT_WORDS, false},
                                      {"Style", GT_WORDS, false},
                                      {"Total Proj Time", GT_NSYS_TIME, true},
                                      {"Total Range Time", GT_NSYS_TIME, false},
                                      {"Range Instances", GT_NUMBER, false},
                                      GT_SPREAD_HEADINGS("Proj ", GT_NSYS_TIME),
                                      {"Total GPU Ops", GT_NUMBER, false},
                                      {"Avg GPU Ops", GT_NUMBER, false},
                                      {"Avg Range Lvl", GT_NUMBER, false},
                                      {"Avg Num Child", GT_NUMBER, false}};

static void take(void *tally, const gt_nested_range *range, const char *name,
                 const gt_rank_thread_row *thread)
{
    (void)thread;
    gt_group *group =
        gt_tally_group(tally, (gt_key){.texts = {name, gt_style_name(range->row.style)}});
    gt_tally_add(tally, group, 0, range->launched.end_ns - range->launched.start_ns);
    group->sums[HOST_NS] = gt_add_bytes(group->sums[HOST_NS], range->row.duration_ns);
    group->sums[LAUNCHES] += (int64_t)range->launched.launches;
    group->sums[LEVELS] += range->level;
    group->sums[CHILDREN] += (int64_t)range->launching_children;
}

static void add_rank(gt_batch *to)
{
    gt_take_ranges(to->request, to->rank, GT_THOSE_WITH_WORK, take, &to->tally);
}

static gt_cell mean(const gt_group *group, size_t sum)
{
    return gt_real_if(true, (double)group->sums[sum] / (double)group->series->count);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        gt_add_row(request,
                   (gt_cell[]){gt_words(group->key.texts[0]), gt_words(group->key.texts[1]),
                               gt_total(group->series),
                               gt_number_if(group->sums[HOST_NS] >= 0, group->sums[HOST_NS]),
                               gt_number(group->series->count), GT_SPREAD_CELLS(group->series),
                               gt_number(group->sums[LAUNCHES]), mean(group, LAUNCHES),
                               mean(group, LEVELS), mean(group, CHILDREN)});
    }
}

const gt_report gt_nvtx_gpu_proj_sum = {
    .name = "nvtx_gpu_proj_sum",
    .title = "the GPU time that each NVTX range spans",
    .help =
        "A range's projection lasts from the start of the first kernel, copy or memset that it "
        "launched\n"
        "to the end of the last, pauses included. It launched those whose call lies wholly within "
        "it, on\n"
        "its thread. Ranges that launched nothing, or that ended on another thread, are left out.\n"
        "GPU Ops counts calls, so all the nodes of a graph are one. Lvl is the depth among the "
        "thread's\n"
        "ranges of any domain, from 0, and Num Child counts the ranges just below that launched "
        "work.\n",
    .subject = "NVTX range with GPU work",
    .collectors = GT_COLLECT_CUDA | GT_COLLECT_NVTX,
    GT_HEADINGS(headings),
    .spare = "Proj StdDev|Avg Num Child|Avg Range Lvl|Avg GPU Ops|Proj Min|Proj Med|Style|Proj Max",
    .gatherer = &(const gt_gatherer){.rank = add_rank},
    .run = run};
