/* Which members have not entered each awaited collective, or have made another call there. */
#include "merge/blocked.h"
#include "merge/hang.h"
#include "util/rank_words.h"
#include "util/text.h"

enum { MOST_CALLS_NAMED = 4, LIST_WIDTH = 60 };

/* A member that has entered. */
typedef struct {
    int32_t rank, root;
    uint32_t name; /* in the hang's `names`; 0 if unknown */
    bool is_away;  /* it has only posted, and is outside MPI */
} part;

typedef struct {
    gt_map parts;    /* by input */
    gt_map verdicts; /* that members share, by a hash of what they depend on */
} meeting;

/* The last blocking or non-blocking collective that one rank was seen in on one communicator. */
typedef struct {
    int64_t position, posted_ns;
    bool is_open;
} latest;

typedef struct {
    gt_hang *hang;
    gt_map meetings, latests;
    gt_map comms; /* of int64_t: the first position at which the members' calls differ */
} roll;

/* The members of one collective, as one of them finds them. */
typedef struct {
    gt_rank_vector absent, unsure, unrecorded, different, away;
} census;

static meeting *meeting_at(const roll *state, int64_t comm, int64_t position)
{
    return gt_map_get(&state->meetings, gt_mix((uint64_t)comm, (uint64_t)position));
}

static bool differ(const part *a, const part *b)
{
    return a->name && b->name && (a->name != b->name || a->root != b->root);
}

static uint32_t number_of(const gt_hang *hang, uint32_t name)
{
    const uint32_t *number = gt_map_get(&hang->name_numbers, name);
    return number ? *number : 0;
}

static void note_latest(roll *state, int64_t comm, size_t input, latest seen)
{
    if (seen.position >= 0 && seen.position < GT_FIRST_PERSISTENT)
        *(latest *)gt_map_put(&state->latests, gt_mix((uint64_t)comm, input)) = seen;
}

static void read_entries(roll *state, gt_sorter *entries)
{
    gt_entry first = {.serial = -1};
    for (const gt_entry *entry = gt_sorter_first(entries); entry; entry = gt_sorter_next(entries)) {
        int64_t *first_mismatch = gt_map_get(&state->comms, (uint64_t)entry->comm);
        if (!first_mismatch)
            continue;
        part own = {state->hang->job->inputs.items[entry->input].rank, entry->root,
                    entry->serial < GT_FIRST_PERSISTENT ? number_of(state->hang, entry->name) : 0,
                    entry->call == GT_NO_CALL && !state->hang->ranks[entry->input].calls.count};
        if (entry->comm != first.comm || entry->serial != first.serial)
            first = *entry;
        else if (gt_entries_differ(&first, entry))
            *first_mismatch = gt_min(*first_mismatch, entry->serial);
        note_latest(state, entry->comm, entry->input,
                    (latest){entry->serial, entry->posted_ns, false});
        meeting *awaited = meeting_at(state, entry->comm, entry->serial);
        if (awaited)
            *(part *)gt_map_put(&awaited->parts, entry->input) = own;
    }
}

static void enter(roll *state, const gt_open_op *op)
{
    const gt_hang *hang = state->hang;
    part *own = gt_map_put(&meeting_at(state, gt_open_op_comm(op), gt_open_op_position(op))->parts,
                           op->input);
    own->rank = hang->job->inputs.items[op->input].rank;
    if (op->row.is_request)
        return;
    own->name = number_of(hang, hang->calls.items[op->call].name);
    own->root = op->row.peer;
    note_latest(state, gt_open_op_comm(op), op->input,
                (latest){gt_open_op_position(op), .is_open = true});
}

/* Of a member that is not seen in it: 1 if it has not come yet, 0 if it has been, -1 if unknown.
 * Collectives that go unrecorded leave no count, but the next one that is shows its position. */
static int is_yet_to_come(const roll *state, const gt_open_op *op, size_t input)
{
    const gt_hang_rank *rank = &state->hang->ranks[input];
    const latest *last = gt_map_get(&state->latests, gt_mix((uint64_t)gt_open_op_comm(op), input));
    bool is_in_order = last && gt_open_op_position(op) < GT_FIRST_PERSISTENT;
    if (is_in_order && last->position > gt_open_op_position(op))
        return 0;
    bool is_known = rank->blind_until_ns == -GT_NEVER ||
                    (gt_open_op_comm(op) == GT_FINALIZE_COMM && rank->has_counts) ||
                    (is_in_order && (last->is_open || last->posted_ns >= rank->blind_until_ns));
    return is_known && gt_hang_reaches(state->hang, input, op) ? 1 : -1;
}

