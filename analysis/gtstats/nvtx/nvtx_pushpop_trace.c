#include "analysis/gtstats/nvtx/range_list.h"

#include <string.h>

static const gt_heading headings[] = {{"Start", GT_NSYS_TIME, false},
                                      {"End", GT_NSYS_TIME, false},
                                      {"Duration", GT_NSYS_TIME, true},
                                      {"DurChild", GT_NSYS_TIME, false},
                                      {"DurNonChild", GT_NSYS_TIME, false},
                                      {"Name", GT_WORDS, false},
                                      {"PID", GT_NUMBER, false},
                                      {"TID", GT_NUMBER, false},
                                      GT_PLACE_HEADINGS,
                                      {"NameTree", GT_WORDS, false}};

static void list(const gt_request *request, const gt_listed_range *range, const char *stack)
{
    int indent = 2 * (int)range->level;
    char *tree = gt_format("%*s%s", indent, "", range->name);
    memset(tree, '-', (size_t)indent);
    gt_add_row(request,
               (gt_cell[]){gt_number(range->start_ns),
                           gt_number(range->start_ns + range->duration_ns),
                           gt_number(range->duration_ns), gt_number(range->children_ns),
                           gt_number(range->duration_ns - range->children_ns),
                           gt_words(range->name), gt_number(range->pid), gt_number(range->tid),
                           GT_PLACE_CELLS(range, stack), gt_words(tree)});
    free(tree);
}

static void run(const gt_request *request)
{
    gt_list_ranges(request, GT_EVERY_PUSH_POP, list);
}

const gt_report gt_nvtx_pushpop_trace = {
    .name = "nvtx_pushpop_trace",
    .older_name = "nvtxpptrace",
    .title = "every push/pop range",
    .help = "In order of start. A range's parent is the shortest push/pop range around it on its "
            "thread, of\n"
            "any domain. DurChild is the sum of its children's durations, and DurNonChild the "
            "rest, which\n"
            "can be negative where children of different domains overlap. RangeStack has the ids "
            "from the\n"
            "outermost range to this one; they hold within one timeline.\n",
    .subject = "NVTX push/pop range",
    .collectors = GT_COLLECT_NVTX,
    GT_HEADINGS(headings),
    .spare = "RangeStack|Name|ParentId|RangeId|End|PID|Lvl|DurChild",
    .is_long = true,
    .run = run};
