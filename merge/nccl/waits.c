/* For whose kernel each of NCCL's kernels waited. */
#include "merge/nccl/meetings.h"
#include "merge/wait.h"

enum { ARRIVAL_KEY = 3 };

static int by_start(const void *left, const void *right)
{
    const gt_nccl_part *a = left, *b = right;
    int order = GT_ORDER(a->start_ns, b->start_ns);
    order = order ? order : GT_ORDER(a->input, b->input);
    return order ? order : GT_ORDER(a->kernel, b->kernel);
}

static void use_job_time(gt_nccl_meeting *meeting)
{
    for (size_t i = 0; i < meeting->guests.count; i++) {
        gt_nccl_part *part = &meeting->guests.items[i].part;
        part->start_ns = gt_job_time(meeting->job, part->input, part->start_ns);
        part->end_ns = gt_max(gt_job_time(meeting->job, part->input, part->end_ns), part->start_ns);
    }
    gt_sort(&meeting->guests, by_start);
}

/* The last to start of those that others need; NULL if there is none. */
static const gt_nccl_part *last_needed(const gt_nccl_meeting *meeting)
{
    for (size_t i = meeting->guests.count; i-- > 0;)
        if (gt_nccl_is_needed(&meeting->guests.items[i].part))
            return &meeting->guests.items[i].part;
    return NULL;
}

static void check_in_job_time(gt_nccl_meeting *meeting)
{
    use_job_time(meeting);
    const gt_nccl_part *needed = last_needed(meeting);
    for (size_t i = 0; needed && i < meeting->guests.count; i++) {
        const gt_nccl_part *own = &meeting->guests.items[i].part;
        int64_t error_ns = gt_job_error(meeting->job, own->input, needed->input);
        if (gt_nccl_needs(own) && error_ns >= 0)
            gt_nccl_note_miss(meeting, needed->start_ns - own->end_ns - error_ns);
    }
}

/* Any member may really have been the last, so the two least sure clocks count for all. */
typedef struct {
    size_t worst, second;
    bool is_unknown;
} doubt;

static doubt doubt_of(const gt_nccl_meeting *meeting)
{
    const gt_clocks *clocks = &meeting->job->clocks;
    size_t first = meeting->guests.items[0].clock;
    doubt all = {first, first, false};
    for (size_t i = 1; i < meeting->guests.count; i++) {
        size_t clock = meeting->guests.items[i].clock;
        int64_t error_ns = clocks->items[clock].error_ns;
        all.is_unknown |= gt_clocks_error(clocks, first, clock) < 0;
        if (error_ns > clocks->items[all.worst].error_ns)
            all.second = all.worst, all.worst = clock;
        else if (clock != all.worst &&
                 (all.second == all.worst || error_ns > clocks->items[all.second].error_ns))
            all.second = clock;
    }
    return all;
}

