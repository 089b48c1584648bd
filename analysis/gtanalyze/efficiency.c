#include "analysis/gtanalyze/efficiency.h"

#include "analysis/caveats.h"
#include "analysis/each_rank.h"
#include "analysis/gtanalyze/devices.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/time/threads.h"

#include <math.h>

const char *const gt_metric_names[GT_METRIC_COUNT] = {"parallel_efficiency",
                                                      "load_balance",
                                                      "communication_efficiency",
                                                      "serialisation_efficiency",
                                                      "transfer_efficiency",
                                                      "gpu_parallel_efficiency",
                                                      "gpu_load_balance",
                                                      "gpu_communication_efficiency",
                                                      "gpu_orchestration_efficiency"};

static const struct {
    int depth;
    const char *loss; /* NULL for a product of others */
} parts[GT_METRIC_COUNT] = {{0, NULL},
                            {1, "some ranks have more to do than others"},
                            {1, NULL},
                            {2, "ranks wait for each other in turn"},
                            {2, "moving data through MPI takes time"},
                            {0, NULL},
                            {1, "some GPUs have more to do than others"},
                            {1, "copies and NCCL kernels run with no computing beside them"},
                            {1, "even the busiest GPU has nothing to do"}};

static void give_up(gt_efficiency *result, gt_metric first, gt_metric last, const char *why)
{
    for (gt_metric metric = first; metric <= last; metric++)
        result->why_unknown[metric] = why;
}

/* Of each rank's or GPU's share of its known time. */
typedef struct {
    double sum, most;
    size_t count;
} shares;

static void add_share(shares *all, int64_t part_ns, int64_t whole_ns)
{
    double share = (double)part_ns / (double)whole_ns;
    *all = (shares){all->sum + share, fmax(all->most, share), all->count + 1};
}

static void split_communication(const gt_request *request, gt_efficiency *result)
{
    const gt_query *query = &request->query;
    gt_interval span = gt_replay_span(query, request->window);
    const char *why =
        !gt_has_dependencies(query) ? "the timeline lacks dependencies; merge its traces again"
        : gt_run_time(request) < gt_length(span) / 20 * 19 ? "a replay needs one unbroken window"
                                                           : NULL;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        why = rank->mpi_state == GT_MPI_NO_PARTNERS ? "the ranks' partners were not recorded" : why;
    give_up(result, GT_SERIALISATION, GT_TRANSFER, why);
    if (why)
        return;
    int64_t ideal_ns = gt_replay(query, span, &(gt_scenario){.nccl_factor = 1});
    double *values = result->values;
    values[GT_TRANSFER] =
        fmin(fmax((double)ideal_ns / (double)gt_length(span), values[GT_COMMUNICATION]), 1);
    values[GT_SERIALISATION] = values[GT_COMMUNICATION] / values[GT_TRANSFER];
}

typedef struct {
    const gt_request *request;
    shares useful;
} host_survey;

typedef struct {
    int64_t known_ns, mpi_ns;
} host_time;

static void measure_host(void *context, const gt_rank_row *rank, void *result)
{
    const gt_request *request = ((const host_survey *)context)->request;
    const gt_query *query = &request->query;
    gt_window window = gt_rank_window(query, rank, request->window);
    gt_mpi_time mpi = gt_measure_mpi_of(query, rank, gt_pacing_thread(query, rank), &window, NULL);
    *(host_time *)result = (host_time){gt_window_length(&window) - mpi.unrecorded_ns, mpi.total_ns};
    free(window.items);
}

static void take_host(void *context, const gt_rank_row *rank, void *result)
{
    const host_time *own = result;
    if (rank->mpi_state != GT_MPI_NOT_RECORDED && own->known_ns > 0)
        add_share(&((host_survey *)context)->useful, own->known_ns - own->mpi_ns, own->known_ns);
}

static void measure_hosts(const gt_request *request, gt_efficiency *result)
{
    host_survey all = {.request = request};
    gt_each_rank(&request->query, &(gt_rank_job){"measuring time in MPI", measure_host, take_host,
                                                 &all, .result_size = sizeof(host_time)});
    shares useful = all.useful;
    if (!useful.count) {
        give_up(result, GT_PARALLEL, GT_TRANSFER, "no MPI call was recorded in the window");
        return;
    }
    result->values[GT_PARALLEL] = useful.sum / (double)useful.count;
    result->values[GT_COMMUNICATION] = useful.most;
    if (useful.most > 0) {
        result->values[GT_LOAD_BALANCE] = result->values[GT_PARALLEL] / useful.most;
        split_communication(request, result);
    } else {
        give_up(result, GT_LOAD_BALANCE, GT_LOAD_BALANCE, "all of the time was in MPI");
        give_up(result, GT_SERIALISATION, GT_TRANSFER, "all of the time was in MPI");
    }
}

