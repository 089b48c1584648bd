/* Bytes and energy, from running totals. */
#include "analysis/meter_steps.h"

#include <math.h>

/* A GPU adds to its energy only about every 100 ms, and its sensor takes a moment more. */
#define ENERGY_LAG (150 * GT_MS)

/* Over less time than these, that lag is too large a part. */
#define LEAST_FOR_ENERGY (500 * GT_MS)
#define LEAST_FOR_IDLE_POWER GT_SECOND

static double step_amount(const gt_meter_steps *step)
{
    return (double)(step->to.value - step->from.value);
}

gt_growth gt_measure_growth(const gt_metering *metering, gt_meter meter)
{
    gt_growth growth = {.peak_rate = -1};
    int64_t whole_ns = 0, last_ns = 0;
    for (gt_meter_steps step = gt_meter_steps_open(metering, meter);
         gt_meter_steps_next(&step, true); last_ns = step.ns) {
        growth.read_ns += step.inside_ns;
        growth.amount += step_amount(&step) * ((double)step.inside_ns / (double)step.ns);
        if (step.inside_ns < step.ns)
            continue;
        whole_ns += step.ns;
        /* The last step, or one at a change of reader, may be too short to give a rate. */
        if (step.ns >= last_ns / 2)
            growth.peak_rate = fmax(growth.peak_rate, step_amount(&step) * 1e9 / (double)step.ns);
    }
    growth.is_known = whole_ns > growth.read_ns / 2 &&
                      (meter != GT_METER_ENERGY || growth.read_ns >= LEAST_FOR_ENERGY);
    return growth;
}

/* The time that is not known to be idle. */
static gt_window busy_or_unknown(const gt_metering *metering)
{
    gt_window unknown = {0};
    for (size_t i = 0; i < metering->device->users.count; i++)
        gt_add_unknown_time(metering->query, metering->device->users.items[i], &unknown);
    gt_window_tidy(&unknown);
    gt_window_absorb(&unknown, gt_metered_busy(metering));
    return unknown;
}

typedef struct {
    int64_t ns;
    double energy;
} idle_steps;

static void add_step(idle_steps *sum, const gt_meter_steps *step)
{
    sum->ns += step->ns;
    sum->energy += step_amount(step);
}

/* The gaps that are too short to be measured are taken to draw the power of those that are not: in
 * the window, or else in the whole run. */
gt_energy gt_measure_energy(const gt_metering *metering)
{
    gt_energy energy = {gt_measure_growth(metering, GT_METER_ENERGY), GT_UNKNOWN, GT_UNKNOWN, -1,
                        -1};
    if (!energy.all.is_known || !metering->device->users.count)
        return energy;
    gt_window other = busy_or_unknown(metering);
    idle_steps inside = {0}, anywhere = {0};
    energy.idle_ns = energy.all.read_ns;
    for (gt_meter_steps step = gt_meter_steps_open(metering, GT_METER_ENERGY);
         gt_meter_steps_next(&step, true);) {
        int64_t from_ns = step.from.time_ns, to_ns = step.to.time_ns;
        energy.idle_ns -= gt_overlap_of_both(&metering->window, &other, from_ns, to_ns);
        if (gt_window_overlap(&other, from_ns - ENERGY_LAG, to_ns))
            continue;
        add_step(&anywhere, &step);
        if (step.inside_ns == step.ns)
            add_step(&inside, &step);
    }
    free(other.items);
    energy.measured_ns = inside.ns;
    energy.measured = inside.ns || !energy.idle_ns ? inside.energy : -1;
    const idle_steps *basis = inside.ns >= LEAST_FOR_IDLE_POWER ? &inside : &anywhere;
    if (energy.idle_ns == inside.ns)
        energy.estimate = inside.energy;
    else if (basis->ns >= LEAST_FOR_IDLE_POWER)
        energy.estimate = fmin(inside.energy + basis->energy / (double)basis->ns *
                                                   (double)(energy.idle_ns - inside.ns),
                               energy.all.amount);
    return energy;
}

/* With that many significant digits. */
static gt_label label_energy(double millijoules, int digits)
{
    static const char *const units[] = {"J", "kJ", "MJ", "GJ", "TJ"};
    gt_label label;
    snprintf(label.text, sizeof label.text, "%.*e", digits - 1, millijoules / 1000);
    double value = strtod(label.text, NULL);
    size_t unit = 0;
    for (; value >= 1000 && unit + 1 < GT_COUNT(units); unit++)
        value /= 1000;
    snprintf(label.text, sizeof label.text, "%g %s", value, units[unit]);
    return label;
}

typedef struct {
    size_t gpus, unestimated;
    double all, measured, estimate;
    int64_t read_ns, idle_ns;
} energy_sum;

static energy_sum add_up(const gt_query *query, gt_interval stretch)
{
    energy_sum sum = {0};
    gt_metered_devices devices = gt_find_metered(query, true);
    for (size_t i = 0; i < devices.count; i++) {
        if (!devices.items[i].users.count)
            continue;
        gt_metering metering = gt_metering_open(query, &devices.items[i], stretch);
        gt_energy one = gt_measure_energy(&metering);
        gt_metering_close(&metering);
        if (one.idle_ns < 0)
            continue;
        sum.gpus++;
        sum.unestimated += one.estimate < 0;
        sum.all += one.all.amount;
        sum.measured += fmax(one.measured, 0);
        sum.estimate += one.estimate;
        sum.read_ns += one.all.read_ns;
        sum.idle_ns += one.idle_ns;
    }
    gt_metered_free(&devices);
    return sum;
}

char *gt_idle_energy_words(const gt_query *query, gt_interval stretch)
{
    energy_sum sum = add_up(query, stretch);
    if (!sum.gpus || sum.all <= 0)
        return NULL;
    char *text = sum.gpus > 1 ? gt_format("The %zu GPUs whose energy was read", sum.gpus)
                              : gt_strdup("The GPU whose energy was read");
    gt_append(&text, " used %s.", label_energy(sum.all, 3).text);
    if (!sum.idle_ns)
        return text;
    if (!sum.unestimated)
        gt_append(&text, " By an estimate, %s of that (%s) was spent idle",
                  label_energy(sum.estimate, 2).text,
                  gt_label_percent(llround(sum.estimate / sum.all * 1e6), 1000000).text);
    else
        gt_append(&text, " The gaps (%s of the time) are too short for an estimate of their energy",
                  gt_label_percent(sum.idle_ns, sum.read_ns).text);
    if (sum.measured > 0)
        gt_append(&text, "; %s was measured in the longer gaps",
                  label_energy(sum.measured, 2).text);
    gt_append(&text, ".");
    return text;
}
