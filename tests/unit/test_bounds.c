/* Past its limits, the writer neither grows nor writes what the readers would refuse. */
#include "tests/unit/unit.h"

#include "trace/capacity.h"
#include "trace/source.h"
#include "util/file.h"
#include "wrap/writer/kernel_name.h"
#include "wrap/writer/sieve.h"
#include "wrap/writer/stacks/module.h"

#include <unistd.h>

static char *path;

static gt_sink *begin_trace(void)
{
    unlink(path);
    gt_sink *sink = gt_sink_create_trace(path);
    assert_non_null(sink);
    return sink;
}

TEST(a_trace_ends_at_its_last_commit_within_the_capacity)
{
    gt_sink *sink = begin_trace();
    for (size_t rows = 0; rows < GT_MOST_RANK_THREADS; rows += GT_BLOCK_ROWS) {
        memset(gt_sink_room(sink, GT_TRACE_THREADS), 0, GT_BLOCK_ROWS * sizeof(gt_thread_row));
        gt_sink_keep_rows(sink, GT_TRACE_THREADS, GT_BLOCK_ROWS);
    }
    assert_true(gt_sink_commit(sink));
    gt_sink_add(sink, GT_TRACE_THREADS, &(gt_thread_row){0});
    assert_false(gt_sink_commit(sink));
    assert_int_equal(errno, GT_SINK_BEYOND_CAPACITY);
    gt_sink_close(sink);
    gt_source *source = gt_source_open(path);
    assert_non_null(source);
    assert_int_equal(gt_source_rows(source, GT_TRACE_THREADS), GT_MOST_RANK_THREADS);
    gt_source_close(source);
}

TEST(values_are_held_to_the_readers_ranges)
{
    assert_true(gt_sink_accepts(GT_TRACE_GPU, &(gt_gpu_row){.detail = {INT32_MAX, .grid_y = -1}}));
    assert_false(gt_sink_accepts(GT_TRACE_GPU, &(gt_gpu_row){.detail.dynamic_shared = -2}));
    assert_false(gt_sink_accepts(GT_DEVICE_LIMITS, &(gt_device_limits_row){.warps = -1}));
}

/* Of 8 kB each, 2,048 fill the 16 MB and one more passes it. */
TEST(ranges_that_await_a_capture_are_stored_once_they_fill_their_room)
{
    static const char name[8 << 10];
    gt_sink *sink = begin_trace();
    gt_capture capture;
    gt_capture_init(&capture, GT_OFF_HELD, 0, 0, GT_NEVER);
    gt_sieve *sieve = gt_sieve_create(&capture, &sink);
    for (uint64_t serial = 1; serial <= 2049 + 10; serial++)
        gt_sieve_nvtx(sieve, (gt_nvtx_row){1, serial, .action = GT_NVTX_START}, name,
                      (gt_nvtx_lengths){.name = sizeof name});
    assert_int_equal(gt_sink_rows(sink, GT_TRACE_NVTX), 10);
    gt_sieve_free(sieve);
    gt_capture_free(&capture);
    gt_sink_close(sink);
}

TEST(modules_beyond_the_limit_are_unknown_and_earlier_ones_stay)
{
    char name[16];
    for (int i = 0; i < 1 << 16; i++) {
        snprintf(name, sizeof name, "[%d]", i);
        assert_string_equal(gt_module_get(name)->path, name);
    }
    assert_true(gt_module_is_anonymous(gt_module_get("[another]")));
    assert_string_equal(gt_module_get("[7]")->path, "[7]");
}

/* f(A<int>, A<A<int>, A<int>>, ...): each parameter holds the one before it twice. */
static char *doubling_name(int doublings)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char *symbol = gt_strdup("_Z1f1AIiE");
    for (int i = 0; i < doublings; i++)
        gt_append(&symbol, "S_IS%c_S%c_E", digits[i], digits[i]);
    char *name = gt_kernel_name(symbol);
    free(symbol);
    return name;
}

TEST(a_name_that_would_demangle_to_gigabytes_stays_mangled)
{
    assert_null(doubling_name(36));
    char *name = doubling_name(10);
    assert_non_null(name);
    size_t ints = 0;
    for (const char *at = name; (at = strstr(at, "int")); at++)
        ints++;
    assert_int_equal(ints, (1 << 11) - 1);
    free(name);
}

int main(void)
{
    path = gt_draft_path("bounds");
    gt_remove_on_exit(path);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_ends_at_its_last_commit_within_the_capacity),
        cmocka_unit_test(a_name_that_would_demangle_to_gigabytes_stays_mangled),
        cmocka_unit_test(values_are_held_to_the_readers_ranges),
        cmocka_unit_test(ranges_that_await_a_capture_are_stored_once_they_fill_their_room),
        cmocka_unit_test(modules_beyond_the_limit_are_unknown_and_earlier_ones_stay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
