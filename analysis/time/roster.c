#include "analysis/time/roster.h"

gt_roster gt_roster_create(const gt_query *query, const gt_rank_row *rank)
{
    return (gt_roster){gt_rank_threads(query, rank),
                       .members = gt_alloc(rank->threads.count, sizeof(gt_member))};
}

void gt_roster_free(gt_roster *roster)
{
    for (size_t i = 0; i < roster->threads.count; i++)
        free(roster->members[i].constructs.items);
    free(roster->members);
    free(roster->threads.mains);
    free(roster->workers.items);
}

void gt_roster_add_sample(gt_roster *roster, const gt_sample_row *sample, gt_site work,
                          bool in_openmp)
{
    gt_member *member = gt_member_of(roster, sample->thread);
    int64_t now_ns = sample->time_ns;
    member->was_in_openmp = in_openmp;
    if (!work.kind) {
        member->site = work;
        return;
    }
    bool goes_on = member->site.kind && member->work.to_ns > now_ns;
    member->work = (gt_interval){goes_on ? member->work.from_ns : now_ns, gt_sample_reach(sample)};
    member->site = work;
    member->sampled_ns = now_ns;
    member->period_ns = gt_sample_period(sample);
    size_t kept = 0;
    for (size_t i = 0; i < roster->workers.count; i++) {
        uint32_t other = roster->workers.items[i];
        if (other != sample->thread && roster->members[other].work.to_ns > now_ns)
            roster->workers.items[kept++] = other;
    }
    roster->workers.count = kept;
    gt_push(&roster->workers, sample->thread);
}

/* Samples go by CPU time, so the next one comes that much later. */
void gt_roster_add_absence(gt_roster *roster, const gt_descheduled_row *absence)
{
    gt_member *member = gt_member_of(roster, absence->thread);
    member->absence = *absence;
    if (absence->is_preempted && member->work.to_ns > absence->start_ns)
        member->work.to_ns = gt_min(member->work.to_ns + absence->duration_ns, GT_NEVER / 2);
}

static const gt_open_construct *innermost(gt_member *member, int64_t now_ns)
{
    for (; member->constructs.count; member->constructs.count--)
        if (member->constructs.items[member->constructs.count - 1].end_ns > now_ns)
            return &member->constructs.items[member->constructs.count - 1];
    return NULL;
}

void gt_roster_add_construct(gt_roster *roster, const gt_host_call_row *row, gt_site wait)
{
    gt_member *member = gt_member_of(roster, row->thread);
    gt_open_construct added = {row->start_ns + row->duration_ns, wait};
    const gt_open_construct *outer = innermost(member, row->start_ns);
    /* Of two that begin together, the inner may come first. */
    if (outer && outer->end_ns < added.end_ns) {
        gt_open_construct inner = *outer;
        member->constructs.items[member->constructs.count - 1] = added;
        added = inner;
    }
    gt_push(&member->constructs, added);
}

gt_site gt_absence_at(const gt_member *member, int64_t now_ns, int64_t *change_ns)
{
    int64_t end_ns = member->absence.start_ns + member->absence.duration_ns;
    if (end_ns <= now_ns)
        return (gt_site){0};
    *change_ns = gt_min(*change_ns, end_ns);
    return (gt_site){.kind = member->absence.is_preempted ? GT_SITE_PREEMPTED : GT_SITE_BLOCKED};
}

gt_site gt_openmp_wait_at(gt_member *member, int64_t now_ns, int64_t *change_ns)
{
    const gt_open_construct *construct = innermost(member, now_ns);
    if (!construct)
        return (gt_site){0};
    *change_ns = gt_min(*change_ns, construct->end_ns);
    return construct->site;
}

const gt_member *gt_find_worker(gt_roster *roster, uint32_t thread, int64_t since_ns,
                                int64_t now_ns, int64_t *change_ns)
{
    const uint32_t *mains = roster->threads.mains;
    const gt_member *preempted = NULL;
    for (size_t i = roster->workers.count; i-- > 0 && mains[thread] != GT_NO_THREAD;) {
        uint32_t other = roster->workers.items[i];
        gt_member *member = &roster->members[other];
        if (other == thread || mains[other] != mains[thread] || !member->site.kind ||
            member->work.to_ns <= now_ns || member->work.from_ns + member->period_ns < since_ns ||
            gt_openmp_wait_at(member, now_ns, change_ns).kind)
            continue;
        *change_ns = gt_min(*change_ns, member->work.to_ns);
        unsigned absence = gt_absence_at(member, now_ns, change_ns).kind;
        if (!absence)
            return member;
        preempted = absence == GT_SITE_PREEMPTED ? member : preempted;
    }
    return preempted;
}
