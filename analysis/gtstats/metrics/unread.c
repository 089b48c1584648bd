#include "analysis/gtstats/metrics/unread.h"

#include "util/rank_words.h"

void gt_mention_unread(const gt_request *request, const gt_metered_devices *devices,
                       unsigned collector)
{
    const gt_query *query = request->query;
    if (!devices->count)
        return;
    bool are_gpus = collector == GT_COLLECT_GPU_METRICS;
    uint64_t *read = gt_alloc(query->rank_count, sizeof *read);
    for (const gt_metered_device *one = devices->items; one < devices->items + devices->count;
         one++)
        for (size_t i = 0; i < one->ranks.count; i++)
            read[one->ranks.items[i] - query->ranks] += !are_gpus || one->users.count;
    gt_rank_list list = {0};
    char *why = NULL;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        if (read[rank - query->ranks] >= (are_gpus ? rank->gpus.count : 1))
            continue;
        gt_rank_list_add(&list, rank->rank, rank->rank);
        why = why ? why : gt_meter_note(query, rank, collector);
    }
    char *ranks = gt_rank_list_name(&list, 80);
    if (ranks)
        gt_add_caveat(request, "there are no readings of %s of %s%s%s",
                      are_gpus ? "a GPU" : "the ports", ranks, why ? ": " : "", why ? why : "");
    free(ranks);
    free(why);
    free(read);
}
