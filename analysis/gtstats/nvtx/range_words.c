#include "analysis/gtstats/nvtx/range_words.h"

#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/report.h"

#include <string.h>

const char *gt_range_name(gt_range_namer *namer, const gt_range_row *range)
{
    namer->known.value_size = sizeof(const char *);
    const char **name = gt_map_put(&namer->known, (uint64_t)range->domain << 32 | range->name);
    if (!*name) {
        const gt_query *query = namer->request->query;
        char *text = gt_format("%s:%s", gt_query_string(query, range->domain),
                               gt_query_string(query, range->name));
        *name = gt_keep_text(namer->request, text, strlen(text));
        free(text);
    }
    return *name;
}

void gt_range_namer_free(gt_range_namer *namer)
{
    gt_map_clear(&namer->known);
}

bool gt_can_project(const gt_request *request, const gt_rank_row *rank)
{
    bool has_graphs = false, lacks_calls = false;
    gt_scan scan = gt_scan_begin(request->query, rank, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_scan_next(&scan));) {
        has_graphs |= work->kind == GT_GPU_GRAPH;
        lacks_calls |= work->thread != GT_NO_THREAD && work->call_duration_ns < 0;
    }
    if (has_graphs)
        gt_add_caveat(request, GT_GRAPHS_LEFT_OUT);
    if (lacks_calls)
        gt_add_caveat(request, GT_LAUNCHES_UNTIED);
    return !lacks_calls;
}
