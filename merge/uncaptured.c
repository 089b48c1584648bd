#include "merge/uncaptured.h"

static void add(gt_intervals *list, int64_t from_ns, int64_t to_ns)
{
    if (from_ns < to_ns)
        gt_push(list, (gt_interval){from_ns, to_ns});
}

gt_intervals gt_read_uncaptured(const gt_input *input, gt_source *source)
{
    gt_intervals list = {0};
    gt_interval captured = gt_input_captured(input);
    add(&list, gt_facts_number(&input->facts, "start_ns", 0), captured.from_ns);
    gt_cursor gaps = gt_cursor_all(source, GT_TRACE_CAPTURE_GAPS);
    for (const gt_span *gap; (gap = gt_cursor_next(&gaps));)
        add(&list, gap->start_ns, gap->start_ns + gap->duration_ns);
    add(&list, captured.to_ns, gt_facts_number(&input->facts, "end_ns", 0));
    return list;
}
