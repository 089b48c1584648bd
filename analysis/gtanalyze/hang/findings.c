/* The sentences that come first for people: where the chains of waits end. */
#include "analysis/gtanalyze/hang/graph.h"
#include "analysis/time/deeds.h"
#include "util/rank_words.h"

enum { MOST_OF_A_KIND = 4, MOST_STEPS = 8, LIST_WIDTH = 60, NAME_WIDTH = 80 };

/* Ends of chains that one paragraph can speak of. */
typedef struct {
    gt_waiters ends;
    int64_t longest_ns;
} finding;

typedef GT_VECTOR(finding) findings;

static void add_name(char **text, const gt_wait_graph *graph, const char *before, uint32_t name,
                     const char *after)
{
    char *cut = gt_printable(gt_query_string(graph->query, name), (size_t)4 * NAME_WIDTH);
    gt_append(text, "%s%s%s", before, cut, after);
    free(cut);
}

static void add_site(char **text, const gt_wait_graph *graph, const char *before, gt_site site)
{
    char *place = gt_describe_detail(graph->query, 0, site);
    if (site.kind)
        gt_append(text, "%s%s", before, place);
    free(place);
}

static int by_address(const void *a, const void *b)
{
    return GT_ORDER(*(gt_waiter *const *)a, *(gt_waiter *const *)b);
}

/* Of at least one. `word` is "rank" as the sentence needs it, such as " Rank". */
static void add_ranks(char **text, const char *word, gt_waiter **waiters, size_t count)
{
    gt_rank_list list = {0};
    qsort(waiters, count, sizeof(gt_waiter *), by_address);
    for (size_t i = 0; i < count; i++)
        gt_rank_list_add(&list, waiters[i]->rank->rank, waiters[i]->rank->rank);
    char *ranks = gt_rank_list_name(&list, LIST_WIDTH);
    gt_append(text, "%s%s", word, ranks + strlen("rank"));
    free(ranks);
}

/* Adds to `ranks` those that wait for any from number `from` on, and are not there yet. */
static void add_waiters(const gt_wait_graph *graph, gt_waiters *ranks, size_t from)
{
    for (size_t i = from, count = ranks->count; i < count; i++)
        for (size_t p = 0; p < ranks->items[i]->parties.count; p++) {
            gt_party *party = ranks->items[i]->parties.items[p];
            for (size_t w = 0; party->visit != graph->visits && w < party->waits.count; w++) {
                const gt_wait *wait = party->waits.items[w];
                if (wait->waiter->visit == graph->visits || !gt_wait_leads_on(graph, wait))
                    continue;
                wait->waiter->visit = graph->visits;
                gt_push(ranks, wait->waiter);
            }
            party->visit = graph->visits;
        }
}

/* Says who is held up by `ranks`, and prints the paragraph. Frees both. */
static void finish(gt_wait_graph *graph, char *text, gt_waiters ranks)
{
    graph->visits++;
    for (size_t i = 0; i < ranks.count; i++)
        ranks.items[i]->visit = graph->visits;
    size_t own = ranks.count;
    add_waiters(graph, &ranks, 0);
    size_t direct = ranks.count;
    for (size_t from = own, count = 0; from < ranks.count; from = count) {
        count = ranks.count;
        add_waiters(graph, &ranks, from);
    }
    if (direct > own) {
        add_ranks(&text, " Rank", ranks.items + own, direct - own);
        gt_append(&text, " wait%s for %s", direct - own == 1 ? "s" : "", own == 1 ? "it" : "them");
        if (ranks.count > direct) {
            add_ranks(&text, ", with rank", ranks.items + direct, ranks.count - direct);
            gt_append(&text, " waiting behind");
        }
        gt_append(&text, ".");
    }
    gt_print_finding("%s", text);
    free(text);
    free(ranks.items);
}

static void add_doubt(char **text, const gt_wait_graph *graph, const gt_waiters *cycle)
{
    gt_append(text, " They may yet go on:");
    for (size_t i = 0; i < cycle->count; i++) {
        const gt_blocked_row *row = &cycle->items[i]->wait->row;
        if (!cycle->items[i]->is_in_mpi) {
            gt_append(text, " rank %d has queued its call, and its host may be at work.",
                      row->rank);
            return;
        }
        if (row->has_others) {
            gt_append(text, " rank %d has other threads that use MPI.", row->rank);
            return;
        }
        if (!row->is_certain) {
            gt_append(text, " it is not certain what holds up rank %d", row->rank);
            add_name(text, graph, row->note ? " (" : "", row->note, row->note ? ")." : ".");
            return;
        }
    }
    if (gt_cycle_overlap(cycle->items[0]) < GT_HANG_NS)
        gt_append(text, " these calls were not all open at once for %s.",
                  gt_label_time(GT_HANG_NS).text);
    else
        gt_append(text, " a rank or thread outside the circle could release one of them.");
}

