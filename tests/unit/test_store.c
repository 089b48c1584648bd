/* Writing and reading traces: as a journal, cut off at any byte, and sealed. */
#include "tests/unit/unit.h"

#include "trace/journal.h"
#include "trace/sink.h"
#include "trace/source.h"
#include "util/file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { THREADS = 300 };

static char *path;

static gt_mpi_call_row planted(uint64_t number)
{
    return (gt_mpi_call_row){(int64_t)number * 1000, (int64_t)(gt_mix(1, number) % 900),
                             .thread = (uint32_t)(gt_mix(2, number) % THREADS),
                             .kind = (uint8_t)number};
}

static void add_rows_up_to(gt_sink *sink, uint64_t count)
{
    while (gt_sink_rows(sink, GT_TRACE_THREADS) < THREADS)
        gt_sink_add(sink, GT_TRACE_THREADS, &(gt_thread_row){0});
    for (uint64_t i = gt_sink_rows(sink, GT_TRACE_MPI_CALLS); i < count; i++) {
        gt_mpi_call_row row = planted(i);
        gt_sink_add(sink, GT_TRACE_MPI_CALLS, &row);
    }
}

static void commit_rows(gt_sink *sink, uint64_t count)
{
    add_rows_up_to(sink, count);
    gt_sink_set_number(sink, "rows", (int64_t)count);
    assert_true(gt_sink_commit(sink));
}

static void check_file(uint64_t count, bool is_unfinished)
{
    gt_source *source = gt_source_open(path);
    assert_non_null(source);
    assert_int_equal(gt_source_is_unfinished(source), is_unfinished);
    assert_int_equal(gt_facts_number(gt_source_facts(source), "rows", 0), count);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_MPI_CALLS);
    uint64_t seen = 0, wrong = 0;
    for (const gt_mpi_call_row *row; (row = gt_cursor_next(&rows)); seen++) {
        gt_mpi_call_row expected = planted(seen);
        wrong += memcmp(row, &expected, offsetof(gt_mpi_call_row, kind) + 1) != 0;
    }
    assert_int_equal(seen, count);
    assert_int_equal(wrong, 0);
    gt_source_close(source);
}

TEST(rows_read_back_before_and_after_sealing)
{
    const uint64_t block = GT_BLOCK_ROWS,
                   counts[] = {0, 1, block - 1, block, block + 1, 3 * block, 3 * block + 77};
    for (size_t i = 0; i < GT_COUNT(counts); i++) {
        gt_sink *sink = gt_sink_create_trace(path);
        commit_rows(sink, counts[i] / 3);
        commit_rows(sink, counts[i]);
        assert_true(gt_sink_close(sink));
        check_file(counts[i], true);
        assert_true(gt_seal(path, NULL));
        check_file(counts[i], false);
    }
}

static off_t file_size(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

TEST(a_journal_cut_anywhere_holds_its_last_whole_commit)
{
    enum { COMMITS = 9 };
    uint64_t counts[COMMITS] = {0}, seed = 1;
    off_t sizes[COMMITS];
    gt_sink *sink = gt_sink_create_trace(path);
    for (size_t i = 0; i < COMMITS; i++) {
        counts[i] = i ? counts[i - 1] + (uint64_t)draw(&seed, GT_BLOCK_ROWS / 2 + 5000) : 0;
        commit_rows(sink, counts[i]);
        sizes[i] = file_size();
    }
    add_rows_up_to(sink, counts[COMMITS - 1] + GT_BLOCK_ROWS);
    assert_true(gt_sink_close(sink));
    check_file(counts[COMMITS - 1], true);
    for (size_t i = COMMITS - 1; i-- > 0;) {
        off_t span = sizes[i + 1] - sizes[i];
        const off_t cuts[] = {span - 1, span - 40, span - 41, span / 2, 41, 40, 39, 1, 0};
        for (size_t c = 0; c < GT_COUNT(cuts); c++) {
            assert_int_equal(truncate(path, sizes[i] + cuts[c]), 0);
            check_file(counts[i], true);
        }
    }
}

TEST(a_time_window_passes_over_other_blocks)
{
    const uint64_t block = GT_BLOCK_ROWS;
    gt_sink *sink = gt_sink_create_trace(path);
    commit_rows(sink, 5 * block);
    assert_true(gt_sink_close(sink) && gt_seal(path, NULL));
    gt_source *source = gt_source_open(path);
    int64_t at_ns = planted(2 * block + 5).start_ns;
    gt_cursor rows =
        gt_cursor_within(source, GT_TRACE_MPI_CALLS, (gt_extent){0, 5 * block}, at_ns, at_ns + 1);
    uint64_t seen = 0;
    for (; gt_cursor_next(&rows); seen++)
        assert_int_equal(rows.next - 1, 2 * block + seen);
    assert_int_equal(seen, block);
    gt_source_close(source);
}

/* Enough distinct names that the writer's pool starts afresh. */
TEST(strings_keep_their_numbers)
{
    enum { NAMES = 150000 };
    static uint32_t numbers[NAMES];
    char name[32];
    gt_sink *sink = gt_sink_create_trace(path);
    for (int i = 0; i < NAMES; i++) {
        snprintf(name, sizeof name, "step %d", i % 3 ? i : 0);
        numbers[i] = gt_sink_string(sink, name);
        assert_int_equal(gt_sink_string(sink, ""), 0);
    }
    assert_true(gt_sink_commit(sink) && gt_sink_close(sink) && gt_seal(path, NULL));
    gt_source *source = gt_source_open(path);
    for (int i = 0; i < NAMES; i++) {
        snprintf(name, sizeof name, "step %d", i % 3 ? i : 0);
        assert_string_equal(gt_source_string(source, numbers[i]), name);
    }
    gt_source_close(source);
}

TEST(a_journal_from_before_a_column_reads_and_seals)
{
    static gt_comm_row rows[GT_BLOCK_ROWS];
    for (size_t i = 0; i < GT_BLOCK_ROWS; i++)
        rows[i] = (gt_comm_row){i, 2, 1, GT_COMM_FILE};
    gt_block block = {0};
    gt_block_pack(&block, GT_TRACE_COMMS, rows, GT_BLOCK_ROWS, GT_BLOCK_ROWS, GT_DEFLATE_FAST);
    size_t position = 0, size = 0;
    for (int column = 0; column < 3; column++)
        gt_block_next_chunk(&block, &position, &size);
    block.bytes.count = position;
    gt_journal_writer writer;
    assert_true(gt_journal_create(&writer, path) && gt_journal_put_block(&writer, &block) &&
                gt_journal_put_fact(&writer, "pid", NULL, 1) && gt_journal_commit(&writer) &&
                close(writer.fd) == 0);
    free(block.bytes.items);
    for (int pass = 0; pass < 2; pass++) {
        gt_source *source = gt_source_open(path);
        gt_comm_row *read = gt_source_load(source, GT_TRACE_COMMS, &size);
        assert_int_equal(size, GT_BLOCK_ROWS);
        assert_true(read[77].id == 77 && read[77].rank == 1 && read[77].kind == GT_COMM_PLAIN);
        free(read);
        gt_source_close(source);
        assert_true(gt_seal(path, NULL));
    }
}

int main(void)
{
    path = gt_draft_path("store");
    gt_remove_on_exit(path);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_read_back_before_and_after_sealing),
        cmocka_unit_test(a_journal_cut_anywhere_holds_its_last_whole_commit),
        cmocka_unit_test(a_time_window_passes_over_other_blocks),
        cmocka_unit_test(a_journal_from_before_a_column_reads_and_seals),
        cmocka_unit_test(strings_keep_their_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
