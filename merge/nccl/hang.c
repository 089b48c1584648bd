/* The collectives that a killed or running job was left in: who never called them, or called
 * something else in their place. */
#include "merge/blocked.h"
#include "merge/nccl/meetings.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const gt_nccl *nccl;
    const gt_job *job;
    gt_share *share;
    GT_VECTOR(gt_nccl_part) parts; /* of one collective */
    GT_VECTOR(int32_t) ranks;
    gt_blocked_row *rows; /* for each input, the earliest; with no name if there is none */
} inquiry;

static const gt_facts *facts_of(const inquiry *at, size_t input)
{
    return &at->job->inputs.items[input].facts;
}

static int64_t end_of(const inquiry *at, size_t input)
{
    return gt_job_time(at->job, input, gt_facts_number(facts_of(at, input), "end_ns", 0));
}

static bool may_hang(const inquiry *at, const gt_nccl_member *member)
{
    return member->is_pending && member->is_complete &&
           strcmp(gt_facts_text(facts_of(at, member->input), "ended"), "exit 0") != 0;
}

/* A trace that was cut short says nothing of the time after it. */
static void list_absent(inquiry *at, const gt_nccl_part *own, int64_t called_ns)
{
    for (size_t i = 0; i < at->nccl->members.count; i++) {
        const gt_nccl_member *other = &at->nccl->members.items[i];
        if (other->comm == (uint64_t)own->comm && other->is_complete &&
            other->collectives <= own->position &&
            (other->has_ended || end_of(at, other->input) >= called_ns))
            gt_push(&at->ranks, at->job->inputs.items[other->input].rank);
    }
}

static void describe(char **text, const inquiry *at, const gt_nccl_part *part)
{
    gt_append(text, "%s of %" PRId64 " bytes", gt_nccl_function_in(part)->name, part->bytes);
    if (part->peer >= 0)
        gt_append(text, " with root %d", part->peer);
    gt_append(text, " on rank %d", at->job->inputs.items[part->input].rank);
}

/* The same for all members, so that the report can say it once. */
static char *describe_mismatch(const inquiry *at)
{
    const gt_nccl_part *first = at->parts.items, *other = first;
    while (gt_nccl_agree(first, other))
        other++;
    char *text = gt_format("collective number %" PRId64 " is ", first->position + 1);
    describe(&text, at, first);
    gt_append(&text, " but ");
    describe(&text, at, other);
    return text;
}

/* With no name if nobody is known to hold it up. */
static gt_blocked_row judge(inquiry *at, const gt_nccl_part *own, int64_t called_ns)
{
    at->ranks.count = 0;
    for (size_t i = 0; i < at->parts.count; i++)
        if (!gt_nccl_agree(own, &at->parts.items[i]))
            gt_push(&at->ranks, at->job->inputs.items[at->parts.items[i].input].rank);
    bool differs = at->ranks.count > 0,
         needs_all = gt_nccl_function_in(own)->role == GT_NCCL_IS_TO_ALL;
    list_absent(at, own, called_ns);
    if (!at->ranks.count)
        return (gt_blocked_row){0};
    return (gt_blocked_row){
        .name = gt_share_string(at->share, gt_nccl_function_in(own)->name),
        .comm = own->comm
                    ? gt_share_take_string(at->share, gt_format("0x%" PRIx64, (uint64_t)own->comm))
                    : 0,
        .waits_for =
            gt_share_take_string(at->share, gt_blocked_list(at->ranks.items, at->ranks.count)),
        .note = differs ? gt_share_take_string(at->share, describe_mismatch(at)) : 0,
        .state = differs ? GT_BLOCKED_MISMATCH : GT_BLOCKED_ABSENT,
        .needs_all = needs_all || differs,
        .is_certain = needs_all && !differs};
}

/* Members that made the same call share a verdict, so a large job takes linear time. */
static void judge_members(inquiry *at)
{
    const gt_nccl_part *judged = NULL;
    gt_blocked_row row = {0};
    for (size_t i = 0; i < at->parts.count; i++) {
        const gt_nccl_part *own = &at->parts.items[i];
        const gt_nccl_member *member =
            gt_nccl_member_of(&at->nccl->members, own->input, (uint64_t)own->comm);
        if (!may_hang(at, member) || member->pending.position != own->position)
            continue;
        int64_t called_ns = gt_job_time(at->job, own->input, member->pending.called_ns);
        if (!judged || !gt_nccl_agree(judged, own))
            row = judge(at, judged = own, called_ns);
        row.start_ns = called_ns;
        row.duration_ns = gt_max(end_of(at, own->input) - called_ns, 0);
        row.rank = at->job->inputs.items[own->input].rank;
        row.thread = member->pending.thread;
        gt_blocked_row *earliest = &at->rows[own->input];
        if (row.name && (!earliest->name || called_ns < earliest->start_ns))
            *earliest = row;
    }
}

static uint64_t key_of(uint64_t comm, int64_t position)
{
    return gt_mix(comm, (uint64_t)position);
}

/* Sends the chief the parts of the collectives that someone may hang in. NULL if there are none. */
static gt_sorter *gather_suspects(const inquiry *at)
{
    gt_team *team = at->job->team;
    gt_parcel parcel = {0};
    for (size_t i = 0; i < at->nccl->members.count && gt_is_chief(team); i++) {
        const gt_nccl_member *member = &at->nccl->members.items[i];
        if (may_hang(at, member))
            gt_parcel_put_number(&parcel, (int64_t)key_of(member->comm, member->pending.position));
    }
    gt_team_broadcast(team, &parcel);
    gt_map suspects = GT_MAP_OF(bool);
    while (gt_parcel_has_more(&parcel))
        gt_map_put(&suspects, (uint64_t)gt_parcel_take_number(&parcel));
    gt_parcel_clear(&parcel);
    if (!suspects.count)
        return NULL;
    gt_post *post = gt_post_to_chief(team, sizeof(gt_nccl_part), GT_NCCL_PART_KEY);
    for (const gt_nccl_part *part = gt_sorter_first(at->nccl->parts); part;
         part = gt_sorter_next(at->nccl->parts))
        if (part->series == GT_NCCL_COLLECTIVES &&
            gt_map_get(&suspects, key_of((uint64_t)part->comm, part->position)))
            gt_post_add(post, part);
    gt_map_clear(&suspects);
    return gt_post_deliver(post);
}

void gt_nccl_find_blocked(const gt_nccl *nccl, const gt_job *job, gt_share *share)
{
    inquiry at = {nccl, job, .share = share};
    gt_sorter *parts = gather_suspects(&at);
    if (!parts)
        return;
    at.rows = gt_alloc(job->inputs.count, sizeof *at.rows);
    for (const gt_nccl_part *next = gt_sorter_first(parts); next;) {
        at.parts.count = 0;
        do
            gt_push(&at.parts, *next);
        while ((next = gt_sorter_next(parts)) && gt_nccl_is_same_place(next, at.parts.items));
        judge_members(&at);
    }
    for (size_t i = 0; i < job->inputs.count; i++)
        if (at.rows[i].name)
            gt_blocked_add(share, at.rows[i], NULL, 0);
    gt_sorter_free(parts);
    free(at.rows);
    free(at.ranks.items);
    free(at.parts.items);
}