static void print_cycle(gt_wait_graph *graph, gt_waiter *first)
{
    gt_waiters cycle = {0};
    bool is_one_call = true, has_choice = false;
    for (gt_waiter *at = first; !cycle.count || at != first; at = at->next) {
        gt_push(&cycle, at);
        is_one_call = is_one_call && at->wait->row.name == first->wait->row.name;
        has_choice |= !at->wait->row.needs_all && at->wait->party->members.count > 1;
    }
    bool is_deadlock = first->kind == GT_CHAIN_DEADLOCK;
    char *text = gt_strdup(is_deadlock ? "Deadlock:" : "A circle of waits:");
    for (size_t i = 0; i < cycle.count && i < MOST_STEPS; i++) {
        const gt_waiter *at = cycle.items[i];
        gt_append(&text, i ? ", %d for %d" : " rank %d waits for %d", at->rank->rank,
                  at->next->rank->rank);
        if (!is_one_call)
            add_name(&text, graph, " in ", at->wait->row.name, "");
    }
    if (cycle.count > MOST_STEPS)
        gt_append(&text, " and so on round %zu ranks", cycle.count);
    if (is_one_call)
        add_name(&text, graph, ", in ", first->wait->row.name, "");
    if (is_deadlock)
        gt_append(&text, ", for %s.%s", gt_label_time(gt_cycle_overlap(first)).text,
                  has_choice ? " Every other rank that could release them is stuck too." : "");
    else
        gt_append(&text, ".");
    if (!is_deadlock)
        add_doubt(&text, graph, &cycle);
    finish(graph, text, cycle);
}

static void print_mismatch(gt_wait_graph *graph, gt_waiters ranks)
{
    const gt_blocked_row *row = &ranks.items[0]->wait->row;
    char *text = gt_strdup("Mismatched collectives");
    add_name(&text, graph, row->comm ? " on " : "", row->comm, ": ");
    add_name(&text, graph, "", row->note, ". ");
    add_ranks(&text, "Rank", ranks.items, ranks.count);
    gt_append(&text, " %s not returned.", ranks.count == 1 ? "has" : "have");
    finish(graph, text, ranks);
}

/* The longest wait for that rank by another; NULL if there is none. */
static const gt_wait *longest_wait_for(const gt_wait_graph *graph, const gt_waiter *root)
{
    const gt_wait *longest = NULL;
    for (size_t i = 0; i < root->parties.count; i++) {
        const gt_wait *wait = root->parties.items[i]->longest;
        if (wait->waiter != root && gt_wait_leads_on(graph, wait) &&
            (!longest || wait->row.duration_ns > longest->row.duration_ns))
            longest = wait;
    }
    return longest;
}

static void add_omission(char **text, const gt_wait_graph *graph, const gt_wait *wait, bool is_one,
                         bool has_ended)
{
    const gt_blocked_row *row = &wait->row;
    const char *has = is_one ? "has" : "have";
    bool is_known = row->state == GT_BLOCKED_ABSENT || row->state == GT_BLOCKED_UNPOSTED;
    if (is_known)
        gt_append(text, " %s%s", has_ended ? "" : has, has_ended ? "never" : " not");
    if (row->state == GT_BLOCKED_ABSENT) {
        bool is_request = strstr(gt_query_string(graph->query, row->name), "MPI_Wait") ||
                          strstr(gt_query_string(graph->query, row->name), "MPI_Test");
        gt_append(text, " reached%s", is_request ? " the collective of" : "");
    } else if (row->state == GT_BLOCKED_UNPOSTED) {
        gt_append(text, " posted the other side of rank %d's", row->rank);
    } else if (row->state == GT_BLOCKED_NO_PROGRESS) {
        gt_append(text, " %s posted, but not completed, the other side of rank %d's", has,
                  row->rank);
    } else {
        gt_append(text, " may be what holds up rank %d's", row->rank);
    }
    add_name(text, graph, " ", row->name, "");
    if (row->comm && strcmp(gt_query_string(graph->query, row->comm), "MPI_COMM_WORLD") != 0)
        add_name(text, graph, " on ", row->comm, "");
    if (row->note && row->state != GT_BLOCKED_NO_PROGRESS)
        add_name(text, graph, " (", row->note, ")");
    gt_append(text, "; %s", is_one ? "it" : "they");
}

