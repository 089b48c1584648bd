#include "analysis/gtanalyze/diagnosis/diagnosis.h"

#include "analysis/gtanalyze/diagnosis/claims.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/time/phase.h"

#include <string.h>

enum { APART_SHARE = 20 }; /* start-up and shutdown are kept apart from a twentieth on */

typedef struct {
    const gt_request *request;
    const gt_choice *choice;
    gt_diagnosis *diagnosis;
    gt_phase phase;
    int64_t length_ns, least_ns;
} inquiry;

static gt_verdict *add_verdict(const inquiry *at, gt_finding finding)
{
    finding.cost_ns = gt_min(finding.cost_ns, at->length_ns);
    gt_push(&at->diagnosis->verdicts, (gt_verdict){finding, at->phase, GT_UNKNOWN, .rank = -1});
    return &at->diagnosis->verdicts.items[at->diagnosis->verdicts.count - 1];
}

static void place_verdict(gt_verdict *verdict, const gt_entry_of_rank *entry)
{
    verdict->rank = entry->rank;
    verdict->peak = entry->peak;
}

static const gt_rule *judge(const gt_choice *choice, const gt_delay *delay)
{
    const gt_rule *best = NULL;
    for (int r = 0, best_fit = 0; r < GT_RULE_COUNT; r++) {
        int fit = choice->is_chosen[r] && gt_rules[r]->fits ? gt_rules[r]->fits(delay) : 0;
        best = fit > best_fit ? gt_rules[r] : best;
        best_fit = fit > best_fit ? fit : best_fit;
    }
    return best;
}

static bool wants_delays(const gt_choice *choice)
{
    bool is_wanted = false;
    for (int r = 0; r < GT_RULE_COUNT; r++)
        is_wanted = is_wanted || (choice->is_chosen[r] && gt_rules[r]->fits);
    return is_wanted;
}

/* Only those that a chosen rule takes; false if no such rule was chosen. */
static bool find_delays(const inquiry *at, gt_delays *delays)
{
    if (!wants_delays(at->choice))
        return false;
    const gt_blame_sums *sums =
        gt_blame_add_up(at->diagnosis->blame, at->diagnosis->phases[at->phase]);
    *delays = gt_find_delays(&at->request->query, sums, at->choice, at->least_ns);
    size_t kept = 0;
    for (size_t i = 0; i < delays->count; i++) {
        if (judge(at->choice, &delays->items[i]))
            delays->items[kept++] = delays->items[i];
        else
            free(delays->items[i].culprits.items);
    }
    delays->count = kept;
    return true;
}

/* As far as the culprit spent that much longer in it than the other ranks did. */
static bool explains(const gt_account *account, const gt_delay *delay, size_t rank_count)
{
    if (account->rule > GT_RULE_straggler || gt_rules[account->rule]->find || account->is_pooled ||
        delay->is_pooled || account->range != delay->deeds.first.range)
        return false;
    int64_t own_ns = 0, others_ns = 0;
    for (size_t i = 0; i < account->entries.count; i++)
        *(account->entries.items[i].rank == delay->top ? &own_ns : &others_ns) +=
            account->entries.items[i].ns;
    return own_ns - others_ns / gt_max((int64_t)rank_count - 1, 1) >= delay->cost_ns / 10 * 6;
}

static void add_account(const inquiry *at, const gt_account *account, const gt_delays *delays)
{
    const gt_query *query = &at->request->query;
    const gt_entry_of_rank *largest = gt_largest_entry(account);
    gt_rank_list list = {0};
    int32_t last = -1;
    for (size_t i = 0; i < account->entries.count; i++)
        if (account->entries.items[i].ns >= largest->ns / 2 &&
            account->entries.items[i].rank != last) {
            last = account->entries.items[i].rank;
            gt_rank_list_add(&list, last, last);
        }
    gt_finding finding = {gt_rules[account->rule], largest->ns, gt_rank_list_take(&list),
                          .range = account->range};
    gt_evidence evidence = {largest->ns, largest->events, largest->bytes, account->deed,
                            gt_short_name(query, account->deed.detail)};
    char *range = gt_printable(gt_query_string(query, account->range), 40);
    char *what = finding.rule->describe(query, &evidence);
    bool are_several = strpbrk(finding.ranks, ",-");
    finding.text = gt_format(account->range       ? "In range '%s', rank"
                             : account->is_pooled ? "%sOver several ranges, rank"
                                                  : "%sRank",
                             range);
    gt_append(&finding.text, " %d lost %s %s%s", largest->rank, gt_label_time(largest->ns).text,
              what, are_several ? " The other ranks named lost at least half as much." : "");
    for (size_t i = 0; i < delays->count; i++)
        if (explains(account, &delays->items[i], query->rank_count))
            gt_append(&finding.text, " Other ranks waited for it.");
    gt_verdict *verdict = add_verdict(at, finding);
    verdict->deed = account->deed;
    place_verdict(verdict, largest);
    free(what);
    free(range);
    free(evidence.name);
}

