#include "analysis/gtstats/coverage.h"

#include "analysis/gtstats/branch.h"
#include "analysis/meters.h"
#include "util/rank_words.h"

#include <string.h>

enum { MOST_REASONS = 4 };

/* The merge words a note so where a collector was asked for and could not run. */
static bool tells_of_fault(const char *note)
{
    return strstr(note, "was not recorded");
}

/* For the collectors that are off by default. */
static char *why_not_added(const gt_query *query, const gt_rank_row *rank, unsigned collector)
{
    static const char *const flags[] = {"with osrt in --trace",      "with openmp in --trace",
                                        "--sample process-tree",     "--cpuctxsw process-tree",
                                        "--gpu-metrics-devices all", "--nic-metrics true",
                                        "--kernel-metrics"};
    if (!gt_rank_requested(query, rank, collector))
        return gt_format("it takes gtwrap %s", flags[__builtin_ctz(collector / GT_COLLECT_OSRT)]);
    return gt_meter_note(query, rank, collector);
}

static char *why_not_collected(const gt_query *query, const gt_rank_row *rank, unsigned bit)
{
    if (bit >= GT_COLLECT_OSRT)
        return why_not_added(query, rank, bit);
    const char *name = gt_collector_name(bit);
    const char *requested = gt_query_string(query, rank->requested);
    const char *note = gt_query_string(query, bit == GT_COLLECT_CUDA  ? rank->gpu_note
                                              : bit == GT_COLLECT_MPI ? rank->mpi_note
                                                                      : 0);
    if (tells_of_fault(note))
        return gt_strdup(note);
    if (gt_rank_collected(query, rank, bit) || gt_rank_requested(query, rank, bit))
        return NULL;
    if (*requested || strstr(note, "--trace"))
        return gt_format("%s was left out; add it to gtwrap --trace", name);
    return *note ? NULL
                 : gt_format("the timeline does not say whether %s was asked for; merge the traces "
                             "again",
                             name);
}

static char *why_no_extras(const gt_query *query, const gt_rank_row *rank, unsigned extras)
{
    if (!extras || rank->cuda_extras & extras || !gt_rank_collected(query, rank, GT_COLLECT_CUDA))
        return NULL;
    return gt_format("it takes gtwrap %s",
                     extras & GT_CUDA_ALLOCATIONS ? "--cuda-memory-usage true"
                     : extras & GT_CUDA_BACKTRACES
                         ? "--cudabacktrace all"
                         : "--cuda-um-cpu-page-faults true --cuda-um-gpu-page-faults true");
}

bool gt_capture_was_off(const gt_query *query, const gt_rank_row *rank)
{
    bool found = false;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_UNKNOWN, rank->unknown);
    for (const gt_unknown_row *row; !found && (row = gt_cursor_next(&rows));)
        found = row->is_capture_off && row->start_ns < query->limits.to_ns &&
                row->start_ns + row->duration_ns > query->limits.from_ns;
    gt_cursor_close(&rows);
    return found;
}

/* What the user chose to leave out. */
static char *why_left_out(const gt_query *query, const gt_rank_row *rank, unsigned collectors)
{
    if (gt_capture_was_off(query, rank))
        return gt_strdup("capture was off for part of the time");
    return collectors & GT_COLLECT_NVTX && rank->nvtx_filtered
               ? gt_strdup("only some NVTX domains were recorded")
               : NULL;
}

static char *why_incomplete(const gt_query *query, const gt_rank_row *rank, unsigned collectors,
                            bool counts_pauses)
{
    const char *ended = gt_query_string(query, rank->ended);
    if (rank->capture_note && (counts_pauses || rank->start_ns == rank->end_ns))
        return gt_strdup(gt_query_string(query, rank->capture_note));
    /* An end that came after the window took nothing from it. */
    if (!gt_rank_has_exited(query, rank) && query->limits.to_ns > rank->end_ns)
        return gt_rank_is_running(query, rank)  ? gt_strdup("it is still running")
               : gt_rank_has_ended(query, rank) ? gt_format("it was killed by %s", ended)
                                                : gt_strdup("its trace was cut short");
    if (!rank->lost && !(collectors & GT_COLLECT_CUDA))
        return NULL;
    gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_UNKNOWN, rank->unknown);
    const gt_unknown_row *row = gt_scan_next(&scan);
    while (row && row->is_capture_off)
        row = gt_scan_next(&scan);
    gt_scan_end(&scan);
    if (!row && (!rank->lost || query->is_narrowed))
        return NULL;
    return gt_strdup(rank->lost ? "records were lost"
                                : "CUPTI did not hand over all records, as when the program has "
                                  "its own CUPTI client");
}

static char *why_missing(const gt_query *query, const gt_rank_row *rank, const gt_report *report,
                         bool counts_pauses)
{
    char *reason = NULL;
    for (unsigned bit = 1; bit < GT_COLLECT_END && !reason; bit *= 2)
        if (report->collectors & bit)
            reason = why_not_collected(query, rank, bit);
    reason = reason ? reason : why_no_extras(query, rank, report->extras);
    reason = reason ? reason : why_incomplete(query, rank, report->collectors, counts_pauses);
    return reason || !counts_pauses ? reason : why_left_out(query, rank, report->collectors);
}

char *gt_missing_records(const gt_query *query, const gt_report *report, bool counts_pauses)
{
    /* The last place is for all further reasons. */
    char *reasons[MOST_REASONS + 1] = {0}, *text = NULL;
    gt_rank_list ranks[MOST_REASONS + 1] = {0};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        char *reason = why_missing(query, rank, report, counts_pauses);
        if (!reason)
            continue;
        size_t at = 0;
        while (at < MOST_REASONS && reasons[at] && strcmp(reasons[at], reason) != 0)
            at++;
        if (!reasons[at])
            reasons[at] = gt_strdup(at < MOST_REASONS ? reason : "other reasons");
        gt_rank_list_add(&ranks[at], rank->rank, rank->rank);
        free(reason);
    }
    for (size_t at = 0; at <= MOST_REASONS && reasons[at]; at++) {
        char *list = gt_rank_list_name(&ranks[at], 80);
        text = text ? text : gt_strdup("");
        gt_append(&text, "%s%s: %s", at ? "; " : "", list, reasons[at]);
        free(list);
        free(reasons[at]);
    }
    return text;
}

void gt_mention_missing_records(const gt_request *request)
{
    char *missing = gt_missing_records(request->query, request->sheet->report, false);
    if (missing)
        gt_add_caveat(request, "the figures cover only what was recorded (%s)", missing);
    free(missing);
}
