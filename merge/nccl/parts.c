/* Gives each NCCL call of a trace its position on its communicator, and its kernel. */
#include "merge/nccl.h"

#include <string.h>

typedef struct {
    gt_nccl_call call;
    int64_t start_ns;
    uint32_t thread;
} queued_call;

/* What one thread has asked of NCCL, and NCCL has launched, since it was last outside any group. */
typedef struct {
    GT_VECTOR(queued_call) calls;
    GT_VECTOR(gt_nccl_kernel_run) kernels;
    int64_t depth;
    int64_t call_end_ns; /* of the latest outermost range */
    bool is_in_call, is_unclear;
} batch;

/* Calls that launched nothing may have been captured into a graph. */
typedef struct {
    gt_nccl_member *member;
    bool is_unclear, has_rooted;
} graphs;

typedef struct {
    gt_nccl *nccl;
    gt_source *source;
    uint32_t input;
    gt_map batches; /* by thread */
    gt_map counts;  /* of uint64_t, by a hash of the series */
    graphs captured;
    int64_t counted_ns, replays_counted_ns; /* up to when no call, and no kernel, is missing */
} placer;

static gt_nccl_member *member_of(const placer *at, const gt_nccl_call *call)
{
    return gt_nccl_member_of(&at->nccl->members, at->input, call->payload.comm);
}

static bool is_collective(const gt_nccl_call *call)
{
    return call->function->role >= GT_NCCL_IS_TO_ALL;
}

/* Returns the first of the call's positions. `lane` is 0 but for a shared member's GPU, or replays.
 */
static int64_t advance(placer *at, const gt_nccl_call *call, uint64_t lane)
{
    uint64_t key = gt_mix(call->payload.comm, lane);
    if (!is_collective(call))
        key = gt_mix(gt_mix(key, call->function->role), (uint64_t)call->payload.peer);
    uint64_t *count = gt_map_put(&at->counts, key);
    *count += call->count;
    if (is_collective(call) && !lane)
        member_of(at, call)->collectives = (int64_t)*count;
    return (int64_t)(*count - call->count);
}

static void add_part(placer *at, const gt_nccl_call *call, int64_t series, uint64_t lane,
                     const gt_nccl_kernel_run *kernel)
{
    gt_sorter_add(at->nccl->parts,
                  &(gt_nccl_part){
                      (int64_t)call->payload.comm, series, advance(at, call, lane), at->input,
                      kernel ? kernel->row : GT_NO_KERNEL, kernel ? kernel->start_ns : 0,
                      kernel ? kernel->end_ns : 0, call->payload.bytes,
                      (uint32_t)(call->function - gt_nccl_functions), .peer = call->payload.peer});
}

/* A group launches for its communicators in ascending order of id. */
static int by_launch(const void *left, const void *right)
{
    const queued_call *a = left, *b = right;
    int order = GT_ORDER(a->call.payload.comm, b->call.payload.comm);
    return order ? order : GT_ORDER(a->start_ns, b->start_ns);
}

static bool begins_comm(const batch *group, size_t i)
{
    return !i ||
           group->calls.items[i].call.payload.comm != group->calls.items[i - 1].call.payload.comm;
}

/* Whether each kernel is on a GPU of its own, and they all did the same. */
static bool is_even(const batch *group)
{
    const gt_nccl_call *first = &group->calls.items[0].call;
    size_t gpus = group->kernels.count;
    if (!gpus || group->calls.count % gpus || group->is_unclear)
        return false;
    for (size_t i = 0; i < group->calls.count; i++) {
        const gt_nccl_call *call = &group->calls.items[i].call;
        if (!is_collective(call) || call->payload.comm != first->payload.comm ||
            (gpus > 1 &&
             (call->function != first->function || call->payload.bytes != first->payload.bytes)))
            return false;
    }
    for (size_t i = 0; i < gpus; i++)
        for (size_t other = 0; other < i; other++)
            if (group->kernels.items[i].device == group->kernels.items[other].device)
                return false;
    return true;
}

