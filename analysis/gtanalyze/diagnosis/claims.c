#include "analysis/gtanalyze/diagnosis/claims.h"

#include "analysis/each_rank.h"
#include "analysis/time/without_gpu.h"

typedef struct {
    const gt_choice *choice;
    const gt_delays *delays;
    gt_rank_ledger *ledger;
    /* The rules that are offered this rank's pieces, and the place of the delays among them. */
    int claimants[GT_RULE_COUNT];
    size_t claimant_count, before_delays;

    gt_call_row blocked;
    gt_view common; /* what all rules see alike */
    gt_view views[GT_RULE_COUNT];
    uint32_t gpu;
    gt_map explained; /* by range: how much more of this GPU's idle time a delay accounts for */
} offer;

#define POOL UINT64_MAX

static void note_gap(offer *state, const gt_piece *piece)
{
    gt_view *view = &state->common;
    const gt_window *window = view->window;
    gt_interval gap = {piece->last ? gt_work_end(piece->last) : window->items[0].from_ns,
                       piece->next ? piece->next->start_ns
                                   : window->items[window->count - 1].to_ns};
    if (gap.from_ns == view->gap.from_ns && gap.to_ns == view->gap.to_ns)
        return;
    const gt_call_row *call = piece->call;
    bool was_waiting = call && piece->last && call->start_ns <= gap.from_ns &&
                       call->cause == GT_CAUSE_CUDA_SYNC &&
                       call->start_ns >= piece->last->call_start_ns;
    view->gap = gap;
    if (was_waiting)
        state->blocked = *call;
    else
        state->blocked.start_ns = state->blocked.duration_ns = 0;
}

/* Both the waiting, and the work that it was for, are in the delay's finding. */
static int64_t leave_to_delays(offer *state, const gt_piece *piece, const gt_claim *claim)
{
    if (piece->state == GT_GPU_COMPUTES || gt_deed_is_wait(claim->deed))
        return 0;
    int64_t *left_ns = gt_map_get(&state->explained, claim->deed.range);
    left_ns = left_ns ? left_ns : gt_map_get(&state->explained, POOL);
    int64_t ns = left_ns ? gt_min(*left_ns, claim->ns) : 0;
    if (left_ns)
        *left_ns -= ns;
    return claim->ns - ns;
}

static void offer_piece(void *context, const gt_piece *piece)
{
    offer *state = context;
    gt_view *common = &state->common;
    gt_claim whole = {piece->to_ns - piece->from_ns, .event_ns = piece->from_ns};
    if (piece->state == GT_GPU_IS_UNKNOWN)
        return;
    if (piece->state == GT_GPU_COMPUTES)
        common->computed_ns += whole.ns;
    else
        whole.deed = gt_deed_of_piece(piece, common->ranges);
    if (piece->state == GT_GPU_IDLES) {
        note_gap(state, piece);
        whole.event_ns = common->gap.from_ns;
    }
    gt_claim claim = whole;
    for (size_t i = 0; i < state->claimant_count && whole.ns > 0; i++) {
        if (i == state->before_delays &&
            !(claim.ns = whole.ns = leave_to_delays(state, piece, &whole)))
            return;
        int r = state->claimants[i];
        gt_view *view = &state->views[r];
        view->gap = common->gap;
        view->computed_ns = common->computed_ns;
        if (gt_rules[r]->claims(view, piece, &claim)) {
            gt_rank_ledger_add(state->ledger, r, state->gpu, &claim, piece);
            whole.ns -= claim.ns;
        }
        claim = whole;
    }
}

static void offer_without_gpu(void *context, const gt_piece *piece)
{
    offer *state = context;
    if (piece->cause == GT_CAUSE_HOST)
        state->common.computed_ns += piece->to_ns - piece->from_ns;
    else if (piece->cause == GT_CAUSE_MPI_TRANSFER || piece->cause == GT_CAUSE_PROFILER)
        offer_piece(state, piece);
}

/* A delay gets a little less than its due, as blame is shared with any other excess. */
static void begin_gpu(offer *state, uint32_t gpu)
{
    state->gpu = gpu;
    gt_map_clear(&state->explained);
    for (size_t d = 0; state->delays && d < state->delays->count; d++) {
        const gt_delay *delay = &state->delays->items[d];
        if (bsearch(&state->common.rank->rank, delay->culprits.items, delay->culprits.count,
                    sizeof *delay->culprits.items, gt_by_rank_number))
            *(int64_t *)gt_map_put(&state->explained,
                                   delay->is_pooled ? POOL : delay->deeds.first.range) =
                delay->cost_ns + delay->cost_ns / 4;
    }
}

