/* The default report: the finding, a bar for each rank, the top causes, and what limits them. */
#include "analysis/gtgaps/bars.h"
#include "analysis/gtgaps/phase.h"
#include "analysis/gtgaps/reports.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

enum { TOP_CAUSES = 5, MOST_NOTES = 6 };

/* Sums over a summary's lines. */
typedef struct {
    int64_t longest_window_ns;
    size_t gpus, ranks_with_wait;
    int64_t gpu_window_ns, idle_ns, unknown_ns, idle_in_wait_ns;
    int64_t mpi_window_ns, mpi_ns, wait_ns, unmatched_ns, error_ns;
    gt_causes causes;
} totals;

static totals add_up(const gt_summary *summary)
{
    totals sum = {0};
    for (size_t i = 0; i < summary->lines.count; i++) {
        const gt_line *line = &summary->lines.items[i];
        sum.longest_window_ns = gt_max(sum.longest_window_ns, line->window_ns);
        sum.gpus += line->has_gpu;
        sum.gpu_window_ns += line->has_gpu ? line->window_ns : 0;
        sum.idle_ns += line->gpu_time.idle_ns;
        sum.unknown_ns += line->gpu_time.unknown_ns;
        sum.idle_in_wait_ns += line->gpu_time.idle_in_wait_ns;
        for (size_t c = 0; c < line->gpu_time.causes.count; c++)
            gt_push(&sum.causes, line->gpu_time.causes.items[c]);
        if (!line->is_first_of_rank || line->rank->mpi_state == GT_MPI_NOT_RECORDED)
            continue;
        const gt_mpi_time *mpi = &line->mpi_time;
        sum.ranks_with_wait += line->rank->mpi_state == GT_MPI_RECORDED;
        sum.mpi_window_ns += line->window_ns;
        sum.mpi_ns += mpi->total_ns;
        sum.wait_ns += mpi->wait_ns;
        sum.unmatched_ns += mpi->unmatched_ns;
        sum.error_ns = sum.error_ns < 0 || mpi->error_ns < 0 ? GT_UNKNOWN
                                                             : gt_max(sum.error_ns, mpi->error_ns);
    }
    gt_causes_tidy(&sum.causes);
    return sum;
}

/* Where ranks share a GPU, each is idle while another runs, so the device's figure comes first. */
static bool write_sharing(FILE *out, const gt_query *query, gt_interval stretch, const char *when)
{
    gt_device_times devices = gt_measure_devices(query, stretch);
    int64_t window_ns = 0, idle_ns = 0;
    bool is_shared = false;
    for (size_t i = 0; i < devices.count; i++) {
        is_shared = is_shared || devices.items[i].rank_count > 1;
        window_ns += devices.items[i].window_ns;
        idle_ns += devices.items[i].idle_ns;
    }
    gt_label share = gt_label_percent(idle_ns, window_ns);
    if (is_shared && devices.count == 1)
        fprintf(out, "The GPU, shared by ranks %.60s, sat idle for %s of %s. ",
                devices.items[0].ranks, share.text, when);
    else if (is_shared)
        fprintf(out, "The %zu GPUs, which ranks share, sat idle for %s of %s. ", devices.count,
                share.text, when);
    gt_device_times_free(&devices);
    return is_shared;
}

static void write_gpu_finding(FILE *out, const gt_query *query, gt_interval stretch,
                              const totals *sum, const char *when)
{
    gt_label share = gt_label_percent(sum->idle_ns, sum->gpu_window_ns);
    if (write_sharing(out, query, stretch, when))
        fprintf(out, "On average a rank had no work of its own running for %s of the time",
                share.text);
    else
        fprintf(out, "The %s sat idle for %s of %s", sum->gpus > 1 ? "GPUs" : "GPU", share.text,
                when);
    if (sum->idle_in_wait_ns)
        fprintf(out, ", and %s of that was spent waiting in MPI",
                gt_label_percent(sum->idle_in_wait_ns, sum->idle_ns).text);
    if (sum->causes.count && sum->idle_in_wait_ns < sum->causes.items[0].idle_ns) {
        char *cause =
            gt_describe_cause(query, sum->causes.items[0].cause, sum->causes.items[0].range);
        fprintf(out, "; the largest cause was %s (%s)", cause,
                gt_label_percent(sum->causes.items[0].idle_ns, sum->idle_ns).text);
        free(cause);
    }
    fputs(". ", out);
    if (sum->unknown_ns)
        fprintf(out, "For another %s of the time, GPU records are missing. ",
                gt_label_percent(sum->unknown_ns, sum->gpu_window_ns).text);
}

