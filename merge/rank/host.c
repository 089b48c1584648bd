/* A rank's samples, its time off the cores and its OpenMP constructs, for the timeline. */
#include "merge/rank.h"

static void write_samples(gt_rank_writer *writer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_sample_row), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(writer->source, GT_SAMPLES);
    for (const gt_sample_row *row; (row = gt_cursor_next(&rows));)
        gt_sorter_add(sorted,
                      &(gt_sample_row){gt_job_time(writer->job, writer->input, row->time_ns),
                                       gt_clamp(row->period_ns, 0, 10 * GT_SECOND), row->thread,
                                       gt_rank_stack(writer, row->stack)});
    writer->row.samples = gt_share_add_sorted(writer->share, GT_SAMPLES, sorted);
}

static void write_descheduled(gt_rank_writer *writer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_descheduled_row), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(writer->source, GT_DESCHEDULED);
    for (const gt_descheduled_row *row; (row = gt_cursor_next(&rows));) {
        gt_span span = gt_rank_span(writer, row->start_ns, row->duration_ns);
        gt_sorter_add(sorted, &(gt_descheduled_row){span.start_ns, span.duration_ns, row->thread,
                                                    row->cpu, row->is_preempted});
    }
    writer->row.descheduled = gt_share_add_sorted(writer->share, GT_DESCHEDULED, sorted);
}

static void write_openmp(gt_rank_writer *writer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_host_call_row), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(writer->source, GT_OPENMP);
    for (const gt_host_call_row *row; (row = gt_cursor_next(&rows));) {
        gt_span span = gt_rank_span(writer, row->start_ns, row->duration_ns);
        gt_sorter_add(sorted, &(gt_host_call_row){span.start_ns, span.duration_ns, row->thread,
                                                  gt_rank_string(writer, row->name),
                                                  gt_rank_stack(writer, row->stack), row->kind});
    }
    writer->row.openmp = gt_share_add_sorted(writer->share, GT_OPENMP, sorted);
}

void gt_rank_write_host(gt_rank_writer *writer)
{
    write_samples(writer);
    write_descheduled(writer);
    write_openmp(writer);
    gt_rank_row *row = &writer->row;
    row->events += row->samples.count + row->descheduled.count + row->openmp.count;
}
