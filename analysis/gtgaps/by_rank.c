/* --by rank: busy, idle and MPI wait for each rank. */
#include "analysis/gtgaps/reports.h"

static const gt_heading headings[] = {{"rank", GT_NUMBER, false},
                                      {"host", GT_WORDS, false},
                                      {"gpu", GT_NUMBER, false},
                                      {"window_ns", GT_TIME, false},
                                      {"gpu_busy_ns", GT_TIME, false},
                                      {"gpu_idle_ns", GT_TIME, false},
                                      {"gpu_unknown_ns", GT_TIME, false},
                                      {"gpu_comm_ns", GT_TIME, false},
                                      {"gpu_comm_wait_ns", GT_TIME, false},
                                      {"mpi_ns", GT_TIME, false},
                                      {"mpi_wait_ns", GT_TIME, false},
                                      {"mpi_unmatched_ns", GT_TIME, false},
                                      {"idle_in_mpi_wait_ns", GT_TIME, false},
                                      {"wait_error_ns", GT_TIME, false},
                                      {"note", GT_WORDS, false},
                                      {"capture_off_ns", GT_TIME, false},
                                      {"gpu_comm_unmatched_ns", GT_TIME, false}};

static void print_line(gt_printer *printer, const gt_query *query, const gt_line *line)
{
    const gt_gpu_time *gpu = &line->gpu_time;
    const gt_mpi_time *mpi = &line->mpi_time;
    bool has_mpi = line->rank->mpi_state != GT_MPI_NOT_RECORDED;
    bool has_wait = line->rank->mpi_state == GT_MPI_RECORDED;
    bool has_comm_wait = line->has_gpu && (!gpu->comm_ns || gpu->comm_unmatched_ns < gpu->comm_ns);
    char *note = gt_rank_note(query, line->rank);
    gt_printer_row(
        printer,
        (gt_cell[]){
            gt_number(line->rank->rank), gt_words(gt_query_string(query, line->rank->host)),
            gt_number_if(line->has_gpu, line->gpu.ordinal), gt_number(line->window_ns),
            gt_number_if(line->has_gpu, gpu->busy_ns), gt_number_if(line->has_gpu, gpu->idle_ns),
            gt_number_if(line->has_gpu, gpu->unknown_ns), gt_number_if(line->has_gpu, gpu->comm_ns),
            gt_number_if(has_comm_wait, gpu->comm_wait_ns), gt_number_if(has_mpi, mpi->total_ns),
            gt_number_if(has_wait, mpi->wait_ns), gt_number_if(has_mpi, mpi->unmatched_ns),
            gt_number_if(line->has_gpu && has_wait, gpu->idle_in_wait_ns),
            gt_number_if(has_wait && mpi->error_ns >= 0, mpi->error_ns), gt_words(note),
            gt_number(line->capture_off_ns), gt_number_if(line->has_gpu, gpu->comm_unmatched_ns)});
    free(note);
}

void gt_by_rank(const gt_request *request)
{
    const gt_query *query = &request->query;
    if (query->style == GT_AS_COLUMN) {
        gt_overview(request);
        return;
    }
    gt_summary summary = gt_summarise(query, request->window, GT_LEADS_OF_NONE);
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    for (size_t i = 0; i < summary.lines.count; i++)
        print_line(printer, query, &summary.lines.items[i]);
    gt_printer_end(printer);
    gt_summary_free(&summary);
}
