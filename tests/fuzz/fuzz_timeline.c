/* A timeline of any rows. What can be read must keep the promises of trace/source.h. */
#include "tests/fuzz/cells.h"

#include "trace/sink.h"
#include "util/file.h"

#include <unistd.h>

static void check_calls(gt_source *source, const gt_rank_row *rank)
{
    int64_t last_ns = INT64_MIN;
    gt_cursor calls = gt_cursor_over(source, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&calls)); last_ns = call->start_ns)
        if (call->thread >= rank->threads.count || call->stack > rank->stacks.count ||
            call->name >= gt_source_rows(source, GT_STRINGS) || call->start_ns < last_ns ||
            call->wait_ns > call->duration_ns || call->cause >= GT_CAUSE_COUNT)
            abort();
}

/* The input then only has to spoil it. */
static void add_rank(input *in, gt_sink *sink)
{
    gt_rank_row *rank = (gt_rank_row *)next_rows(in, GT_TIMELINE_RANKS, 1);
    rank->threads.first += gt_sink_add(sink, GT_TIMELINE_THREADS, &(gt_rank_thread_row){0});
    rank->threads.count++;
    size_t count = next_byte(in) % 4;
    gt_call_row *calls = (gt_call_row *)next_rows(in, GT_TIMELINE_CALLS, count);
    rank->calls.first += gt_sink_rows(sink, GT_TIMELINE_CALLS);
    rank->calls.count += count;
    for (size_t i = 0; i < count; i++)
        gt_sink_add(sink, GT_TIMELINE_CALLS, &calls[i]);
    gt_sink_add(sink, GT_TIMELINE_RANKS, rank);
    free(calls);
    free(rank);
}

void fuzz_one(char *data, size_t size)
{
    input in = {(unsigned char *)data, (unsigned char *)data + size};
    char *path = gt_named_temp_file();
    gt_sink *sink = path ? gt_sink_create_timeline(path, false) : NULL;
    if (!sink)
        abort();
    while (in.at < in.end) {
        gt_table table =
            next_byte(&in) % 4 ? GT_TIMELINE_RANKS : next_table(&in, GT_FORMAT_TIMELINE);
        char *row = table == GT_TIMELINE_RANKS ? NULL : next_rows(&in, table, 1);
        if (row)
            gt_sink_add(sink, table, row);
        else
            add_rank(&in, sink);
        free(row);
    }
    gt_source *source = gt_sink_close(sink) ? gt_source_open(path) : NULL;
    if (!source)
        abort();
    if (fuzz_try(read_everything, source)) {
        gt_cursor ranks = gt_cursor_all(source, GT_TIMELINE_RANKS);
        for (const gt_rank_row *rank; (rank = gt_cursor_next(&ranks));)
            check_calls(source, rank);
    }
    gt_source_close(source);
    unlink(path);
    free(path);
}