static void write_mpi_finding(FILE *out, const totals *sum, const char *when)
{
    if (sum->ranks_with_wait)
        fprintf(out, "The ranks waited in MPI for %s of %s. ",
                gt_label_percent(sum->wait_ns, sum->mpi_window_ns).text, when);
    else if (sum->mpi_window_ns)
        fprintf(out, "MPI took %s of %s. ", gt_label_percent(sum->mpi_ns, sum->mpi_window_ns).text,
                when);
    else
        fputs("Neither GPU work nor MPI calls were recorded. ", out);
}

/* Only the direct wait: the rank named here may have been waiting for yet another. */
static void write_awaited(FILE *out, const gt_query *query, const gt_summary *summary,
                          const totals *sum)
{
    gt_awaited most = {0};
    size_t position = 0;
    for (const gt_awaited *late; (late = gt_map_next(&summary->awaited, &position));)
        if (late->wait_ns > most.wait_ns ||
            (late->wait_ns == most.wait_ns && late->rank < most.rank))
            most = *late;
    if (sum->wait_ns < sum->mpi_window_ns / 20 || most.wait_ns <= sum->wait_ns / 2)
        return;
    fprintf(out, "%s of the MPI wait was for rank %d",
            gt_label_percent(most.wait_ns, sum->wait_ns).text, most.rank);
    for (size_t i = 0; i < summary->lines.count; i++) {
        const gt_line *line = &summary->lines.items[i];
        const gt_cause_total *own = line->gpu_time.causes.items;
        if (line->rank->rank != most.rank || !line->is_first_of_rank ||
            !line->gpu_time.causes.count || own->idle_ns < line->window_ns / 10)
            continue;
        char *cause = gt_describe_cause(query, own->cause, own->range);
        fprintf(out, ", whose own largest cause was %s (%s)", cause,
                gt_label_time(own->idle_ns).text);
        free(cause);
    }
    fputs(".", out);
}

static void print_finding(const gt_query *query, gt_interval stretch, const gt_summary *summary,
                          const totals *sum, bool is_phase)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        gt_die("out of memory");
    char *when = gt_format("the %s (%s)", is_phase ? "repeating phase" : "window",
                           gt_label_time(sum->longest_window_ns).text);
    if (sum->gpus)
        write_gpu_finding(out, query, stretch, sum, when);
    else
        write_mpi_finding(out, sum, when);
    write_awaited(out, query, summary, sum);
    fclose(out);
    gt_print_paragraph("%s", text);
    free(when);
    free(text);
}

static char *ranks_with(const gt_summary *summary, const gt_cause_total *cause)
{
    gt_rank_list list = {0};
    for (size_t i = 0; i < summary->lines.count; i++) {
        const gt_line *line = &summary->lines.items[i];
        for (size_t c = 0; c < line->gpu_time.causes.count; c++) {
            const gt_cause_total *own = &line->gpu_time.causes.items[c];
            /* A rank with next to none of it would only blur where to look. */
            if (own->cause == cause->cause && own->range == cause->range &&
                own->idle_ns >= cause->idle_ns / (10 * (int64_t)summary->lines.count))
                gt_rank_list_add(&list, line->rank->rank, line->rank->rank);
        }
    }
    return gt_rank_list_take(&list);
}

