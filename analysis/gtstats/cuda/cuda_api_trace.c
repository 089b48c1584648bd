#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/report.h"
#include "util/sorter.h"

static const gt_heading headings[] = {
    {"Start", GT_NSYS_TIME, false},  {"Duration", GT_NSYS_TIME, true},
    {"Name", GT_WORDS, false},       {"Result", GT_NUMBER, false},
    {"CorrID", GT_NUMBER, false},    {"Pid", GT_NUMBER, false},
    {"Tid", GT_NUMBER, false},       {"T-Pri", GT_NUMBER, false},
    {"Thread Name", GT_WORDS, false}};

typedef struct {
    int64_t start_ns, duration_ns;
    uint64_t correlation;
    uint32_t name;
    int32_t result;
    gt_rank_thread_row thread;
} entry;

static void add_rank(const gt_request *request, const gt_rank_row *rank, gt_sorter *sorter)
{
    gt_rank_parts parts = gt_rank_parts_load(request->query, rank);
    gt_scan scan = gt_scan_begin(request->query, rank, GT_TIMELINE_CALLS, rank->calls);
    bool has_folds = false;
    for (const gt_call_row *call; (call = gt_scan_next(&scan));) {
        const gt_rank_thread_row *thread =
            gt_is_cuda_call(call) ? gt_thread_at(&parts, call->thread) : NULL;
        if (!thread)
            continue;
        has_folds = has_folds || (call->is_fold && call->count > 1);
        int64_t time_ns = gt_time_in_call(call, call->start_ns, gt_call_end(call));
        gt_sorter_add(sorter, &(entry){call->start_ns, time_ns, call->correlation, call->name,
                                       call->result, *thread});
    }
    if (has_folds)
        gt_add_caveat(request, "a run of failed CUDA queries is one row; cuda_api_sum counts them");
    gt_rank_parts_free(&parts);
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    gt_sorter *sorter = gt_sorter_create(sizeof(entry), 1, GT_SORTER_MEMORY);
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        add_rank(request, rank, sorter);
    for (const entry *call = gt_sorter_first(sorter); call; call = gt_sorter_next(sorter)) {
        const gt_rank_thread_row *thread = &call->thread;
        gt_add_row(
            request,
            (gt_cell[]){
                gt_number(call->start_ns), gt_number(call->duration_ns),
                gt_words(gt_query_string(query, call->name)),
                gt_number_if(call->result >= 0, call->result), gt_correlation(call->correlation),
                gt_number(thread->pid), gt_number(thread->tid),
                gt_number_if(thread->priority != GT_UNKNOWN, thread->priority),
                gt_words(gt_query_string(query, thread->name ? thread->name : thread->os_name))});
    }
    gt_sorter_free(sorter);
}

const gt_report gt_cuda_api_trace = {
    .name = "cuda_api_trace",
    .older_name = "cudaapitrace",
    .title = "each CUDA call",
    .help = "A row for each CUDA call, in order of time since the job's start. `CorrID` ties it\n"
            "to the operations of its process in cuda_gpu_trace. A fold of failed queries is\n"
            "one row, whose duration is that of all its queries.\n",
    .subject = "CUDA call",
    .collectors = GT_COLLECT_CUDA,
    .spare = "T-Pri|Pid",
    GT_HEADINGS(headings),
    .is_long = true,
    .run = run};