static void add_call(char **text, const gt_wait_graph *graph, const gt_wait *wait)
{
    const gt_blocked_row *row = &wait->row;
    add_name(text, graph, " in ", row->name, "");
    if (wait->range)
        add_name(text, graph, ", in range '", wait->range, "'");
    gt_append(text, ", for %s", gt_label_time(row->duration_ns).text);
    if (row->state == GT_BLOCKED_UNDER_WAY)
        gt_append(text, ", although all partners have come");
    else if (!wait->party)
        gt_append(text, ", and the trace does not say for whom");
    else if (!wait->party->members.count || row->duration_ns >= GT_HANG_NS)
        add_name(text, graph, ", perhaps for rank ", row->waits_for, "");
    if (row->note && row->duration_ns >= GT_HANG_NS)
        add_name(text, graph, " (", row->note, ")");
}

static void add_outside(char **text, const gt_wait_graph *graph, const gt_waiters *roots)
{
    const gt_waiter *first = roots->items[0];
    int64_t since_ns = first->outside_ns;
    for (size_t i = 0; i < roots->count && since_ns >= 0; i++)
        since_ns = roots->items[i]->outside_ns < 0 ? GT_UNKNOWN
                                                   : gt_max(since_ns, roots->items[i]->outside_ns);
    bool has_mpi = gt_has_recorded_mpi(first);
    if (has_mpi || !first->range)
        gt_append(text, has_mpi ? " outside MPI" : " in no recorded MPI call or range");
    if (first->range)
        add_name(text, graph, has_mpi ? ", in range '" : " in range '", first->range, "'");
    if (since_ns >= 0)
        gt_append(text, ", since %s into the job", gt_label_time(since_ns).text);
}

/* Of several ranks, the first stands for all: they have the same function, and all are blocked or
 * none is. */
static void add_whereabouts(char **text, const gt_wait_graph *graph, const gt_waiters *roots)
{
    const gt_waiter *first = roots->items[0];
    if (first->blocked_ns < 0 && !first->site.kind)
        return;
    gt_append(text, roots->count == 1 ? " It" : " Rank %d, like the others,", first->rank->rank);
    if (first->blocked_ns >= 0)
        gt_append(text,
                  first->is_block_measured
                      ? " was blocked or asleep for the last %s"
                      : " has no sample in its last %s, and so seems blocked or asleep",
                  gt_label_time(first->blocked_ns).text);
    add_site(text, graph,
             first->blocked_ns < 0 ? " was last sampled in " : "; before that it was sampled in ",
             first->site);
    gt_append(text, ".");
}

static void print_roots(gt_wait_graph *graph, gt_waiters roots)
{
    char *text = gt_strdup("");
    add_ranks(&text, "Rank", roots.items, roots.count);
    const gt_waiter *first = roots.items[0];
    const gt_wait *awaiting = longest_wait_for(graph, first);
    bool is_one = roots.count == 1, is_running = gt_rank_is_running(graph->query, first->rank);
    bool has_ended = gt_rank_has_ended(graph->query, first->rank);
    if (awaiting)
        add_omission(&text, graph, awaiting, is_one, has_ended);
    gt_append(&text, " %s", is_running ? is_one ? "is" : "are" : is_one ? "was" : "were");
    if (first->wait)
        add_call(&text, graph, first->wait);
    else
        add_outside(&text, graph, &roots);
    if (has_ended)
        add_name(&text, graph, ", and ended with ", first->rank->ended, "");
    else if (!is_running)
        gt_append(&text, ", when the recording was cut short");
    gt_append(&text, ".");
    add_whereabouts(&text, graph, &roots);
    finish(graph, text, roots);
}