static void count_member(const roll *state, const meeting *at, const gt_open_op *op, int32_t rank,
                         census *found)
{
    int64_t input = gt_hang_input(state->hang, rank);
    const part *other = input == GT_NO_INPUT ? NULL : gt_map_get(&at->parts, (uint64_t)input);
    gt_rank_vector *list = NULL;
    if (input == GT_NO_INPUT) {
        list = &found->unrecorded;
    } else if (!other) {
        int answer = is_yet_to_come(state, op, (size_t)input);
        list = answer > 0 ? &found->absent : answer < 0 ? &found->unsure : NULL;
    } else if (differ(other, gt_map_get(&at->parts, op->input))) {
        list = &found->different;
    } else if (other->is_away) {
        list = &found->away;
    }
    if (list)
        gt_push(list, rank);
}

static void append_ranks(char **text, gt_rank_vector *ranks)
{
    char *list = gt_blocked_list(ranks->items, ranks->count),
         *named = gt_name_ranks(list, LIST_WIDTH);
    gt_append(text, "%s", named);
    free(named);
    free(list);
}

static int by_call(const void *left, const void *right)
{
    const part *a = left, *b = right;
    return a->name != b->name ? GT_ORDER(a->name, b->name) : GT_ORDER(a->root, b->root);
}

/* The same for all members, so that the report can say it once. */
static char *describe_mismatch(const gt_hang *hang, const meeting *at, int64_t position)
{
    GT_VECTOR(part) parts = {0};
    size_t next = 0, calls = 0;
    for (const part *member; (member = gt_map_next(&at->parts, &next));)
        if (member->name)
            gt_push(&parts, *member);
    gt_sort(&parts, by_call);
    char *text = gt_format("collective number %lld is", (long long)position + 1);
    for (size_t i = 0; i < parts.count; calls++) {
        if (calls == MOST_CALLS_NAMED) {
            gt_append(&text, ", and yet another on %zu more", parts.count - i);
            break;
        }
        part first = parts.items[i];
        gt_rank_vector ranks = {0};
        for (; i < parts.count && !by_call(&first, &parts.items[i]); i++)
            gt_push(&ranks, parts.items[i].rank);
        gt_append(&text, "%s %s", calls ? " but" : "", gt_pool_text(&hang->names, first.name));
        if (first.root >= 0)
            gt_append(&text, " with root %d", first.root);
        gt_append(&text, " on ");
        append_ranks(&text, &ranks);
        free(ranks.items);
    }
    free(parts.items);
    return text;
}

static void add_doubt(char **note, const char *before, gt_rank_vector *ranks, const char *after)
{
    if (!ranks->count)
        return;
    gt_append(note, "%s%s", **note ? "; " : "", before);
    append_ranks(note, ranks);
    gt_append(note, "%s", after);
}

static size_t take_set(gt_hang *hang, gt_rank_vector *ranks, const gt_rank_vector *more)
{
    for (size_t i = 0; more && i < more->count; i++)
        gt_push(ranks, more->items[i]);
    size_t set = gt_hang_set(hang, *ranks);
    *ranks = (gt_rank_vector){0};
    return set;
}

static gt_verdict conclude(const roll *state, const meeting *at, const gt_open_op *op,
                           census *found, bool needs_all)
{
    gt_hang *hang = state->hang;
    if (found->different.count)
        return (gt_verdict){
            GT_BLOCKED_MISMATCH, take_set(hang, &found->different, &found->absent),
            gt_hang_note(hang, describe_mismatch(hang, at, gt_open_op_position(op))), true, false};
    char *note = gt_strdup("");
    int64_t first_mismatch = *(int64_t *)gt_map_get(&state->comms, (uint64_t)gt_open_op_comm(op));
    bool is_in_step = first_mismatch >= gt_open_op_position(op);
    if (!is_in_step)
        gt_append(&note, "the members made different calls at collective number %lld already",
                  (long long)first_mismatch + 1);
    add_doubt(&note, "no trace for ", &found->unrecorded, "");
    add_doubt(&note, "", &found->unsure, " may have entered unrecorded");
    bool is_whole = op->has_all_members && !found->unrecorded.count && !found->unsure.count;
    gt_verdict verdict = {GT_BLOCKED_UNDER_WAY, .needs_all = false};
    if (found->absent.count)
        verdict =
            (gt_verdict){GT_BLOCKED_ABSENT, take_set(hang, &found->absent, NULL), 0, needs_all,
                         is_in_step && (needs_all || (is_whole && !found->away.count))};
    else if (found->unrecorded.count || found->unsure.count)
        verdict = (gt_verdict){GT_BLOCKED_UNSURE,
                               .set = take_set(hang, &found->unsure, &found->unrecorded)};
    else if (found->away.count)
        verdict = (gt_verdict){GT_BLOCKED_NO_PROGRESS, .set = take_set(hang, &found->away, NULL)};
    else if (!is_whole)
        verdict.state = GT_BLOCKED_UNKNOWN;
    verdict.note = gt_hang_note(hang, note);
    return verdict;
}

