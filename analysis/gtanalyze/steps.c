/* --steps: the time of each iteration, and the rank that held it up. */
#include "analysis/time/steps.h"
#include "analysis/caveats.h"
#include "analysis/each_rank.h"
#include "analysis/gtanalyze/request.h"
#include "analysis/time/deeds.h"
#include "analysis/time/threads.h"

#include <math.h>

static const gt_heading headings[] = {
    {"step", GT_NUMBER, false},          {"start_ns", GT_TIME, false},
    {"duration_ns", GT_TIME, true},      {"slowest_rank", GT_NUMBER, false},
    {"slowest_work_ns", GT_TIME, false}, {"mean_work_ns", GT_TIME, false},
    {"rank_count", GT_NUMBER, false}};

/* A rank's work is its step less the time for which it waited, or may have waited, for others. */
typedef struct {
    int64_t number, start_ns, duration_ns;
    int64_t slowest_rank, slowest_ns, work_ns, ranks;
} step_row;

typedef GT_VECTOR(step_row) step_rows;

static void add_gpu_wait(void *waits, const gt_piece *piece)
{
    if (piece->state == GT_GPU_AWAITS)
        gt_push((gt_window *)waits, (gt_interval){piece->from_ns, piece->to_ns});
}

static gt_window find_waits(const gt_query *query, const gt_rank_row *rank)
{
    gt_window waits = {0};
    uint32_t pacing = gt_pacing_thread(query, rank);
    gt_interval all = {rank->start_ns, rank->end_ns};
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));) {
        int64_t end_ns = gt_latest_wait_end(call);
        if (call->thread == pacing)
            gt_window_add(&waits, call->start_ns,
                          call->start_ns + gt_time_in_call(call, call->start_ns, end_ns));
    }
    gt_visit_pieces(query, rank, &(gt_window){&all, 1, 1}, add_gpu_wait, &waits);
    gt_window_tidy(&waits);
    return waits;
}

typedef struct {
    const gt_request *request;
    uint32_t range;
    gt_beat beat;
    gt_steps guide; /* if it has steps, each other step has the number of that with its middle */
    step_rows rows;
    size_t fewest;
} survey;

typedef struct {
    gt_steps steps;
    int64_t *work_ns; /* of each; GT_UNKNOWN if most of it lies outside the window */
} rank_steps;

static gt_steps steps_of(const survey *all, const gt_rank_row *rank)
{
    const gt_query *query = &all->request->query;
    int64_t first_ns = gt_max(all->request->window.from_ns, rank->start_ns);
    return all->range       ? gt_steps_of_range(query, rank, all->range)
           : all->beat.name ? gt_steps_of_beat(query, rank, all->beat, first_ns)
                            : (gt_steps){0};
}

static void measure_rank(void *context, const gt_rank_row *rank, void *result)
{
    const gt_query *query = &((const survey *)context)->request->query;
    rank_steps *own = result;
    own->steps = steps_of(context, rank);
    if (!own->steps.count)
        return;
    own->work_ns = gt_alloc(own->steps.count, sizeof *own->work_ns);
    gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    gt_window waits = find_waits(query, rank);
    for (size_t i = 0; i < own->steps.count; i++) {
        gt_interval step = own->steps.items[i];
        own->work_ns[i] =
            2 * gt_window_overlap(&window, step.from_ns, step.to_ns) < gt_length(step)
                ? GT_UNKNOWN
                : gt_length(step) - gt_window_overlap(&waits, step.from_ns, step.to_ns);
    }
    free(waits.items);
    free(window.items);
}

