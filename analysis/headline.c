#include "analysis/headline.h"

#include "analysis/blame/culprit.h"
#include "analysis/time/dozing.h"
#include "util/rank_words.h"
#include "util/text.h"

#include <stdio.h>

enum { NOTABLE_SHARE = 20, MAIN_SHARE = 4 };

char *gt_sharing_words(const gt_query *query, gt_interval stretch, const char *when)
{
    if (!gt_job_shares_gpus(query))
        return NULL;
    gt_device_times devices = gt_measure_devices(query, stretch);
    int64_t window_ns = 0, idle_ns = 0;
    bool is_shared = false;
    for (size_t i = 0; i < devices.count; i++) {
        is_shared = is_shared || devices.items[i].rank_count > 1;
        window_ns += devices.items[i].window_ns;
        idle_ns += devices.items[i].idle_ns;
    }
    gt_label share = gt_label_percent(idle_ns, window_ns);
    char *ranks = is_shared ? gt_name_ranks(devices.items[0].ranks, 60) : NULL, *text = NULL;
    if (is_shared && devices.count == 1)
        text = gt_format("The GPU, shared by %s, sat idle for %s of %s. ", ranks, share.text, when);
    else if (is_shared)
        text = gt_format("The %zu GPUs, which ranks share, sat idle for %s of %s. ", devices.count,
                         share.text, when);
    free(ranks);
    gt_device_times_free(&devices);
    return text;
}

static void write_round_trips(FILE *out, const gt_totals *sum)
{
    const gt_round_trips *trips = &sum->round_trips;
    if (trips->idle_ns <= sum->idle_ns / 4 || trips->bytes < 0)
        return;
    fprintf(out,
            "%s of the idle time was round trips: %lld %s the host waited for a copy of %s from "
            "the GPU before it launched more, at %s each on average. ",
            gt_label_percent(trips->idle_ns, sum->idle_ns).text, (long long)trips->count,
            trips->count == 1 ? "time" : "times", gt_label_bytes(trips->bytes / trips->count).text,
            gt_label_time(trips->idle_ns / trips->count).text);
}

static void write_gpu_finding(FILE *out, const gt_query *query, gt_interval stretch,
                              const gt_totals *sum, const char *when)
{
    gt_label share = gt_label_percent(sum->idle_ns, sum->gpu_window_ns);
    char *sharing = gt_sharing_words(query, stretch, when);
    if (sharing)
        fprintf(out, "%sOn average a rank had no work of its own running for %s of the time",
                sharing, share.text);
    else
        fprintf(out, "The %s sat idle for %s of %s", sum->gpus > 1 ? "GPUs" : "GPU", share.text,
                when);
    free(sharing);
    if (sum->idle_in_wait_ns)
        fprintf(out, ", and %s of that was spent waiting in MPI",
                gt_label_percent(sum->idle_in_wait_ns, sum->idle_ns).text);
    gt_cause_total largest = gt_largest_cause(&sum->causes);
    if (largest.idle_ns && largest.cause != GT_CAUSE_MPI_WAIT) {
        char *cause = gt_describe_cause(query, &largest);
        fprintf(out, "; the largest cause was %s (%s)", cause,
                gt_label_percent(largest.idle_ns, sum->idle_ns).text);
        free(cause);
    }
    fputs(". ", out);
    write_round_trips(out, sum);
    if (sum->unknown_ns)
        fprintf(out, "For another %s of the time, GPU records are missing. ",
                gt_label_percent(sum->unknown_ns, sum->gpu_window_ns).text);
    if (sum->comm_wait_ns > sum->gpu_window_ns / 100)
        fprintf(out,
                "Another %s of the time was lost in NCCL kernels that waited for other ranks. ",
                gt_label_percent(sum->comm_wait_ns, sum->gpu_window_ns).text);
    if (sum->comm_unmatched_ns > sum->gpu_window_ns / 100)
        fprintf(out,
                "For %s of the time only NCCL or NVSHMEM kernels ran; they count as busy, "
                "but may have been waiting. ",
                gt_label_percent(sum->comm_unmatched_ns, sum->gpu_window_ns).text);
}