/* Those without whom it cannot return, if they are not everyone. */
static void count_needed(const roll *state, const meeting *at, const gt_open_op *op, census *found)
{
    const gt_rank_vector *members = &state->hang->sets.items[op->members].ranks;
    int32_t own = state->hang->job->inputs.items[op->input].rank;
    if (op->row.op == GT_OP_FROM_ROOT && op->row.peer >= 0)
        count_member(state, at, op, op->row.peer, found);
    for (size_t i = 0; op->row.op == GT_OP_SCAN && i < members->count && members->items[i] != own;
         i++)
        count_member(state, at, op, members->items[i], found);
}

/* Where members need not meet, it is up to the library which of the absent ones holds a call up. */
static gt_verdict judge(const roll *state, const meeting *at, const gt_open_op *op)
{
    const gt_input *input = &state->hang->job->inputs.items[op->input];
    const gt_rank_vector *members = &state->hang->sets.items[op->members].ranks;
    bool needs_all = op->row.op == GT_OP_BARRIER || op->row.op == GT_OP_TO_ALL;
    census found = {0}, needed = {0};
    if (op->row.op == GT_OP_NEIGHBOURS && op->neighbours.count)
        for (size_t i = 0; i < op->neighbours.count; i++)
            count_member(state, at, op, input->neighbours.items[op->neighbours.first + i], &found);
    else
        for (size_t i = 0; i < members->count; i++)
            count_member(state, at, op, members->items[i], &found);
    count_needed(state, at, op, &needed);
    bool lacks_needed = needed.absent.count && !found.different.count;
    gt_verdict verdict =
        conclude(state, at, op, lacks_needed ? &needed : &found, needs_all || lacks_needed);
    const census *both[] = {&found, &needed};
    for (size_t i = 0; i < GT_COUNT(both); i++) {
        free(both[i]->absent.items);
        free(both[i]->unsure.items);
        free(both[i]->unrecorded.items);
        free(both[i]->different.items);
        free(both[i]->away.items);
    }
    return verdict;
}

static gt_verdict judge_once(const roll *state, const gt_open_op *op)
{
    meeting *at = meeting_at(state, gt_open_op_comm(op), gt_open_op_position(op));
    if (op->row.op == GT_OP_SCAN || op->row.op == GT_OP_NEIGHBOURS)
        return judge(state, at, op);
    const part *own = gt_map_get(&at->parts, op->input);
    uint64_t key =
        gt_mix(gt_mix(op->members, op->row.op), (uint64_t)own->name << 32 | (uint32_t)op->row.peer);
    const gt_verdict *known = gt_map_get(&at->verdicts, key);
    gt_verdict verdict = known ? *known : judge(state, at, op);
    return *(gt_verdict *)gt_map_put(&at->verdicts, key) = verdict;
}

void gt_hang_judge_collectives(gt_hang *hang, const gt_digest *digest)
{
    roll state = {hang, GT_MAP_OF(meeting), GT_MAP_OF(latest), GT_MAP_OF(int64_t)};
    for (size_t i = 0; i < hang->ops.count; i++) {
        const gt_open_op *op = &hang->ops.items[i];
        if (!gt_open_op_has_meeting(op))
            continue;
        uint64_t comm = (uint64_t)gt_open_op_comm(op);
        *(meeting *)gt_map_put(&state.meetings, gt_mix(comm, (uint64_t)gt_open_op_position(op))) =
            (meeting){GT_MAP_OF(part), GT_MAP_OF(gt_verdict)};
        *(int64_t *)gt_map_put(&state.comms, comm) = INT64_MAX;
    }
    read_entries(&state, digest->entries);
    for (size_t i = 0; i < hang->ops.count; i++)
        if (gt_open_op_has_meeting(&hang->ops.items[i]))
            enter(&state, &hang->ops.items[i]);
    for (size_t i = 0; i < hang->ops.count; i++)
        if (gt_open_op_has_meeting(&hang->ops.items[i]))
            hang->ops.items[i].verdict = judge_once(&state, &hang->ops.items[i]);
    size_t position = 0;
    for (meeting *at; (at = gt_map_next(&state.meetings, &position));) {
        gt_map_clear(&at->parts);
        gt_map_clear(&at->verdicts);
    }
    gt_map_clear(&state.meetings);
    gt_map_clear(&state.latests);
    gt_map_clear(&state.comms);
}
