/* Prints a diagnosis: one page for people, or a row for each finding. */
#include "analysis/caveats.h"
#include "analysis/gtanalyze/diagnosis/advice.h"
#include "analysis/gtanalyze/ncu.h"
#include "analysis/headline.h"
#include "analysis/meters.h"
#include "analysis/time/phase.h"
#include "util/rank_words.h"

#include <string.h>

enum { FINDINGS_IN_FULL = 4, MENTIONED = 5, MENTIONED_SHARE = 100, INDENT = 3 };

static const char *const phase_names[GT_PHASES] = {"main", "start_up", "shutdown"};
static const char *const phase_titles[GT_PHASES] = {"", "Start-up", "Shutdown"};

char *gt_command_for(const gt_request *request, const gt_diagnosis *diagnosis, const char *command,
                     gt_phase phase)
{
    char *flags = diagnosis->has_phase ? gt_stretch_flags(diagnosis->phases[phase]) : gt_strdup("");
    char *text = gt_format("%s %s%s%s", command, flags, *flags ? " " : "", request->inputs);
    free(flags);
    return text;
}

static void print_rows(const gt_request *request, const gt_diagnosis *diagnosis)
{
    static const gt_heading headings[] = {
        {"rule", GT_WORDS, false},           {"cost_ns", GT_TIME, false},
        {"ranks", GT_WORDS, false},          {"range", GT_WORDS, false},
        {"finding", GT_WORDS, false},        {"advice", GT_WORDS, false},
        {"command", GT_WORDS, false},        {"phase", GT_WORDS, false},
        {"replayed_gain_ns", GT_TIME, false}};
    const gt_query *query = &request->query;
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    for (size_t i = 0; i < diagnosis->verdicts.count; i++) {
        const gt_verdict *verdict = &diagnosis->verdicts.items[i];
        const gt_finding *finding = &verdict->finding;
        char *command = gt_command_for(request, diagnosis, finding->rule->command, verdict->phase);
        char *advice = gt_advice_for(query, verdict);
        if (gt_verdict_counts(diagnosis, verdict))
            gt_printer_row(printer,
                           (gt_cell[]){gt_words(finding->rule->name), gt_number(finding->cost_ns),
                                       gt_words(finding->ranks),
                                       gt_words(gt_query_string(query, finding->range)),
                                       gt_words(finding->text), gt_words(advice), gt_words(command),
                                       gt_words(phase_names[verdict->phase]),
                                       gt_unless_negative(verdict->replayed_gain_ns)});
        free(advice);
        free(command);
    }
    gt_printer_end(printer);
}

static void print_verdict(const gt_request *request, const gt_diagnosis *diagnosis,
                          const gt_verdict *verdict, size_t number)
{
    const gt_finding *finding = &verdict->finding;
    char *ranks = gt_name_ranks(finding->ranks, 30);
    printf("\n%zu. %s, %s: costs up to %s", number, finding->rule->name, ranks,
           gt_label_time(finding->cost_ns).text);
    if (verdict->phase == GT_MAIN_PHASE)
        printf(" (%s)",
               gt_label_percent(finding->cost_ns, diagnosis->totals.longest_window_ns).text);
    putchar('\n');
    if (verdict->replayed_gain_ns < 0)
        gt_print_indented(INDENT, "%s", finding->text);
    else
        gt_print_indented(INDENT, "%s By a replay, removing that saves about %s.", finding->text,
                          gt_label_time(verdict->replayed_gain_ns).text);
    const gt_verdict *first = diagnosis->verdicts.items;
    while (first->finding.rule != finding->rule)
        first++;
    free(ranks);
    if (first != verdict)
        return;
    char *advice = gt_advice_for(&request->query, verdict);
    gt_print_indented(INDENT, "Try: %s", advice);
    free(advice);
    char *command = gt_command_for(request, diagnosis, finding->rule->command, verdict->phase);
    printf("%*sMore: %s\n", INDENT, "", command);
    free(command);
}

