#include "analysis/gtstats/host/samples.h"

#include "analysis/time/idle.h"
#include "util/sorter.h"

static void add_unless_idle(void *sorter, const gt_piece *piece)
{
    if (piece->state != GT_GPU_IDLES)
        gt_sorter_add(sorter, &(gt_interval){piece->from_ns, piece->to_ns});
}

/* `left_out` has gt_intervals, which may overlap. */
static void add_samples(gt_profile *profile, const gt_rank_row *rank, const gt_window *window,
                        gt_sorter *left_out)
{
    const gt_interval *gone = gt_sorter_first(left_out);
    gt_cursor rows = gt_window_cursor(profile->stacks.query, window, GT_SAMPLES, rank->samples);
    for (const gt_sample_row *sample; (sample = gt_cursor_next(&rows));) {
        while (gone && gone->to_ns <= sample->time_ns)
            gone = gt_sorter_next(left_out);
        if (!gt_window_touches(window, sample->time_ns, 0) ||
            (gone && gone->from_ns <= sample->time_ns))
            continue;
        gt_frame_at(&profile->stacks, sample->stack);
        gt_sampled *sums[] = {&profile->by_stack[sample->stack], &profile->all};
        for (size_t i = 0; i < GT_COUNT(sums); i++) {
            sums[i]->count++;
            sums[i]->ns += gt_clamp(sample->period_ns, 1, 10 * GT_SECOND);
        }
    }
}

gt_profile gt_profile_load(const gt_query *query, const gt_rank_row *rank, bool is_idle_only,
                           gt_flaws *flaws)
{
    gt_profile profile = {.stacks = gt_stacks_load(query, rank)};
    profile.by_stack = gt_alloc(profile.stacks.rows.count + 1, sizeof *profile.by_stack);
    if (!rank->samples.count || (is_idle_only && !rank->gpus.count))
        return profile;
    gt_window window = gt_rank_window(query, rank, is_idle_only ? query->job_window : GT_WHOLE_RUN);
    gt_sorter *left_out = gt_sorter_create(sizeof(gt_interval), 1, GT_SORTER_MEMORY);
    if (is_idle_only)
        gt_visit_pieces(query, rank, &window, add_unless_idle, left_out);
    add_samples(&profile, rank, &window, left_out);
    gt_sorter_free(left_out);
    free(window.items);
    for (uint32_t stack = 0; stack <= profile.stacks.rows.count; stack++)
        if (profile.by_stack[stack].count)
            gt_flaws_add(flaws, &profile.stacks, stack, profile.by_stack[stack].ns, false);
    return profile;
}

void gt_profile_free(gt_profile *profile)
{
    gt_stacks_free(&profile->stacks);
    free(profile->by_stack);
}