/* Takes the culprits' range away, as --what-if does. If the delay is only a part of it, which
 * instances have that part is not known. */
static void replay_without(const inquiry *at, const gt_delay *delay, gt_verdict *verdict)
{
    const gt_query *query = &at->request->query;
    gt_interval span = gt_replay_span(query, at->diagnosis->phases[at->phase]);
    gt_window times = gt_range_window(query, gt_query_find_rank(query, delay->top),
                                      delay->deeds.first.range, span);
    int64_t length_ns = gt_window_length(&times);
    free(times.items);
    if (delay->cost_ns < length_ns / 20 * 17)
        return;
    gt_change change = {delay->deeds.first.range, .ranks = verdict->finding.ranks, .factor = 0};
    gt_scenario scenario = GT_AS_MEASURED;
    gt_push(&scenario.changes, change);
    verdict->replayed_gain_ns =
        gt_clamp(gt_length(span) - gt_replay(query, span, &scenario), 0, verdict->finding.cost_ns);
    free(scenario.changes.items);
}

static void add_delay(const inquiry *at, const gt_delay *delay, bool is_largest)
{
    const gt_query *query = &at->request->query;
    gt_rank_list list = {0};
    for (size_t i = 0; i < delay->culprits.count; i++)
        gt_rank_list_add(&list, delay->culprits.items[i], delay->culprits.items[i]);
    gt_finding finding = {judge(at->choice, delay), delay->cost_ns, gt_rank_list_take(&list),
                          .range = delay->is_pooled ? 0 : delay->deeds.first.range};
    const gt_totals *totals = &at->diagnosis->totals;
    char *why = finding.rule->explain(query, delay);
    if (at->phase != GT_MAIN_PHASE || query->chosen.count)
        finding.text = gt_format("Ranks waited %s", why);
    else
        finding.text =
            gt_format("%s of all %s time was lost in waiting %s",
                      gt_label_percent(delay->wait_ns,
                                       totals->gpus ? totals->gpu_window_ns : totals->mpi_window_ns)
                          .text,
                      totals->gpus && !gt_job_shares_gpus(query) ? "GPU" : "ranks'", why);
    free(why);
    gt_verdict *verdict = add_verdict(at, finding);
    verdict->rank = delay->top;
    verdict->is_delay = true;
    verdict->deed = delay->deeds.first;
    if (is_largest && delay->cost_ns >= at->least_ns && finding.range && !delay->is_moving &&
        !delay->is_chain && !query->range && gt_has_dependencies(query))
        replay_without(at, delay, verdict);
}

static void add_delays(const inquiry *at, const gt_delays *delays, const gt_ledger *ledger)
{
    int64_t largest_ns = 0;
    for (size_t d = 0; d < delays->count; d++)
        largest_ns = gt_max(largest_ns, delays->items[d].cost_ns);
    for (const gt_delay *delay = delays->items; delay < delays->items + delays->count; delay++) {
        bool is_explained = false;
        for (size_t i = 0; i < ledger->accounts.count; i++)
            is_explained |=
                explains(&ledger->accounts.items[i], delay, at->request->query.rank_count);
        if (!is_explained)
            add_delay(at, delay, delay->cost_ns == largest_ns);
    }
}

static void add_own_finding(const inquiry *at, int rule, const gt_ledger *ledger)
{
    gt_finding finding = {.rule = gt_rules[rule]};
    if (!finding.rule->find(&at->request->query, at->diagnosis->phases[at->phase], &finding))
        return;
    gt_verdict *verdict = add_verdict(at, finding);
    int64_t most_ns = 0;
    if (!finding.rule->claims)
        verdict->rank = gt_ranks_lowest(finding.ranks);
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        const gt_entry_of_rank *largest = gt_largest_entry(&ledger->accounts.items[i]);
        if (ledger->accounts.items[i].rule == rule && largest->ns > most_ns) {
            most_ns = largest->ns;
            place_verdict(verdict, largest);
        }
    }
}

/* Setting up a GPU looks like several faults, so outside the main phase only delays count. */
static void examine(const inquiry *at)
{
    const gt_query *query = &at->request->query;
    gt_interval stretch = at->diagnosis->phases[at->phase];
    gt_delays delays = {0};
    gt_ledger ledger = {0};
    bool has_delays = find_delays(at, &delays);
    if (at->phase == GT_MAIN_PHASE)
        ledger = gt_gather_claims(query, stretch, at->choice, has_delays ? &delays : NULL);
    gt_ledger_pool(&ledger, at->least_ns);
    for (size_t i = 0; i < ledger.accounts.count; i++)
        if (gt_rules[ledger.accounts.items[i].rule]->describe)
            add_account(at, &ledger.accounts.items[i], &delays);
    add_delays(at, &delays, &ledger);
    for (int r = 0; r < GT_RULE_COUNT && at->phase == GT_MAIN_PHASE; r++)
        if (at->choice->is_chosen[r] && gt_rules[r]->find)
            add_own_finding(at, r, &ledger);
    gt_ledger_free(&ledger);
    gt_delays_free(&delays);
}

