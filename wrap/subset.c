#include "wrap/subset.h"

#include "util/message.h"
#include "util/options.h"
#include "util/ranks.h"
#include "wrap/program.h"

/* Rank 0 says it, recorded or not, since it is the one rank that every job has. */
static void warn_of_list(const char *list, gt_identity who, int local_rank)
{
    int lowest = gt_ranks_lowest(list), size = who.rank < 0 ? 1 : who.size;
    int local_size = gt_launcher_local_size();
    if (gt_ranks_are_local(list) && who.rank >= 0 && local_rank < 0)
        gt_say("--ranks %s: the launcher gives no local ranks, so all ranks are recorded", list);
    else if (size > 0 && lowest >= size)
        gt_say("--ranks %s names no rank of this job, which has %d; nothing is recorded", list,
               size);
    else if (gt_ranks_are_local(list) && local_size > 0 && lowest >= local_size)
        gt_say("--ranks %s names no rank on %s, which has %d; nothing is recorded there", list,
               gt_host_name(), local_size);
}

bool gt_subset_choose(gt_launch *launch, gt_identity who)
{
    const char *list = launch->subset;
    if (list && !gt_ranks_are_valid(list))
        gt_usage_error("--ranks takes a list such as 0,8-15 or local:0, not '%s'", list);
    launch->is_first = who.rank <= 0;
    if (!list || (launch->program[0] && gt_program_has_workers(launch->program))) {
        launch->worker_ranks = list;
        return true;
    }
    int local_rank = gt_launcher_rank() >= 0 ? gt_launcher_local_rank() : gt_worker_local_rank();
    if (who.rank <= 0)
        warn_of_list(list, who, local_rank);
    /* Which rank is the first with a later local rank is not known, so one on each host speaks. */
    int lowest = gt_ranks_lowest(list);
    if (lowest > 0 && !gt_ranks_are_local(list))
        launch->is_first = who.rank == lowest;
    else if (lowest > 0 && local_rank >= 0)
        launch->is_first = local_rank == lowest;
    return gt_ranks_include(list, who.rank, local_rank);
}
