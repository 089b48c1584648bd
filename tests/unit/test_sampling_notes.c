/* A collector's note says why it failed, and then what its data lack. */
#include "tests/unit/unit.h"

#include "trace/source.h"
#include "util/file.h"
#include "wrap/writer/recording.h"

TEST(each_note_keeps_its_own_cause)
{
    char *path = gt_draft_path("notes");
    gt_remove_on_exit(path);
    gt_run run = {.collectors = GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES};
    gt_recording recording = {.run = &run, .sink = gt_sink_create_trace(path)};
    gt_recording_note(&recording, GT_COLLECT_SWITCHES, "no perf events");
    gt_recording_note(&recording, GT_COLLECT_SAMPLES, "no signal");
    recording.sampling.missed_threads = 3;
    gt_recording_commit(&recording, 0);
    assert_true(gt_sink_close(recording.sink));
    gt_sampling_free(&recording.sampling);

    gt_source *source = gt_source_open(path);
    assert_non_null(source);
    assert_string_equal(gt_facts_text(gt_source_facts(source), "cpuctxsw_note"),
                        "no perf events; threads that ended before they could be sampled: 3");
    assert_string_equal(gt_facts_text(gt_source_facts(source), "sample_note"),
                        "no signal; threads that ended before they could be sampled: 3");
    gt_source_close(source);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_note_keeps_its_own_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
