#include "analysis/gtview/page/overview.h"

#include "analysis/caveats.h"
#include "analysis/escape.h"
#include "analysis/gtview/map.h"
#include "analysis/meters.h"
#include "analysis/time/phase.h"
#include "trace/synthetic.h"

enum {
    MOST_COLUMNS = 1200,

    STEPS = 100,
    TOP_CAUSES = 8,
    COMMAND_WIDTH = 300,
    RANGE_WIDTH = 200
};

/* For each part, a byte for each cell. */
static void put_map(gt_page *page, const gt_time_map *map, size_t number)
{
    size_t cells = map->rows * map->columns;
    unsigned char *bytes = gt_alloc(cells, GT_PARTS);
    for (size_t cell = 0; cell < cells; cell++) {
        int shares[GT_PARTS];
        gt_cell_shares(map, cell / map->columns, cell % map->columns, STEPS, shares);
        for (gt_part part = 0; part < GT_PARTS; part++)
            bytes[part * cells + cell] = (unsigned char)shares[part];
    }
    char *id = gt_format("map-%zu", number);
    gt_put_packet(page, id, bytes, cells * GT_PARTS);
    free(id);
    free(bytes);
}

static void put_numbers(FILE *out, const char *key, const int64_t *numbers, size_t count)
{
    fprintf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%lld", i ? "," : "", (long long)numbers[i]);
    fputc(']', out);
}

/* Null where gtgaps leaves a cell empty. */
static void put_line(FILE *out, const gt_line *line, bool on_gpu)
{
    const gt_gpu_time *gpu = &line->gpu_time;
    bool has_mpi = line->rank->mpi_state != GT_MPI_NOT_RECORDED,
         has_wait = line->rank->mpi_state == GT_MPI_RECORDED;
    fprintf(out, "{\"rank\":%d", line->rank->rank);
    gt_json_number(out, "gpu", line->has_gpu ? line->gpu.ordinal : -1);
    gt_json_number(out, "window", line->window_ns);
    gt_json_number(out, "busy", line->has_gpu ? gpu->busy_ns : -1);
    gt_json_number(out, "idle", line->has_gpu ? gpu->idle_ns : -1);
    gt_json_number(out, "unknown", line->has_gpu ? gpu->unknown_ns : -1);
    gt_json_number(out, "idleInWait", line->has_gpu && has_wait ? gpu->idle_in_wait_ns : -1);
    gt_json_number(out, "mpi", has_mpi ? line->mpi_time.total_ns : -1);
    gt_json_number(out, "wait", has_wait ? line->mpi_time.wait_ns : -1);
    gt_split split = gt_split_line(line, on_gpu);
    put_numbers(out, "parts", split.ns, GT_PARTS);
    int64_t causes[GT_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < gpu->causes.count; i++)
        causes[gpu->causes.items[i].cause] += gpu->causes.items[i].idle_ns;
    put_numbers(out, "causes", causes, GT_CAUSE_COUNT);
    fputc('}', out);
}

static void put_top_causes(FILE *out, const gt_query *query, const gt_causes *causes)
{
    fputs(",\"causes\":[", out);
    for (size_t i = 0; i < causes->count && i < TOP_CAUSES; i++) {
        char *range = gt_printable(gt_query_string(query, causes->items[i].range), RANGE_WIDTH);
        fprintf(out, "%s{\"cause\":%d", i ? "," : "", (int)causes->items[i].cause);
        gt_cause_total anywhere = causes->items[i];
        anywhere.range = 0;
        char *words = gt_describe_cause(query, &anywhere);
        gt_json_text(out, "words", words);
        gt_json_text(out, "range", range);
        gt_json_number(out, "idle", causes->items[i].idle_ns);
        fputc('}', out);
        free(words);
        free(range);
    }
    fputc(']', out);
}

static void put_scope(gt_page *page, FILE *out, const gt_request *request,
                      const gt_diagnosis *diagnosis, gt_interval stretch, size_t number,
                      size_t most_cells)
{
    bool is_summarised = gt_length(stretch) == gt_length(diagnosis->phases[GT_MAIN_PHASE]);
    gt_time_map map = gt_time_map_measure(
        &request->query, request->window, stretch,
        (gt_map_limits){SIZE_MAX / 2, MOST_COLUMNS, .cells = most_cells},
        (gt_map_givens){diagnosis->blame, is_summarised ? &diagnosis->summary : NULL});
    put_map(page, &map, number);
    char *flags = map.is_phase ? gt_stretch_flags(map.stretch) : gt_strdup("");
    fprintf(out, "%s{\"onGpu\":%s,\"parts\":[", number ? "," : "", map.on_gpu ? "true" : "false");
    for (gt_part part = 0; part < GT_PARTS; part++)
        fprintf(out, "%s\"%s\"", part ? "," : "", gt_part_name(part, map.on_gpu));
    fputc(']', out);
    gt_json_text(out, "flags", flags);
    gt_json_text(out, "headline", map.headline);
    gt_json_number(out, "from", map.stretch.from_ns);
    gt_json_number(out, "to", map.stretch.to_ns);
    gt_json_number(out, "columns", (int64_t)map.columns);
    put_top_causes(out, &request->query, &map.totals.causes);
    fputs(",\"lines\":[", out);
    for (size_t i = 0; i < map.summary.lines.count; i++) {
        fputs(i ? "," : "", out);
        put_line(out, &map.summary.lines.items[i], map.on_gpu);
    }
    fputs("]}", out);
    free(flags);
    gt_time_map_free(&map);
}

