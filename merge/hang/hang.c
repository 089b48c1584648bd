#include "merge/hang.h"

#include "merge/blocked.h"
#include "util/text.h"

/* No library buffers a message of this size unasked. */
enum { NEVER_EAGER_BYTES = 1 << 20 };

gt_hang *gt_hang_create(const gt_job *job)
{
    gt_hang *hang = gt_alloc(1, sizeof *hang);
    *hang = (gt_hang){job, .ranks = gt_alloc(job->inputs.count, sizeof *hang->ranks),
                      .member_sets = GT_MAP_OF(size_t), .name_numbers = GT_MAP_OF(uint32_t)};
    gt_push(&hang->sets, (gt_rank_set){0});
    gt_pool_intern(&hang->names, "", 0);
    gt_pool_intern(&hang->texts, "", 0);
    return hang;
}

void gt_hang_free(gt_hang *hang)
{
    for (size_t i = 0; i < hang->sets.count; i++)
        free(hang->sets.items[i].ranks.items);
    free(hang->sets.items);
    free(hang->ops.items);
    free(hang->calls.items);
    free(hang->ranks);
    gt_map_clear(&hang->member_sets);
    gt_map_clear(&hang->name_numbers);
    gt_pool_clear(&hang->names);
    gt_pool_clear(&hang->texts);
    free(hang);
}

uint32_t gt_hang_name(gt_hang *hang, const char *name)
{
    size_t length = strlen(name);
    if (length > 2 && strcmp(name + length - 2, "_c") == 0)
        length -= 2;
    uint32_t hash = length ? (uint32_t)gt_hash_text(name, length) | 1 : 0;
    *(uint32_t *)gt_map_put(&hang->name_numbers, hash) = gt_pool_intern(&hang->names, name, length);
    return hash;
}

static int by_rank(const void *rank, const void *input)
{
    return GT_ORDER(*(const int32_t *)rank, ((const gt_input *)input)->rank);
}

int64_t gt_hang_input(const gt_hang *hang, int32_t rank)
{
    const gt_input *inputs = hang->job->inputs.items;
    const gt_input *found =
        rank < 0 ? NULL : bsearch(&rank, inputs, hang->job->inputs.count, sizeof *inputs, by_rank);
    return found ? found - inputs : GT_NO_INPUT;
}

bool gt_hang_reaches(const gt_hang *hang, size_t input, const gt_open_op *op)
{
    const gt_facts *facts = &hang->job->inputs.items[input].facts;
    return *gt_facts_text(facts, "ended") ||
           gt_job_time(hang->job, input, gt_facts_number(facts, "end_ns", 0)) >=
               gt_job_time(hang->job, op->input, hang->calls.items[op->call].row.start_ns);
}

size_t gt_hang_set(gt_hang *hang, gt_rank_vector ranks)
{
    if (!ranks.count)
        return 0;
    gt_push(&hang->sets, (gt_rank_set){.ranks = ranks});
    return hang->sets.count - 1;
}

uint32_t gt_hang_note(gt_hang *hang, char *text)
{
    uint32_t number = hang->share ? gt_share_string(hang->share, text)
                                  : gt_pool_intern(&hang->texts, text, strlen(text));
    free(text);
    return number;
}

/* How well an op explains why its call has not returned. A short send may be complete although
 * nobody has received it, so it is the weakest of the signs that are known. */
typedef enum { DONE, UNKNOWN, UNSURE, AWAY, SEND, SOME, EACH, MISMATCH } weight;

static weight weight_of(const gt_open_op *op)
{
    switch (op->verdict.state) {
    case GT_BLOCKED_MISMATCH:
        return MISMATCH;
    case GT_BLOCKED_UNPOSTED:
    case GT_BLOCKED_ABSENT:
        return gt_open_op_sends(op)                              ? SEND
               : op->verdict.needs_all && op->verdict.is_certain ? EACH
                                                                 : SOME;
    case GT_BLOCKED_NO_PROGRESS:
        return AWAY;
    case GT_BLOCKED_UNSURE:
        return UNSURE;
    case GT_BLOCKED_UNDER_WAY:
        return DONE;
    default:
        return UNKNOWN;
    }
}

