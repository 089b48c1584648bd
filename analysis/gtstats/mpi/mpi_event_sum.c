#include "analysis/gtstats/gather.h"
#include "analysis/gtstats/mpi/calls.h"

static const gt_heading headings[] = {
    GT_SUMMARY_HEADINGS("Instances"), {"Source", GT_WORDS, false}, {"Name", GT_WORDS, false}};

static const char *const sources[GT_ROLE_COUNT] = {[GT_ROLE_OTHER] = "other",
                                                   [GT_ROLE_MESSAGE] = "p2p",
                                                   [GT_ROLE_COLLECTIVE] = "collectives",
                                                   [GT_ROLE_REQUEST] = "start-wait"};

static void add_call(gt_batch *to, const gt_call_row *call)
{
    if (!gt_is_mpi_call(to->request, call))
        return;
    gt_key key = {.texts = {sources[call->role], gt_query_string(to->query, call->name)}};
    gt_tally_add_call(&to->tally, gt_tally_group(&to->tally, key), call);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        gt_add_row(request,
                   (gt_cell[]){GT_SUMMARY_CELLS(tally, group), gt_words(group->key.texts[0]),
                               gt_words(group->key.texts[1])});
    }
}

const gt_report gt_mpi_event_sum = {
    .name = "mpi_event_sum",
    .title = "time in each MPI call",
    .help =
        "A row for each MPI call, the one with the most time first. Source is p2p, collectives,\n"
        "start-wait or other; a send or receive with MPI_PROC_NULL is among the last.\n"
        "A call counts once, however many requests or messages it has. Failed polls count under\n"
        "the name of the first of their fold, and leave Med, Min, Max and StdDev empty.\n",
    .is_default = true,
    .subject = "MPI call",
    .collectors = GT_COLLECT_MPI,
    GT_HEADINGS(headings),
    .spare = "StdDev|Min|Source",
    .gatherer = &(const gt_gatherer){.call = add_call},
    .run = run};