static void add_rank(void *context, const gt_rank_row *rank, void *result)
{
    survey *all = context;
    const gt_steps *guide = &all->guide;
    step_rows *rows = &all->rows;
    const rank_steps *own = result;
    if (own->steps.count && own->steps.count < all->fewest)
        all->fewest = own->steps.count;
    for (size_t i = 0, place = 0; i < own->steps.count; i++) {
        gt_interval step = own->steps.items[i];
        int64_t middle_ns = step.from_ns + gt_length(step) / 2, work_ns = own->work_ns[i];
        while (place < guide->count && guide->items[place].to_ns <= middle_ns)
            place++;
        if (guide->count && (place == guide->count || guide->items[place].from_ns > middle_ns))
            continue;
        place = guide->count ? place : i;
        while (place >= rows->count)
            gt_push(rows, (step_row){(int64_t)rows->count, GT_NEVER, .slowest_ns = -1});
        if (work_ns == GT_UNKNOWN)
            continue;
        step_row *row = &rows->items[place];
        row->start_ns = gt_min(row->start_ns, step.from_ns);
        row->duration_ns = gt_max(row->duration_ns, gt_length(step));
        row->slowest_rank = work_ns > row->slowest_ns ? rank->rank : row->slowest_rank;
        row->slowest_ns = gt_max(row->slowest_ns, work_ns);
        row->work_ns += work_ns;
        row->ranks++;
    }
    free(own->steps.items);
    free(own->work_ns);
}

static int64_t typical(const step_row *rows, size_t count)
{
    int64_t *lengths = gt_alloc(count, sizeof *lengths);
    for (size_t i = 0; i < count; i++)
        lengths[i] = rows[i].duration_ns;
    int64_t middle_ns = gt_middle_of(lengths, count);
    free(lengths);
    return middle_ns;
}

/* Where the steps before differ most surely from those after. Single slow ones are cut down. */
static size_t find_shift(const step_rows *rows, int64_t typical_ns)
{
    enum { FEWEST = 3 };
    double total = 0, before = 0, best = 0, count = (double)rows->count;
    size_t shift = 0;
    for (size_t i = 0; i < rows->count; i++)
        total += (double)gt_min(rows->items[i].duration_ns, 2 * typical_ns);
    for (size_t i = 1; i + FEWEST <= rows->count; i++) {
        before += (double)gt_min(rows->items[i - 1].duration_ns, 2 * typical_ns);
        double left = (double)i, right = count - left;
        double score = fabs(before / left - (total - before) / right) * sqrt(left * right);
        shift = i >= FEWEST && score > best ? i : shift;
        best = i >= FEWEST ? fmax(best, score) : best;
    }
    return shift;
}

/* Says which rank, if one was the slowest in most of these steps. */
static void name_slowest(char **text, const step_row *rows, size_t count)
{
    int64_t rank = 0, lead = 0, times = 0, excess_ns = 0, total_ns = 0;
    for (size_t i = 0; i < count; i++) {
        rank = lead ? rank : rows[i].slowest_rank;
        lead += rows[i].slowest_rank == rank ? 1 : -1;
    }
    for (size_t i = 0; i < count; i++) {
        times += rows[i].slowest_rank == rank;
        excess_ns += rows[i].slowest_ns - rows[i].work_ns / rows[i].ranks;
        total_ns += rows[i].duration_ns;
    }
    if (2 * times > (int64_t)count && excess_ns > total_ns / 50)
        gt_append(text,
                  count > 1 ? "; rank %lld is the slowest in %lld of them"
                            : "; rank %lld was the slowest",
                  (long long)rank, (long long)times);
}

static void print_finding(const step_rows *rows, const char *what)
{
    const step_row *all = rows->items, *longest = all;
    int64_t typical_ns = typical(all, rows->count);
    char *text =
        gt_format("There %s %zu step%s, %s, typically of %s", rows->count > 1 ? "are" : "is",
                  rows->count, rows->count > 1 ? "s" : "", what, gt_label_time(typical_ns).text);
    size_t warm = 0;
    while (warm < rows->count / 4 && all[warm].duration_ns > 2 * typical_ns)
        warm++;
    size_t shift = find_shift(&(step_rows){rows->items + warm, rows->count - warm, 0}, typical_ns);
    int64_t before_ns = typical(all + warm, shift);
    shift += shift ? warm : 0;
    int64_t after_ns = typical(all + shift, rows->count - shift);
    if (shift && llabs(after_ns - before_ns) > before_ns / 10) {
        gt_append(&text, ". From step %lld on they take %s instead of %s",
                  (long long)all[shift].number, gt_label_time(after_ns).text,
                  gt_label_time(before_ns).text);
        name_slowest(&text, all + shift, rows->count - shift);
        typical_ns = gt_max(before_ns, after_ns);
    } else {
        name_slowest(&text, all, rows->count);
    }
    /* The first is often warm-up, which would hide the others. */
    size_t slow = 0;
    for (const step_row *row = all; row < all + rows->count; row++)
        if (row->duration_ns > typical_ns + typical_ns / 2)
            longest = !slow++ || !longest->number || row->duration_ns > longest->duration_ns
                          ? row
                          : longest;
    if (slow) {
        gt_append(&text, ". Step %lld took %s", (long long)longest->number,
                  gt_label_time(longest->duration_ns).text);
        name_slowest(&text, longest, 1);
    }
    if (slow > 1)
        gt_append(&text, ". In all, %zu steps took over half as long again as usual", slow);
    gt_print_finding("%s.", text);
    free(text);
}