static void write_mpi_finding(FILE *out, const gt_totals *sum, const char *when)
{
    int64_t doubtful_ns = sum->unmatched_ns + sum->unrecorded_ns;
    if (sum->ranks_with_wait && doubtful_ns > sum->mpi_window_ns / 100)
        fprintf(out,
                "The ranks waited in MPI for between %s and %s of %s; calls that are unmatched "
                "or were lost leave it open. ",
                gt_label_percent(sum->wait_ns, sum->mpi_window_ns).text,
                gt_label_percent(sum->wait_ns + doubtful_ns, sum->mpi_window_ns).text, when);
    else if (sum->ranks_with_wait)
        fprintf(out, "The ranks waited in MPI for %s of %s. ",
                gt_label_percent(sum->wait_ns, sum->mpi_window_ns).text, when);
    else if (sum->mpi_window_ns)
        fprintf(out, "MPI took %s of %s. ", gt_label_percent(sum->mpi_ns, sum->mpi_window_ns).text,
                when);
    else
        fputs("Neither GPU work nor MPI calls were recorded. ", out);
}

static void write_dozing(FILE *out, const gt_query *query, gt_interval stretch,
                         const gt_totals *sum)
{
    int64_t least_ns = sum->longest_window_ns / NOTABLE_SHARE;
    gt_dozing dozing =
        sum->polling_ns > least_ns ? gt_measure_dozing(query, stretch) : (gt_dozing){0};
    if (dozing.ns <= least_ns)
        return;
    char *text = gt_describe_dozing(&dozing);
    fprintf(out, "%s ", text);
    free(text);
}

static void write_culprit(FILE *out, const gt_query *query, gt_interval stretch,
                          const gt_totals *sum, gt_blame *blame)
{
    if (sum->wait_ns <= sum->mpi_window_ns / NOTABLE_SHARE &&
        sum->comm_wait_ns <= sum->gpu_window_ns / NOTABLE_SHARE)
        return;
    gt_blame *own = blame ? NULL : gt_blame_open(query, &stretch, 1, true);
    gt_culprit culprit = gt_find_culprit(gt_blame_add_up(own ? own : blame, stretch), query);
    gt_blame_close(own);
    if (culprit.own.wait_ns <= culprit.all.wait_ns / MAIN_SHARE) {
        fputs("No one rank and range is behind much of the waiting; see gtgaps --by blame.", out);
        return;
    }
    char *text = gt_describe_culprit(query, &culprit);
    fputs(text, out);
    free(text);
}

char *gt_empty_window_words(const gt_query *query)
{
    return gt_format("There is nothing to report: no chosen rank %s in the window.",
                     query->range ? "had that range open" : "was recording");
}

char *gt_headline(const gt_query *query, gt_interval stretch, const gt_totals *sum, bool is_phase,
                  gt_blame *blame)
{
    if (gt_limits_miss(query, stretch))
        return gt_format("There are no totals: this time lies outside the window, which is from %s "
                         "to %s after the job's start.",
                         gt_label_time(stretch.from_ns).text, gt_label_time(stretch.to_ns).text);
    if (!sum->longest_window_ns)
        return gt_empty_window_words(query);
    char *text = NULL;
    size_t size = 0;
    FILE *out = gt_text_stream(&text, &size);
    char *when = gt_format("the %s (%s)",
                           is_phase                     ? "repeating phase"
                           : gt_has_capture_gaps(query) ? "captured time"
                                                        : "window",
                           gt_label_time(sum->longest_window_ns).text);
    if (sum->gpus)
        write_gpu_finding(out, query, stretch, sum, when);
    else
        write_mpi_finding(out, sum, when);
    write_dozing(out, query, stretch, sum);
    write_culprit(out, query, stretch, sum, blame);
    fclose(out);
    free(when);
    return text;
}
