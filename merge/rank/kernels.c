/* The counters of a rank's replayed kernels, for the timeline. */
#include "merge/rank.h"

void gt_rank_write_kernels(gt_rank_writer *writer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_kernel_metrics_row), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(writer->source, GT_KERNEL_METRICS);
    for (const gt_kernel_metrics_row *from; (from = gt_cursor_next(&rows));) {
        gt_span span = gt_rank_span(writer, from->start_ns, from->duration_ns);
        gt_kernel_metrics_row row = *from;
        row.start_ns = span.start_ns;
        row.duration_ns = span.duration_ns;
        gt_sorter_add(sorted, &row);
    }
    writer->row.kernel_metrics = gt_share_add_sorted(writer->share, GT_KERNEL_METRICS, sorted);
}
