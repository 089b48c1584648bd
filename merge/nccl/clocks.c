/* What NCCL's kernels say about the clocks: none ends before those whose data it needs began. */
#include "merge/nccl/meetings.h"

typedef struct {
    gt_interval bounds;
    uint32_t clock;
} host;

static void add_precedence(gt_sorter *precedences, const host *before, const host *after)
{
    if (before->bounds.from_ns != -GT_NEVER && after->bounds.to_ns != GT_NEVER)
        gt_sorter_add(precedences, &(gt_precedence){before->bounds.from_ns, after->bounds.to_ns,
                                                    before->clock, after->clock, GT_FROM_NCCL});
}

/* All pairs would be too many for a large job. There, each host is tied to the first few and to the
 * root's, which is the only one to give, or to take. */
static void tie(gt_sorter *precedences, const host *hosts, size_t count)
{
    enum { ALL_PAIRS_UP_TO = 16, HUBS = 2 };
    size_t hubs = count <= ALL_PAIRS_UP_TO ? count : HUBS, givers = 0, takers = 0;
    for (size_t h = 0; h < count; h++) {
        givers += hosts[h].bounds.from_ns != -GT_NEVER;
        takers += hosts[h].bounds.to_ns != GT_NEVER;
    }
    for (size_t h = 0; h < count; h++) {
        bool is_root = (givers == 1 && hosts[h].bounds.from_ns != -GT_NEVER) ||
                       (takers == 1 && hosts[h].bounds.to_ns != GT_NEVER);
        for (size_t m = h < hubs ? h + 1 : hubs; (h < hubs || is_root) && m < count; m++) {
            if (m == h)
                continue;
            add_precedence(precedences, &hosts[h], &hosts[m]);
            add_precedence(precedences, &hosts[m], &hosts[h]);
        }
    }
}

void gt_nccl_bound_clocks(gt_nccl *nccl, const gt_job *job, int64_t slack_ns,
                          gt_sorter *precedences)
{
    if (!nccl->parts)
        return;
    GT_VECTOR(host) hosts = {0};
    for (gt_nccl_meeting meeting = gt_nccl_begin_meetings(job, nccl->parts, NULL);
         gt_nccl_next_meeting(&meeting);) {
        hosts.count = 0;
        for (size_t i = 0; meeting.is_possible && i < meeting.guests.count;) {
            host next = {.clock = (uint32_t)meeting.guests.items[i].clock};
            i = gt_nccl_clock_bounds(&meeting, i, &next.bounds);
            next.bounds.to_ns = gt_min(next.bounds.to_ns + slack_ns, GT_NEVER);
            gt_push(&hosts, next);
        }
        tie(precedences, hosts.items, hosts.count);
    }
    free(hosts.items);
}