/* Only its kernel's GPU tells which of the input's ranks a call was for. */
static void place_by_gpu(placer *at, const batch *group)
{
    for (size_t i = 0; i < group->calls.count; i++) {
        const gt_nccl_kernel_run *kernel = &group->kernels.items[i % group->kernels.count];
        add_part(at, &group->calls.items[i].call, GT_NCCL_COLLECTIVES, kernel->device, kernel);
    }
}

static void note_captured(graphs *captured, gt_nccl_member *member, const gt_nccl_call *call)
{
    captured->is_unclear |= !is_collective(call) || member->is_shared ||
                            (captured->member && captured->member != member);
    captured->has_rooted |= call->function->role != GT_NCCL_IS_TO_ALL;
    captured->member = member;
}

static void note_pending(gt_nccl_member *member, const queued_call *queued, bool has_kernel)
{
    if (!member->is_pending)
        member->pending = (gt_nccl_pending){member->collectives, queued->start_ns, queued->thread};
    member->is_pending = !has_kernel && (member->is_pending || is_collective(&queued->call));
}

/* With more kernels than communicators, nothing says which call went into which. */
static void place_by_comm(placer *at, const batch *group)
{
    size_t comms = 0;
    bool is_clear = !group->is_unclear;
    for (size_t i = 0; i < group->calls.count; i++) {
        comms += begins_comm(group, i);
        is_clear = is_clear && !member_of(at, &group->calls.items[i].call)->is_shared;
    }
    is_clear = is_clear && comms == group->kernels.count;
    for (size_t i = 0, seen = 0; i < group->calls.count; i++) {
        const gt_nccl_call *call = &group->calls.items[i].call;
        gt_nccl_member *member = member_of(at, call);
        seen += begins_comm(group, i);
        note_pending(member, &group->calls.items[i], group->kernels.count > 0);
        if (!group->kernels.count)
            note_captured(&at->captured, member, call);
        if (member->is_shared && is_collective(call))
            member->is_counted = false;
        else if (!member->is_shared && member->is_counted)
            add_part(at, call, is_collective(call) ? GT_NCCL_COLLECTIVES : 0, 0,
                     is_clear ? &group->kernels.items[seen - 1] : NULL);
    }
}

static void close_batch(placer *at, batch *group)
{
    gt_sort(&group->calls, by_launch);
    const gt_nccl_member *first =
        group->calls.count ? member_of(at, &group->calls.items[0].call) : NULL;
    if (first && first->is_shared && first->is_counted && is_even(group))
        place_by_gpu(at, group);
    else
        place_by_comm(at, group);
    group->calls.count = group->kernels.count = 0;
    group->depth = 0;
    group->is_in_call = group->is_unclear = false;
}

/* Only the outermost call launches, which puts the depth right if a group's start was missed. */
static void leave_call(placer *at, batch *group)
{
    if (group->is_in_call && (group->kernels.count || group->depth <= 0))
        close_batch(at, group);
    group->is_in_call = false;
}

/* Another thread may go on with the same communicator, so all must have taken their places. */
static void leave_calls(placer *at, int64_t now_ns)
{
    size_t position = 0;
    for (batch *group; (group = gt_map_next(&at->batches, &position));)
        if (group->call_end_ns <= now_ns)
            leave_call(at, group);
}

/* Older versions call their own ncclGroupStart and ncclGroupEnd from within other calls. */
static void enter_call(placer *at, const gt_nccl_event *event)
{
    const gt_nccl_call *call = &event->call;
    gt_nccl_role role = call->function->role;
    leave_calls(at, event->time_ns);
    batch *group = gt_map_put(&at->batches, event->thread);
    if (group->is_in_call)
        return;
    group->is_in_call = true;
    group->call_end_ns = call->end_ns;
    group->depth += (role == GT_NCCL_IS_GROUP_START) - (role == GT_NCCL_IS_GROUP_END);
    group->is_unclear |= role == GT_NCCL_IS_UNORDERED;
    /* A collective of one rank is a plain copy. */
    if (gt_nccl_is_counted(role, &call->payload) &&
        !(is_collective(call) && member_of(at, call)->size == 1))
        gt_push(&group->calls, (queued_call){*call, event->time_ns, event->thread});
}

