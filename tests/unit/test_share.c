#include "tests/unit/unit.h"

#include "merge/share.h"
#include "merge/team/crew.h"
#include "trace/source.h"
#include "trace/timeline.h"
#include "util/file.h"

enum { WORKERS = 3, TURNS = 2, BLOCK = GT_BLOCK_ROWS };

/* How many collectives each worker adds, as for MPI's and then for NCCL's. */
static const int64_t plans[][TURNS][WORKERS] = {
    {{2, 2, 2}, {BLOCK + 10, BLOCK, 5}},     /* the chief completes one block and begins another */
    {{2, 0, 2}, {10, 0, BLOCK + BLOCK}},     /* another completes it */
    {{0, BLOCK - 1, 1}, {BLOCK / 2, BLOCK}}, /* none is left open */
    {{BLOCK + 1, 0, 0}, {0, 0, BLOCK - 1}}};

static char *path;

/* Each row is to be a group of its own, and starts at its number. */
static void write_plan(gt_team *team, gt_parcel *order, gt_parcel *answer)
{
    (void)answer;
    gt_team_broadcast(team, order);
    int64_t plan = gt_parcel_take_number(order), number = 0;
    gt_sink *sink = gt_is_chief(team) ? gt_sink_create_timeline(path, false) : NULL;
    gt_share *share = gt_share_create(team, sink, false);
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn)
            gt_share_write(share, GT_TIMELINE_COLLECTIVES);
        for (size_t worker = 0; worker < WORKERS; number += plans[plan][turn][worker++])
            for (int64_t i = 0; worker == team->me && i < plans[plan][turn][worker]; i++) {
                uint64_t group = gt_share_rows(share, GT_TIMELINE_COLLECTIVES);
                gt_share_add(share, GT_TIMELINE_COLLECTIVES,
                             &(gt_collective_row){number + i, .group = group});
            }
    }
    gt_share_finish(share, NULL);
    if (sink && !gt_sink_close(sink))
        gt_die("cannot write %s", path);
}

static void check_rows(size_t plan)
{
    int64_t total = 0;
    for (int turn = 0; turn < TURNS; turn++)
        for (size_t worker = 0; worker < WORKERS; worker++)
            total += plans[plan][turn][worker];
    gt_source *timeline = gt_source_open(path);
    assert_non_null(timeline);
    size_t count = 0;
    gt_collective_row *rows = gt_source_load(timeline, GT_TIMELINE_COLLECTIVES, &count);
    assert_int_equal(count, total);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(rows[i].start_ns, i);
        assert_int_equal(rows[i].group, i);
    }
    free(rows);
    gt_source_close(timeline);
}

TEST(rows_written_in_two_turns_keep_their_places)
{
    setenv("GTWRAP_THREADS", "3", 1);
    path = gt_named_temp_file();
    for (size_t plan = 0; plan < GT_COUNT(plans); plan++) {
        gt_parcel order = {0};
        gt_parcel_put_number(&order, (int64_t)plan);
        gt_outcome outcome = gt_crew_run(write_plan, WORKERS, &order);
        assert_int_equal(outcome.ending, GT_TASK_DONE);
        gt_parcel_clear(&outcome.content);
        check_rows(plan);
    }
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_written_in_two_turns_keep_their_places)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