static void print_causes(const gt_query *query, const gt_summary *summary, const totals *sum)
{
    static const gt_heading headings[] = {{"idle_ns", GT_TIME, false},
                                          {"share", GT_WORDS, false},
                                          {"cause", GT_WORDS, false},
                                          {"range", GT_WORDS, false},
                                          {"mainly on ranks", GT_WORDS, false}};
    puts("\nTop causes of idle time, summed over ranks:");
    gt_printer *printer = gt_printer_begin(GT_AS_COLUMN, headings, GT_COUNT(headings));
    for (size_t i = 0; i < sum->causes.count && i < TOP_CAUSES; i++) {
        const gt_cause_total *cause = &sum->causes.items[i];
        char *ranks = ranks_with(summary, cause);
        char *share = gt_format("%5s", gt_label_percent(cause->idle_ns, sum->idle_ns).text);
        gt_printer_row(printer, (gt_cell[]){gt_number(cause->idle_ns), gt_words(share),
                                            gt_words(gt_cause_names[cause->cause]),
                                            gt_words(gt_query_string(query, cause->range)),
                                            gt_words(ranks)});
        free(share);
        free(ranks);
    }
    gt_printer_end(printer);
}

static void print_outside(const gt_query *query, const char *title, gt_interval stretch)
{
    gt_summary summary = gt_summarise(query, stretch);
    totals sum = add_up(&summary);
    gt_label length = gt_label_time(stretch.to_ns - stretch.from_ns);
    if (sum.causes.count) {
        char *cause =
            gt_describe_cause(query, sum.causes.items[0].cause, sum.causes.items[0].range);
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
    long long from_us = phase.from_ns / GT_US, to_us = phase.to_ns / GT_US;
    printf("\nThis is the repeating phase: --from %lld.%06llds --to %lld.%06llds\n",
           from_us / 1000000, from_us % 1000000, to_us / 1000000, to_us % 1000000);
    int64_t negligible_ns = (window.to_ns - window.from_ns) / 100;
    if (phase.from_ns - window.from_ns > negligible_ns)
        print_outside(query, "Start-up", (gt_interval){window.from_ns, phase.from_ns});
    if (window.to_ns - phase.to_ns > negligible_ns)
        print_outside(query, "Shutdown", (gt_interval){phase.to_ns, window.to_ns});
}

typedef struct {
    char *text;
    gt_rank_list ranks;
} shared_note;

static void print_notes(const gt_query *query, const totals *sum)
{
    shared_note notes[MOST_NOTES];
    size_t count = 0;
    bool has_more = false;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        char *text = gt_rank_note(query, rank);
        size_t i = 0;
        while (i < count && strcmp(notes[i].text, text) != 0)
            i++;
        if (*text && i == count && count < MOST_NOTES)
            notes[count++] = (shared_note){gt_strdup(text), {0}};
        if (i < count)
            gt_rank_list_add(&notes[i].ranks, rank->rank, rank->rank);
        has_more = has_more || (*text && i == MOST_NOTES);
        free(text);
    }
    bool has_unmatched = sum->unmatched_ns > sum->mpi_ns / 100;
    if (count || has_unmatched || sum->error_ns)
        putchar('\n');
    for (size_t i = 0; i < count; i++) {
        char *ranks = gt_rank_list_take(&notes[i].ranks);
        gt_print_paragraph("Rank%s %s: %s.", strpbrk(ranks, ",-") ? "s" : "", ranks, notes[i].text);
        free(ranks);
        free(notes[i].text);
    }
    if (has_more)
        gt_print_paragraph("Other ranks have notes too; -f table gives all.");
    if (has_unmatched)
        gt_print_paragraph("For %s of the MPI time the partner was not recorded, so the wait may "
                           "be that much longer.",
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
    const gt_query *query = &request->query;
    gt_interval window = request->window;
    gt_interval phase = query->is_narrowed ? window : gt_repeating_phase(query, window);
    bool is_phase = phase.from_ns != window.from_ns || phase.to_ns != window.to_ns;
    gt_interval stretch = {gt_max(phase.from_ns, window.from_ns),
                           gt_min(phase.to_ns, window.to_ns)};
    gt_summary summary = gt_summarise(query, stretch);
    totals sum = add_up(&summary);

    if (sum.longest_window_ns) {
        print_finding(query, stretch, &summary, &sum, is_phase);
        putchar('\n');
        gt_print_bars(query, &summary, sum.gpus > 0);
    } else {
        gt_print_paragraph("There is nothing to report: no chosen rank %s in the window.",
                           query->range ? "had that range open" : "was recording");
    }
    if (sum.causes.count)
        print_causes(query, &summary, &sum);
    if (is_phase)
        print_phases(query, window, phase);
    print_notes(query, &sum);
    free(sum.causes.items);
    gt_summary_free(&summary);
}
