#include "analysis/gtstats/payloads/nccl_totals.h"

#include "analysis/gtstats/gather.h"
#include "analysis/gtstats/payloads/nccl_call.h"

#include <inttypes.h>
#include <string.h>

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"call", GT_WORDS, false},       {"comm", GT_WORDS, false},
    {"comm_rank", GT_NUMBER, false}, {"comm_size", GT_NUMBER, false}, {"calls", GT_NUMBER, false},
    {"bytes", GT_BYTES, false},      {"nccl_ns", GT_TIME, false},     {"kernels", GT_NUMBER, false},
    {"kernel_ns", GT_TIME, true}};

static int by_time(const void *left, const void *right)
{
    const gt_nccl_total *a = left, *b = right;
    int order = GT_ORDER(gt_max(b->gpu_ns, 0), gt_max(a->gpu_ns, 0));
    order = order ? order : GT_ORDER(b->host_ns, a->host_ns);
    order = order ? order : strcmp(a->operation, b->operation);
    return order ? order : GT_ORDER(a->comm, b->comm);
}

static void add_total(const gt_request *request, int rank, const gt_nccl_total *sum)
{
    gt_label comm = {""};
    if (sum->comm)
        snprintf(comm.text, sizeof comm.text, "0x%" PRIx64, sum->comm);
    gt_add_row(request,
               (gt_cell[]){gt_number(rank), gt_words(sum->operation), gt_words(comm.text),
                           gt_unless_negative(sum->comm_rank), gt_unless_negative(sum->comm_size),
                           gt_unless_negative(sum->calls), gt_unless_negative(sum->bytes),
                           gt_unless_negative(sum->host_ns), gt_unless_negative(sum->kernels),
                           gt_unless_negative(sum->gpu_ns)});
}

/* The tally has a group for each rank that uses NCCL, which spares the many others the sorting. */
static void note_use(gt_batch *to)
{
    gt_tally_group(&to->tally, (gt_key){.numbers = {to->rank->rank}});
}

static void check_range(gt_batch *to, const gt_range_row *range)
{
    if (range->domain && gt_is_nccl_call(to->query, range))
        note_use(to);
}

static void check_work(gt_batch *to, const gt_work_row *work)
{
    if (work->is_comm && gt_nccl_kernel_name(to->query, work))
        note_use(to);
}

static int by_rank(const void *rank, const void *group)
{
    return GT_ORDER(*(const int32_t *)rank, (*(gt_group *const *)group)->key.numbers[0]);
}

static void add_rank(const gt_request *request, const gt_rank_row *rank)
{
    const gt_tally *users = request->tally;
    if (!bsearch(&rank->rank, users->groups.items, users->groups.count, sizeof(gt_group *),
                 by_rank))
        return;
    gt_nccl_totals totals = gt_add_up_nccl(request, rank);
    gt_sort(&totals, by_time);
    for (size_t i = 0; i < totals.count; i++)
        add_total(request, rank->rank, &totals.items[i]);
    free(totals.items);
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        if (rank->cuda_extras & GT_CUDA_WHOLE_GRAPHS)
            gt_add_caveat(request, "nccl_sum lacks the kernels within graphs; it takes gtwrap "
                                   "--cuda-graph-trace node");
    gt_tally_finish(request->tally, NULL);
    if (request->tally->groups.count)
        gt_report_each_rank(request, add_rank);
}

const gt_report gt_nccl_sum = {
    .name = "nccl_sum",
    .title = "NCCL bytes and time by operation and communicator",
    .help = "For each rank, from NCCL's own NVTX ranges. Each kernel counts "
            "once, for the call that launched\n"
            "it. The kernels of a group count for its operation if it held "
            "only one, on one communicator,\n"
            "and else for ncclGroupEnd. Those of a CUDA graph, or with no "
            "recorded call, are listed under\n"
            "their own names. kernel_ns includes the wait for other ranks.\n",
    .is_default = true,
    .ranks = GT_PER_RANK,
    .subject = "NCCL call or kernel",
    .collectors = GT_COLLECT_CUDA | GT_COLLECT_NVTX,
    .spare = "comm_rank|kernels|comm_size|comm",
    GT_HEADINGS(headings),
    .gatherer =
        &(const gt_gatherer){.work = check_work, .range = check_range, .ignores_window = true},
    .run = run};
