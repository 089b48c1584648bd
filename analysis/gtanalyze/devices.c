#include "analysis/gtanalyze/devices.h"

#include "analysis/time/idle.h"
#include "util/sorter.h"

typedef enum { ABSENT, IDLE, COMPUTING, MOVING, HELD_BACK, UNKNOWN, STATES } use;

/* One rank's use of a device changes. */
typedef struct {
    int64_t device, time_ns;
    uint8_t from, to;
} edge;

typedef struct {
    gt_sorter *edges;
    uint32_t device;
    use state;
    int64_t until_ns;
} reader;

static void change(reader *from, int64_t time_ns, use state)
{
    if (state != from->state)
        gt_sorter_add(from->edges, &(edge){from->device, time_ns, from->state, state});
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

static gt_sorter *read_edges(const gt_query *query, gt_interval outer, gt_map *chosen)
{
    gt_sorter *edges = gt_sorter_create(sizeof(edge), 2, GT_SORTER_MEMORY);
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        gt_window window = gt_rank_window(query, rank, outer);
        gt_gpus gpus = gt_rank_gpus(query, rank);
        for (const gt_gpu *gpu = gpus.items; gpu < gpus.items + gpus.count; gpu++) {
            reader from = {edges, .device = gpu->device_number};
            gt_gpu_visitor visitor = {.piece = take_piece, .context = &from};
            free(gt_measure_gpu(query, rank, gpu, &window, &visitor).causes.items);
            change(&from, from.until_ns, ABSENT);
            if (gt_query_has_rank(query, rank->rank))
                gt_map_put(chosen, gpu->device_number);
        }
        free(gpus.items);
        free(window.items);
    }
    return edges;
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

gt_device_uses gt_measure_device_use(const gt_query *query, gt_interval outer)
{
    gt_device_uses devices = {0};
    gt_map chosen = GT_MAP_OF(bool);
    gt_sorter *edges = read_edges(query, outer, &chosen);
    for (const edge *next = gt_sorter_first(edges); next;) {
        gt_device_use time = {.device = (uint32_t)next->device};
        int64_t ranks[STATES] = {0}, now_ns = next->time_ns;
        for (; next && next->device == time.device; next = gt_sorter_next(edges)) {
            add_time(&time, ranks, next->time_ns - now_ns);
            now_ns = next->time_ns;
            ranks[next->from]--;
            ranks[next->to]++;
        }
        if (time.known_ns && gt_map_get(&chosen, time.device))
            gt_push(&devices, time);
    }
    gt_map_clear(&chosen);
    gt_sorter_free(edges);
    return devices;
}
