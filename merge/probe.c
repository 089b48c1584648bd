#include "merge/probe.h"

#include "util/progress.h"

/* Fewer are opened sooner than a worker is started. */
enum { FILES_FOR_A_WORKER = 8 };

static void probe(const char *path, gt_parcel *answer)
{
    gt_refusal refusal = {0};
    gt_source *source = gt_source_try_open(path, &refusal);
    gt_parcel_put_text(answer, refusal.text);
    gt_parcel_put_number(answer, source ? (int64_t)gt_source_format(source) : refusal.kind);
    free(refusal.text);
    gt_progress_add(1);
    if (!source)
        return;
    uint64_t rows[GT_TABLE_COUNT];
    gt_input input = {.path = (char *)path,
                      .facts = *gt_source_facts(source),
                      .is_running = gt_source_is_running(source),
                      .rows = gt_source_is_unfinished(source) ? rows : NULL};
    for (gt_table t = 0; input.rows && t < GT_TABLE_COUNT; t++)
        rows[t] = gt_source_rows(source, t);
    gt_input_put(answer, &input);
    gt_source_close(source);
}

gt_probed gt_probed_take(gt_parcel *answer)
{
    const char *text = gt_parcel_take_text(answer);
    int64_t kind = gt_parcel_take_number(answer);
    return text ? (gt_probed){.refusal = {kind, gt_strdup(text)}}
                : (gt_probed){.format = kind, .input = gt_input_take(answer)};
}

static void hand_out(gt_team *team, gt_parcel *order)
{
    size_t count = (size_t)gt_parcel_take_number(order);
    gt_parcel paths = {0};
    for (size_t to = 0, next = 0; to < team->size; to++) {
        for (; next < count * (to + 1) / team->size; next++)
            gt_parcel_put_text(&paths, gt_parcel_take_text(order));
        gt_team_send(team, to, &paths);
    }
    gt_parcel_clear(&paths);
}

void gt_probe_task(gt_team *team, gt_parcel *order, gt_parcel *answer)
{
    if (gt_is_chief(team))
        hand_out(team, order);
    gt_parcel paths = gt_team_receive(team, GT_CHIEF), found = {0};
    while (gt_parcel_has_more(&paths))
        probe(gt_parcel_take_text(&paths), &found);
    gt_parcel_clear(&paths);
    gt_team_gather(team, &found, gt_append_parcel, answer);
}

bool gt_probe(char *const *paths, size_t count, gt_parcel *answer)
{
    if (count < 2 * (size_t)FILES_FOR_A_WORKER) {
        for (size_t i = 0; i < count; i++)
            probe(paths[i], answer);
        return true;
    }
    gt_parcel order = {0};
    gt_parcel_put_number(&order, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        gt_parcel_put_text(&order, paths[i]);
    gt_progress_begin("finding traces", count);
    gt_outcome outcome = gt_crew_run(gt_probe_task, count / FILES_FOR_A_WORKER, &order);
    gt_progress_end();
    *answer = outcome.content;
    if (outcome.ending == GT_TASK_GAVE_UP && gt_parcel_take_text(answer))
        gt_say("%s", gt_parcel_take_text(answer));
    return outcome.ending == GT_TASK_DONE;
}
