/* Whether the other side of each awaited message has been posted: on a channel, the nth send
 * belongs to the nth receive, so it is enough to count both. */
#include "merge/hang.h"

enum { SENDS, RECEIVES, SIDES };

typedef struct {
    int64_t comm, tag;
    int32_t sender, receiver;
    int64_t posted[SIDES];
    bool is_in_flight[SIDES]; /* a request on that side has not been completed */
    size_t first_op;          /* plus 1 */
} channel;

typedef struct {
    size_t next;                   /* on the channel, plus 1 */
    int64_t place;                 /* on its side, from 1; 0 if unknown */
    bool is_offered, is_contested; /* a wildcard has a message: for sure, or if no other took it */
} op_state;

typedef struct {
    gt_hang *hang;
    gt_map channels; /* those that are awaited, or that an open wildcard could take from */
    op_state *states;
    bool *has_wildcard;  /* for each input */
    gt_map counted_sets; /* of int: 1 if so, -1 if not */
} counter;

static bool is_wildcard(const gt_open_op *op)
{
    return gt_open_op_is_message(op) && !gt_open_op_sends(op) &&
           (op->row.peer == GT_ANY || op->row.tag == GT_ANY);
}

static bool has_channel(const gt_open_op *op)
{
    return gt_open_op_is_message(op) && op->comm && op->row.peer >= 0 && !is_wildcard(op);
}

static uint64_t key_of(const channel *of)
{
    return gt_mix(gt_mix((uint64_t)of->comm, (uint64_t)of->tag),
                  (uint64_t)of->sender << 32 | (uint32_t)of->receiver);
}

static channel *channel_of(counter *state, const gt_open_op *op)
{
    int32_t own = state->hang->job->inputs.items[op->input].rank;
    bool sends = gt_open_op_sends(op);
    channel named = {op->comm, op->row.tag, .sender = sends ? own : op->row.peer,
                     .receiver = sends ? op->row.peer : own};
    channel *known = gt_map_put(&state->channels, key_of(&named));
    if (!known->comm)
        *known = named;
    return known;
}

static void count_side(counter *state, channel *counts, int side, gt_sorter *ends,
                       const gt_end *first)
{
    for (const gt_end *end = gt_sorter_peek(ends); end && !gt_compare_channels(end, first);
         end = gt_sorter_next(ends)) {
        counts->posted[side] += gt_end_places(end);
        if (!gt_end_is_in_flight(end))
            continue;
        counts->is_in_flight[side] = true;
        for (size_t i = counts->first_op; i; i = state->states[i - 1].next) {
            const gt_open_op *op = &state->hang->ops.items[i - 1];
            if (op->has_posting && op->input == end->input && op->order == end->order &&
                op->posted_ns == end->posted_ns)
                state->states[i - 1].place = counts->posted[side];
        }
    }
}

static void count_recorded(counter *state, const gt_digest *digest)
{
    gt_sorter_rewind(digest->sends);
    gt_sorter_rewind(digest->receives);
    for (;;) {
        const gt_end *send = gt_sorter_peek(digest->sends);
        const gt_end *receive = gt_sorter_peek(digest->receives);
        if (!send && !receive)
            return;
        gt_end first = *gt_first_end(send, receive);
        channel other = {first.comm, first.tag, .sender = gt_end_sender(&first),
                         .receiver = gt_end_receiver(&first)};
        channel *awaited = gt_map_get(&state->channels, key_of(&other));
        count_side(state, awaited ? awaited : &other, SENDS, digest->sends, &first);
        count_side(state, awaited ? awaited : &other, RECEIVES, digest->receives, &first);
        int64_t input = other.posted[SENDS] > other.posted[RECEIVES]
                            ? gt_hang_input(state->hang, other.receiver)
                            : GT_NO_INPUT;
        if (input != GT_NO_INPUT && state->has_wildcard[input])
            *(channel *)gt_map_put(&state->channels, key_of(&other)) = other;
    }
}

