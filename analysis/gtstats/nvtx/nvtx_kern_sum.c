#include "analysis/gtstats/cuda/names.h"
#include "analysis/gtstats/gather.h"
#include "analysis/gtstats/nvtx/projection.h"
#include "analysis/gtstats/nvtx/range_words.h"
#include "analysis/gtstats/report.h"

#include <string.h>

enum { RANGE, STYLE, KERNEL }; /* a key's texts */
enum { PID, TID, RANK };       /* its numbers: ranks on two hosts may have the same ids */

static const gt_heading headings[] = {
    {"NVTX Range", GT_WORDS, false},    {"Style", GT_WORDS, false},
    {"PID", GT_NUMBER, false},          {"TID", GT_NUMBER, false},
    {"NVTX Inst", GT_NUMBER, false},    {"Kern Inst", GT_NUMBER, false},
    {"Total Time", GT_NSYS_TIME, true}, GT_SPREAD_HEADINGS("", GT_NSYS_TIME),
    {"Kernel Name", GT_WORDS, false}};

enum { RANGE_INSTANCES, KERNEL_INSTANCES }; /* a group's sums */

/* The open ranges of one name and style. */
typedef struct {
    const char *name;
    uint8_t style;
    int64_t count;
} open_name;

typedef struct {
    const char *kernel;
    uint32_t thread;
    int64_t call_start_ns;
} last_launch;

typedef struct {
    gt_batch *to;
    GT_VECTOR(open_name) open;
    gt_map places;                 /* size_t: in `open`, plus 1 */
    GT_VECTOR(last_launch) latest; /* one for each kernel name, in order of launch */
} summary;

/* Equal names have one address, and an even one. */
static uint64_t place_key(const char *name, uint8_t style)
{
    return (uintptr_t)name + style;
}

static gt_group *group_of(summary *all, const open_name *range, uint32_t thread, const char *kernel)
{
    const gt_rank_thread_row *ids = gt_thread_at(all->to->parts, thread);
    return gt_tally_group(
        &all->to->tally,
        (gt_key){{range ? range->name : NULL, range ? gt_style_name(range->style) : NULL, kernel},
                 {ids ? ids->pid : -1, ids ? ids->tid : -1, ids ? all->to->rank->rank : -1}});
}

static void enter(void *context, const gt_nested_range *range)
{
    summary *all = context;
    open_name entered = {gt_range_name(&all->to->ranges, &range->row), range->row.style, 0};
    size_t *place = gt_map_put(&all->places, place_key(entered.name, entered.style));
    if (!*place) {
        gt_push(&all->open, entered);
        *place = all->open.count;
    }
    all->open.items[*place - 1].count++;
}

static void note_launch(summary *all, const gt_work_row *work, const char *kernel)
{
    last_launch *items = all->latest.items;
    size_t after = all->latest.count;
    while (after && items[after - 1].kernel != kernel)
        after--;
    if (after)
        memmove(&items[after - 1], &items[after], (all->latest.count-- - after) * sizeof *items);
    gt_push(&all->latest, (last_launch){kernel, work->thread, work->call_start_ns});
}

static void add_kernel(void *context, const gt_work_row *work, const gt_nested_range *innermost)
{
    summary *all = context;
    if (!gt_event_counts(all->to->query, all->to->window, work->start_ns, work->duration_ns))
        return;
    const char *kernel = gt_kernel_name(&all->to->kernels, work);
    for (size_t i = 0; i < (innermost ? all->open.count : 1); i++) {
        const open_name *range = innermost ? &all->open.items[i] : NULL;
        gt_group *group = group_of(all, range, work->thread, kernel);
        gt_tally_add_times(&all->to->tally, group, 0, work->duration_ns, range ? range->count : 1);
        group->sums[KERNEL_INSTANCES]++;
    }
    if (innermost)
        note_launch(all, work, kernel);
}

