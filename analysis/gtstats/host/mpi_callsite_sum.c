#include "analysis/gtstats/host/flaws.h"
#include "analysis/gtstats/job/call_totals.h"

static const gt_heading headings[] = {{"call", GT_WORDS, false},      {"function", GT_WORDS, false},
                                      {"file", GT_WORDS, false},      {"line", GT_NUMBER, false},
                                      {"calls", GT_NUMBER, false},    {"mpi_ns", GT_TIME, true},
                                      {"mpi_wait_ns", GT_TIME, false}};

typedef struct {
    uint32_t call;
    gt_stack_row frame; /* all zero if it is not known */
    int64_t calls, mpi_ns, wait_ns;
    bool has_wait;
} call_site;

/* Of the rank of `total`. Returns where those of the next begin. */
static const gt_call_total *add_rank(gt_map *sites, gt_flaws *flaws, const gt_query *query,
                                     const gt_call_total *total, const gt_call_total *end)
{
    const gt_rank_row *rank = total->rank;
    gt_stacks stacks = gt_stacks_load(query, rank);
    for (; total < end && total->rank == rank; total++) {
        const gt_stack_row *frame = gt_own_frame(&stacks, total->stack);
        uint64_t key = gt_mix(gt_line_hash(gt_site_of(query, frame)), total->name);
        call_site *site =
            gt_map_put(sites, gt_mix(key, frame && !frame->function ? frame->offset : 0));
        int64_t calls = (int64_t)(total->calls & INT64_MAX >> 16);
        *site = (call_site){total->name,
                            frame ? *frame : (gt_stack_row){0},
                            site->calls + calls,
                            site->mpi_ns + total->mpi_ns,
                            site->wait_ns + total->wait_ns,
                            site->has_wait || rank->mpi_state == GT_MPI_RECORDED};
        gt_flaws_add(flaws, &stacks, total->stack, calls, true);
    }
    gt_stacks_free(&stacks);
    return total;
}

static int by_time(const void *left, const void *right)
{
    const call_site *a = left, *b = right;
    const int steps[] = {GT_ORDER(b->mpi_ns, a->mpi_ns), GT_ORDER(a->call, b->call),
                         GT_ORDER(gt_frame_name(&a->frame), gt_frame_name(&b->frame)),
                         GT_ORDER(a->frame.line, b->frame.line)};
    for (size_t i = 0; i < GT_COUNT(steps); i++)
        if (steps[i])
            return steps[i];
    return GT_ORDER(a->frame.offset, b->frame.offset);
}

static void add_row(const gt_request *request, const call_site *site)
{
    const gt_query *query = request->query;
    bool is_known = gt_frame_name(&site->frame);
    char *function = is_known ? gt_frame_site(query, &site->frame) : NULL;
    gt_site place = gt_site_of(query, &site->frame);
    gt_add_row(request,
               (gt_cell[]){gt_words(gt_query_string(query, site->call)), gt_words(function),
                           gt_file_cell(query, place, request->is_for_people), gt_line_cell(place),
                           gt_number(site->calls), gt_number(site->mpi_ns),
                           gt_number_if(site->has_wait, site->wait_ns)});
    free(function);
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    gt_map sites = GT_MAP_OF(call_site);
    gt_flaws flaws = {0};
    gt_call_totals totals = gt_list_calls(request);
    for (const gt_call_total *next = totals.items; next && next < totals.items + totals.count;)
        next = add_rank(&sites, &flaws, query, next, totals.items + totals.count);
    free(totals.items);
    GT_VECTOR(call_site) list = {0};
    size_t position = 0;
    for (const call_site *site; (site = gt_map_next(&sites, &position));)
        gt_push(&list, *site);
    gt_sort(&list, by_time);
    call_site worst = {0};
    int64_t wait_ns = 0;
    for (size_t i = 0; i < list.count; i++) {
        add_row(request, &list.items[i]);
        worst = list.items[i].wait_ns > worst.wait_ns ? list.items[i] : worst;
        wait_ns += list.items[i].wait_ns;
    }
    if (gt_frame_name(&worst.frame)) {
        char *place = gt_describe_frame(query, &worst.frame);
        gt_add_finding(request, "Of %s of waiting, %s is in %s, called from %s.",
                       gt_label_time(wait_ns).text, gt_label_percent(worst.wait_ns, wait_ns).text,
                       gt_query_string(query, worst.call), place);
        free(place);
    }
    gt_flaws_tell(&flaws, request, "MPI calls");
    gt_map_clear(&sites);
    free(list.items);
}

const gt_report gt_mpi_callsite_sum = {
    .name = "mpi_callsite_sum",
    .title = "MPI time and wait by call site",
    .help =
        "A row for each MPI call and line of the program that makes it, the most time first. Code\n"
        "without symbols is named by its file and offset. The sums are those of mpi_wait_sum.\n",
    .subject = "MPI call",
    .collectors = GT_COLLECT_MPI,
    GT_HEADINGS(headings),
    .gatherer = &gt_calls_by_stack,
    .run = run};