/* Ends with the same key go into one finding. */
static uint64_t key_of(const gt_wait_graph *graph, const gt_waiter *end)
{
    if (end->kind == GT_CHAIN_MISMATCH)
        return gt_mix(end->wait->row.note, end->wait->row.comm);
    if (end->kind != GT_CHAIN_ROOT)
        return (uint64_t)end->rank->rank;
    const gt_wait *awaiting = longest_wait_for(graph, end), *own = end->wait;
    uint64_t key =
        gt_mix(gt_mix(end->rank->ended, gt_has_recorded_mpi(end)), own ? own->range : end->range);
    key = gt_mix(gt_mix(key, end->blocked_ns < 0), gt_function_hash(end->site));
    if (awaiting)
        key = gt_mix(key, (uintptr_t)awaiting);
    if (own)
        key = gt_mix(gt_mix(gt_mix(key, own->row.name), own->row.state),
                     (uint64_t)own->row.waits_for << 32 | own->row.note);
    return key;
}

static int by_longest(const void *left, const void *right)
{
    const finding *a = left, *b = right;
    return a->longest_ns != b->longest_ns ? GT_ORDER(b->longest_ns, a->longest_ns)
                                          : by_address(a->ends.items, b->ends.items);
}

static findings collect(const gt_wait_graph *graph, gt_chain_end kind, int64_t least_ns)
{
    findings all = {0};
    gt_reserve(&all, 1);
    gt_map places = GT_MAP_OF(size_t);
    for (size_t i = 0; i < graph->query->rank_count; i++) {
        gt_waiter *end = &graph->waiters[i];
        if (end->kind != kind)
            continue;
        const gt_wait *awaiting = longest_wait_for(graph, end);
        int64_t longest_ns = gt_max(end->longest_ns, awaiting ? awaiting->row.duration_ns : 0);
        if ((!awaiting && !end->wait) || (longest_ns < least_ns && kind != GT_CHAIN_MISMATCH))
            continue;
        size_t *place = gt_map_put(&places, key_of(graph, end));
        if (!*place) {
            gt_push(&all, (finding){0});
            *place = all.count;
        }
        finding *found = &all.items[*place - 1];
        gt_push(&found->ends, end);
        found->longest_ns = gt_max(found->longest_ns, longest_ns);
    }
    gt_map_clear(&places);
    gt_sort(&all, by_longest);
    return all;
}

static size_t print_kind(gt_wait_graph *graph, gt_chain_end kind, int64_t least_ns)
{
    findings all = collect(graph, kind, least_ns);
    for (size_t i = 0; i < all.count; i++) {
        gt_waiters ends = all.items[i].ends;
        if (i < MOST_OF_A_KIND && kind == GT_CHAIN_ROOT) {
            print_roots(graph, ends);
        } else if (i < MOST_OF_A_KIND && kind == GT_CHAIN_MISMATCH) {
            print_mismatch(graph, ends);
        } else {
            if (i < MOST_OF_A_KIND)
                print_cycle(graph, ends.items[0]);
            free(ends.items);
        }
    }
    if (all.count > MOST_OF_A_KIND)
        gt_print_finding("There %s %zu more like that; -f csv gives every rank.",
                         all.count == MOST_OF_A_KIND + 1 ? "is" : "are",
                         all.count - MOST_OF_A_KIND);
    free(all.items);
    return all.count;
}

void gt_print_hang_findings(gt_wait_graph *graph)
{
    const gt_query *query = graph->query;
    bool is_running = false, has_ended = true;
    int64_t longest_ns = 0;
    for (size_t i = 0; i < query->rank_count; i++) {
        is_running |= gt_rank_is_running(query, &query->ranks[i]);
        has_ended &= gt_rank_has_ended(query, &query->ranks[i]);
        longest_ns = gt_max(longest_ns, graph->waiters[i].longest_ns);
    }
    /* A crash ends a job before any wait has grown long. */
    int64_t least_ns = longest_ns < GT_HANG_NS && has_ended ? 0 : GT_HANG_NS;
    size_t certain = print_kind(graph, GT_CHAIN_MISMATCH, least_ns);
    certain += print_kind(graph, GT_CHAIN_DEADLOCK, least_ns);
    size_t others = print_kind(graph, GT_CHAIN_ROOT, least_ns);
    others += print_kind(graph, GT_CHAIN_CIRCLE, least_ns);
    if (!graph->waits.count)
        gt_print_finding("No recorded rank %s.",
                         is_running ? "is in an MPI call" : "was in an MPI call at the end");
    else if (longest_ns < GT_HANG_NS && !certain)
        gt_print_finding("No sign of a hang: no call %s been open for %s.",
                         is_running ? "has" : "had", gt_label_time(GT_HANG_NS).text);
    else if (is_running && others && !certain)
        gt_print_finding("The job is still running, and may only be slow; look again to tell.");
}
