#include "analysis/gtanalyze/devices.h"

#include "analysis/time/idle.h"
#include "util/parallel.h"
#include "util/progress.h"
#include "util/sorter.h"

enum { SORTER_MEMORY = 8 << 20 };

typedef enum { ABSENT, IDLE, COMPUTING, MOVING, HELD_BACK, UNKNOWN, STATES } use;

/* One rank's use of a device changes. */
typedef struct {
    int64_t time_ns;
    uint8_t from, to;
} edge;

typedef struct {
    gt_sorter *edges;
    use state;
    int64_t until_ns;
} reader;

static void change(reader *from, int64_t time_ns, use state)
{
    if (state != from->state)
        gt_sorter_add(from->edges, &(edge){time_ns, from->state, state});
    from->state = state;
}

static void take_piece(void *context, const gt_piece *piece)
{
    reader *from = context;
    if (piece->from_ns > from->until_ns)
        change(from, from->until_ns, ABSENT);
    change(from, piece->from_ns,
           piece->state == GT_GPU_COMPUTES       ? COMPUTING
           : piece->state == GT_GPU_IS_UNKNOWN   ? UNKNOWN
           : piece->state != GT_GPU_IDLES        ? MOVING
           : piece->cause == GT_CAUSE_GPU_SHARED ? HELD_BACK
                                                 : IDLE);
    from->until_ns = piece->to_ns;
}

typedef struct {
    const gt_rank_row *rank;
    gt_gpu gpu;
} user;

typedef GT_VECTOR(user) user_list;

typedef struct {
    const gt_query *query;
    gt_interval outer;
    user_list *users; /* by device */
    gt_device_uses devices;
} survey;

static void read_edges(const survey *all, const user *one, gt_sorter *edges)
{
    gt_window window = gt_rank_window(all->query, one->rank, all->outer);
    reader from = {.edges = edges};
    gt_gpu_visitor visitor = {.piece = take_piece, .context = &from};
    gt_visit_gpu(all->query, one->rank, &one->gpu, &window, &visitor);
    change(&from, from.until_ns, ABSENT);
    free(window.items);
}

/* Of n ranks' kernels that seem to run at once, each has the GPU for a share of the time. */
static void add_time(gt_device_use *time, const int64_t ranks[STATES], int64_t ns)
{
    bool is_busy = ranks[COMPUTING] || ranks[MOVING];
    if (is_busy || (!ranks[UNKNOWN] && (ranks[IDLE] || ranks[HELD_BACK])))
        time->known_ns += ns;
    time->compute_ns += ranks[COMPUTING] ? ns : 0;
    time->transfer_ns += is_busy && !ranks[COMPUTING] ? ns : 0;
    time->contention_ns += ranks[HELD_BACK]   ? ns
                           : ranks[COMPUTING] ? ns - ns / ranks[COMPUTING]
                                              : 0;
}

static void measure_device(void *context, size_t device, void *result)
{
    const survey *all = context;
    const user_list *users = &all->users[device];
    bool is_chosen = false;
    for (size_t i = 0; i < users->count; i++)
        is_chosen = is_chosen || gt_query_has_rank(all->query, users->items[i].rank->rank);
    gt_sorter *edges = gt_sorter_create(sizeof(edge), 1, SORTER_MEMORY);
    for (size_t i = 0; i < users->count && is_chosen; i++)
        read_edges(all, &users->items[i], edges);
    int64_t ranks[STATES] = {0};
    const edge *next = gt_sorter_first(edges);
    for (int64_t now_ns = next ? next->time_ns : 0; next; next = gt_sorter_next(edges)) {
        add_time(result, ranks, next->time_ns - now_ns);
        now_ns = next->time_ns;
        ranks[next->from]--;
        ranks[next->to]++;
    }
    gt_sorter_free(edges);
    gt_progress_add(1);
}

static void take_device(void *context, size_t device, void *result)
{
    survey *all = context;
    gt_device_use *time = result;
    time->device = (uint32_t)device;
    if (time->known_ns)
        gt_push(&all->devices, *time);
    free(all->users[device].items);
}

gt_device_uses gt_measure_device_use(const gt_query *query, gt_interval outer)
{
    size_t count = gt_source_rows(query->timeline, GT_TIMELINE_DEVICES);
    survey all = {query, outer, .users = gt_alloc(count, sizeof *all.users)};
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        gt_gpus gpus = gt_rank_gpus(query, rank);
        for (const gt_gpu *gpu = gpus.items; gpu < gpus.items + gpus.count; gpu++)
            gt_push(&all.users[gpu->device_number], (user){rank, *gpu});
        free(gpus.items);
    }
    gt_progress_begin("measuring the GPUs' use", count);
    gt_parallel_run(&(gt_parallel){count, measure_device, take_device, &all,
                                   .result_size = sizeof(gt_device_use)});
    gt_progress_end();
    free(all.users);
    return all.devices;
}
