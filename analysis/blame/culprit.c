#include "analysis/blame/culprit.h"

static gt_loss_of_time plus(gt_loss_of_time sum, const gt_blame_row *row)
{
    return (gt_loss_of_time){sum.wait_ns + row->mpi_wait_ns + row->comm_wait_ns,
                             sum.gpu_ns + row->idle_in_wait_ns + row->comm_wait_ns};
}

static gt_culprit find_largest(gt_blame_rows rows)
{
    gt_map sums = GT_MAP_OF(gt_loss_of_time);
    gt_culprit best = {.rank = -1};
    for (const gt_blame_row *row; (row = gt_blame_next_row(&rows));) {
        gt_root root = row->root;
        best.all = plus(best.all, row);
        if (!gt_root_explains(&root))
            continue;
        gt_loss_of_time *sum = gt_map_put(&sums, gt_mix((uint64_t)root.rank, root.deed.range));
        *sum = plus(*sum, row);
        if (sum->wait_ns > best.own.wait_ns)
            best = (gt_culprit){root.rank, root.deed.range, .own = *sum, .all = best.all};
    }
    gt_map_clear(&sums);
    return best;
}

gt_culprit gt_find_culprit(const gt_blame_sums *sums, const gt_query *query)
{
    gt_blame_rows rows = gt_blame_rows_of(sums, query);
    gt_culprit culprit = find_largest(rows);
    gt_deed_mix mix = {0};
    for (const gt_blame_row *row; (row = gt_blame_next_row(&rows));)
        if (gt_root_explains(&row->root) && row->root.rank == culprit.rank &&
            row->root.deed.range == culprit.range)
            gt_deed_mix_add(&mix, row->root.deed, row->mpi_wait_ns + row->comm_wait_ns);
    culprit.deeds = gt_take_main_deeds(&mix);
    return culprit;
}

char *gt_describe_culprit(const gt_query *query, const gt_culprit *culprit)
{
    char *deed = gt_describe_main_deeds(query, &culprit->deeds);
    char *text = gt_format("%s of the waiting goes back to rank %d, which was in %s.",
                           gt_label_percent(culprit->own.wait_ns, culprit->all.wait_ns).text,
                           culprit->rank, deed);
    free(deed);
    return text;
}