/* Whether an unreceived send must be what holds the call up. */
static bool hangs_on_sends(const gt_open_op *ops, size_t count)
{
    bool has_other_reason = false;
    for (size_t i = 0; i < count; i++) {
        if (weight_of(&ops[i]) != SEND)
            has_other_reason |= weight_of(&ops[i]) != DONE || ops[i].may_be_moving;
        else if (ops[i].bytes >= NEVER_EAGER_BYTES)
            return true;
    }
    return !has_other_reason;
}

/* The row waits for the ranks of all ops from that weight up. */
static void add_row(gt_hang *hang, gt_blocked_row row, const gt_open_op *ops, size_t count,
                    weight least)
{
    size_t only = 0, sets = 0;
    for (size_t i = 0; i < count; i++)
        if (weight_of(&ops[i]) >= least && ops[i].verdict.set && ops[i].verdict.set != only) {
            only = ops[i].verdict.set;
            sets++;
        }
    row.waits_for = sets == 1 ? hang->sets.items[only].text : 0;
    gt_rank_vector ranks = {0};
    for (size_t i = 0; i < count && !row.waits_for; i++) {
        const gt_rank_vector *more = &hang->sets.items[ops[i].verdict.set].ranks;
        for (size_t m = 0; weight_of(&ops[i]) >= least && m < more->count; m++)
            gt_push(&ranks, more->items[m]);
    }
    uint32_t text = gt_blocked_add(hang->share, row, ranks.items, ranks.count);
    if (sets == 1)
        hang->sets.items[only].text = text;
    free(ranks.items);
}

static void judge_call(gt_hang *hang, gt_blocked_row row, const gt_open_op *ops, size_t count)
{
    const gt_open_op *best = ops, *worst = ops;
    bool all_are_certain = true;
    for (size_t i = 0; i < count; i++) {
        best = weight_of(&ops[i]) > weight_of(best) ? &ops[i] : best;
        worst = weight_of(&ops[i]) < weight_of(worst) ? &ops[i] : worst;
        all_are_certain = all_are_certain && ops[i].verdict.is_certain;
    }
    bool needs_all = ops->row.manner == GT_AWAITS_ALL || count == 1;
    /* One that is about to arrive ends a wait for any. */
    if (!needs_all && weight_of(worst) == DONE && weight_of(best) != MISMATCH)
        best = worst;
    weight found = weight_of(best);
    row.state = best->verdict.state;
    row.comm = best->label;
    row.note = best->verdict.note;
    row.needs_all = needs_all && (found >= EACH || (count == 1 && best->verdict.needs_all));
    row.is_certain = !needs_all      ? all_are_certain
                     : found == SEND ? hangs_on_sends(ops, count)
                                     : best->verdict.is_certain;
    if (ops->row.manner >= GT_AWAITS_BETWEEN_WORK) {
        row.is_certain = false;
        row.note = gt_share_string(hang->share, "it polls between other work or sleeps");
    }
    add_row(hang, row, ops, found == DONE ? 0 : count,
            needs_all && (found > SEND || row.is_certain) ? found : UNKNOWN);
}

static void write_call(gt_hang *hang, const gt_open_call *call)
{
    int64_t start_ns = gt_job_time(hang->job, call->input, call->row.start_ns);
    int64_t end_ns = gt_job_time(hang->job, call->input, call->row.seen_ns);
    gt_blocked_row row = {start_ns,
                          gt_max(end_ns - start_ns, 0),
                          hang->job->inputs.items[call->input].rank,
                          call->row.thread,
                          call->row.name,
                          .has_others = hang->ranks[call->input].has_others};
    if (call->ops.count)
        judge_call(hang, row, hang->ops.items + call->ops.first, call->ops.count);
    else
        gt_blocked_add(hang->share, row, NULL, 0);
}

void gt_hang_write(gt_traffic *traffic)
{
    gt_hang *hang = gt_hang_gather(traffic->hang, traffic->share);
    gt_digest digest = gt_hang_digest(hang, traffic);
    gt_hang_judge_messages(hang, &digest);
    gt_hang_judge_collectives(hang, &digest);
    for (size_t i = 0; i < hang->calls.count; i++)
        write_call(hang, &hang->calls.items[i]);
    gt_sorter_free(digest.sends);
    gt_sorter_free(digest.receives);
    gt_sorter_free(digest.entries);
    gt_hang_free(hang);
    traffic->hang = NULL;
}