static void take_kernel(placer *at, const gt_nccl_event *event)
{
    batch *group = gt_map_get(&at->batches, event->thread);
    if (group && group->is_in_call && event->time_ns <= group->call_end_ns)
        gt_push(&group->kernels, event->kernel);
}

/* The rest of an open group will not be seen. A call in progress is, and so are its launches. */
static void break_groups(placer *at)
{
    size_t position = 0;
    for (batch *group; (group = gt_map_next(&at->batches, &position));) {
        group->depth = 0;
        if (!group->is_in_call)
            close_batch(at, group);
    }
    at->captured.is_unclear = true;
}

static void skip_calls(placer *at, const gt_nccl_call *call)
{
    if (call->function->role < GT_NCCL_IS_SEND)
        return;
    gt_nccl_member *member = member_of(at, call);
    member->is_counted = member->is_counted && !(member->is_shared && is_collective(call));
    advance(at, call, 0);
}

/* Nothing ties a graph's kernel to the call that was captured. But while all such calls are
 * collectives on one communicator, whose kernels run one after another, the kernels can be counted
 * instead. Their names stand in for operation and size. */
static void take_replay(placer *at, const gt_nccl_kernel_run *kernel)
{
    graphs *captured = &at->captured;
    if (captured->member)
        captured->member->is_pending = false;
    captured->is_unclear |= !captured->member || !captured->member->is_counted ||
                            kernel->start_ns >= at->replays_counted_ns;
    if (captured->is_unclear)
        return;
    const char *name = gt_source_string(at->source, kernel->name);
    uint64_t hash = gt_hash_text(name, strlen(name));
    gt_nccl_call call = {gt_nccl_function_of(captured->has_rooted ? "ncclReduce" : "ncclAllReduce"),
                         {captured->member->comm, .bytes = (int64_t)(hash >> 1 | 1), .peer = -1},
                         .count = 1};
    add_part(at, &call, GT_NCCL_REPLAYS, (uint64_t)GT_NCCL_REPLAYS, kernel);
}

static void place(placer *at, gt_sorter *events)
{
    for (const gt_nccl_event *event = gt_sorter_first(events);
         event && event->time_ns < at->counted_ns; event = gt_sorter_next(events)) {
        if (event->type == GT_NCCL_CALLED) {
            enter_call(at, event);
        } else if (event->type == GT_NCCL_LAUNCHED) {
            take_kernel(at, event);
        } else {
            leave_calls(at, event->time_ns);
            if (event->type == GT_NCCL_CAPTURE_ENDS)
                break_groups(at);
            else if (event->type == GT_NCCL_SKIPPED)
                skip_calls(at, &event->call);
            else
                take_replay(at, &event->kernel);
        }
    }
    leave_calls(at, at->counted_ns);
}

/* A hole with a duration may hold anything, and one without is lost GPU work. */
static void read_holes(placer *at, const gt_facts *facts)
{
    at->counted_ns = at->replays_counted_ns = GT_NEVER;
    if (!gt_facts_number(facts, "gpu_complete", 0))
        at->replays_counted_ns = gt_facts_number(facts, "gpu_known_ns", 0);
    gt_cursor holes = gt_cursor_all(at->source, GT_TRACE_HOLES);
    for (const gt_hole_row *hole; (hole = gt_cursor_next(&holes));) {
        at->replays_counted_ns = gt_min(at->replays_counted_ns, hole->start_ns);
        if (hole->duration_ns)
            at->counted_ns = gt_min(at->counted_ns, hole->start_ns);
    }
}