static int by_cost(const void *left, const void *right)
{
    const gt_verdict *a = left, *b = right;
    int order = a->phase != b->phase ? GT_ORDER(a->phase, b->phase)
                                     : GT_ORDER(b->finding.cost_ns, a->finding.cost_ns);
    return order ? order : strcmp(a->finding.text, b->finding.text);
}

static void find_phases(const gt_request *request, gt_diagnosis *diagnosis)
{
    gt_interval window = request->window,
                phase = gt_main_stretch(&request->query, window, APART_SHARE);
    diagnosis->has_phase = gt_length(phase) < gt_length(window);
    diagnosis->phases[GT_MAIN_PHASE] = phase;
    diagnosis->phases[GT_START_UP] = (gt_interval){window.from_ns, phase.from_ns};
    diagnosis->phases[GT_SHUTDOWN] = (gt_interval){phase.to_ns, window.to_ns};
}

static int64_t least_cost(const gt_choice *choice, int64_t length_ns)
{
    return gt_max(choice->least_ns >= 0 ? choice->least_ns
                                        : (int64_t)(choice->least_share * (double)length_ns),
                  1);
}

static bool is_worth_a_look(const inquiry *at)
{
    return at->length_ns >= (at->phase == GT_MAIN_PHASE ? 1 : at->least_ns);
}

static gt_blame *trace_blame(const inquiry inquiries[GT_PHASES], bool is_for_page)
{
    gt_interval stretches[GT_MOST_STRETCHES];
    size_t count = 0;
    for (const inquiry *at = inquiries; at < inquiries + GT_PHASES; at++)
        if ((is_worth_a_look(at) && wants_delays(at->choice)) ||
            (is_for_page && at->phase == GT_MAIN_PHASE))
            stretches[count++] = at->diagnosis->phases[at->phase];
    if (is_for_page)
        stretches[count++] = inquiries->request->window;
    gt_query all = inquiries->request->query;
    all.chosen.count = 0;
    return count ? gt_blame_open(&all, stretches, count, true) : NULL;
}

gt_diagnosis gt_diagnose(const gt_request *request, const gt_choice *choice, bool is_for_page)
{
    gt_diagnosis diagnosis = {0};
    find_phases(request, &diagnosis);
    diagnosis.summary = gt_summarise(&request->query, diagnosis.phases[GT_MAIN_PHASE],
                                     is_for_page ? GT_LEADS_OF_CODE : GT_LEADS_OF_NONE);
    diagnosis.totals = gt_add_up(&diagnosis.summary);
    free(diagnosis.totals.causes.items);
    diagnosis.totals.causes = (gt_causes){0};
    inquiry inquiries[GT_PHASES];
    for (gt_phase phase = 0; phase < GT_PHASES; phase++) {
        bool is_main = phase == GT_MAIN_PHASE;
        inquiry at = {request,
                      choice,
                      &diagnosis,
                      phase,
                      is_main ? diagnosis.totals.longest_window_ns
                              : gt_length(diagnosis.phases[phase]),
                      .least_ns = least_cost(choice, is_main ? diagnosis.totals.longest_window_ns
                                                             : gt_length(request->window))};
        diagnosis.least_ns[phase] = at.least_ns;
        inquiries[phase] = at;
    }
    diagnosis.blame = trace_blame(inquiries, is_for_page);
    for (gt_phase phase = 0; phase < GT_PHASES; phase++)
        if (is_worth_a_look(&inquiries[phase]))
            examine(&inquiries[phase]);
    gt_sort(&diagnosis.verdicts, by_cost);
    for (int r = 0; r < GT_RULE_COUNT; r++) {
        if (choice->is_chosen[r] && gt_rules[r]->remark)
            diagnosis.remarks[r] = gt_rules[r]->remark(&request->query);
        if (choice->is_chosen[r] && gt_rules[r]->lacks)
            diagnosis.lacking[r] = gt_rules[r]->lacks(&request->query);
    }
    return diagnosis;
}

void gt_diagnosis_free(gt_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->verdicts.count; i++) {
        free(diagnosis->verdicts.items[i].finding.ranks);
        free(diagnosis->verdicts.items[i].finding.text);
    }
    free(diagnosis->verdicts.items);
    gt_blame_close(diagnosis->blame);
    gt_summary_free(&diagnosis->summary);
    for (int r = 0; r < GT_RULE_COUNT; r++)
        free(diagnosis->remarks[r]);
}
