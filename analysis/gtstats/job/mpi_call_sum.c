#include "analysis/gtstats/job/call_totals.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},          {"call", GT_WORDS, false},
    {"comm", GT_WORDS, false},           {"memory", GT_WORDS, false},
    {"calls", GT_NUMBER, false},         {"bytes", GT_BYTES, false},
    {"mpi_ns", GT_TIME, true},           {"mpi_wait_ns", GT_TIME, false},
    {"mpi_unmatched_ns", GT_TIME, false}};

static const char *const memories[GT_MEMORY_COUNT] = {"", "host", "device", "managed", "mixed"};

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    gt_call_totals totals = gt_list_calls(request);
    for (size_t i = 0; i < totals.count; i++) {
        const gt_call_total *sum = &totals.items[i];
        gt_add_row(request,
                   (gt_cell[]){gt_number(sum->rank->rank),
                               gt_words(gt_query_string(query, sum->name)),
                               gt_words(gt_query_string(query, sum->comm)),
                               gt_words(memories[sum->memory]), gt_number((int64_t)sum->calls),
                               gt_number_if(sum->bytes >= 0, sum->bytes), gt_number(sum->mpi_ns),
                               gt_number_if(sum->rank->mpi_state == GT_MPI_RECORDED, sum->wait_ns),
                               gt_number(sum->unmatched_ns)});
    }
    free(totals.items);
}

const gt_report gt_mpi_call_sum = {.name = "mpi_call_sum",
                                   .title = "MPI bytes and time by call and communicator",
                                   .help = "For each rank, by call, communicator and the kind of "
                                           "memory that the buffers lay in. Of a call,\n"
                                           "only the time within the window counts.\n",
                                   .is_default = true,
                                   .ranks = GT_PER_RANK,
                                   .subject = "MPI call",
                                   .collectors = GT_COLLECT_MPI,
                                   GT_HEADINGS(headings),
                                   .gatherer = &gt_calls_by_comm_and_memory,
                                   .run = run};
