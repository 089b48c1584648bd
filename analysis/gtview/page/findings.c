#include "analysis/gtview/page/findings.h"

#include "analysis/each_rank.h"
#include "analysis/gtanalyze/diagnosis/advice.h"
#include "analysis/gtview/page/packet.h"

/* A delay is shown by the first wait in which it cost most, if possible one with the same deed. */
static void offer_place(gt_placed_finding *best, const gt_placed_finding *other)
{
    bool is_better = other->has_same_deed != best->has_same_deed ? other->has_same_deed
                     : other->lost_ns != best->lost_ns           ? other->lost_ns > best->lost_ns
                                                       : other->when.to_ns < best->when.to_ns;
    if (other->lost_ns > 0 && is_better)
        *best = *other;
}

typedef struct {
    gt_findings *findings;
    gt_interval window;
    const gt_verdict *verdicts[GT_MOST_FINDINGS]; /* NULL for all but delays */
} search;

typedef struct {
    const search *all;
    gt_placed_finding best[GT_MOST_FINDINGS];
} rank_search;

static void take_wait(void *context, const gt_traced_wait *wait)
{
    rank_search *own = context;
    for (size_t i = 0; i < GT_MOST_FINDINGS; i++) {
        const gt_verdict *verdict = own->all->verdicts[i];
        if (!verdict || wait->root.rank != verdict->rank ||
            (verdict->finding.range && wait->root.deed.range != verdict->finding.range))
            continue;
        gt_interval phase = own->all->findings->diagnosis.phases[verdict->phase];
        int64_t inside_ns =
            gt_min(wait->arrival_ns, phase.to_ns) - gt_max(wait->start_ns, phase.from_ns);
        offer_place(
            &own->best[i],
            &(gt_placed_finding){verdict, (int32_t)wait->rank, wait->late_rank,
                                 (gt_interval){wait->start_ns, wait->arrival_ns},
                                 gt_min(wait->lost_ns, inside_ns),
                                 gt_deed_hash(wait->root.deed) == gt_deed_hash(verdict->deed)});
    }
}

static void search_rank(void *context, const gt_rank_row *rank, void *result)
{
    rank_search *own = result;
    own->all = context;
    gt_blame_visit_waits(own->all->findings->diagnosis.blame, own->all->window, rank, take_wait,
                         own);
}

static void take_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    for (size_t i = 0; i < GT_MOST_FINDINGS; i++)
        offer_place(&((search *)context)->findings->top[i], &((rank_search *)result)->best[i]);
}

static void place_delays(gt_findings *findings, const gt_request *request)
{
    search all = {findings, .window = request->window};
    for (size_t i = 0; i < findings->count; i++)
        all.verdicts[i] = findings->top[i].verdict->is_delay ? findings->top[i].verdict : NULL;
    gt_each_rank(&request->query, &(gt_rank_job){"placing the findings", search_rank, take_rank,
                                                 &all, .result_size = sizeof(rank_search)});
}

static gt_placed_finding place(const gt_query *query, const gt_diagnosis *diagnosis,
                               const gt_verdict *verdict)
{
    gt_interval phase = diagnosis->phases[verdict->phase];
    phase = (gt_interval){gt_max(phase.from_ns, query->limits.from_ns),
                          gt_min(phase.to_ns, query->limits.to_ns)};
    return (gt_placed_finding){
        verdict, verdict->rank < 0 ? gt_query_next_rank(query, NULL)->rank : verdict->rank, -1,
        .when = gt_length(verdict->peak) ? verdict->peak : phase};
}

void gt_findings_make(gt_findings *findings, const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_choice choice = gt_choose_rules(NULL, NULL);
    *findings = (gt_findings){.diagnosis = gt_diagnose(request, &choice, true)};
    const gt_diagnosis *diagnosis = &findings->diagnosis;
    for (size_t i = 0; i < diagnosis->verdicts.count && findings->count < GT_MOST_FINDINGS; i++)
        if (gt_verdict_counts(diagnosis, &diagnosis->verdicts.items[i]))
            findings->top[findings->count++] =
                place(query, diagnosis, &diagnosis->verdicts.items[i]);
    place_delays(findings, request);
}

void gt_findings_free(gt_findings *findings)
{
    gt_diagnosis_free(&findings->diagnosis);
}

static void put_finding(FILE *out, const gt_request *request, const gt_diagnosis *diagnosis,
                        const gt_placed_finding *one)
{
    static const char *const phases[GT_PHASES] = {"", "start-up", "shutdown"};
    const gt_verdict *verdict = one->verdict;
    const gt_finding *finding = &verdict->finding;
    char *command = gt_command_for(request, diagnosis, finding->rule->command, verdict->phase);
    fprintf(out, "{\"rule\":\"%s\"", finding->rule->name);
    gt_json_text(out, "text", finding->text);
    char *advice = gt_advice_for(&request->query, verdict);
    gt_json_text(out, "advice", advice);
    free(advice);
    gt_json_text(out, "command", command);
    gt_json_text(out, "ranks", finding->ranks);
    gt_json_text(out, "phase", phases[verdict->phase]);
    gt_json_number(out, "cost", finding->cost_ns);
    gt_json_number(out, "gain", verdict->replayed_gain_ns);
    gt_json_number(out, "of",
                   verdict->phase == GT_MAIN_PHASE ? diagnosis->totals.longest_window_ns : -1);
    gt_json_number(out, "rank", one->rank);
    gt_json_number(out, "culprit", verdict->is_delay ? verdict->rank : -1);
    gt_json_number(out, "from", one->when.from_ns);
    gt_json_number(out, "to", one->when.to_ns);
    fputc('}', out);
    free(command);
}

void gt_put_findings(FILE *out, const gt_request *request, const gt_findings *findings)
{
    const gt_diagnosis *diagnosis = &findings->diagnosis;
    size_t in_main_phase = 0, all = 0;
    fputs(",\"findings\":[", out);
    for (size_t i = 0; i < findings->count; i++) {
        fputs(i ? "," : "", out);
        put_finding(out, request, diagnosis, &findings->top[i]);
        in_main_phase += findings->top[i].verdict->phase == GT_MAIN_PHASE;
    }
    fputc(']', out);
    for (size_t i = 0; i < diagnosis->verdicts.count; i++)
        all += gt_verdict_counts(diagnosis, &diagnosis->verdicts.items[i]);
    gt_json_number(out, "moreFindings", (int64_t)(all - findings->count));
    char *lead = diagnosis->totals.longest_window_ns
                     ? gt_diagnosis_headline(request, diagnosis, in_main_phase)
                     : gt_strdup("");
    gt_json_text(out, "lead", lead);
    free(lead);
}