static void leave(void *context, const gt_nested_range *range)
{
    summary *all = context;
    const gt_range_row *row = &range->row;
    uint64_t key = place_key(gt_range_name(&all->to->ranges, row), row->style);
    size_t place = *(size_t *)gt_map_put(&all->places, key);
    open_name *left = &all->open.items[place - 1];
    for (size_t i = all->latest.count; i-- > 0;) {
        const last_launch *launch = &all->latest.items[i];
        if (launch->thread != row->thread || launch->call_start_ns < row->start_ns)
            break;
        group_of(all, left, row->thread, launch->kernel)->sums[RANGE_INSTANCES]++;
    }
    if (--left->count)
        return;
    *left = all->open.items[--all->open.count];
    *(size_t *)gt_map_put(&all->places, place_key(left->name, left->style)) = place;
    gt_map_remove(&all->places, key);
}

static int by_range_and_thread(const gt_group *a, const gt_group *b)
{
    const char *first = a->key.texts[RANGE], *second = b->key.texts[RANGE];
    int order = strcmp(first ? first : "", second ? second : "");
    for (size_t i = PID; i <= RANK && !order; i++)
        order = GT_ORDER(a->key.numbers[i], b->key.numbers[i]);
    return order ? order : gt_by_total(a, b);
}

static void add_row(const gt_request *request, const gt_group *group)
{
    const gt_key *key = &group->key;
    bool has_thread = key->numbers[RANK] >= 0;
    gt_add_row(request,
               (gt_cell[]){gt_words(key->texts[RANGE]), gt_words(key->texts[STYLE]),
                           gt_number_if(has_thread, key->numbers[PID]),
                           gt_number_if(has_thread, key->numbers[TID]),
                           gt_number(group->sums[RANGE_INSTANCES]),
                           gt_number(group->sums[KERNEL_INSTANCES]), gt_total(group->series),
                           GT_SPREAD_CELLS(group->series), gt_words(key->texts[KERNEL])});
}

static bool has_ranges(const gt_query *query)
{
    if (!gt_source_rows(query->timeline, GT_TIMELINE_RANGES))
        return false;
    const gt_rank_row *rank = gt_query_next_rank(query, NULL);
    while (rank && !rank->ranges.count)
        rank = gt_query_next_rank(query, rank);
    return rank;
}

static void add_rank(gt_batch *to)
{
    if ((!to->rank->ranges.count && !has_ranges(to->query)) ||
        !gt_can_project(to->request, to->rank))
        return;
    summary all = {to, .places = GT_MAP_OF(size_t)};
    gt_project(to->query, to->rank,
               &(gt_projection){1U << GT_GPU_KERNEL, false, &all, enter, add_kernel, leave});
    free(all.latest.items);
    gt_map_clear(&all.places);
    free(all.open.items);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, by_range_and_thread);
    for (size_t i = 0; i < tally->groups.count; i++)
        add_row(request, tally->groups.items[i]);
}

const gt_report gt_nvtx_kern_sum = {.name = "nvtx_kern_sum",
                                    .older_name = "nvtxkernsum",
                                    .title = "the kernels that each NVTX range launched",
                                    .help = "A row for each range, thread and kernel. A kernel "
                                            "belongs to every range that holds its whole\n"
                                            "launch call, on that thread, and its time counts once "
                                            "for each. NVTX Inst counts the ranges that\n"
                                            "launched the kernel, and Kern Inst the kernels. Those "
                                            "launched outside all ranges come first,\n"
                                            "with no range, and with no thread if their call was "
                                            "not recorded. The window chooses kernels.\n",
                                    .arguments = GT_ARG_BASE | GT_ARG_MANGLED,
                                    .subject = "NVTX range with a kernel",
                                    .collectors = GT_COLLECT_CUDA | GT_COLLECT_NVTX,
                                    GT_HEADINGS(headings),
                                    .spare = "StdDev|Min|PID|Style|Med|Max|NVTX Inst",
                                    .gatherer = &(const gt_gatherer){.rank = add_rank},
                                    .run = run};
