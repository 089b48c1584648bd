/* The default report: the finding, a bar for each rank, the top causes, and what limits them. */
#include "analysis/caveats.h"
#include "analysis/gtgaps/bars.h"
#include "analysis/gtgaps/reports.h"
#include "analysis/headline.h"
#include "analysis/time/phase.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

enum { TOP_CAUSES = 5 };

static char *ranks_with(const gt_summary *summary, const gt_cause_total *cause)
{
    gt_rank_list list = {0};
    for (size_t i = 0; i < summary->lines.count; i++) {
        const gt_line *line = &summary->lines.items[i];
        for (size_t c = 0; c < line->gpu_time.causes.count; c++) {
            const gt_cause_total *own = &line->gpu_time.causes.items[c];
            /* A rank with next to none of it would only blur where to look. */
            if (gt_shown_cause(own->cause) == gt_shown_cause(cause->cause) &&
                own->range == cause->range &&
                own->idle_ns >= cause->idle_ns / (10 * (int64_t)summary->lines.count))
                gt_rank_list_add(&list, line->rank->rank, line->rank->rank);
        }
    }
    return gt_rank_list_take(&list);
}

static void print_causes(const gt_query *query, const gt_summary *summary, const gt_totals *sum)
{
    static const gt_heading headings[] = {
        {"idle_ns", GT_TIME, false},          {"share", GT_WORDS, false},
        {"cause", GT_WORDS, false},           {"range", GT_WORDS, false},
        {"mainly on ranks", GT_WORDS, false}, {"most of all in", GT_WORDS, false}};
    puts("\nTop causes of idle time, summed over ranks:");
    gt_printer *printer = gt_printer_begin(GT_AS_COLUMN, headings, GT_COUNT(headings));
    gt_printer_optional(printer, "most of all in");
    for (size_t i = 0; i < sum->causes.count && i < TOP_CAUSES; i++) {
        const gt_cause_total *cause = &sum->causes.items[i];
        char *ranks = ranks_with(summary, cause);
        char *share = gt_format("%5s", gt_label_percent(cause->idle_ns, sum->idle_ns).text);
        char *lead = gt_describe_detail(query, cause->lead.detail, cause->lead.site);
        if (cause->lead.ns)
            gt_append(&lead, " (%d%%)", cause->lead.site.percent);
        gt_printer_row(printer, (gt_cell[]){gt_number(cause->idle_ns), gt_words(share),
                                            gt_words(gt_cause_names[cause->cause]),
                                            gt_words(gt_query_string(query, cause->range)),
                                            gt_words(ranks), gt_words(lead)});
        free(lead);
        free(share);
        free(ranks);
    }
    gt_printer_end(printer);
}

static void print_outside(const gt_query *query, const char *title, gt_interval stretch)
{
    gt_summary summary = gt_summarise(query, stretch, GT_LEADS_OF_CODE);
    gt_totals sum = gt_add_up(&summary);
    gt_label length = gt_label_time(gt_has_capture_gaps(query) ? sum.longest_window_ns
                                                               : stretch.to_ns - stretch.from_ns);
    if (sum.causes.count) {
        gt_cause_total largest = gt_largest_cause(&sum.causes);
        char *cause = gt_describe_cause(query, &largest);
        gt_print_paragraph("%s took %s, %s idle; largest cause: %s.", title, length.text,
                           gt_label_percent(sum.idle_ns, sum.gpu_window_ns).text, cause);
        free(cause);
    } else if (sum.ranks_with_wait) {
        gt_print_paragraph("%s took %s, %s of it MPI wait.", title, length.text,
                           gt_label_percent(sum.wait_ns, sum.mpi_window_ns).text);
    } else {
        gt_print_paragraph("%s took %s.", title, length.text);
    }
    free(sum.causes.items);
    gt_summary_free(&summary);
}

static void print_phases(const gt_query *query, gt_interval window, gt_interval phase)
{
    char *flags = gt_stretch_flags(phase);
    printf("\nThis is the repeating phase: %s\n", flags);
    free(flags);
    int64_t negligible_ns = (window.to_ns - window.from_ns) / 100;
    if (phase.from_ns - window.from_ns > negligible_ns)
        print_outside(query, "Start-up", (gt_interval){window.from_ns, phase.from_ns});
    if (window.to_ns - phase.to_ns > negligible_ns)
        print_outside(query, "Shutdown", (gt_interval){phase.to_ns, window.to_ns});
}

static void print_notes(const gt_query *query, const gt_totals *sum)
{
    gt_notes notes = gt_notes_on_ranks(query);
    bool has_unmatched = sum->unmatched_ns > sum->mpi_ns / 100;
    if (notes.count || has_unmatched || sum->error_ns)
        putchar('\n');
    for (size_t i = 0; i < notes.count; i++)
        gt_print_paragraph("%s", notes.items[i]);
    gt_notes_free(&notes);
    if (has_unmatched)
        gt_print_paragraph("For %s of the MPI time the partner's arrival is unknown, so the "
                           "wait may be that much longer.",
                           gt_label_percent(sum->unmatched_ns, sum->mpi_ns).text);
    if (sum->error_ns > 0)
        gt_print_paragraph("The clocks' error could move a rank's MPI wait by up to %s.",
                           gt_label_time(sum->error_ns).text);
    else if (sum->error_ns < 0)
        gt_print_paragraph(
            "Some waits rest on clocks of unknown error; see gtstats -r clock_sync.");
}

void gt_overview(const gt_request *request)
{
    /* What the user chose not to capture would drown the finding. */
    gt_query captured = request->query;
    captured.is_captured_only = true;
    const gt_query *query = &captured;
    gt_interval window = request->window, stretch = gt_main_stretch(query, window, GT_LARGE_SHARE);
    bool is_phase = gt_length(stretch) < gt_length(window);
    gt_summary summary = gt_summarise(query, stretch, GT_LEADS_OF_CODE);
    gt_totals sum = gt_add_up(&summary);

    char *headline = gt_headline(query, stretch, &sum, is_phase, NULL);
    gt_print_paragraph("%s", headline);
    free(headline);
    if (sum.longest_window_ns) {
        if (gt_captures_differ(query, window))
            gt_print_paragraph("The ranks were captured at different times. Each bar is of that "
                               "rank's own time; --from and --to choose a common one.");
        putchar('\n');
        gt_print_bars(query, &summary, sum.gpus > 0);
    }
    if (sum.causes.count)
        print_causes(query, &summary, &sum);
    if (is_phase)
        print_phases(query, window, stretch);
    print_notes(query, &sum);
    free(sum.causes.items);
    gt_summary_free(&summary);
}
