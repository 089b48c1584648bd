/* What collectives say about the clocks, and about who waited for whom. */
#include "merge/traffic.h"
#include "util/progress.h"

/* The recorded members of one collective. */
typedef GT_VECTOR(gt_entry) meeting;

typedef void meeting_visitor(gt_job *job, gt_traffic *traffic, meeting *members);

static void visit_meetings(gt_job *job, gt_traffic *traffic, meeting_visitor *visit)
{
    meeting members = {0};
    size_t untold = 0;
    for (const gt_entry *entry = gt_sorter_first(traffic->entries); entry;) {
        members.count = 0;
        do {
            gt_push(&members, *entry);
            entry = gt_sorter_next(traffic->entries);
        } while (entry && entry->comm == members.items[0].comm &&
                 entry->serial == members.items[0].serial);
        visit(job, traffic, &members);
        untold += members.count;
        if (untold >= GT_BLOCK_ROWS) {
            gt_progress_add(untold);
            untold = 0;
        }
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
    gt_precedence precedence = {
        entry->posted_ns, exit->done_end_ns, (uint32_t)job->inputs.items[entry->input].clock,
        (uint32_t)job->inputs.items[exit->input].clock, GT_FROM_COLLECTIVES};
    if (precedence.before != precedence.after && exit->call != GT_NO_CALL &&
        depends_on(exit, entry))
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

static int by_posting(const void *left, const void *right)
{
    const gt_entry *a = left, *b = right;
    return a->posted_ns != b->posted_ns ? GT_ORDER(a->posted_ns, b->posted_ns)
                                        : GT_ORDER(a->input, b->input);
}

static int by_completing(const void *left, const void *right)
{
    const gt_entry *a = left, *b = right;
    return a->done_start_ns != b->done_start_ns ? GT_ORDER(a->done_start_ns, b->done_start_ns)
                                                : GT_ORDER(a->input, b->input);
}

static bool may_wait_for(const gt_entry *own, const gt_entry *other)
{
    return other != own && (own->op != GT_OP_SCAN || other->rank < own->rank);
}

/* As far as the clocks can tell. */
static bool entered_in_time(const gt_job *job, const gt_entry *own, const gt_entry *other)
{
    int64_t error_ns = gt_max(gt_job_error(job, own->input, other->input), 0);
    return other->posted_ns < own->done_end_ns + error_ns || depends_on(own, other);
}

/* Of a member of a scan, those of lower rank: their number, and the place after the last to post.
 */
typedef struct {
    size_t count, end;
} lower_ranks;

typedef struct {
    int32_t rank;
    size_t place;
} ranked;

static int by_rank(const void *left, const void *right)
{
    return GT_ORDER(((const ranked *)left)->rank, ((const ranked *)right)->rank);
}

/* For each member. The caller frees it. */
static lower_ranks *find_lower_ranks(const meeting *members)
{
    GT_VECTOR(ranked) order = {0};
    for (size_t i = 0; i < members->count; i++)
        gt_push(&order, (ranked){members->items[i].rank, i});
    gt_sort(&order, by_rank);
    lower_ranks *all = gt_alloc(members->count, sizeof *all), lower = {0}, so_far = {0};
    for (size_t i = 0; i < order.count; i++) {
        if (i && order.items[i].rank != order.items[i - 1].rank)
            lower = so_far;
        all[order.items[i].place] = lower;
        so_far = (lower_ranks){
            i + 1, (size_t)gt_max((int64_t)so_far.end, (int64_t)order.items[i].place + 1)};
    }
    free(order.items);
    return all;
}

/* What spares each member of a large meeting, in order of posting, a look at all the others. */
typedef struct {
    int64_t widest_error_ns;
    size_t givers_end;  /* the place after the last on whom any may depend */
    lower_ranks *lower; /* NULL unless it is a scan */
} outline;

static outline outline_of(const gt_job *job, const meeting *members)
{
    outline all = {.lower = members->items[0].op == GT_OP_SCAN ? find_lower_ranks(members) : NULL};
    for (size_t i = 0; i < members->count; i++) {
        const gt_entry *entry = &members->items[i];
        const gt_clock *clock = &job->clocks.items[job->inputs.items[entry->input].clock];
        all.widest_error_ns = gt_max(all.widest_error_ns, 2 * clock->error_ns);
        if (entry->op == GT_OP_FROM_ROOT ? entry->is_root
                                         : entry->op == GT_OP_BARRIER || entry->has_bytes)
            all.givers_end = i + 1;
    }
    return all;
}

static size_t posted_before(const meeting *members, int64_t time_ns)
{
    size_t low = 0, high = members->count;
    if (members->items[high - 1].posted_ns < time_ns)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (members->items[middle].posted_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last other member to enter before that one returned. */
static const gt_entry *last_before(const gt_job *job, const meeting *members, const outline *all,
                                   size_t place)
{
    const gt_entry *own = &members->items[place];
    size_t end = posted_before(members, own->done_end_ns + all->widest_error_ns);
    /* It depends on some if it would on one that gives all there is to give. */
    if (end < all->givers_end &&
        depends_on(own, &(gt_entry){.rank = INT32_MIN, .is_root = true, .has_bytes = true}))
        end = all->givers_end;
    if (all->lower && all->lower[place].end < end)
        end = all->lower[place].end;
    for (size_t i = end; i-- > 0;)
        if (may_wait_for(own, &members->items[i]) && entered_in_time(job, own, &members->items[i]))
            return &members->items[i];
    return NULL;
}

static bool lacks_partner(const meeting *members, const outline *all, size_t place)
{
    const gt_entry *own = &members->items[place];
    return members->count < (size_t)own->size &&
           (!all->lower || (int64_t)all->lower[place].count < own->rank);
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

static void add_wait(const gt_job *job, gt_traffic *traffic, const gt_entry *own,
                     const gt_entry *late, int64_t error_ns)
{
    gt_arrival arrival = gt_arrival_of(job, own->input, own->call, late->input, late->posted_ns,
                                       error_ns, GT_PATTERN_COLLECTIVE);
    gt_traffic_arrived(traffic, &arrival, own->done_start_ns, own->was_polled);
}

/* A non-blocking collective, like a large message, moves only while its members are in MPI. */
static void ask_progress(gt_traffic *traffic, const gt_entry *own, const gt_entry *other)
{
    if (other->is_request && may_wait_for(own, other))
        gt_visits_ask(traffic,
                      (gt_progress_query){other->input, other->post_end_ns, own->done_end_ns,
                                          own->input, own->call, own->done_start_ns,
                                          GT_PATTERN_COLLECTIVE},
                      other->done_start_ns);
}

/* Asking about all would be too much for a large job. Those that came back to complete it just
 * before `own` returned are the likeliest to have held it up, then those that came back next. */
static void ask_progress_of_all(gt_traffic *traffic, meeting *members)
{
    enum { EACH_SIDE = 8 };
    gt_sort(members, by_completing);
    for (size_t i = 0; i < members->count; i++) {
        const gt_entry *own = &members->items[i];
        size_t low = 0, high = own->call == GT_NO_CALL ? 0 : members->count, end = high;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (members->items[middle].done_start_ns < own->done_end_ns)
                low = middle + 1;
            else
                high = middle;
        }
        for (size_t m = low > EACH_SIDE ? low - EACH_SIDE : 0; m < end && m < low + EACH_SIDE; m++)
            ask_progress(traffic, own, &members->items[m]);
    }
}

static void note_partners(gt_job *job, gt_traffic *traffic, const gt_entry *own, bool met,
                          bool missed)
{
    gt_input *input = &job->inputs.items[own->input];
    if (missed)
        gt_traffic_unmatched(traffic, own->input, own->call);
    /* Ending together does not make two ranks partners. */
    if (own->comm != GT_FINALIZE_COMM) {
        input->met_partner = input->met_partner || met;
        input->missed_partner = input->missed_partner || missed;
    }
}

/* A group is named by its first row. */
static void add_member(const gt_job *job, gt_traffic *traffic, uint64_t group,
                       const gt_entry *entry, bool gives, bool takes)
{
    bool is_done = entry->call != GT_NO_CALL;
    bool needs_all = entry->op == GT_OP_BARRIER || (entry->op == GT_OP_TO_ALL && entry->has_bytes);
    gt_share_add(
        traffic->share, GT_TIMELINE_COLLECTIVES,
        &(gt_collective_row){entry->posted_ns,
                             is_done ? gt_max(entry->done_end_ns - entry->posted_ns, 0) : 0, group,
                             (uint64_t)entry->comm, job->inputs.items[entry->input].rank, gives,
                             takes && is_done, .synchronises = needs_all && !entry->is_request});
}

static void add_group(const gt_job *job, gt_traffic *traffic, const meeting *members)
{
    uint64_t group = gt_share_rows(traffic->share, GT_TIMELINE_COLLECTIVES);
    for (size_t i = 0; i < members->count && members->count > 1; i++) {
        const gt_entry *own = &members->items[i];
        bool gives =
            own->op == GT_OP_FROM_ROOT ? own->is_root : own->op != GT_OP_TO_ALL || own->has_bytes;
        add_member(job, traffic, group, own, gives, own->op != GT_OP_TO_ROOT || own->is_root);
    }
}

static void wait_for_all(gt_job *job, gt_traffic *traffic, meeting *members)
{
    size_t second = 0, worst = least_sure(job, members, &second), first = members->items[0].input;
    bool has_requests = false;
    gt_sort(members, by_posting);
    add_group(job, traffic, members);
    outline all = outline_of(job, members);
    for (size_t i = 0; i < members->count; i++) {
        const gt_entry *own = &members->items[i];
        has_requests = has_requests || own->is_request;
        note_partners(job, traffic, own, members->count > 1, lacks_partner(members, &all, i));
        const gt_entry *late = own->call == GT_NO_CALL ? NULL : last_before(job, members, &all, i);
        int64_t error_ns = gt_larger_error(gt_job_error(job, own->input, worst),
                                           gt_job_error(job, own->input, second));
        if (late)
            add_wait(job, traffic, own, late,
                     gt_larger_error(error_ns, gt_job_error(job, own->input, first)));
    }
    free(all.lower);
    if (has_requests)
        ask_progress_of_all(traffic, members);
}

/* The members are in order of input, and so of world rank. */
static const gt_entry *find_member(const gt_job *job, const meeting *members, int32_t rank)
{
    for (size_t low = 0, high = members->count; low < high;) {
        size_t middle = (low + high) / 2;
        int found = job->inputs.items[members->items[middle].input].rank;
        if (found == rank)
            return &members->items[middle];
        if (found < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static void wait_for_neighbours(gt_job *job, gt_traffic *traffic, const meeting *members,
                                const gt_entry *own)
{
    bool met = false, missed = own->neighbours < 0;
    uint64_t group = gt_share_rows(traffic->share, GT_TIMELINE_COLLECTIVES);
    add_member(job, traffic, group, own, false, true);
    for (int32_t i = 0; i < own->neighbours; i++) {
        int32_t rank = job->inputs.items[own->input].neighbours.items[own->first_neighbour + i];
        const gt_entry *other = find_member(job, members, rank);
        missed = missed || !other;
        if (!other || other == own)
            continue;
        met = true;
        if (own->call == GT_NO_CALL || !entered_in_time(job, own, other))
            continue;
        add_member(job, traffic, group, other, true, false);
        add_wait(job, traffic, own, other, gt_job_error(job, own->input, other->input));
        ask_progress(traffic, own, other);
    }
    note_partners(job, traffic, own, met, missed);
}

static void use_job_time(const gt_job *job, gt_entry *entry)
{
    bool is_done = entry->call != GT_NO_CALL;
    entry->posted_ns = gt_job_time(job, entry->input, entry->posted_ns);
    entry->post_end_ns = gt_job_time(job, entry->input, entry->post_end_ns);
    entry->done_start_ns =
        is_done ? gt_job_time(job, entry->input, entry->done_start_ns) : GT_NEVER;
    entry->done_end_ns = is_done ? gt_job_time(job, entry->input, entry->done_end_ns) : GT_NEVER;
}

static void find_waits(gt_job *job, gt_traffic *traffic, meeting *members)
{
    for (size_t i = 0; i < members->count; i++)
        use_job_time(job, &members->items[i]);
    if (!is_one_call(members)) {
        for (size_t i = 0; i < members->count; i++)
            note_partners(job, traffic, &members->items[i], false, true);
    } else if (members->items[0].op == GT_OP_NEIGHBOURS) {
        for (size_t i = 0; i < members->count; i++)
            wait_for_neighbours(job, traffic, members, &members->items[i]);
    } else {
        wait_for_all(job, traffic, members);
    }
}

void gt_collectives_find_waits(gt_job *job, gt_traffic *traffic)
{
    visit_meetings(job, traffic, find_waits);
}
