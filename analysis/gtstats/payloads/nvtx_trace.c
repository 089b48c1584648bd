#include "analysis/gtstats/report.h"
#include "analysis/payload.h"

#include <inttypes.h>

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},  {"start_ns", GT_TIME, false}, {"duration_ns", GT_TIME, true},
    {"pid", GT_NUMBER, false},   {"tid", GT_NUMBER, false},    {"style", GT_WORDS, false},
    {"domain", GT_WORDS, false}, {"name", GT_WORDS, false},    {"category", GT_WORDS, false},
    {"colour", GT_WORDS, false}, {"payload", GT_WORDS, false}};

static const char *const styles[] = {"push_pop", "start_end", "mark"};

static void add_range(const gt_request *request, int rank, const gt_rank_parts *parts,
                      const gt_range_row *range)
{
    const gt_query *query = request->query;
    const gt_rank_thread_row *thread = gt_thread_at(parts, range->thread);
    gt_label category = {""}, colour = {""};
    if (range->category)
        snprintf(category.text, sizeof category.text, "%" PRIu32, range->category);
    if (range->colour)
        snprintf(colour.text, sizeof colour.text, "#%08" PRIx32, range->colour);
    char *payload = gt_payload_text(query, range);
    gt_add_row(
        request,
        (gt_cell[]){gt_number(rank), gt_number(range->start_ns),
                    gt_number_if(range->style != GT_RANGE_MARK && range->ending != GT_ENDED_NEVER,
                                 range->duration_ns),
                    gt_number(thread->pid), gt_number(thread->tid), gt_words(styles[range->style]),
                    gt_words(gt_query_string(query, range->domain)),
                    gt_words(gt_query_string(query, range->name)),
                    gt_words(range->category_name ? gt_query_string(query, range->category_name)
                                                  : category.text),
                    gt_words(colour.text), gt_words(payload)});
    free(payload);
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_rank_parts parts = gt_rank_parts_load(query, rank);
        gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_RANGES, rank->ranges);
        for (const gt_range_row *range; (range = gt_scan_next(&scan));)
            add_range(request, rank->rank, &parts, range);
        gt_rank_parts_free(&parts);
    }
}

const gt_report gt_nvtx_trace = {
    .name = "nvtx_trace",
    .title = "every NVTX range and mark, with its payload",
    .help = "Rank by rank, in order of start. A mark has no duration, nor has a range that never "
            "ended.\n"
            "A category shows its name if it has one. The colour is #AARRGGBB. A payload's fields "
            "read\n"
            "`name=value; name=value`; a plain payload is just its value.\n",
    .ranks = GT_PER_RANK,
    .subject = "NVTX range or mark",
    .collectors = GT_COLLECT_NVTX,
    .spare = "pid|colour|tid|style|category|domain",
    GT_HEADINGS(headings),
    .is_long = true,
    .run = run};