static void measure_gpus(const gt_request *request, gt_efficiency *result)
{
    gt_device_uses devices = gt_measure_device_use(&request->query, request->window);
    shares computing = {0}, busy = {0};
    for (const gt_device_use *use = devices.items; use < devices.items + devices.count; use++) {
        add_share(&computing, use->compute_ns, use->known_ns);
        add_share(&busy, use->compute_ns + use->transfer_ns, use->known_ns);
    }
    free(devices.items);
    if (!busy.count) {
        give_up(result, GT_GPU_PARALLEL, GT_GPU_ORCHESTRATION, "there is no GPU data");
        return;
    }
    result->values[GT_GPU_PARALLEL] = computing.sum / (double)computing.count;
    result->values[GT_GPU_ORCHESTRATION] = busy.most;
    if (computing.most > 0) {
        result->values[GT_GPU_LOAD_BALANCE] = result->values[GT_GPU_PARALLEL] / computing.most;
        result->values[GT_GPU_COMMUNICATION] = computing.most / busy.most;
    } else {
        give_up(result, GT_GPU_LOAD_BALANCE, GT_GPU_COMMUNICATION, "no kernel computed");
    }
}

gt_efficiency gt_measure_efficiency(const gt_request *request)
{
    gt_efficiency result = {0};
    measure_hosts(request, &result);
    measure_gpus(request, &result);
    return result;
}

static void print_for_people(const gt_efficiency *efficiency)
{
    const double *values = efficiency->values;
    bool on_gpu = !efficiency->why_unknown[GT_GPU_PARALLEL];
    gt_metric top = on_gpu ? GT_GPU_PARALLEL : GT_PARALLEL, worst = top;
    for (gt_metric m = top; m <= (on_gpu ? GT_GPU_ORCHESTRATION : GT_TRANSFER); m++)
        if (parts[m].loss && !efficiency->why_unknown[m] &&
            (worst == top || values[m] < values[worst]))
            worst = m;
    bool has_loss = worst != top && values[worst] < 0.95;
    if (!efficiency->why_unknown[top])
        gt_print_finding("The %s for %.0f%% of the time%s%s.",
                         on_gpu ? "GPUs computed" : "ranks were outside MPI", 100 * values[top],
                         has_loss ? "; the largest loss is that " : "",
                         has_loss ? parts[worst].loss : "");
    for (gt_metric m = 0; m < GT_METRIC_COUNT; m++) {
        int indent = 2 * parts[m].depth;
        printf("%*s%-*s", indent, "", 32 - indent, gt_metric_names[m]);
        if (efficiency->why_unknown[m])
            puts("   -");
        else
            printf("%.2f\n", values[m]);
    }
}

void gt_print_efficiency(const gt_request *request, const gt_efficiency *efficiency)
{
    static const gt_heading headings[] = {{"metric", GT_WORDS, false}, {"value", GT_RATIO, false}};
    const gt_query *query = &request->query;
    if (query->style == GT_AS_COLUMN) {
        print_for_people(efficiency);
    } else {
        gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
        for (gt_metric m = 0; m < GT_METRIC_COUNT; m++)
            gt_printer_row(printer, (gt_cell[]){gt_words(gt_metric_names[m]),
                                                gt_real_if(!efficiency->why_unknown[m],
                                                           efficiency->values[m])});
        gt_printer_end(printer);
    }
    for (gt_metric m = 0; m < GT_METRIC_COUNT; m++) {
        const char *const *why = &efficiency->why_unknown[m];
        if (*why && (!m || why[-1] != *why))
            gt_tell_caveat(query, "%s is unknown, as %s", gt_metric_names[m], *why);
    }
    if (gt_job_shares_gpus(query))
        gt_tell_caveat(
            query,
            "ranks share GPUs, and a GPU counts as computing whichever of them it computes for");
    gt_tell_phase(request);
    gt_tell_replay_caveats(query, request->window);
}
