#include "merge/rank.h"

#include "merge/uncaptured.h"

#include <string.h>

gt_span gt_rank_span(const gt_rank_writer *writer, int64_t start_ns, int64_t duration_ns)
{
    int64_t from_ns = gt_job_time(writer->job, writer->input, start_ns);
    int64_t to_ns = gt_job_time(writer->job, writer->input, start_ns + duration_ns);
    return (gt_span){from_ns, gt_max(to_ns - from_ns, 0)};
}

uint32_t gt_rank_string(gt_rank_writer *writer, uint32_t number)
{
    if (writer->strings[number])
        return writer->strings[number];
    const char *text = gt_source_string(writer->source, number);
    return writer->strings[number] = gt_share_string(writer->share, text);
}

static const gt_facts *facts_of(const gt_rank_writer *writer)
{
    return &writer->job->inputs.items[writer->input].facts;
}

static uint32_t fact_string(const gt_rank_writer *writer, const char *name)
{
    return gt_share_string(writer->share, gt_facts_text(facts_of(writer), name));
}

static void describe_run(gt_rank_writer *writer)
{
    const gt_input *input = &writer->job->inputs.items[writer->input];
    gt_rank_row *row = &writer->row;
    row->rank = input->rank;
    row->pid = (int32_t)gt_facts_number(&input->facts, "pid", 0);
    row->host = fact_string(writer, "host");
    row->command = fact_string(writer, "command");
    row->collectors = fact_string(writer, "collectors");
    row->requested = fact_string(writer, "requested");
    row->cuda_extras = (uint32_t)gt_facts_number(&input->facts, "cuda_extras", 0);
    row->nvtx_filtered = gt_facts_number(&input->facts, "nvtx_filtered", 0) != 0;
    row->ended = fact_string(writer, "ended");
    if (!row->ended)
        row->ended = gt_share_string(writer->share, input->is_running ? "running" : "cut short");
    gt_interval captured = gt_input_captured(input);
    row->start_ns = gt_job_time(writer->job, writer->input, captured.from_ns);
    row->end_ns = gt_job_time(writer->job, writer->input, captured.to_ns);
    row->init_ns = row->finalize_ns = row->gpu_start_ns = row->gpu_end_ns = GT_UNKNOWN;
}

/* Why a collector has given nothing. */
static uint32_t explain(const gt_rank_writer *writer, const char *collector, const char *label,
                        const char *if_unused, const char *if_empty)
{
    const gt_facts *facts = facts_of(writer);
    char *key = gt_format("%s_note", collector);
    const char *note = gt_facts_text(facts, key);
    char *text = NULL;
    if (*note)
        text = gt_format("%s was not recorded: %s", label, note);
    else if (!*gt_facts_text(facts, "ended") &&
             strstr(gt_facts_text(facts, "requested"), collector))
        text = gt_format("the trace has no %s event as far as it goes", label);
    else if (strstr(gt_facts_text(facts, "collectors"), collector))
        text = gt_strdup(if_empty);
    else if (strstr(gt_facts_text(facts, "requested"), collector))
        text = gt_strdup(if_unused);
    else
        text = gt_format("%s was left out by --trace", label);
    free(key);
    return gt_share_take_string(writer->share, text);
}

/* CUDA and MPI have columns of their own. */
static uint32_t gather_notes(const gt_rank_writer *writer)
{
    char *notes = gt_strdup("");
    for (unsigned collector = GT_COLLECT_OSRT; collector <= GT_COLLECT_END; collector *= 2) {
        const char *name = collector < GT_COLLECT_END ? gt_collector_name(collector) : "symbols";
        char *key = gt_format("%s_note", name);
        const char *note = gt_facts_text(facts_of(writer), key);
        if (*note)
            gt_append(&notes, "%s: %.*s\n", name, (int)strcspn(note, "\n"), note);
        free(key);
    }
    return gt_share_take_string(writer->share, notes);
}

static void describe_absences(gt_rank_writer *writer)
{
    const gt_input *input = &writer->job->inputs.items[writer->input];
    gt_rank_row *row = &writer->row;
    row->notes = gather_notes(writer);
    if (!row->work.count)
        row->gpu_note = explain(writer, "cuda", "CUDA", "the program did not start CUDA",
                                "no GPU operation was recorded");
    if (row->mpi_state == GT_MPI_NOT_RECORDED)
        row->mpi_note =
            explain(writer, "mpi", "MPI", "no MPI call was seen", "no MPI call was recorded");
    else if (input->missed_partner && !input->met_partner)
        row->mpi_state = GT_MPI_NO_PARTNERS;
}

