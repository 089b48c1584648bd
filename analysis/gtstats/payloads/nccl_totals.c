#include "analysis/gtstats/payloads/nccl_totals.h"

#include "analysis/gtstats/nvtx/projection.h"
#include "analysis/gtstats/payloads/nccl_call.h"
#include "analysis/gtstats/report.h"
#include "analysis/gtstats/tally.h"

#include <string.h>

/* A tally's series and sums. */
enum { HOST, BYTES, GPU };
enum { IS_GROUPED, IS_KERNEL };

enum { UNSAID = -2 }; /* unlike GT_UNKNOWN, the next word on it counts */

typedef struct {
    int64_t rank, size;
} membership;

/* The calls that one thread has made since its outermost ncclGroupStart. */
typedef struct {
    int64_t depth, start_ns;
    gt_group *first;
    bool has_other_sums, has_other_comms;
} batch;

/* An outermost NCCL range. Its kernels are known before it is clear whose they are. */
typedef struct {
    const char *name; /* NULL between calls */
    gt_range_row row;
    uint64_t number;
    bool has_launched;
    int64_t kernels, gpu_ns; /* within the window */
} open_call;

typedef struct {
    const gt_request *request;
    gt_window window, missing;
    gt_tally tally;
    gt_map comms; /* of membership */
    open_call call;
    batch group;
    uint32_t thread;
    bool has_loose_kernels;
} adder;

static bool counts(const adder *at, int64_t start_ns, int64_t duration_ns)
{
    return gt_event_counts(at->request->query, &at->window, start_ns, duration_ns);
}

static gt_group *sum_for(adder *at, const char *operation, uint64_t comm)
{
    return gt_tally_group(&at->tally, (gt_key){.texts = {operation}, .numbers = {(int64_t)comm}});
}

/* One process may hold several ranks of a communicator, and its calls do not say which. */
static void agree(int64_t *known, int64_t said)
{
    *known = *known == UNSAID || *known == said ? said : GT_UNKNOWN;
}

static void learn(adder *at, gt_nccl_role role, const gt_nccl_payload *call)
{
    uint64_t described = gt_nccl_described(role, call);
    if (!described)
        return;
    bool is_new = !gt_map_get(&at->comms, described);
    membership *known = gt_map_put(&at->comms, described);
    if (is_new)
        *known = (membership){UNSAID, UNSAID};
    agree(&known->rank, call->rank);
    agree(&known->size, call->size);
}

static bool moves_data(const char *name)
{
    return gt_nccl_function_of(name)->role >= GT_NCCL_IS_UNORDERED;
}

static void join_group(batch *group, gt_group *sum)
{
    sum->sums[IS_GROUPED] = true;
    group->first = group->first ? group->first : sum;
    group->has_other_sums |= sum != group->first;
    group->has_other_comms |= sum->key.numbers[0] != group->first->key.numbers[0];
}

/* What this ncclGroupEnd closes: nothing if it is an inner one, or if calls may be missing. Only
 * the outermost launches, which puts the count right after a lost record. */
static batch end_group(adder *at)
{
    if (at->group.depth > 1 && !at->call.has_launched) {
        at->group.depth--;
        return (batch){0};
    }
    batch closed = at->group;
    at->group = (batch){0};
    return gt_window_touches(&at->missing, closed.start_ns, at->call.row.start_ns - closed.start_ns)
               ? (batch){0}
               : closed;
}

static void finish_call(adder *at)
{
    const open_call *call = &at->call;
    gt_nccl_role role = gt_nccl_function_of(call->name)->role;
    gt_nccl_payload said = gt_nccl_call_read(at->request->query, &call->row);
    learn(at, role, &said);
    batch closed = {0};
    if (role == GT_NCCL_IS_GROUP_END)
        closed = end_group(at);
    else if (role == GT_NCCL_IS_GROUP_START && !at->group.depth++)
        at->group.start_ns = call->row.start_ns;
    if (closed.first && !closed.has_other_comms)
        said.comm = (uint64_t)closed.first->key.numbers[0];
    gt_group *sum = sum_for(at, call->name, said.comm);
    if (moves_data(call->name) && call->has_launched)
        at->group = (batch){0};
    else if (moves_data(call->name) && at->group.depth)
        join_group(&at->group, sum);
    if (counts(at, call->row.start_ns, call->row.duration_ns)) {
        gt_tally_add_many(&at->tally, sum, HOST, 1,
                          call->row.ending == GT_ENDED_NEVER ? GT_UNKNOWN : call->row.duration_ns);
        gt_tally_add_many(&at->tally, sum, BYTES, 1, said.bytes);
    }
    bool is_shared = !closed.first || closed.has_other_sums;
    if (call->kernels)
        gt_tally_add_many(&at->tally, is_shared ? sum : closed.first, GPU, call->kernels,
                          call->gpu_ns);
    if (call->kernels && role == GT_NCCL_IS_GROUP_END && !closed.first)
        at->has_loose_kernels = true;
    at->call.name = NULL;
}