/* A lack of findings is good news only if the job is known well enough. */
static const char *why_no_all_clear(const gt_request *request, const gt_diagnosis *diagnosis)
{
    const gt_totals *sum = &diagnosis->totals;
    int64_t least_ns = diagnosis->least_ns[GT_MAIN_PHASE];
    for (size_t i = 0; i < diagnosis->verdicts.count; i++)
        if (gt_verdict_counts(diagnosis, &diagnosis->verdicts.items[i]))
            return "time was lost outside it";
    if (diagnosis->remarks[GT_RULE_bad_placement])
        return "some ranks are badly placed";
    if (!gt_job_has_exited(&request->query))
        return "the job did not finish; gtanalyze --hang shows where it stood";
    int64_t ranks = gt_max(sum->mpi_window_ns / sum->longest_window_ns, 1);
    if (sum->unmatched_ns + sum->unrecorded_ns + sum->polling_ns > ranks * least_ns ||
        sum->unknown_ns + sum->comm_unmatched_ns > gt_max((int64_t)sum->gpus, 1) * least_ns)
        return "too much is unknown to call it healthy";
    return NULL;
}

char *gt_diagnosis_headline(const gt_request *request, const gt_diagnosis *diagnosis, size_t count)
{
    const gt_totals *sum = &diagnosis->totals;
    char *text = gt_format("In the %s (%s)", diagnosis->has_phase ? "repeating phase" : "window",
                           gt_label_time(sum->longest_window_ns).text);
    if (sum->gpus)
        gt_append(&text, ", a rank's GPU was idle or waiting for %s of the time",
                  gt_label_percent(sum->idle_ns + sum->comm_wait_ns, sum->gpu_window_ns).text);
    else if (sum->mpi_window_ns)
        gt_append(&text, ", MPI took %s of the time",
                  gt_label_percent(sum->mpi_ns, sum->mpi_window_ns).text);
    else
        gt_append(&text, ", neither GPU work nor MPI calls were recorded");
    if (count)
        gt_append(&text, ". %s",
                  count > 1 ? "The findings, costliest first:" : "There is one finding:");
    else if (why_no_all_clear(request, diagnosis))
        gt_append(&text, ". There is no finding for that time, but %s.",
                  why_no_all_clear(request, diagnosis));
    else
        gt_append(&text, ". There is nothing significant: no finding costs %s or more.",
                  gt_label_time(diagnosis->least_ns[GT_MAIN_PHASE]).text);
    return text;
}

static void mention_rest(const gt_diagnosis *diagnosis, size_t first)
{
    int64_t window_ns = diagnosis->totals.longest_window_ns;
    char *text = gt_strdup("");
    for (size_t i = first; i < diagnosis->verdicts.count && i < first + MENTIONED; i++) {
        const gt_verdict *verdict = &diagnosis->verdicts.items[i];
        if (verdict->phase == GT_MAIN_PHASE &&
            (verdict->finding.cost_ns >= window_ns / MENTIONED_SHARE ||
             gt_verdict_counts(diagnosis, verdict)))
            gt_append(&text, "%s%s %s", *text ? ", " : "", verdict->finding.rule->name,
                      gt_label_percent(verdict->finding.cost_ns, window_ns).text);
    }
    if (*text) {
        putchar('\n');
        gt_print_paragraph("Smaller: %s. -r RULE shows each.", text);
    }
    free(text);
}

