/* Which devices were read, for whom, and their levels. */
#include "analysis/meters.h"

#include "analysis/time/idle.h"

static gt_metered_devices read_counters(const gt_query *query, bool are_gpus)
{
    gt_metered_devices devices = {0};
    gt_map places = GT_MAP_OF(size_t); /* plus 1 */
    gt_cursor rows = gt_cursor_all(query->timeline, GT_TIMELINE_COUNTERS);
    for (const gt_counter_row *row; (row = gt_cursor_next(&rows));) {
        if (row->meter >= GT_METER_COUNT || gt_meter_is_of_gpu(row->meter) != are_gpus)
            continue;
        size_t *place =
            gt_map_put(&places, (uint64_t)(are_gpus ? 0 : row->host) << 32 | row->device);
        if (!devices.count || !*place) {
            gt_push(&devices, (gt_metered_device){.host = row->host, .name = row->device});
            *place = devices.count;
        }
        devices.items[*place - 1].values[row->meter] = row->values;
    }
    gt_map_clear(&places);
    return devices;
}

static void find_users(const gt_query *query, const gt_metered_devices *devices)
{
    gt_map by_uuid = GT_MAP_OF(size_t);
    for (size_t i = 0; i < devices->count; i++)
        *(size_t *)gt_map_put(&by_uuid, devices->items[i].name) = i;
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        gt_gpus gpus = gt_rank_gpus(query, rank);
        for (size_t g = 0; g < gpus.count; g++) {
            const size_t *place = gt_map_get(&by_uuid, gpus.items[g].device.uuid);
            if (!place)
                continue;
            devices->items[*place].busy = gpus.items[g].device.busy;
            gt_push(&devices->items[*place].users, rank);
        }
        free(gpus.items);
    }
    gt_map_clear(&by_uuid);
}

static void choose_ranks(const gt_query *query, gt_metered_device *device)
{
    for (size_t i = 0; i < device->users.count; i++)
        if (gt_query_has_rank(query, device->users.items[i]->rank))
            gt_push(&device->ranks, device->users.items[i]);
    size_t count = 0;
    const gt_rank_row *const *beside = gt_ranks_of_host(query, device->host, &count);
    for (size_t i = 0; i < count && !device->users.count; i++)
        if (gt_query_has_rank(query, beside[i]->rank))
            gt_push(&device->ranks, beside[i]);
}

gt_metered_devices gt_find_metered(const gt_query *query, bool are_gpus)
{
    gt_metered_devices devices = read_counters(query, are_gpus);
    if (are_gpus && devices.count)
        find_users(query, &devices);
    size_t kept = 0;
    for (size_t i = 0; i < devices.count; i++) {
        choose_ranks(query, &devices.items[i]);
        if (devices.items[i].ranks.count)
            devices.items[kept++] = devices.items[i];
        else
            free(devices.items[i].users.items);
    }
    devices.count = kept;
    return devices;
}

void gt_metered_free(gt_metered_devices *devices)
{
    for (size_t i = 0; i < devices->count; i++) {
        free(devices->items[i].ranks.items);
        free(devices->items[i].users.items);
    }
    free(devices->items);
}

char *gt_metered_ranks(const gt_metered_device *device)
{
    gt_rank_list list = {0};
    for (size_t i = 0; i < device->ranks.count; i++)
        gt_rank_list_add(&list, device->ranks.items[i]->rank, device->ranks.items[i]->rank);
    return gt_rank_list_take(&list);
}

gt_metering gt_metering_open(const gt_query *query, const gt_metered_device *device,
                             gt_interval outer)
{
    gt_metering metering = {.query = query, .device = device};
    for (size_t i = 0; i < device->ranks.count; i++) {
        const gt_rank_row *rank = device->ranks.items[i];
        gt_window chosen = gt_rank_window(query, rank, outer), whole = {0};
        gt_window_add(&whole, rank->start_ns, rank->end_ns);
        gt_window_absorb(&metering.window, gt_window_captured(query, rank, &chosen));
        gt_window_absorb(&metering.captured, gt_window_captured(query, rank, &whole));
        free(whole.items);
        free(chosen.items);
    }
    return metering;
}

void gt_metering_close(gt_metering *metering)
{
    free(metering->window.items);
    free(metering->captured.items);
}

gt_level gt_measure_level(const gt_metering *metering, gt_meter meter)
{
    gt_level level = {.least = INT64_MAX};
    double sum = 0;
    gt_cursor rows = gt_window_cursor(metering->query, &metering->window,
                                      GT_TIMELINE_COUNTER_VALUES, metering->device->values[meter]);
    for (const gt_counter_value_row *row; (row = gt_cursor_next(&rows));) {
        if (!gt_window_touches(&metering->window, row->time_ns, 0))
            continue;
        level.count++;
        level.least = gt_min(level.least, row->value);
        level.most = gt_max(level.most, row->value);
        sum += (double)row->value;
    }
    level.mean = level.count ? sum / (double)level.count : 0;
    return level;
}

static bool leaves_it_to_another(const char *note)
{
    return note && strstr(note, GT_NOTE_READ_BY_ANOTHER);
}

char *gt_meter_note(const gt_query *query, const gt_rank_row *rank, unsigned collector)
{
    char *note = gt_collector_note(query, rank, collector);
    size_t count = 0;
    const gt_rank_row *const *beside = gt_ranks_of_host(query, rank->host, &count);
    for (size_t i = 0; i < count && leaves_it_to_another(note); i++) {
        const gt_rank_row *other = beside[i];
        if (!gt_rank_requested(query, other, collector))
            continue;
        char *own = gt_collector_note(query, other, collector);
        bool has_read = !leaves_it_to_another(own);
        free(has_read ? note : own);
        note = has_read ? own : note;
    }
    return note;
}
