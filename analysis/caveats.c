#include "analysis/caveats.h"

#include "util/rank_words.h"

#include <stdarg.h>
#include <string.h>

enum { NOTABLE_SHARE = 100, MOST_NOTES = 6 };

static const char *about = "";
static gt_notes *kept;

void gt_notes_free(gt_notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        free(notes->items[i]);
    free(notes->items);
}

void gt_caveats_go_to(gt_notes *notes)
{
    kept = notes;
}

void gt_caveats_are_about(const char *lead)
{
    about = lead;
}

void gt_tell_caveat(const gt_query *query, const char *format, ...)
{
    static bool has_told;
    va_list args;
    va_start(args, format);
    char *text = gt_format_list(format, args);
    va_end(args);
    if (kept) {
        gt_push(kept, gt_format("Note: %s%s.", about, text));
    } else if (query->style != GT_AS_COLUMN) {
        gt_say("%s%s", about, text);
    } else {
        if (!has_told)
            putchar('\n');
        has_told = true;
        gt_print_paragraph("Note: %s%s.", about, text);
    }
    free(text);
}

gt_notes gt_notes_on_ranks(const gt_query *query)
{
    char *texts[MOST_NOTES];
    gt_rank_list lists[MOST_NOTES] = {0};
    size_t count = 0;
    bool has_more = false;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        char *text = gt_rank_note(query, rank);
        size_t i = 0;
        while (i < count && strcmp(texts[i], text) != 0)
            i++;
        if (*text && i == count && count < MOST_NOTES)
            texts[count++] = gt_strdup(text);
        if (i < count)
            gt_rank_list_add(&lists[i], rank->rank, rank->rank);
        has_more = has_more || (*text && i == MOST_NOTES);
        free(text);
    }
    gt_notes notes = {0};
    for (size_t i = 0; i < count; i++) {
        char *ranks = gt_rank_list_name(&lists[i], 200);
        *ranks = 'R';
        gt_push(&notes, gt_format("%s: %s.", ranks, texts[i]));
        free(ranks);
        free(texts[i]);
    }
    if (has_more)
        gt_push(&notes, gt_strdup("Other ranks have notes too; gtgaps -f table gives all."));
    return notes;
}

static void tell_endings(const gt_query *query)
{
    gt_rank_list list = {0};
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++)
        if (!gt_rank_has_exited(query, rank))
            gt_rank_list_add(&list, rank->rank, rank->rank);
    char *ranks = gt_rank_list_name(&list, 60);
    if (ranks)
        gt_tell_caveat(query,
                       "the job was killed or is still running (%s), so this covers only "
                       "what had happened by then; gtanalyze --hang shows where it stood",
                       ranks);
    free(ranks);
}

static void tell_missing_ranks(const gt_query *query)
{
    int64_t size = gt_facts_number(gt_source_facts(query->timeline), "size", 0);
    if (size > (int64_t)query->rank_count)
        gt_tell_caveat(query,
                       "only %zu of the %lld ranks %s recorded, and the cause may lie with another",
                       query->rank_count, (long long)size, query->rank_count == 1 ? "was" : "were");
}

void gt_tell_caveats_of(const gt_query *query, const gt_totals *sum)
{
    tell_missing_ranks(query);
    tell_endings(query);
    if (sum->unmatched_ns > sum->mpi_window_ns / NOTABLE_SHARE)
        gt_tell_caveat(query,
                       "%s of the time was in MPI calls whose partner is unknown; that is blamed "
                       "on nobody, and taken to be needed",
                       gt_label_percent(sum->unmatched_ns, sum->mpi_window_ns).text);
    if (sum->comm_unmatched_ns > sum->gpu_window_ns / NOTABLE_SHARE)
        gt_tell_caveat(query,
                       "%s of the GPU time was in NCCL or NVSHMEM kernels that could not be "
                       "matched across ranks; any waiting in them is not seen",
                       gt_label_percent(sum->comm_unmatched_ns, sum->gpu_window_ns).text);
    if (sum->polling_ns > sum->mpi_window_ns / NOTABLE_SHARE)
        gt_tell_caveat(query,
                       "%s of the time passed between polls for a rank that had not come. That "
                       "counts as work; if the program only sleeps or yields there, the waiting "
                       "and any gain are that much larger",
                       gt_label_percent(sum->polling_ns, sum->mpi_window_ns).text);
    bool on_gpu = sum->unknown_ns > sum->gpu_window_ns / NOTABLE_SHARE;
    if (on_gpu || sum->unrecorded_ns > sum->mpi_window_ns / NOTABLE_SHARE)
        gt_tell_caveat(query, "records are missing for %s of the time, which is left unexplained",
                       on_gpu ? gt_label_percent(sum->unknown_ns, sum->gpu_window_ns).text
                              : gt_label_percent(sum->unrecorded_ns, sum->mpi_window_ns).text);
    if (sum->error_ns < 0 || sum->comm_error_ns < 0)
        gt_tell_caveat(query, "the error of the clocks is unknown, so a wait between hosts may be "
                              "too long or short; see gtstats -r clock_sync");
    else if (sum->error_ns + sum->comm_error_ns > sum->longest_window_ns / NOTABLE_SHARE)
        gt_tell_caveat(query, "the error of the clocks could move a rank's waiting by up to %s",
                       gt_label_time(sum->error_ns + sum->comm_error_ns).text);
}

void gt_tell_caveats(const gt_query *query, gt_interval stretch)
{
    gt_summary summary = gt_summarise(query, stretch, GT_LEADS_OF_NONE);
    gt_totals sum = gt_add_up(&summary);
    gt_tell_caveats_of(query, &sum);
    free(sum.causes.items);
    gt_summary_free(&summary);
}
