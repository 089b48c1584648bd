/* The writer's reading of detailed NVTX records, which the program may have scribbled on. */
#include "tests/unit/unit.h"

#include "trace/source.h"
#include "util/file.h"
#include "wrap/writer/decode.h"

#include <unistd.h>

static char *path;
static gt_recording recording;
static gt_tick_map ticks;
static gt_process process = {.recording = &recording, .ticks = &ticks};

static void begin_trace(void)
{
    unlink(path);
    recording.sink = gt_sink_create_trace(path);
    process.sieve = gt_sieve_create(&recording.capture, &recording.sink);
}

static gt_source *end_trace(void)
{
    gt_sieve_free(process.sieve);
    assert_true(gt_sink_commit(recording.sink) && gt_sink_close(recording.sink));
    gt_source *source = gt_source_open(path);
    assert_non_null(source);
    return source;
}

/* In a block of its own, so that AddressSanitizer sees any reading beyond it. */
static bool decode(const char *parts, size_t size, gt_nvtx_lengths lengths)
{
    gt_record head = {(uint16_t)gt_record_size(sizeof(gt_nvtx_detailed_record), size),
                      GT_RECORD_NVTX_DETAILED, GT_NVTX_MARK, 0};
    gt_nvtx_detailed_record *record = gt_alloc(1, head.size);
    *record = (gt_nvtx_detailed_record){head, process.latest.ticks, 1, .lengths = lengths};
    memcpy(record->parts, parts, size);
    bool is_taken = gt_decode(&process, &(gt_ring_holder){0}, head, record);
    free(record);
    return is_taken;
}

/* A field whose name is one letter. */
static size_t put(char *at, unsigned kind, char name, uint16_t size)
{
    memcpy(at, &(gt_field_head){(uint8_t)kind, 1, size}, sizeof(gt_field_head));
    at[sizeof(gt_field_head)] = name;
    return sizeof(gt_field_head) + 1 + size;
}

TEST(only_whole_fields_that_make_sense_are_kept)
{
    char fields[128] = "";
    size_t first = put(fields, GT_VALUE_SIGNED, 'a', 4), size = first;
    size += put(fields + size, GT_VALUE_TEXT + 1, 'x', 4);
    size += put(fields + size, GT_VALUE_SIGNED, 'x', 0);
    size += put(fields + size, GT_VALUE_UNSIGNED, 'x', 17);
    size += put(fields + size, GT_VALUE_FLOAT, 'x', 3);
    size += put(fields + size, GT_VALUE_FLOAT, 'b', 8);
    begin_trace();
    for (size_t cut = 0; cut <= size; cut++)
        assert_true(decode(fields, cut, (gt_nvtx_lengths){.fields = (uint16_t)cut}));
    assert_false(decode(fields, size, (gt_nvtx_lengths){.name = 8, .fields = (uint16_t)size}));
    gt_source *source = end_trace();
    size_t count = 0;
    gt_field_row *rows = gt_source_load(source, GT_TRACE_FIELDS, &count);
    assert_int_equal(gt_source_rows(source, GT_TRACE_NVTX), size + 1);
    assert_int_equal(count, size - first + 2);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(gt_source_string(source, rows[i].name), i + 1 < count ? "a" : "b");
    free(rows);
    gt_source_close(source);
}

TEST(noise_leaves_a_readable_trace)
{
    enum { RECORDS = 5000 };
    uint64_t seed = 0;
    begin_trace();
    for (size_t i = 0; i < RECORDS; i++) {
        char parts[200];
        for (size_t at = 0; at < sizeof parts; at++)
            parts[at] = (char)(draw(&seed, 2) ? 0 : draw(&seed, draw(&seed, 8) ? 18 : 256));
        gt_nvtx_lengths lengths = {(uint16_t)draw(&seed, 9), (uint16_t)draw(&seed, 9),
                                   (uint16_t)draw(&seed, 9), (uint16_t)draw(&seed, 150)};
        assert_true(decode(parts, gt_nvtx_size(lengths), lengths));
    }
    gt_source *source = end_trace();
    assert_int_equal(gt_source_rows(source, GT_TRACE_NVTX), RECORDS);
    assert_true(gt_source_rows(source, GT_TRACE_FIELDS) > 0);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_FIELDS);
    for (const gt_field_row *row; (row = gt_cursor_next(&rows));) {
        assert_true(row->type <= GT_FIELD_TEXT);
        assert_true(strlen(gt_source_string(source, row->text)) < 200);
    }
    gt_source_close(source);
}

int main(void)
{
    path = gt_draft_path("fields");
    gt_remove_on_exit(path);
    gt_ticks_add(&ticks, gt_read_clocks(false));
    process.latest = gt_read_clocks(false);
    gt_ticks_add(&ticks, process.latest);
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_whole_fields_that_make_sense_are_kept),
                                       cmocka_unit_test(noise_leaves_a_readable_trace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
