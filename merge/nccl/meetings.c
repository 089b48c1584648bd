#include "merge/nccl/meetings.h"

bool gt_nccl_is_root(const gt_nccl_part *part)
{
    return part->rank >= 0 && part->rank == part->peer;
}

bool gt_nccl_is_needed(const gt_nccl_part *part)
{
    gt_nccl_role role = gt_nccl_function_in(part)->role;
    return part->bytes > 0 &&
           (role == GT_NCCL_IS_FROM_ROOT ? gt_nccl_is_root(part) : role != GT_NCCL_IS_RECV);
}

bool gt_nccl_needs(const gt_nccl_part *part)
{
    gt_nccl_role role = gt_nccl_function_in(part)->role;
    return role == GT_NCCL_IS_TO_ROOT ? gt_nccl_is_root(part) : role != GT_NCCL_IS_SEND;
}

size_t gt_nccl_clock_bounds(const gt_nccl_meeting *meeting, size_t first, gt_interval *bounds)
{
    const gt_nccl_guest *guests = meeting->guests.items;
    size_t i = first;
    *bounds = (gt_interval){-GT_NEVER, GT_NEVER};
    for (; i < meeting->guests.count && guests[i].clock == guests[first].clock; i++) {
        if (gt_nccl_is_needed(&guests[i].part))
            bounds->from_ns = gt_max(bounds->from_ns, guests[i].part.start_ns);
        if (gt_nccl_needs(&guests[i].part))
            bounds->to_ns = gt_min(bounds->to_ns, guests[i].part.end_ns);
    }
    return i;
}

void gt_nccl_note_miss(gt_nccl_meeting *meeting, int64_t miss_ns)
{
    meeting->is_possible = meeting->is_possible && miss_ns <= 0;
    meeting->is_shifted = meeting->is_shifted || miss_ns > GT_GPU_CLOCK_SLACK_NS;
}

static bool is_same_series(const gt_nccl_part *a, const gt_nccl_part *b)
{
    return a->comm == b->comm && a->series == b->series;
}

bool gt_nccl_is_same_place(const gt_nccl_part *a, const gt_nccl_part *b)
{
    return is_same_series(a, b) && a->position == b->position;
}

bool gt_nccl_agree(const gt_nccl_part *a, const gt_nccl_part *b)
{
    bool is_message = gt_nccl_function_in(a)->role < GT_NCCL_IS_TO_ALL;
    return a->bytes == b->bytes && (is_message ? a->function != b->function
                                               : a->function == b->function && a->peer == b->peer);
}

static int by_clock(const void *left, const void *right)
{
    const gt_nccl_guest *a = left, *b = right;
    return GT_ORDER(a->clock, b->clock);
}

bool gt_nccl_next_meeting(gt_nccl_meeting *meeting)
{
    const gt_nccl_part *part = gt_sorter_peek(meeting->parts);
    if (!part) {
        free(meeting->guests.items);
        return false;
    }
    meeting->is_shifted = meeting->is_shifted && is_same_series(part, &meeting->first);
    meeting->first = *part;
    meeting->guests.count = 0;
    for (bool is_first = true; part && gt_nccl_is_same_place(part, &meeting->first);
         part = gt_sorter_next(meeting->parts), is_first = false) {
        meeting->is_shifted |= !is_first && !gt_nccl_agree(part, &meeting->first);
        if (part->kernel != GT_NO_KERNEL)
            gt_push(&meeting->guests,
                    (gt_nccl_guest){*part, meeting->job->inputs.items[part->input].clock});
    }
    meeting->is_possible = !meeting->is_shifted;
    gt_sort(&meeting->guests, by_clock);
    for (size_t i = 0; i < meeting->guests.count;) {
        gt_interval bounds;
        i = gt_nccl_clock_bounds(meeting, i, &bounds);
        gt_nccl_note_miss(meeting, bounds.from_ns - bounds.to_ns);
    }
    return true;
}

gt_nccl_meeting gt_nccl_begin_meetings(const gt_job *job, gt_sorter *parts,
                                       void (*check)(gt_nccl_meeting *meeting))
{
    gt_team *team = job->team;
    gt_nccl_meeting trial = {job, .parts = parts}, meeting = trial;
    gt_parcel lasts = {0};
    if (team->me + 1 < team->size) {
        for (gt_sorter_rewind(parts); gt_nccl_next_meeting(&trial);)
            if (check && trial.guests.count)
                check(&trial);
    }
    gt_parcel_put_number(&lasts, trial.is_shifted);
    gt_parcel_put(&lasts, &trial.first, sizeof trial.first);
    gt_team_join(team, &lasts);
    /* Only the last series to be shifted can go on here. */
    for (size_t worker = 0; worker < team->me; worker++) {
        bool is_shifted = gt_parcel_take_number(&lasts);
        const gt_nccl_part *last = gt_parcel_take(&lasts, sizeof *last);
        meeting.is_shifted |= is_shifted;
        meeting.first = is_shifted ? *last : meeting.first;
    }
    gt_parcel_clear(&lasts);
    gt_sorter_rewind(parts);
    return meeting;
}
