#include "analysis/gtstats/job/call_totals.h"
#include "analysis/terms.h"
#include "util/text.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},          {"call", GT_WORDS, false},  {"pattern", GT_WORDS, false},
    {"calls", GT_NUMBER, false},         {"mpi_ns", GT_TIME, false}, {"mpi_wait_ns", GT_TIME, true},
    {"mpi_unmatched_ns", GT_TIME, false}};

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    gt_call_total worst = {0};
    gt_call_totals totals = gt_list_calls(request);
    for (size_t i = 0; i < totals.count; i++) {
        const gt_call_total *sum = &totals.items[i];
        bool has_wait = sum->rank->mpi_state == GT_MPI_RECORDED;
        gt_add_row(request,
                   (gt_cell[]){gt_number(sum->rank->rank),
                               gt_words(gt_query_string(query, sum->name)),
                               gt_words(gt_pattern_names[sum->pattern]),
                               gt_number((int64_t)sum->calls), gt_number(sum->mpi_ns),
                               gt_number_if(has_wait, sum->wait_ns), gt_number(sum->unmatched_ns)});
        if (sum->wait_ns > worst.wait_ns)
            worst = *sum;
    }
    free(totals.items);
    if (worst.rank) {
        gt_add_finding(request, "The largest total wait is rank %d's %s in %s (%s).",
                       worst.rank->rank, gt_label_time(worst.wait_ns).text,
                       gt_query_string(query, worst.name), gt_pattern_names[worst.pattern]);
    }
}

const gt_report gt_mpi_wait_sum = {.name = "mpi_wait_sum",
                                   .title = "MPI time and wait by call and pattern",
                                   .help = "For each rank, the time in MPI calls, and how much of "
                                           "it passed before the partner arrived.\n"
                                           "Calls that did not wait have no pattern. Of a call, "
                                           "only the time within the window counts.\n",
                                   .is_default = true,
                                   .ranks = GT_PER_RANK,
                                   .subject = "MPI call",
                                   .collectors = GT_COLLECT_MPI,
                                   GT_HEADINGS(headings),
                                   .gatherer = &gt_calls_by_pattern,
                                   .run = run};