/* What gtgaps reports on, and the whole window if that is more. */
static void put_scopes(gt_page *page, FILE *out, const gt_request *request,
                       const gt_diagnosis *diagnosis)
{
    gt_interval window = request->window, stretch = diagnosis->phases[GT_MAIN_PHASE];
    if (gt_length(window) - gt_length(stretch) < gt_length(window) / GT_LARGE_SHARE)
        stretch = window;
    size_t cells = (size_t)page->budget.map_cells;
    bool has_phase = gt_length(stretch) < gt_length(window);
    fputs(",\"scopes\":[", out);
    put_scope(page, out, request, diagnosis, stretch, 0, has_phase ? cells / 4 * 3 : cells);
    if (has_phase)
        put_scope(page, out, request, diagnosis, window, 1, cells / 4);
    fputc(']', out);
}

static void put_job(FILE *out, const gt_query *query)
{
    gt_interval run = {GT_NEVER, 0};
    int64_t events = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        run = (gt_interval){gt_min(run.from_ns, rank->start_ns), gt_max(run.to_ns, rank->end_ns)};
        events += (int64_t)rank->events;
    }
    run.from_ns = gt_max(run.from_ns, query->limits.from_ns);
    char *command = gt_printable(gt_query_string(query, gt_query_next_rank(query, NULL)->command),
                                 COMMAND_WIDTH);
    gt_json_text(out, "command", command);
    const char *synthetic = gt_synthetic_label(query->timeline);
    gt_json_text(out, "synthetic", synthetic ? synthetic : "");
    gt_json_number(out, "events", query->is_narrowed ? -1 : events);
    gt_json_number(out, "from", run.from_ns);
    gt_json_number(out, "to", gt_max(gt_min(run.to_ns, query->limits.to_ns), run.from_ns + 1));
    free(command);
}

/* Each gt_cause and further state, as its name and in words. */
static void put_states(FILE *out, const gt_query *query)
{
    fputs(",\"states\":[", out);
    for (unsigned state = 0; state < GT_STATE_COUNT; state++) {
        char *words = gt_describe_deed(query, (gt_deed){.state = state});
        fprintf(out, "%s{\"name\":\"%s\"", state ? "," : "", gt_state_name(state));
        gt_json_text(out, "words", words);
        fputc('}', out);
        free(words);
    }
    fputc(']', out);
}

static void put_notes(FILE *out, const gt_query *query, const gt_diagnosis *diagnosis)
{
    gt_notes notes = gt_notes_on_ranks(query);
    const char *synthetic = gt_synthetic_label(query->timeline);
    if (synthetic)
        gt_push(&notes, gt_format("Note: " GT_SYNTHETIC_WORDS ".", synthetic));
    for (int r = 0; r < GT_RULE_COUNT; r++)
        if (diagnosis->remarks[r])
            gt_push(&notes, gt_strdup(diagnosis->remarks[r]));
    char *energy = gt_idle_energy_words(query, diagnosis->phases[GT_MAIN_PHASE]);
    if (energy)
        gt_push(&notes, energy);
    gt_caveats_go_to(&notes);
    gt_tell_caveats_of(query, &diagnosis->totals);
    gt_caveats_go_to(NULL);
    fputs(",\"notes\":[", out);
    for (size_t i = 0; i < notes.count; i++) {
        fputs(i ? "," : "", out);
        gt_put_json_string(out, notes.items[i]);
    }
    fputc(']', out);
    gt_notes_free(&notes);
}

void gt_put_overview(gt_page *page, const gt_request *request, const gt_findings *findings,
                     const char *inputs)
{
    gt_json json;
    FILE *out = gt_json_begin(&json);
    fputs("{\"inputs\":", out);
    gt_put_json_string(out, inputs);
    gt_json_text(out, "request", request->inputs);
    put_job(out, &request->query);
    put_states(out, &request->query);
    put_notes(out, &request->query, &findings->diagnosis);
    gt_put_findings(out, request, findings);
    put_scopes(page, out, request, &findings->diagnosis);
    fputc('}', out);
    gt_json_end(&json, page, "overview");
}