/* A blocking call is in no table until it returns. A probe waits for one more than was taken. */
static void count_open(counter *state)
{
    for (size_t i = 0; i < state->hang->ops.count; i++) {
        const gt_open_op *op = &state->hang->ops.items[i];
        if (!has_channel(op) || op->row.is_request)
            continue;
        int64_t *posted = &channel_of(state, op)->posted[gt_open_op_sends(op) ? SENDS : RECEIVES];
        state->states[i].place = *posted + 1;
        *posted += op->row.op != GT_OP_PROBE;
    }
}

static bool covers(int64_t comm, int32_t sender, int32_t tag, const channel *of)
{
    return comm == of->comm && (sender == GT_ANY || sender == of->sender) &&
           (tag == GT_ANY || tag == of->tag);
}

/* The receives in flight that could take a message of the channel, and are not counted in it. */
static int64_t wildcards_on(const gt_hang *hang, const channel *of)
{
    int64_t input = gt_hang_input(hang, of->receiver), count = 0;
    if (input == GT_NO_INPUT)
        return 0;
    const gt_input *receiver = &hang->job->inputs.items[input];
    for (size_t i = 0; i < receiver->wildcards.count; i++) {
        const gt_open_wildcard *open = &receiver->wildcards.items[i];
        count += covers(open->comm, open->sender, open->tag, of);
    }
    gt_extent ops = hang->ranks[input].ops;
    for (size_t i = ops.first; i < ops.first + ops.count; i++) {
        const gt_open_op *op = &hang->ops.items[i];
        count += op->row.op == GT_OP_RECV && is_wildcard(op) &&
                 covers(op->comm, op->row.peer, op->row.tag, of);
    }
    return count;
}

static void offer_to_wildcards(counter *state)
{
    const gt_hang *hang = state->hang;
    size_t position = 0;
    for (const channel *of; (of = gt_map_next(&state->channels, &position));) {
        int64_t input = gt_hang_input(hang, of->receiver);
        int64_t surplus = of->posted[SENDS] - of->posted[RECEIVES];
        if (surplus <= 0 || input == GT_NO_INPUT || !state->has_wildcard[input])
            continue;
        int64_t takers = wildcards_on(hang, of);
        gt_extent ops = hang->ranks[input].ops;
        for (size_t i = ops.first; i < ops.first + ops.count; i++) {
            const gt_open_op *op = &hang->ops.items[i];
            if (!is_wildcard(op) || !covers(op->comm, op->row.peer, op->row.tag, of))
                continue;
            bool is_enough = surplus >= takers + (op->row.op == GT_OP_PROBE);
            state->states[i].is_offered |= is_enough && !of->is_in_flight[SENDS];
            state->states[i].is_contested = true;
        }
    }
}

static gt_verdict on_peer(gt_hang *hang, const gt_open_op *op, gt_blocked_state state, char *note)
{
    gt_rank_vector peer = {0};
    if (op->row.peer >= 0)
        gt_push(&peer, op->row.peer);
    return (gt_verdict){state, op->row.peer == GT_ANY ? op->members : gt_hang_set(hang, peer),
                        note ? gt_hang_note(hang, note) : 0, op->row.peer != GT_ANY,
                        state == GT_BLOCKED_UNPOSTED};
}

/* NULL if counting can be trusted. */
static char *why_in_doubt(const gt_hang *hang, const gt_open_op *op)
{
    int32_t peer = op->row.peer;
    int64_t input = gt_hang_input(hang, peer);
    if (!op->comm)
        return gt_strdup("its communicator was made by a call that is not recorded");
    if (peer >= 0 && input == GT_NO_INPUT)
        return gt_format("rank %d was not recorded", peer);
    if (!hang->ranks[op->input].has_counts)
        return gt_strdup("its latest calls were not recorded");
    if (peer >= 0 && !hang->ranks[input].has_counts)
        return gt_format("the latest calls of rank %d were not recorded", peer);
    if (peer >= 0 && !gt_hang_reaches(hang, (size_t)input, op))
        return gt_format("the trace of rank %d ends before this call began", peer);
    return NULL;
}

static gt_verdict unposted(gt_hang *hang, const gt_open_op *op)
{
    const char *what = gt_open_op_sends(op) ? "receive" : "send";
    return on_peer(hang, op, GT_BLOCKED_UNPOSTED,
                   op->row.tag == GT_ANY
                       ? gt_format("no %s was posted", what)
                       : gt_format("no %s with tag %d was posted", what, op->row.tag));
}