static void show_rows(offer *state)
{
    const gt_view *common = &state->common;
    int of_work[GT_RULE_COUNT], of_calls[GT_RULE_COUNT];
    size_t work_count = 0, call_count = 0;
    for (int r = 0; r < GT_RULE_COUNT; r++) {
        if (state->choice->is_chosen[r] && gt_rules[r]->see_work)
            of_work[work_count++] = r;
        if (state->choice->is_chosen[r] && gt_rules[r]->see_call)
            of_calls[call_count++] = r;
    }
    gt_cursor rows =
        gt_window_cursor(common->query, common->window, GT_TIMELINE_WORK, common->rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        bool counts = gt_window_touches(common->window, work->start_ns, work->duration_ns);
        for (size_t i = 0; i < work_count && counts; i++)
            gt_rules[of_work[i]]->see_work(&state->views[of_work[i]], work);
    }
    rows = gt_window_cursor(common->query, common->window, GT_TIMELINE_CALLS, common->rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));) {
        bool counts = gt_window_touches(common->window, call->start_ns, call->duration_ns);
        for (size_t i = 0; i < call_count && counts; i++)
            gt_rules[of_calls[i]]->see_call(&state->views[of_calls[i]], call);
    }
    for (int r = 0; r < GT_RULE_COUNT; r++)
        gt_window_tidy(&state->views[r].marked);
}

static void list_claimants(offer *state)
{
    state->before_delays = SIZE_MAX;
    for (int r = 0; r < GT_RULE_COUNT; r++) {
        if (r == GT_RULE_straggler && state->delays)
            state->before_delays = state->claimant_count;
        if (state->choice->is_chosen[r] && gt_rules[r]->claims &&
            (state->common.rank->work.count || !gt_rule_needs_gpu(gt_rules[r])))
            state->claimants[state->claimant_count++] = r;
    }
}

static void offer_rank(offer *state, bool on_gpu)
{
    const gt_view *common = &state->common;
    for (int r = 0; r < GT_RULE_COUNT; r++) {
        gt_view *view = &state->views[r];
        *view = *common;
        view->settings = state->choice->settings[r];
        view->map.value_size = gt_rules[r]->map_value_size;
        view->memo = gt_alloc(1, gt_rules[r]->memo_size);
        if (state->choice->is_chosen[r] && gt_rules[r]->begin)
            gt_rules[r]->begin(view);
    }
    list_claimants(state);
    show_rows(state);
    gt_gpus gpus = gt_rank_gpus(common->query, common->rank);
    for (uint32_t i = 0; i < gpus.count; i++) {
        begin_gpu(state, i);
        gt_gpu_visitor visitor = {
            .piece = offer_piece, .context = state, .leads = GT_LEADS_OF_CODE};
        gt_visit_gpu(common->query, common->rank, &gpus.items[i], common->window, &visitor);
    }
    free(gpus.items);
    if (!on_gpu) {
        begin_gpu(state, 0);
        gt_visit_without_gpu(common->query, common->rank, common->window, offer_without_gpu, state);
    }
    for (int r = 0; r < GT_RULE_COUNT; r++) {
        gt_view *view = &state->views[r];
        gt_claim claim = {0};
        if (state->choice->is_chosen[r] && gt_rules[r]->end && gt_rules[r]->end(view, &claim))
            gt_rank_ledger_add(state->ledger, r, state->gpu, &claim, NULL);
        free(view->marked.items);
        gt_map_clear(&view->map);
        free(view->memo);
    }
}

typedef struct {
    const gt_query *query;
    gt_interval stretch;
    const gt_choice *choice;
    const gt_delays *delays;
    bool on_gpu;
    gt_ledger ledger;
} gathering;

static void gather_rank(void *context, const gt_rank_row *rank, void *result)
{
    const gathering *all = context;
    gt_window window = gt_rank_window(all->query, rank, all->stretch);
    offer state = {all->choice, all->delays, result, .explained = GT_MAP_OF(int64_t)};
    state.ledger->rank = rank->rank;
    state.common = (gt_view){all->query, rank, &window, gt_range_index_open(all->query, rank),
                             .blocked = &state.blocked};
    if (window.count)
        offer_rank(&state, all->on_gpu);
    gt_range_index_close(state.common.ranges);
    gt_map_clear(&state.explained);
    free(window.items);
}

static void take_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    gt_ledger_absorb(&((gathering *)context)->ledger, result);
}

gt_ledger gt_gather_claims(const gt_query *query, gt_interval stretch, const gt_choice *choice,
                           const gt_delays *delays)
{
    gathering all = {query, stretch, choice, delays, .on_gpu = gt_job_has_gpu_data(query)};
    gt_each_rank(query, &(gt_rank_job){"applying the rules", gather_rank, take_rank, &all,
                                       .result_size = sizeof(gt_rank_ledger)});
    return all.ledger;
}
