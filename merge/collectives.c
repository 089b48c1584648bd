/* What collectives say about the clocks, and about who waited for whom. */
#include "merge/traffic.h"

/* The recorded members of one collective. */
typedef GT_VECTOR(gt_entry) meeting;

typedef void meeting_visitor(gt_job *job, gt_traffic *traffic, meeting *members);

static void visit_meetings(gt_job *job, gt_traffic *traffic, meeting_visitor *visit)
{
    meeting members = {0};
    for (const gt_entry *entry = gt_sorter_first(traffic->entries); entry;) {
        members.count = 0;
        do {
            gt_push(&members, *entry);
            entry = gt_sorter_next(traffic->entries);
        } while (entry && entry->comm == members.items[0].comm &&
                 entry->serial == members.items[0].serial);
        visit(job, traffic, &members);
    }
    free(members.items);
}

/* Calls that we do not see can leave members counting differently. */
static bool is_one_call(const meeting *members)
{
    for (size_t i = 1; i < members->count; i++)
        if (members->items[i].op != members->items[0].op)
            return false;
    return true;
}

/* Whether `exit` could not return before `entry` had entered. */
static bool depends_on(const gt_entry *exit, const gt_entry *entry)
{
    switch (exit->op) {
    case GT_OP_BARRIER:
        return true;
    case GT_OP_TO_ALL:
        return entry->has_bytes;
    case GT_OP_FROM_ROOT:
        return entry->is_root && exit->has_bytes;
    case GT_OP_TO_ROOT:
        return exit->is_root && entry->has_bytes;
    case GT_OP_SCAN:
        return entry->rank < exit->rank && entry->has_bytes;
    default:
        return false;
    }
}

static void add_precedence(const gt_job *job, gt_traffic *traffic, const gt_entry *entry,
                           const gt_entry *exit)
{
    gt_precedence precedence = {entry->start_ns, exit->end_ns,
                                (uint32_t)job->inputs.items[entry->input].clock,
                                (uint32_t)job->inputs.items[exit->input].clock};
    if (precedence.before != precedence.after && depends_on(exit, entry))
        gt_sorter_add(traffic->precedences, &precedence);
}

/* All pairs would be too many for a large job. There, each member is tied to the root and to the
 * first few. */
static void bound_clocks(gt_job *job, gt_traffic *traffic, meeting *members)
{
    enum { ALL_PAIRS_UP_TO = 16, HUBS = 2 };
    if (!is_one_call(members))
        return;
    size_t hubs = members->count <= ALL_PAIRS_UP_TO ? members->count : HUBS;
    for (size_t h = 0; h < members->count; h++) {
        const gt_entry *hub = &members->items[h];
        if (h >= hubs && !hub->is_root)
            continue;
        for (size_t m = h < hubs ? h + 1 : hubs; m < members->count; m++) {
            add_precedence(job, traffic, hub, &members->items[m]);
            add_precedence(job, traffic, &members->items[m], hub);
        }
    }
}

void gt_collectives_bound_clocks(gt_job *job, gt_traffic *traffic)
{
    visit_meetings(job, traffic, bound_clocks);
}

static int by_start(const void *left, const void *right)
{
    const gt_entry *a = left, *b = right;
    return a->start_ns != b->start_ns ? GT_ORDER(a->start_ns, b->start_ns)
                                      : GT_ORDER(a->input, b->input);
}

/* The last other member to enter before `own` returned, as far as the clocks can tell. */
static const gt_entry *last_before(const gt_job *job, const meeting *members, const gt_entry *own)
{
    for (size_t i = members->count; i-- > 0;) {
        const gt_entry *other = &members->items[i];
        if (other == own || (own->op == GT_OP_SCAN && other->rank > own->rank))
            continue;
        int64_t error_ns = gt_max(gt_job_error(job, own->input, other->input), 0);
        if (other->start_ns < own->end_ns + error_ns || depends_on(own, other))
            return other;
    }
    return NULL;
}

static bool lacks_partner(const meeting *members, const gt_entry *own)
{
    if (members->count >= (size_t)own->size || own->op != GT_OP_SCAN)
        return members->count < (size_t)own->size;
    int32_t lower = 0;
    for (size_t i = 0; i < members->count; i++)
        lower += members->items[i].rank < own->rank;
    return lower < own->rank;
}

/* The member whose clock is least sure; any member may really have been the last. */
static size_t least_sure(const gt_job *job, const meeting *members, size_t *second)
{
    size_t worst = *second = members->items[0].input;
    uint64_t worst_ns = 0, second_ns = 0; /* unsigned, so that an unknown error is the largest */
    for (size_t i = 0; i < members->count; i++) {
        size_t input = members->items[i].input;
        uint64_t error_ns = (uint64_t)gt_job_error(job, members->items[0].input, input);
        if (error_ns > worst_ns) {
            *second = worst, second_ns = worst_ns;
            worst = input, worst_ns = error_ns;
        } else if (error_ns > second_ns &&
                   job->inputs.items[input].clock != job->inputs.items[worst].clock) {
            *second = input, second_ns = error_ns;
        }
    }
    return worst;
}

static int64_t larger_error(int64_t a, int64_t b)
{
    return a < 0 || b < 0 ? GT_UNKNOWN : gt_max(a, b);
}

static void find_waits(gt_job *job, gt_traffic *traffic, meeting *members)
{
    size_t second = 0, worst = least_sure(job, members, &second), first = members->items[0].input;
    bool is_sound = is_one_call(members);
    for (size_t i = 0; i < members->count; i++) {
        gt_entry *entry = &members->items[i];
        entry->start_ns = gt_job_time(job, entry->input, entry->start_ns);
        entry->end_ns = gt_job_time(job, entry->input, entry->end_ns);
    }
    gt_sort(members, by_start);
    for (size_t i = 0; i < members->count; i++) {
        const gt_entry *own = &members->items[i];
        gt_input *input = &job->inputs.items[own->input];
        bool is_unmatched = !is_sound || lacks_partner(members, own);
        if (is_unmatched)
            gt_traffic_unmatched(traffic, own->input, own->call);
        /* Ending together does not make two ranks partners. */
        if (own->comm != GT_FINALIZE_COMM) {
            input->met_partner = input->met_partner || (is_sound && members->count > 1);
            input->missed_partner = input->missed_partner || is_unmatched;
        }
        const gt_entry *late = is_sound ? last_before(job, members, own) : NULL;
        int64_t error_ns = larger_error(gt_job_error(job, own->input, worst),
                                        gt_job_error(job, own->input, second));
        error_ns = larger_error(error_ns, gt_job_error(job, own->input, first));
        if (late && (error_ns < 0 || late->start_ns + error_ns > own->start_ns))
            gt_sorter_add(traffic->arrivals,
                          &(gt_arrival){own->input, own->call, late->start_ns, error_ns,
                                        job->inputs.items[late->input].rank,
                                        GT_PATTERN_COLLECTIVE});
    }
}

void gt_collectives_find_waits(gt_job *job, gt_traffic *traffic)
{
    visit_meetings(job, traffic, find_waits);
}
