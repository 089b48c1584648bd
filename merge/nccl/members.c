#include "merge/nccl/members.h"

typedef struct {
    gt_map members; /* of gt_nccl_member, by communicator */
    /* The communicators that had no id yet when they were made: how many, and what they agree on.
     */
    size_t nameless;
    int32_t rank, size;
} learner;

static gt_nccl_member *member_for(learner *at, uint64_t comm)
{
    if (!gt_map_get(&at->members, comm))
        *(gt_nccl_member *)gt_map_put(&at->members, comm) =
            (gt_nccl_member){comm, .rank = -1, .size = -1};
    return gt_map_get(&at->members, comm);
}

static void describe(gt_nccl_member *member, int32_t rank, int32_t size)
{
    if (size < 1)
        return;
    member->is_shared |= rank < 0 || (member->rank >= 0 && member->rank != rank);
    member->rank = member->is_shared ? -1 : rank;
    member->size = size;
}

static void add_nameless(learner *at, int32_t rank, int32_t size)
{
    at->rank = !at->nameless || at->rank == rank ? rank : -1;
    at->size = !at->nameless || at->size == size ? size : -1;
    at->nameless++;
}

static void learn(learner *at, const gt_nccl_call *call)
{
    const gt_nccl_payload *said = &call->payload;
    gt_nccl_role role = call->function->role;
    uint64_t described = gt_nccl_described(role, said);
    if (described)
        describe(member_for(at, described), said->rank, said->size);
    if (role == GT_NCCL_IS_SPLIT && said->parent)
        member_for(at, said->parent)->splits++;
    if (role >= GT_NCCL_IS_SEND) {
        member_for(at, said->comm);
    } else if (role == GT_NCCL_IS_INIT && said->comm) {
        member_for(at, said->comm)->is_counted = true;
    } else if (role == GT_NCCL_IS_SPLIT && said->comm) {
        gt_nccl_member *child = member_for(at, said->comm);
        child->is_shared |= child->is_split;
        child->is_split = child->is_counted = true;
        child->parent = said->parent;
        child->key = said->key;
    } else if (role == GT_NCCL_IS_INIT) {
        add_nameless(at, said->rank, said->size);
    } else if (role == GT_NCCL_IS_SPLIT) {
        add_nameless(at, -1, -1);
    }
}

/* Without ids, a communicator is known to be another rank's too only if it spans the job. */
static void name_the_nameless(const learner *at, gt_nccl_member *member, int64_t job_size)
{
    if (member->is_counted || !at->nameless)
        return;
    if (!member->comm && (at->nameless > 1 || at->rank < 0 || at->size != job_size))
        return;
    if (member->size < 0)
        describe(member, at->rank, at->size);
    member->is_counted = member->size > 0;
}

static int by_input(const void *left, const void *right)
{
    const gt_nccl_member *a = left, *b = right;
    return a->input != b->input ? GT_ORDER(a->input, b->input) : GT_ORDER(a->comm, b->comm);
}

void gt_nccl_members_learn(gt_nccl_members *members, const gt_job *job, size_t input,
                           gt_sorter *events, bool has_lost)
{
    const gt_facts *facts = &job->inputs.items[input].facts;
    learner at = {.members = GT_MAP_OF(gt_nccl_member)};
    for (const gt_nccl_event *event = gt_sorter_first(events); event;
         event = gt_sorter_next(events))
        if (event->type == GT_NCCL_CALLED || event->type == GT_NCCL_SKIPPED)
            learn(&at, &event->call);
    size_t position = 0, first = members->count;
    for (gt_nccl_member *member; (member = gt_map_next(&at.members, &position));) {
        name_the_nameless(&at, member, gt_facts_number(facts, "size", -1));
        member->input = (uint32_t)input;
        member->has_lost = has_lost;
        member->has_ended = *gt_facts_text(facts, "ended") != '\0';
        gt_push(members, *member);
    }
    if (members->count > first)
        qsort(members->items + first, members->count - first, sizeof *members->items, by_input);
    gt_map_clear(&at.members);
}

gt_nccl_member *gt_nccl_member_of(const gt_nccl_members *members, size_t input, uint64_t comm)
{
    gt_nccl_member key = {comm, .input = (uint32_t)input};
    return members->count ? bsearch(&key, members->items, members->count, sizeof key, by_input)
                          : NULL;
}

/* What all the members of a communicator add up to. */
typedef struct {
    int32_t count, size, placed;
    uint32_t most_splits;
    bool may_hide_splits;
} census;

static gt_map take_census(const gt_nccl_members *members)
{
    gt_map comms = GT_MAP_OF(census);
    for (size_t i = 0; i < members->count; i++) {
        const gt_nccl_member *member = &members->items[i];
        census *all = gt_map_put(&comms, member->comm);
        all->count++;
        all->size = (int32_t)gt_max(all->size, member->size);
        all->most_splits = (uint32_t)gt_max(all->most_splits, member->splits);
    }
    for (size_t i = 0; i < members->count; i++) {
        const gt_nccl_member *member = &members->items[i];
        census *all = gt_map_get(&comms, member->comm);
        all->may_hide_splits |= member->has_lost || member->rank < 0 ||
                                (!member->has_ended && member->splits < all->most_splits);
    }
    return comms;
}

typedef struct {
    gt_nccl_member *member;
    int32_t parent_rank;
} child;

/* As NCCL numbers the ranks of a split. */
static int by_key(const void *left, const void *right)
{
    const child *a = left, *b = right;
    int order = GT_ORDER(a->member->key, b->member->key);
    return order ? order : GT_ORDER(a->parent_rank, b->parent_rank);
}

/* Those that named a child are all its members, if every member of the parent would have told. */
void gt_nccl_members_settle(gt_nccl_members *members)
{
    gt_map comms = take_census(members);
    GT_VECTOR(child) children = {0};
    for (size_t i = 0; i < members->count; i++) {
        gt_nccl_member *member = &members->items[i];
        const census *all = member->parent ? gt_map_get(&comms, member->parent) : NULL;
        if (all && all->count == all->size && !all->may_hide_splits)
            gt_push(
                &children,
                (child){member, gt_nccl_member_of(members, member->input, member->parent)->rank});
    }
    gt_sort(&children, by_key);
    for (size_t i = 0; i < children.count; i++) {
        gt_nccl_member *member = children.items[i].member;
        census *all = gt_map_get(&comms, member->comm);
        int32_t rank = all->placed++;
        if (member->size < 0 && (!all->size || all->size == all->count))
            describe(member, rank, all->count);
    }
    for (size_t i = 0; i < members->count; i++) {
        const census *all = gt_map_get(&comms, members->items[i].comm);
        if (all->size)
            members->items[i].size = all->size;
    }
    free(children.items);
    gt_map_clear(&comms);
}