/* Older versions call their own ncclGroupStart and ncclGroupEnd from within other calls. */
static void enter(void *context, const gt_nested_range *range)
{
    adder *at = context;
    const gt_range_row *row = &range->row;
    if (!gt_is_nccl_call(at->request->query, row))
        return;
    if (at->call.name &&
        row->start_ns + row->duration_ns <= at->call.row.start_ns + at->call.row.duration_ns)
        return;
    if (at->call.name)
        finish_call(at);
    if (row->thread != at->thread)
        at->group = (batch){0};
    at->thread = row->thread;
    at->call =
        (open_call){gt_query_string(at->request->query, row->name), *row, .number = range->number};
    /* Its end may only have been lost, so what follows need not lie within it. */
    if (row->ending == GT_ENDED_NEVER)
        finish_call(at);
}

static void leave(void *context, const gt_nested_range *range)
{
    adder *at = context;
    if (at->call.name && range->number == at->call.number)
        finish_call(at);
}

static void take_kernel(void *context, const gt_work_row *work, const gt_nested_range *innermost)
{
    (void)innermost;
    adder *at = context;
    bool is_counted = counts(at, work->start_ns, work->duration_ns);
    if (at->call.name) {
        at->call.has_launched = true;
        at->call.kernels += is_counted;
        at->call.gpu_ns += is_counted ? work->duration_ns : 0;
        return;
    }
    const char *name = gt_nccl_kernel_name(at->request->query, work);
    if (!name || !is_counted)
        return;
    gt_group *sum = sum_for(at, gt_keep_text(at->request, name, strcspn(name, "(")), 0);
    gt_tally_add_many(&at->tally, sum, GPU, 1, work->duration_ns);
    sum->sums[IS_KERNEL] = at->has_loose_kernels = true;
}

static gt_window missing_times(const gt_query *query, const gt_rank_row *rank)
{
    gt_window missing = {0};
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_UNKNOWN, rank->unknown);
    for (const gt_unknown_row *row; (row = gt_cursor_next(&rows));)
        gt_window_add(&missing, row->start_ns, row->start_ns + row->duration_ns);
    return missing;
}

/* A call with no kernel to its name may still have had a part in another's. */
static gt_nccl_total total_of(const adder *at, const gt_rank_row *rank, const gt_group *sum)
{
    uint64_t comm = (uint64_t)sum->key.numbers[0];
    const membership *known = gt_map_get(&at->comms, comm);
    const gt_figures *host = &sum->series[HOST], *gpu = &sum->series[GPU];
    bool may_be_hidden = sum->sums[IS_GROUPED] || at->has_loose_kernels || rank->lost ||
                         rank->cuda_extras & GT_CUDA_WHOLE_GRAPHS;
    bool has_gpu =
        gpu->count || (rank->work.count && !(may_be_hidden && moves_data(sum->key.texts[0])));
    bool has_calls = !sum->sums[IS_KERNEL];
    return (gt_nccl_total){sum->key.texts[0],
                           comm,
                           known ? known->rank : GT_UNKNOWN,
                           known ? known->size : GT_UNKNOWN,
                           has_calls ? host->count : GT_UNKNOWN,
                           host->count ? sum->series[BYTES].total : GT_UNKNOWN,
                           has_calls ? host->total : GT_UNKNOWN,
                           has_gpu ? gpu->count : GT_UNKNOWN,
                           has_gpu ? gpu->total : GT_UNKNOWN};
}

gt_nccl_totals gt_add_up_nccl(const gt_request *request, const gt_rank_row *rank)
{
    const gt_query *query = request->query;
    gt_nccl_totals totals = {0};
    adder at = {request, gt_rank_window(query, rank, GT_WHOLE_RUN), missing_times(query, rank),
                .comms = GT_MAP_OF(membership)};
    gt_project(query, rank,
               &(gt_projection){1U << GT_GPU_KERNEL, true, &at, enter, take_kernel, leave});
    for (size_t i = 0; i < at.tally.groups.count; i++) {
        const gt_group *sum = at.tally.groups.items[i];
        if (sum->series[HOST].count || sum->series[GPU].count)
            gt_push(&totals, total_of(&at, rank, sum));
    }
    gt_tally_free(&at.tally);
    gt_map_clear(&at.comms);
    free(at.window.items);
    free(at.missing.items);
    return totals;
}