static char *describe(const gt_query *query, const char *range, gt_beat beat)
{
    char *name = range ? gt_printable(range, 40) : gt_short_name(query, beat.name);
    char *text = gt_format(range ? "each a range '%s'" : "each ending with %s", name);
    if (!range && beat.every > 1)
        gt_append(&text, " (%lld of them in a step)", (long long)beat.every);
    free(name);
    return text;
}

static void find_steps(void *context, const gt_rank_row *rank, void *result)
{
    *(gt_steps *)result = steps_of(context, rank);
}

static void keep_most(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    gt_steps *guide = &((survey *)context)->guide, own = *(gt_steps *)result;
    free(own.count > guide->count ? guide->items : own.items);
    *guide = own.count > guide->count ? own : *guide;
}

/* Where steps went unrecorded, counts say nothing. Then these are the steps of the rank with most.
 */
static void find_guide(survey *all)
{
    const gt_request *request = all->request;
    const gt_query *query = &request->query;
    const gt_rank_row *end = query->ranks + query->rank_count;
    bool has_holes = false;
    for (const gt_rank_row *rank = query->ranks; rank < end; rank++)
        has_holes = has_holes || rank->capture_note || rank->lost ||
                    rank->start_ns > request->window.from_ns;
    if (has_holes)
        gt_each_rank(query, &(gt_rank_job){"finding steps", find_steps, keep_most, all,
                                           sizeof(gt_steps), .has_all_ranks = true});
}

void gt_print_steps(const gt_request *request, const char *range)
{
    const gt_query *query = &request->query;
    uint32_t name = range ? gt_query_need_range(query, range) : 0;
    gt_beat beat = range ? (gt_beat){0} : gt_find_beat(query);
    survey all = {request, name, beat, .fewest = SIZE_MAX};
    find_guide(&all);
    gt_each_rank(query, &(gt_rank_job){"measuring steps", measure_rank, add_rank, &all,
                                       .result_size = sizeof(rank_steps)});
    step_rows rows = all.rows;
    size_t most = rows.count, kept = 0;
    for (size_t i = 0; i < most; i++)
        if (rows.items[i].ranks)
            rows.items[kept++] = rows.items[i];
    rows.count = kept;

    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    for (const step_row *row = rows.items; row < rows.items + rows.count; row++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): rows without ranks are gone */
        int64_t mean_ns = row->work_ns / row->ranks;
        gt_printer_row(printer,
                       (gt_cell[]){gt_number(row->number), gt_number(row->start_ns),
                                   gt_number(row->duration_ns), gt_number(row->slowest_rank),
                                   gt_number(row->slowest_ns), gt_number(mean_ns),
                                   gt_number(row->ranks)});
    }
    char *what = describe(query, range, beat);
    if (query->style == GT_AS_COLUMN && rows.count)
        print_finding(&rows, what);
    gt_printer_end(printer);
    if (!rows.count)
        gt_tell_caveat(
            query,
            range || beat.name
                ? "no chosen rank has a whole step in the window"
                : "no kernel or MPI call repeats regularly; name a range with --steps RANGE");
    else if (all.guide.count)
        gt_tell_caveat(query, "not all of the run was recorded, so only recorded steps are "
                              "numbered, and the ranks' steps are matched by time");
    else if (all.fewest < most)
        gt_tell_caveat(query, "the ranks have from %zu to %zu steps, each counted from its first",
                       all.fewest, most);
    gt_tell_caveats(query, request->window);
    free(what);
    free(all.guide.items);
    free(rows.items);
}
