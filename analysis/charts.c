#include "analysis/charts.h"

#include "analysis/time/idle.h"
#include "analysis/time/steps.h"

static gt_charted_device charted(const gt_query *query, const gt_metered_device *metered,
                                 bool is_gpu)
{
    gt_charted_device device = {metered, metered->ranks.items[0], -1, 0, is_gpu};
    gt_gpus gpus = is_gpu ? gt_rank_gpus(query, device.rank) : (gt_gpus){0};
    for (size_t i = 0; i < gpus.count && device.ordinal < 0; i++)
        if (gpus.items[i].device.uuid == metered->name) {
            device.ordinal = gpus.items[i].ordinal;
            device.model = gpus.items[i].device.name;
        }
    free(gpus.items);
    return device;
}

static int by_rank(const void *left, const void *right)
{
    const gt_charted_device *a = left, *b = right;
    int order = GT_ORDER(a->rank->rank, b->rank->rank);
    order = order ? order : GT_ORDER(b->is_gpu, a->is_gpu);
    order = order ? order : GT_ORDER((uint32_t)a->ordinal, (uint32_t)b->ordinal);
    return order ? order : GT_ORDER(a->metered->name, b->metered->name);
}

gt_charted_devices gt_charted_devices_find(const gt_query *query)
{
    gt_charted_devices devices = {.gpus = gt_find_metered(query, true),
                                  .ports = gt_find_metered(query, false)};
    for (size_t i = 0; i < devices.gpus.count; i++)
        gt_push(&devices.all, charted(query, &devices.gpus.items[i], true));
    for (size_t i = 0; i < devices.ports.count; i++)
        gt_push(&devices.all, charted(query, &devices.ports.items[i], false));
    gt_sort(&devices.all, by_rank);
    return devices;
}

void gt_charted_devices_free(gt_charted_devices *devices)
{
    gt_metered_free(&devices->gpus);
    gt_metered_free(&devices->ports);
    free(devices->all.items);
}

char *gt_charted_name(const gt_query *query, const gt_charted_device *device)
{
    return device->ordinal < 0 ? gt_strdup(gt_query_string(query, device->metered->name))
                               : gt_format("GPU %d", device->ordinal);
}

static void advance(gt_chart *chart)
{
    const gt_counter_value_row *row = gt_cursor_next(&chart->rows);
    chart->last = chart->now;
    chart->now = chart->next;
    chart->next = row ? *row : (gt_counter_value_row){GT_NEVER, 0};
    if (row && row->time_ns == chart->now.time_ns)
        gt_source_reject(chart->rows.source, "a counter has two readings at one time");
}

static gt_chart first_reading(const gt_query *query, gt_extent values)
{
    gt_chart chart = {gt_cursor_over(query->timeline, GT_TIMELINE_COUNTER_VALUES, values),
                      .now.time_ns = GT_NEVER, .next.time_ns = GT_NEVER};
    advance(&chart);
    return chart;
}

/* The median of the first so many. A timeline does not have the rate that was asked for. */
static int64_t usual_step(const gt_query *query, gt_extent values)
{
    enum { STEPS = 255 };
    int64_t steps[STEPS];
    size_t count = 0;
    gt_chart chart = first_reading(query, values);
    for (advance(&chart); chart.next.time_ns != GT_NEVER && count < STEPS; advance(&chart))
        steps[count++] = chart.next.time_ns - chart.now.time_ns;
    gt_cursor_close(&chart.rows);
    return gt_middle_of(steps, count);
}

gt_chart gt_chart_open(const gt_query *query, const gt_charted_device *device, gt_meter meter)
{
    int64_t step_ns = usual_step(query, device->metered->values[meter]);
    gt_chart chart = first_reading(query, device->metered->values[meter]);
    chart.metering =
        gt_metering_open(query, device->metered, (gt_interval){0}); /* for `captured` */
    chart.longest_step_ns = 3 * step_ns;
    chart.is_total = gt_meter_is_total(meter);
    return chart;
}

/* 0 across a gap. */
static int64_t step_between(const gt_chart *chart, gt_counter_value_row a, gt_counter_value_row b)
{
    if (a.time_ns == GT_NEVER || b.time_ns == GT_NEVER)
        return 0;
    int64_t ns = b.time_ns - a.time_ns;
    return ns <= chart->longest_step_ns &&
                   gt_window_overlap(&chart->metering.captured, a.time_ns, b.time_ns) == ns
               ? ns
               : 0;
}

bool gt_chart_next(gt_chart *chart, gt_chart_step *step)
{
    gt_interval within = chart->metering.query->limits;
    while (chart->next.time_ns != GT_NEVER) {
        advance(chart);
        int64_t now_ns = chart->now.time_ns, rise = chart->next.value - chart->now.value;
        int64_t before_ns = step_between(chart, chart->last, chart->now);
        int64_t after_ns = step_between(chart, chart->now, chart->next);
        if (!chart->is_total) {
            *step = (gt_chart_step){
                {now_ns - (before_ns + 1) / 2, now_ns + after_ns / 2}, now_ns, chart->now.value};
        } else if (after_ns && rise >= 0) {
            double rate = (double)rise * GT_SECOND / (double)after_ns + 0.5;
            *step = (gt_chart_step){{now_ns, now_ns + after_ns},
                                    now_ns,
                                    rate < (double)GT_NEVER ? (int64_t)rate : GT_NEVER};
        } else {
            continue;
        }
        if (step->when.from_ns >= within.to_ns)
            break;
        if (step->when.to_ns > within.from_ns || now_ns >= within.from_ns)
            return true;
    }
    gt_cursor_close(&chart->rows);
    gt_metering_close(&chart->metering);
    return false;
}
