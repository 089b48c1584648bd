#include "analysis/gtanalyze/rules/common.h"

#include "util/rank_words.h"

#include <string.h>

bool gt_idles_by_itself(const gt_piece *piece)
{
    return piece->state == GT_GPU_IDLES && !gt_cause_is_mpi(piece->cause) &&
           piece->cause != GT_CAUSE_GPU_SHARED;
}

static bool is_transfer(const gt_work_row *work)
{
    return work && (work->kind == GT_GPU_COPY || work->kind == GT_GPU_MEMSET);
}

static const gt_work_row *find_transfer(const gt_view *view, const gt_piece *piece)
{
    if (piece->state == GT_GPU_COPIES)
        return is_transfer(piece->work) ? piece->work : NULL;
    if (!gt_idles_by_itself(piece))
        return NULL;
    const gt_work_row *sides[] = {piece->next, piece->last};
    for (size_t i = 0; i < GT_COUNT(sides) && piece->call; i++)
        if (is_transfer(sides[i]) && sides[i]->correlation == piece->call->correlation)
            return sides[i];
    if (piece->cause == GT_CAUSE_QUEUED && is_transfer(piece->next))
        return piece->next;
    for (size_t i = 0; i < GT_COUNT(sides) && gt_length(view->gap) < GT_LONGEST_ROUND_TRIP; i++)
        if (is_transfer(sides[i]))
            return sides[i];
    return NULL;
}

const gt_work_row *gt_transfer_of(const gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    const gt_work_row *work = find_transfer(view, piece);
    if (work)
        *claim = (gt_claim){
            claim->ns,
            {gt_range_of_work(view->ranges, work), GT_CAUSE_CUDA_COPY, .detail = work->call},
            work->start_ns,
            (int64_t)(work->bytes & INT64_MAX)};
    return work;
}

bool gt_is_async(const gt_view *view, const gt_work_row *work)
{
    const char *call = gt_query_string(view->query, work->call);
    return strstr(call, "Async") || !strstr(call, "Mem");
}

bool gt_crosses_to_host(const gt_work_row *work)
{
    return gt_is_readback(work) ||
           (work->kind == GT_GPU_COPY &&
            (work->detail.source == GT_SPACE_PAGEABLE || work->detail.source == GT_SPACE_PINNED));
}

bool gt_claim_marked(const gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    claim->ns = gt_min(claim->ns, gt_window_overlap(&view->marked, piece->from_ns, piece->to_ns));
    return claim->ns > 0;
}

char *gt_count_copies(const gt_evidence *evidence, const char *one, const char *several)
{
    char *text =
        gt_format("%lld %s", (long long)evidence->events, evidence->events == 1 ? one : several);
    if (evidence->bytes > 0)
        gt_append(&text, " of %s%s", gt_label_bytes(evidence->bytes / evidence->events).text,
                  evidence->events == 1 ? "" : " on average");
    return text;
}

char *gt_name_main_deed(const gt_query *query, const gt_evidence *evidence)
{
    gt_deed deed = evidence->deed;
    deed.range = 0;
    return gt_describe_deed(query, deed);
}

char *gt_name_culprits(const gt_query *query, const gt_delay *delay)
{
    gt_rank_list list = {0};
    for (size_t i = 0; i < delay->culprits.count; i++)
        gt_rank_list_add(&list, delay->culprits.items[i], delay->culprits.items[i]);
    char *ranks = gt_rank_list_name(&list, 40);
    char *deed = gt_describe_main_deeds(query, &delay->deeds);
    char *text =
        gt_format("%s, which %s in %s", ranks, delay->culprits.count == 1 ? "was" : "were", deed);
    if (delay->is_pooled)
        gt_append(&text, ", and in other ranges");
    free(deed);
    free(ranks);
    return text;
}

int gt_fit_origin(const gt_delay *delay, gt_origin origin)
{
    int64_t ns = delay->by_origin_ns[origin];
    return ns >= delay->cost_ns / 10 * 7 ? 3 : ns >= delay->cost_ns / 4;
}
