#include "analysis/gtexport/tracks/steps.h"

#include "analysis/messages.h"

typedef struct {
    const gt_query *query;
    bool has_all;
    int32_t size;
    gt_window *windows; /* for each recorded rank */
    uint64_t ids;
    gt_steps steps;
} finder;

int32_t gt_world_size(const gt_query *query)
{
    return (int32_t)gt_max(gt_facts_number(gt_source_facts(query->timeline), "size", 0),
                           query->ranks[query->rank_count - 1].rank + 1);
}

/* NULL unless the rank is among those exported. */
static const gt_window *window_of(const finder *state, int32_t rank)
{
    const gt_rank_row *row = gt_query_find_rank(state->query, rank);
    return row && gt_query_has_rank(state->query, rank) ? &state->windows[row - state->query->ranks]
                                                        : NULL;
}

/* Then both calls are exported. */
static bool holds_both_ends(const finder *state, const gt_window *window, int64_t start_ns,
                            int64_t end_ns)
{
    return gt_event_counts(state->query, window, start_ns, 0) &&
           gt_event_counts(state->query, window, gt_max(end_ns - 1, start_ns), 0);
}

static void add_step(finder *state, gt_step step, gt_step_kind kind, int64_t time_ns,
                     int64_t other_ns)
{
    step.kind = kind;
    step.time_ns = time_ns;
    step.other_ns = other_ns;
    gt_sorter_add(kind % 2 ? state->steps.ends : state->steps.starts, &step);
}

static void add_pair(finder *state, gt_step step, gt_step_kind first, int64_t start_ns,
                     int64_t end_ns)
{
    add_step(state, step, first, start_ns, end_ns);
    add_step(state, step, first + 1, end_ns, start_ns);
}

static void add_member(finder *state, uint64_t id, int32_t rank)
{
    uint32_t known = (uint32_t)state->steps.comms.count;
    gt_comm *comm = gt_map_put(&state->steps.comms, id);
    if (state->steps.comms.count > known)
        comm->number = known;
    if (rank < 0 || rank >= state->size)
        return;
    while (comm->members.count <= (size_t)rank / 64)
        gt_push(&comm->members, 0);
    comm->member_count += !(comm->members.items[rank / 64] >> rank % 64 & 1);
    comm->members.items[rank / 64] |= UINT64_C(1) << rank % 64;
}

static bool is_in_flight(const finder *state, int64_t duration_ns)
{
    return state->has_all && duration_ns >= 0 && duration_ns < GT_NEVER / 4;
}

static void add_message(void *context, const gt_message_row *message)
{
    finder *state = context;
    const gt_window *sender =
        message->state == GT_MESSAGE_RECV_ONLY ? NULL : window_of(state, message->sender);
    const gt_window *receiver =
        message->state == GT_MESSAGE_SEND_ONLY ? NULL : window_of(state, message->receiver);
    gt_step step = {.rank = message->sender,
                    .id = ++state->ids,
                    .comm = message->comm,
                    .bytes = message->bytes,
                    .peer = message->receiver,
                    .tag = message->tag,
                    .state = message->state,
                    .has_arrow = sender && receiver && message->duration_ns > 0};
    int64_t start_ns = message->start_ns, end_ns = start_ns + message->duration_ns;
    if (state->has_all && message->state == GT_MESSAGE_MATCHED) {
        add_member(state, message->comm, message->sender);
        add_member(state, message->comm, message->receiver);
        state->steps.lacks_requests |= message->receive_ns < 0;
    }
    if (sender && is_in_flight(state, message->send_ns) &&
        holds_both_ends(state, sender, start_ns, start_ns + message->send_ns))
        add_pair(state, step, GT_STEP_SENDS, start_ns, start_ns + message->send_ns);
    else if (sender)
        add_step(state, step, GT_STEP_SENDS, start_ns, GT_NEVER);
    step.rank = message->receiver;
    step.peer = message->sender;
    if (receiver && is_in_flight(state, message->receive_ns) &&
        holds_both_ends(state, receiver, end_ns - message->receive_ns, end_ns))
        add_pair(state, step, GT_STEP_POSTS_RECEIVE, end_ns - message->receive_ns, end_ns);
    else if (receiver)
        add_step(state, step, GT_STEP_HAS_RECEIVED, end_ns, GT_NEVER);
}

typedef GT_VECTOR(gt_collective_row) meeting;

/* Readers join the kth collective of each member, so one that any of them lacks is left out. */
static void add_meeting(finder *state, const meeting *members)
{
    const gt_collective_row *first = members->items, *end = first + members->count;
    const gt_comm *comm = first < end ? gt_map_get(&state->steps.comms, first->comm) : NULL;
    if (!comm || comm->member_count != members->count)
        return;
    for (const gt_collective_row *row = first; row < end; row++) {
        const gt_window *window = window_of(state, row->rank);
        if (window && (!row->duration_ns || !holds_both_ends(state, window, row->start_ns,
                                                             row->start_ns + row->duration_ns)))
            return;
    }
    for (const gt_collective_row *row = first; row < end; row++)
        if (window_of(state, row->rank))
            add_pair(state, (gt_step){.rank = row->rank, .id = ++state->ids, .comm = row->comm},
                     GT_STEP_JOINS, row->start_ns, row->start_ns + row->duration_ns);
}

/* MPI_Finalize counts as a collective, on no communicator. */
static bool is_mpi(const gt_collective_row *row)
{
    return row->comm && !row->on_gpu;
}

static void add_collectives(finder *state)
{
    gt_cursor rows = gt_cursor_all(state->query->timeline, GT_TIMELINE_COLLECTIVES);
    for (const gt_collective_row *row; (row = gt_cursor_next(&rows));)
        if (is_mpi(row))
            add_member(state, row->comm, row->rank);
    meeting members = {0};
    rows = gt_cursor_all(state->query->timeline, GT_TIMELINE_COLLECTIVES);
    for (const gt_collective_row *row; (row = gt_cursor_next(&rows));) {
        if (members.count && members.items[0].group != row->group) {
            add_meeting(state, &members);
            members.count = 0;
        }
        if (is_mpi(row))
            gt_push(&members, *row);
    }
    add_meeting(state, &members);
    free(members.items);
}

gt_steps gt_steps_find(const gt_query *query, bool has_all)
{
    finder state = {query, has_all, has_all ? gt_world_size(query) : 0,
                    gt_alloc(query->rank_count, sizeof(gt_window)),
                    .steps = {gt_sorter_create(sizeof(gt_step), 2, GT_SORTER_MEMORY),
                              gt_sorter_create(sizeof(gt_step), 2, GT_SORTER_MEMORY),
                              GT_MAP_OF(gt_comm)}};
    for (const gt_rank_row *rank = NULL; has_all && (rank = gt_query_next_rank(query, rank));)
        state.windows[rank - query->ranks] = gt_rank_window(query, rank, GT_WHOLE_RUN);
    if (has_all)
        add_collectives(&state);
    gt_visit_messages(query, add_message, &state);
    for (size_t i = 0; i < query->rank_count; i++)
        free(state.windows[i].items);
    free(state.windows);
    gt_sorter_rewind(state.steps.starts);
    gt_sorter_rewind(state.steps.ends);
    return state.steps;
}

void gt_steps_free(gt_steps *steps)
{
    size_t position = 0;
    for (gt_comm *comm; (comm = gt_map_next(&steps->comms, &position));)
        free(comm->members.items);
    gt_map_clear(&steps->comms);
    gt_sorter_free(steps->starts);
    gt_sorter_free(steps->ends);
}