/* What is called after capture has ended for the last time is not counted in the trace. */
static void note_complete(const placer *at, const gt_input *input, size_t first_member)
{
    bool is_seen = at->counted_ns == GT_NEVER &&
                   gt_input_captured(input).to_ns == gt_facts_number(&input->facts, "end_ns", 0);
    for (size_t i = first_member; i < at->nccl->members.count; i++) {
        gt_nccl_member *member = &at->nccl->members.items[i];
        member->is_complete = is_seen && member->is_counted && !member->is_shared;
    }
}

void gt_nccl_extract(gt_nccl *nccl, const gt_job *job, size_t input, gt_source *source)
{
    gt_sorter *events = gt_nccl_read_events(&job->inputs.items[input], source);
    if (!events)
        return;
    if (!nccl->parts)
        nccl->parts = gt_sorter_create(sizeof(gt_nccl_part), 0, GT_SPOOL_MEMORY);
    placer at = {nccl, source, (uint32_t)input, GT_MAP_OF(batch), .counts = GT_MAP_OF(uint64_t)};
    read_holes(&at, &job->inputs.items[input].facts);
    size_t first_member = nccl->members.count;
    gt_nccl_members_learn(&nccl->members, job, input, events, at.counted_ns != GT_NEVER);
    place(&at, events);
    note_complete(&at, &job->inputs.items[input], first_member);
    size_t position = 0;
    for (batch *group; (group = gt_map_next(&at.batches, &position));) {
        free(group->calls.items);
        free(group->kernels.items);
    }
    gt_map_clear(&at.batches);
    gt_map_clear(&at.counts);
    gt_sorter_free(events);
}

/* An end that does not know its own rank gets a series that no partner has. */
static int64_t channel_of(const gt_nccl_part *part)
{
    if (part->rank < 0 || part->peer < 0)
        return GT_NCCL_REPLAYS - 1 - 2 * (int64_t)part->input -
               (gt_nccl_function_in(part)->role == GT_NCCL_IS_SEND);
    return gt_nccl_function_in(part)->role == GT_NCCL_IS_SEND
               ? (int64_t)part->rank << 32 | part->peer
               : (int64_t)part->peer << 32 | part->rank;
}

/* Gives whether any worker has seen NCCL. */
static bool pool_members(gt_nccl *nccl, gt_team *team)
{
    gt_parcel parcel = {0};
    if (nccl->parts)
        gt_parcel_put_vector(&parcel, &nccl->members);
    gt_team_join(team, &parcel);
    bool is_used = gt_parcel_has_more(&parcel);
    nccl->members.count = 0;
    while (gt_parcel_has_more(&parcel))
        gt_parcel_take_vector(&parcel, &nccl->members);
    gt_parcel_clear(&parcel);
    return is_used;
}

void gt_nccl_gather(gt_nccl *nccl, const gt_job *job)
{
    if (!pool_members(nccl, job->team))
        return;
    gt_nccl_members_settle(&nccl->members);
    gt_sorter *spool = nccl->parts;
    gt_post *post =
        gt_post_evenly(job->team, sizeof(gt_nccl_part), GT_NCCL_PART_KEY, GT_NCCL_PLACE_KEY);
    for (const gt_nccl_part *next = spool ? gt_sorter_first(spool) : NULL; next;
         next = gt_sorter_next(spool)) {
        gt_nccl_part part = *next;
        const gt_nccl_member *member =
            gt_nccl_member_of(&nccl->members, part.input, (uint64_t)part.comm);
        part.rank = member->rank;
        part.size = member->size;
        if (gt_nccl_function_in(&part)->role < GT_NCCL_IS_TO_ALL) {
            part.series = channel_of(&part);
            part.size = part.series < 0 ? -1 : 2;
        }
        gt_post_add(post, &part);
    }
    gt_sorter_free(spool);
    nccl->parts = gt_post_deliver(post);
}
