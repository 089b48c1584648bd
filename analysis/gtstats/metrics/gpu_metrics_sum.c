#include "analysis/gtstats/metrics/unread.h"
#include "analysis/meters.h"

static const gt_heading headings[] = {{"host", GT_WORDS, false},
                                      {"gpu_uuid", GT_WORDS, false},
                                      {"ranks", GT_WORDS, false},
                                      {"readings", GT_NUMBER, false},
                                      {"util_pct", GT_NUMBER, false},
                                      {"mem_util_pct", GT_NUMBER, false},
                                      {"sm_mhz", GT_NUMBER, false},
                                      {"min_sm_mhz", GT_NUMBER, false},
                                      {"max_sm_mhz", GT_NUMBER, false},
                                      {"mem_mhz", GT_NUMBER, false},
                                      {"power_w", GT_NUMBER, false},
                                      {"max_power_w", GT_NUMBER, false},
                                      {"max_mem_bytes", GT_BYTES, false},
                                      {"max_celsius", GT_NUMBER, false},
                                      {"throttled_ns", GT_TIME, false},
                                      {"throttled_by", GT_WORDS, false},
                                      {"energy_j", GT_NUMBER, true},
                                      {"energy_ns", GT_TIME, false},
                                      {"idle_ns", GT_TIME, false},
                                      {"idle_measured_ns", GT_TIME, false},
                                      {"idle_measured_j", GT_NUMBER, false},
                                      {"idle_estimate_j", GT_NUMBER, false}};

static gt_cell mean(gt_level level)
{
    return gt_real_if(level.count, level.mean);
}

static gt_cell most(gt_level level)
{
    return gt_number_if(level.count, level.most);
}

static gt_cell thousands(bool is_known, double value)
{
    return gt_real_if(is_known && value >= 0, value / 1000);
}

static void add_row(const gt_request *request, const gt_metering *metering)
{
    const gt_query *query = request->query;
    const gt_metered_device *device = metering->device;
    gt_level levels[GT_METER_RECEIVED];
    int64_t readings = 0;
    for (unsigned meter = 0; meter < GT_COUNT(levels); meter++) {
        levels[meter] = gt_measure_level(metering, meter);
        readings = gt_max(readings, levels[meter].count);
    }
    gt_energy energy = gt_measure_energy(metering);
    if (energy.all.read_ns && !energy.all.is_known)
        gt_add_caveat(request, "the window is too fine for the readings of a GPU's energy");
    if (!readings)
        return;
    gt_level clock = levels[GT_METER_SM_CLOCK], power = levels[GT_METER_POWER];
    gt_throttling throttling = gt_measure_throttling(metering);
    char *ranks = device->users.count ? gt_metered_ranks(device) : NULL;
    char *reasons = gt_throttle_words(throttling.reasons);
    gt_add_row(request, (gt_cell[]){gt_words(gt_query_string(query, device->host)),
                                    gt_words(gt_query_string(query, device->name)),
                                    gt_words(ranks),
                                    gt_number(readings),
                                    mean(levels[GT_METER_GPU_UTILISATION]),
                                    mean(levels[GT_METER_MEMORY_UTILISATION]),
                                    mean(clock),
                                    gt_number_if(clock.count, clock.least),
                                    most(clock),
                                    mean(levels[GT_METER_MEMORY_CLOCK]),
                                    thousands(power.count, power.mean),
                                    thousands(power.count, (double)power.most),
                                    most(levels[GT_METER_MEMORY_USED]),
                                    most(levels[GT_METER_TEMPERATURE]),
                                    gt_number_if(throttling.is_known, throttling.ns),
                                    gt_words(reasons),
                                    thousands(energy.all.is_known, energy.all.amount),
                                    gt_number_if(energy.all.is_known, energy.all.read_ns),
                                    gt_unless_negative(energy.idle_ns),
                                    gt_unless_negative(energy.measured_ns),
                                    thousands(true, energy.measured),
                                    thousands(true, energy.estimate)});
    free(reasons);
    free(ranks);
}

static void run(const gt_request *request)
{
    gt_metered_devices devices = gt_find_metered(request->query, true);
    for (size_t i = 0; i < devices.count; i++) {
        gt_metering metering = gt_metering_open(request->query, &devices.items[i], GT_WHOLE_RUN);
        add_row(request, &metering);
        gt_metering_close(&metering);
    }
    gt_mention_unread(request, &devices, GT_COLLECT_GPU_METRICS);
    gt_metered_free(&devices);
    char *energy =
        request->wants_finding ? gt_idle_energy_words(request->query, GT_WHOLE_RUN) : NULL;
    if (energy)
        gt_add_finding(request, "%s", energy);
    free(energy);
}

const gt_report gt_gpu_metrics_sum = {
    .name = "gpu_metrics_sum",
    .title = "utilisation, clocks, power, throttling and energy of each GPU",
    .help =
        "A row for each GPU that gtwrap --gpu-metrics-devices read, with the ranks that used it.\n"
        "Figures are means of the readings unless named min or max, and include other jobs' work.\n"
        "`energy_j` is for `energy_ns`, in `idle_ns` of which no recorded rank had work on the "
        "GPU.\n"
        "Only gaps that span whole readings are measured; `idle_estimate_j` gives the other gaps "
        "the\n"
        "same power, and is empty if under 1 s was measured in the whole run.\n",
    .is_default = true,
    .ranks = GT_PER_RANK,
    .subject = "reading of a GPU",
    .collectors = GT_COLLECT_GPU_METRICS,
    GT_HEADINGS(headings),
    .spare = "readings|energy_ns|idle_measured_ns|idle_measured_j|idle_ns|mem_mhz|max_sm_mhz|"
             "min_sm_mhz|mem_util_pct|max_power_w|max_celsius|gpu_uuid|max_mem_bytes|throttled_by",
    .run = run};