static int by_start(const void *a, const void *b)
{
    return GT_ORDER(((const gt_span *)a)->start_ns, ((const gt_span *)b)->start_ns);
}

static void add_unknown(gt_rank_writer *writer, int64_t start_ns, int64_t duration_ns,
                        bool is_capture_off)
{
    gt_span span = gt_rank_span(writer, start_ns, duration_ns);
    gt_push(&writer->unknown, (gt_unknown_row){span.start_ns, span.duration_ns, is_capture_off});
}

static void read_holes(gt_rank_writer *writer)
{
    gt_cursor holes = gt_cursor_all(writer->source, GT_TRACE_HOLES);
    for (const gt_hole_row *hole; (hole = gt_cursor_next(&holes));) {
        writer->row.lost += hole->count;
        if (hole->duration_ns)
            add_unknown(writer, hole->start_ns, hole->duration_ns, false);
    }
    gt_sort(&writer->unknown, by_start);
}

/* After the ranges, whose ends are kept while capture is off. What lies outside the rank's own time
 * counts too, for a GPU that it shares. */
static void add_uncaptured(gt_rank_writer *writer)
{
    const gt_input *input = &writer->job->inputs.items[writer->input];
    gt_intervals off = gt_read_uncaptured(input, writer->source);
    for (size_t i = 0; i < off.count; i++)
        add_unknown(writer, off.items[i].from_ns, off.items[i].to_ns - off.items[i].from_ns, true);
    free(off.items);
    const char *why_never = gt_facts_text(&input->facts, "capture_note");
    char *note = *why_never ? gt_format("nothing was captured: %s", why_never)
                 : gt_source_rows(writer->source, GT_TRACE_CAPTURE_GAPS)
                     ? gt_strdup("capture was off for part of the time")
                     : NULL;
    writer->row.capture_note = note ? gt_share_take_string(writer->share, note) : 0;
}

static void write_unknown(gt_rank_writer *writer)
{
    gt_sort(&writer->unknown, by_start);
    writer->row.unknown =
        (gt_extent){gt_share_rows(writer->share, GT_TIMELINE_UNKNOWN), writer->unknown.count};
    for (size_t i = 0; i < writer->unknown.count; i++)
        gt_share_add(writer->share, GT_TIMELINE_UNKNOWN, &writer->unknown.items[i]);
}

static void write_threads(gt_rank_writer *writer)
{
    uint32_t *names = gt_alloc(writer->thread_count, sizeof *names);
    gt_cursor namings = gt_cursor_all(writer->source, GT_TRACE_THREAD_NAMES);
    for (const gt_thread_name_row *naming; (naming = gt_cursor_next(&namings));)
        names[naming->thread] = gt_rank_string(writer, naming->name);
    writer->row.threads =
        (gt_extent){gt_share_rows(writer->share, GT_TIMELINE_THREADS), writer->thread_count};
    gt_cursor threads = gt_cursor_all(writer->source, GT_TRACE_THREADS);
    for (const gt_thread_row *thread; (thread = gt_cursor_next(&threads));)
        gt_share_add(writer->share, GT_TIMELINE_THREADS,
                     &(gt_rank_thread_row){thread->pid, thread->tid, names[threads.next - 1],
                                           gt_rank_string(writer, thread->os_name),
                                           thread->priority});
    free(names);
}

void gt_rank_write(const gt_job *job, size_t input, gt_sorter *arrivals, gt_nccl *nccl,
                   gt_devices *devices, gt_share *share)
{
    gt_source *source = gt_input_open(&job->inputs.items[input]);
    gt_rank_writer writer = {.job = job,
                             .input = input,
                             .source = source,
                             .share = share,
                             .string_count = gt_source_rows(source, GT_STRINGS),
                             .thread_count = gt_source_rows(source, GT_TRACE_THREADS)};
    writer.strings = gt_alloc(writer.string_count, sizeof *writer.strings);
    describe_run(&writer);
    gt_rank_describe_clock(&writer);
    read_holes(&writer);
    write_threads(&writer);
    gt_rank_write_stacks(&writer);
    gt_rank_write_calls(&writer, arrivals);
    gt_rank_write_host(&writer);
    gt_rank_write_ranges(&writer);
    gt_rank_write_memory(&writer);
    gt_rank_write_work(&writer, nccl, devices);
    gt_rank_write_kernels(&writer);
    gt_rank_write_placement(&writer);
    gt_rank_write_metrics(&writer, devices);
    add_uncaptured(&writer);
    write_unknown(&writer);
    describe_absences(&writer);
    gt_share_add(share, GT_TIMELINE_RANKS, &writer.row);
    free(writer.unknown.items);
    free(writer.stacks);
    free(writer.strings);
    gt_source_close(source);
}