static void print_outside(const gt_request *request, const gt_diagnosis *diagnosis, gt_phase phase)
{
    int64_t length_ns = gt_length(diagnosis->phases[phase]);
    if (length_ns <= gt_length(request->window) / MENTIONED_SHARE)
        return;
    char *command = gt_command_for(request, diagnosis, "gtanalyze", phase);
    printf("\n%s took %s more: %s\n", phase_titles[phase], gt_label_time(length_ns).text, command);
    free(command);
    for (size_t i = 0; i < diagnosis->verdicts.count; i++) {
        const gt_verdict *verdict = &diagnosis->verdicts.items[i];
        if (verdict->phase != phase || !gt_verdict_counts(diagnosis, verdict))
            continue;
        gt_print_indented(INDENT, "%s, %s: %s", verdict->finding.rule->name,
                          gt_label_time(verdict->finding.cost_ns).text, verdict->finding.text);
        return;
    }
}

static void print_hardware(const gt_request *request, const gt_diagnosis *diagnosis)
{
    for (int r = 0; r < GT_RULE_COUNT; r++) {
        if (!diagnosis->remarks[r])
            continue;
        putchar('\n');
        gt_print_paragraph("%s, at an unknown cost: %s", gt_rules[r]->name, diagnosis->remarks[r]);
        gt_print_indented(INDENT, "Try: %s", gt_rules[r]->advice);
    }
    char *energy = gt_idle_energy_words(&request->query, diagnosis->phases[GT_MAIN_PHASE]);
    if (energy) {
        putchar('\n');
        gt_print_paragraph("%s", energy);
    }
    free(energy);
}

/* On one line however long, so that it can be pasted. */
static void print_ncu(const gt_request *request, const gt_diagnosis *diagnosis)
{
    char *line = gt_ncu_advice(&request->query, diagnosis->phases[GT_MAIN_PHASE]);
    if (line)
        printf("\nTo look inside the top kernel, run this after your launcher:\n%*s%s\n", INDENT,
               "", line);
    free(line);
}

static void print_page(const gt_request *request, const gt_diagnosis *diagnosis)
{
    const gt_verdict *all = diagnosis->verdicts.items;
    size_t count = 0;
    while (count < diagnosis->verdicts.count && count < FINDINGS_IN_FULL &&
           all[count].phase == GT_MAIN_PHASE && gt_verdict_counts(diagnosis, &all[count]))
        count++;
    if (!diagnosis->totals.longest_window_ns) {
        char *words = gt_empty_window_words(&request->query);
        gt_print_paragraph("%s", words);
        free(words);
        return;
    }
    char *headline = gt_diagnosis_headline(request, diagnosis, count);
    char *sharing = gt_sharing_words(&request->query, diagnosis->phases[GT_MAIN_PHASE], "the time");
    gt_print_paragraph("%s%s", sharing ? sharing : "", headline);
    free(sharing);
    free(headline);
    for (size_t i = 0; i < count; i++)
        print_verdict(request, diagnosis, &all[i], i + 1);
    mention_rest(diagnosis, count);
    print_hardware(request, diagnosis);
    print_outside(request, diagnosis, GT_START_UP);
    print_outside(request, diagnosis, GT_SHUTDOWN);
    print_ncu(request, diagnosis);
}

void gt_print_diagnosis(const gt_request *request, const gt_choice *choice,
                        const gt_diagnosis *diagnosis)
{
    if (request->query.style == GT_AS_COLUMN)
        print_page(request, diagnosis);
    else
        print_rows(request, diagnosis);
    for (int r = 0; r < GT_RULE_COUNT && !choice->has_all && !diagnosis->totals.gpus; r++)
        if (choice->is_chosen[r] && gt_rule_needs_gpu(gt_rules[r]))
            gt_tell_caveat(&request->query, "there is no GPU data for %s to look at",
                           gt_rules[r]->name);
    for (int r = 0; r < GT_RULE_COUNT && !choice->has_all; r++)
        if (diagnosis->lacking[r])
            gt_tell_caveat(&request->query, "for %s, %s", gt_rules[r]->name, diagnosis->lacking[r]);
    if (request->query.range)
        gt_tell_caveat(&request->query, "--range keeps the time lost within that range, and not "
                                        "the waiting that it causes elsewhere");
    gt_tell_caveats_of(&request->query, &diagnosis->totals);
}