static size_t started_by(const gt_nccl_meeting *meeting, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = meeting->guests.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (meeting->guests.items[middle].part.start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gt_nccl_arrival arrival_for(const gt_nccl_meeting *meeting, size_t index, doubt clocks,
                                   const gt_nccl_part *needed)
{
    const gt_job *job = meeting->job;
    const gt_nccl_guest *guests = meeting->guests.items;
    const gt_nccl_part *own = &guests[index].part;
    int64_t error_ns = gt_max(gt_clocks_error(&job->clocks, guests[index].clock, clocks.worst),
                              gt_clocks_error(&job->clocks, guests[index].clock, clocks.second));
    error_ns = gt_max(error_ns, 0);
    bool needs = needed && gt_nccl_needs(own);
    gt_nccl_arrival arrival = {own->input,
                               own->kernel,
                               (int64_t)job->team->me,
                               -GT_NEVER,
                               -GT_NEVER,
                               -GT_NEVER,
                               -1,
                               .is_matched = !needs || needed->start_ns <= own->end_ns,
                               .error_is_unknown = clocks.is_unknown};
    size_t started = started_by(meeting, own->end_ns), others = started - (started == index + 1);
    if (others) {
        const gt_nccl_part *late = &guests[others - 1].part;
        bool was_in_time = (needs && late == needed) || late->start_ns + error_ns <= own->end_ns;
        arrival.until_ns = late->start_ns;
        arrival.earliest_ns = was_in_time ? late->start_ns - error_ns : -GT_NEVER;
        arrival.latest_ns = late->start_ns + error_ns;
        arrival.late_rank = job->inputs.items[late->input].rank;
    }
    if (started < meeting->guests.count && guests[started].part.start_ns - error_ns <= own->end_ns)
        arrival.latest_ns = own->end_ns;
    return arrival;
}

/* Either end of a message may hold up the other. So may any member where the root is not known. */
static void add_group(const gt_nccl_meeting *meeting, gt_share *share)
{
    const gt_nccl_guest *guests = meeting->guests.items;
    gt_nccl_role role = gt_nccl_function_in(&meeting->first)->role;
    bool has_root = false, is_alone = true;
    for (size_t i = 0; i < meeting->guests.count; i++) {
        const gt_nccl_part *part = &guests[i].part;
        has_root |= role > GT_NCCL_IS_TO_ALL && gt_nccl_is_root(part);
        is_alone &= part->input == guests[0].part.input && part->kernel == guests[0].part.kernel;
    }
    uint64_t group = gt_share_rows(share, GT_TIMELINE_COLLECTIVES);
    for (size_t i = 0; i < meeting->guests.count && !is_alone; i++) {
        const gt_nccl_part *part = &guests[i].part;
        gt_share_add(
            share, GT_TIMELINE_COLLECTIVES,
            &(gt_collective_row){part->start_ns, part->end_ns - part->start_ns, group,
                                 (uint64_t)part->comm, meeting->job->inputs.items[part->input].rank,
                                 .gives = !has_root || gt_nccl_is_needed(part),
                                 .takes = !has_root || gt_nccl_needs(part),
                                 .synchronises = role == GT_NCCL_IS_TO_ALL, .on_gpu = true});
    }
}

static void find_waits(gt_nccl_meeting *meeting, gt_post *arrivals, gt_share *share)
{
    check_in_job_time(meeting);
    const gt_nccl_part *needed = last_needed(meeting);
    bool is_matched = meeting->is_possible && (int64_t)meeting->guests.count == meeting->first.size;
    doubt clocks = doubt_of(meeting);
    for (size_t i = 0; i < meeting->guests.count; i++) {
        gt_nccl_arrival arrival = arrival_for(meeting, i, clocks, needed);
        arrival.is_matched = arrival.is_matched && is_matched;
        gt_post_add(arrivals, &arrival);
    }
    if (is_matched)
        add_group(meeting, share);
}

void gt_nccl_find_waits(gt_nccl *nccl, const gt_job *job, gt_share *share)
{
    if (!nccl->parts)
        return;
    gt_post *arrivals = gt_post_to_inputs(job, sizeof(gt_nccl_arrival), ARRIVAL_KEY);
    for (gt_nccl_meeting meeting = gt_nccl_begin_meetings(job, nccl->parts, check_in_job_time);
         gt_nccl_next_meeting(&meeting);)
        if (meeting.guests.count)
            find_waits(&meeting, arrivals, share);
    gt_sorter_free(nccl->parts);
    nccl->parts = NULL;
    nccl->arrivals = gt_post_deliver(arrivals);
    gt_sorter_rewind(nccl->arrivals);
}

static bool is_for(const gt_nccl_arrival *arrival, size_t input, uint64_t kernel)
{
    return arrival && arrival->input == (int64_t)input && arrival->kernel == (int64_t)kernel;
}

/* A kernel that serves several calls waits for the last partner of any. */
void gt_nccl_set_wait(gt_nccl *nccl, size_t input, uint64_t kernel, gt_work_row *row)
{
    const gt_nccl_arrival *next = nccl->arrivals ? gt_sorter_peek(nccl->arrivals) : NULL;
    if (!is_for(next, input, kernel))
        return;
    gt_nccl_arrival all = *next;
    while (is_for(next = gt_sorter_next(nccl->arrivals), input, kernel)) {
        all.late_rank = next->until_ns > all.until_ns ? next->late_rank : all.late_rank;
        all.until_ns = gt_max(all.until_ns, next->until_ns);
        all.earliest_ns = gt_max(all.earliest_ns, next->earliest_ns);
        all.latest_ns = gt_max(all.latest_ns, next->latest_ns);
        all.is_matched &= next->is_matched;
        all.error_is_unknown |= next->error_is_unknown;
    }
    if (!all.is_matched)
        return;
    gt_waited waited =
        gt_waited_in((gt_span){row->start_ns, row->duration_ns}, all.until_ns,
                     (gt_interval){all.earliest_ns, all.latest_ns}, all.error_is_unknown);
    row->wait_ns = waited.ns;
    row->wait_error_ns = waited.error_ns;
    row->late_rank = row->wait_ns ? all.late_rank : -1;
}

void gt_nccl_free(gt_nccl *nccl)
{
    gt_sorter_free(nccl->parts);
    gt_sorter_free(nccl->arrivals);
    free(nccl->members.items);
}
