#include "analysis/gtexport/sqlite/ids.h"

/* A globalTid is 16 bits for the machine, which nsys sets to 1, and 24 each for the pid and tid. */
enum { ID_BITS = 24, ID_MASK = (1 << ID_BITS) - 1, MOST_MACHINES = 0x7fff };

typedef struct {
    int64_t high_bits;
    int32_t pid; /* 0 until known */
} caller;

/* A GPU keeps the ordinal by which a rank knows it, unless another has taken that. */
static void number_devices(gt_ids *ids, bool by_ordinal, gt_map *taken)
{
    const gt_query *query = ids->events->query;
    uint64_t spare = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_GPUS, rank->gpus);
        for (const gt_rank_gpu_row *gpu; (gpu = gt_cursor_next(&rows));) {
            while (gt_map_get(taken, spare))
                spare++;
            uint64_t id = by_ordinal ? (uint32_t)gpu->ordinal : spare;
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the reader vets `device`
            if (ids->devices.items[gpu->device] >= 0 || gt_map_get(taken, id))
                continue;
            ids->devices.items[gpu->device] = (int64_t)id;
            gt_map_put(taken, id);
        }
    }
}

gt_ids gt_ids_create(gt_database *database, const gt_events *events)
{
    const gt_query *query = events->query;
    gt_ids ids = {database, events, .pid_uses = GT_MAP_OF(int64_t), .processes = GT_MAP_OF(int64_t),
                  .callers = GT_MAP_OF(caller)};
    size_t count = 0;
    gt_job_device_row *devices = gt_source_load(query->timeline, GT_TIMELINE_DEVICES, &count);
    for (size_t i = 0; i < count; i++)
        gt_push(&ids.devices, -1);
    gt_map taken = GT_MAP_OF(bool);
    number_devices(&ids, true, &taken);
    number_devices(&ids, false, &taken);
    gt_map_clear(&taken);
    for (size_t i = 0; i < ids.devices.count; i++) {
        const char *uuid = gt_query_string(query, devices[i].uuid);
        if (ids.devices.items[i] >= 0)
            gt_insert(database, GT_SQL_GPUS, gt_number(ids.devices.items[i]),
                      gt_words(gt_query_string(query, devices[i].name)),
                      gt_words(uuid + (gt_begins_with(uuid, "GPU-") ? strlen("GPU-") : 0)),
                      gt_words(gt_query_string(query, devices[i].host)));
    }
    free(devices);
    return ids;
}

void gt_ids_begin_rank(gt_ids *ids)
{
    const gt_events *events = ids->events;
    gt_map_clear(&ids->processes);
    gt_map_clear(&ids->callers);
    for (uint32_t number = 0; number < events->parts.threads.count; number++) {
        const gt_rank_thread_row *thread = &events->parts.threads.items[number];
        gt_cell tid = gt_number(gt_global_tid(ids, number));
        uint32_t name = thread->name ? thread->name : thread->os_name;
        gt_insert(ids->database, GT_SQL_MPI_RANKS, tid, gt_number(events->rank->rank));
        if (name)
            gt_insert(ids->database, GT_SQL_THREAD_NAMES,
                      gt_string_id(ids->database, gt_query_string(events->query, name)),
                      gt_unless_negative(thread->priority), tid);
    }
}

void gt_ids_free(gt_ids *ids)
{
    free(ids->devices.items);
    gt_map_clear(&ids->pid_uses);
    gt_map_clear(&ids->processes);
    gt_map_clear(&ids->callers);
}

int64_t gt_global_pid(gt_ids *ids, int32_t pid)
{
    int64_t bits = pid & ID_MASK, *id = gt_map_put(&ids->processes, (uint64_t)bits);
    if (*id)
        return *id;
    int64_t machine = ++*(int64_t *)gt_map_put(&ids->pid_uses, (uint64_t)bits);
    if (machine > MOST_MACHINES)
        gt_die("more than %d ranks have the pid %d, which a globalPid cannot tell apart; export "
               "fewer with --ranks",
               MOST_MACHINES, pid);
    *id = (machine << ID_BITS | bits) << ID_BITS;
    gt_insert(ids->database, GT_SQL_PROCESSES, gt_number(*id), gt_number(pid),
              gt_number(ids->events->rank->rank));
    return *id;
}

int64_t gt_global_tid(gt_ids *ids, uint32_t thread)
{
    const gt_rank_thread_row *row = gt_thread_at(&ids->events->parts, thread);
    return gt_global_pid(ids, row->pid) | (row->tid & ID_MASK);
}

gt_cell gt_correlation_id(gt_ids *ids, uint64_t correlation, uint32_t thread)
{
    if (!correlation)
        return (gt_cell){0};
    size_t known = ids->callers.count;
    caller *process = gt_map_put(&ids->callers, correlation >> 32);
    if (ids->callers.count > known)
        process->high_bits = ids->numberings++ << 32;
    if (thread != GT_NO_THREAD)
        process->pid = gt_thread_at(&ids->events->parts, thread)->pid;
    return gt_number(process->high_bits | (uint32_t)correlation);
}

gt_cell gt_submitter(gt_ids *ids, const gt_work_row *work)
{
    const caller *process = gt_map_get(&ids->callers, work->correlation >> 32);
    const gt_rank_thread_row *thread = gt_thread_at(&ids->events->parts, work->thread);
    int32_t pid = thread ? thread->pid : process ? process->pid : 0;
    if (!pid && ids->processes.count == 1)
        pid = ids->events->parts.threads.count ? ids->events->parts.threads.items[0].pid : 0;
    return pid ? gt_number(gt_global_pid(ids, pid)) : (gt_cell){0};
}

gt_cell gt_device_id(const gt_ids *ids, int32_t ordinal)
{
    const gt_rank_parts *parts = &ids->events->parts;
    for (size_t i = 0; i < parts->gpus.count; i++)
        if (parts->gpus.items[i].ordinal == ordinal)
            return gt_number(ids->devices.items[parts->gpus.items[i].device]);
    return (gt_cell){0};
}