/* Whether all sends of that set of ranks are known. */
static bool are_counted(counter *state, size_t set)
{
    const gt_hang *hang = state->hang;
    int *known = gt_map_put(&state->counted_sets, set);
    for (size_t i = 0; !*known && i < hang->sets.items[set].ranks.count; i++) {
        int64_t input = gt_hang_input(hang, hang->sets.items[set].ranks.items[i]);
        if (input == GT_NO_INPUT || !hang->ranks[input].has_counts)
            *known = -1;
    }
    *known = *known ? *known : 1;
    return *known > 0;
}

static gt_verdict judge_wildcard(counter *state, const gt_open_op *op, const op_state *found)
{
    gt_hang *hang = state->hang;
    if (op->row.peer == GT_ANY && !are_counted(state, op->members))
        return on_peer(hang, op, GT_BLOCKED_UNSURE,
                       gt_strdup("not all possible senders were recorded"));
    if (found->is_offered)
        return (gt_verdict){.state = GT_BLOCKED_UNDER_WAY};
    if (!found->is_contested)
        return unposted(hang, op);
    return on_peer(hang, op, GT_BLOCKED_UNSURE,
                   gt_strdup("a send that fits was posted, but may not have moved or be for it"));
}

static gt_verdict judge_on_channel(counter *state, gt_open_op *op, int64_t place)
{
    gt_hang *hang = state->hang;
    const channel *of = channel_of(state, op);
    int own = gt_open_op_sends(op) ? SENDS : RECEIVES, other = own == SENDS ? RECEIVES : SENDS;
    int64_t ahead = of->posted[other] - (place ? place : of->posted[own]);
    int64_t wildcards = wildcards_on(hang, of);
    if (ahead < 0 && !place)
        return on_peer(hang, op, GT_BLOCKED_UNSURE, gt_strdup("its posting was not recorded"));
    if (own == SENDS ? ahead < 0 && ahead + wildcards >= 0 : ahead >= 0 && ahead < wildcards)
        return on_peer(hang, op, GT_BLOCKED_UNSURE,
                       gt_strdup("a wildcard receive may have taken the message"));
    if (ahead < 0)
        return unposted(hang, op);
    op->may_be_moving = of->is_in_flight[other];
    if (op->may_be_moving && !hang->ranks[gt_hang_input(hang, op->row.peer)].calls.count)
        return on_peer(hang, op, GT_BLOCKED_NO_PROGRESS,
                       gt_strdup("the partner has posted, but is outside MPI"));
    return (gt_verdict){.state = GT_BLOCKED_UNDER_WAY};
}

void gt_hang_judge_messages(gt_hang *hang, const gt_digest *digest)
{
    counter state = {hang, GT_MAP_OF(channel), gt_alloc(hang->ops.count, sizeof(op_state)),
                     gt_alloc(hang->job->inputs.count, sizeof(bool)), GT_MAP_OF(int)};
    for (size_t i = 0; i < hang->ops.count; i++) {
        const gt_open_op *op = &hang->ops.items[i];
        state.has_wildcard[op->input] |= is_wildcard(op);
        if (has_channel(op)) {
            channel *of = channel_of(&state, op);
            state.states[i].next = of->first_op;
            of->first_op = i + 1;
        }
    }
    count_recorded(&state, digest);
    count_open(&state);
    offer_to_wildcards(&state);
    for (size_t i = 0; i < hang->ops.count; i++) {
        gt_open_op *op = &hang->ops.items[i];
        if (!gt_open_op_is_message(op) || op->row.peer < GT_ANY ||
            (gt_open_op_sends(op) && op->row.peer < 0))
            continue;
        char *doubt = why_in_doubt(hang, op);
        op->verdict = doubt             ? on_peer(hang, op, GT_BLOCKED_UNSURE, doubt)
                      : is_wildcard(op) ? judge_wildcard(&state, op, &state.states[i])
                                        : judge_on_channel(&state, op, state.states[i].place);
    }
    gt_map_clear(&state.channels);
    gt_map_clear(&state.counted_sets);
    free(state.states);
    free(state.has_wildcard);
}
