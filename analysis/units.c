#include "analysis/units.h"

#include "util/memory.h"
#include "util/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

struct gt_measure {
    const char *label;
    double amount; /* of nanoseconds or bytes */
    int decimals;
    const char *name, *long_name; /* for --timeunit */
};

static const gt_measure times[] = {{"ns", 1, 1, "nsec", "nanoseconds"},
                                   {"us", 1e3, 3, "usec", "microseconds"},
                                   {"ms", 1e6, 4, "msec", "milliseconds"},
                                   {"sec", 1e9, 4, "sec", "seconds"}};

/* In both lists the usual unit is the first. */
static const gt_measure sizes[] = {{"MB", 1e6, .decimals = 3},      {"B", 1, .decimals = 1},
                                   {"KB", 1e3, .decimals = 2},      {"KiB", 1 << 10, .decimals = 2},
                                   {"MiB", 1 << 20, .decimals = 3}, {"GB", 1e9, .decimals = 3},
                                   {"GiB", 1 << 30, .decimals = 3}};

static gt_units chosen;

bool gt_units_take_time(gt_units *units, const char *name)
{
    size_t length = strlen(name), matches = 0;
    for (size_t i = 0; i < GT_COUNT(times); i++)
        if (strncmp(name, times[i].name, length) == 0 ||
            strncmp(name, times[i].long_name, length) == 0) {
            units->time = &times[i];
            matches++;
        }
    return matches == 1;
}

static bool take_measure(const gt_measure **measure, const char *setting, const char *prefix,
                         const gt_measure *list, size_t count)
{
    size_t length = strlen(prefix);
    for (size_t i = 0; i < count && strncmp(setting, prefix, length) == 0; i++)
        if (strcasecmp(setting + length, list[i].label) == 0) {
            *measure = &list[i];
            return true;
        }
    return false;
}

bool gt_units_take(gt_units *units, const char *setting)
{
    if (strcmp(setting, "time=s") == 0) /* as --from has it */
        setting = "time=sec";
    if (take_measure(&units->size, setting, "bytes=", sizes, GT_COUNT(sizes))) {
        units->rate = units->size;
        return true;
    }
    return take_measure(&units->time, setting, "time=", times, GT_COUNT(times)) ||
           take_measure(&units->size, setting, "mem=", sizes, GT_COUNT(sizes)) ||
           take_measure(&units->rate, setting, "thru=", sizes, GT_COUNT(sizes));
}

gt_suggestion gt_units_nearest(const char *setting)
{
    static const char *const prefixes[] = {"mem", "thru", "bytes"};
    enum { MOST = GT_COUNT(times) + GT_COUNT(prefixes) * GT_COUNT(sizes) };
    gt_label labels[MOST];
    const char *names[MOST + 1] = {NULL};
    for (size_t i = 0; i < MOST; i++) {
        size_t at = i - GT_COUNT(times);
        bool is_time = i < GT_COUNT(times);
        snprintf(labels[i].text, sizeof labels[i].text, "%s=%s",
                 is_time ? "time" : prefixes[at / GT_COUNT(sizes)],
                 is_time ? times[i].label : sizes[at % GT_COUNT(sizes)].label);
        names[i] = labels[i].text;
    }
    return gt_did_you_mean(setting, names);
}

void gt_units_use(gt_units units)
{
    chosen = units;
}

/* NULL if the column has none that can be chosen, or if each cell has its own. */
static const gt_measure *measure_of(gt_unit unit, bool for_people)
{
    if (unit != GT_NSYS_TIME && unit != GT_NSYS_BYTES && unit != GT_NSYS_RATE)
        return NULL;
    const gt_measure *measure = unit == GT_NSYS_TIME    ? chosen.time
                                : unit == GT_NSYS_BYTES ? chosen.size
                                                        : chosen.rate;
    return measure || for_people ? measure : unit == GT_NSYS_TIME ? times : sizes;
}

/* printf would send a half to the even side. A long double holds ten times a double exactly. */
double gt_tenths(double value)
{
    if (value > 0 && value < 0x1p48 && value == (double)(int64_t)value)
        return value;
    return (double)roundl((long double)value * 10) / 10;
}

int64_t gt_cell_whole(gt_cell cell)
{
    return cell.is_real ? llround(fmax(fmin(cell.real, (double)GT_NEVER), -(double)GT_NEVER))
                        : cell.number;
}

/* `digits` with a point before the last `decimals`. Long reports spend most of their time on
 * numbers, and printf takes ten times as long. */
static gt_label fixed_point(uint64_t digits, int decimals)
{
    char reversed[24];
    int count = 0, length = 0;
    for (; digits || count <= decimals; digits /= 10)
        reversed[count++] = (char)('0' + digits % 10);
    gt_label label = {""};
    while (count) {
        if (count == decimals)
            label.text[length++] = '.';
        label.text[length++] = reversed[--count];
    }
    return label;
}

static gt_label with_decimals(double value, int decimals, const char *suffix)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4};
    double scaled = value * scales[decimals];
    if (!signbit(value) && scaled < 0x1p48 && !*suffix) {
        int64_t whole = (int64_t)scaled;
        double beyond_half = scaled - (double)whole - 0.5;
        /* Else the product's own rounding could tip it. */
        if (fabs(beyond_half) > scaled * 0x1p-50)
            return fixed_point((uint64_t)whole + (beyond_half > 0), decimals);
    }
    gt_label label;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, suffix);
    return label;
}

static gt_label exact_label(gt_unit unit, gt_cell cell)
{
    double value = cell.is_real ? cell.real : (double)cell.number;
    const gt_measure *measure = measure_of(unit, false);
    gt_label label;
    if (unit == GT_PPM || unit == GT_RATIO)
        return with_decimals(cell.real, unit == GT_PPM ? 3 : 4, "");
    /* A time is multiplied and a size divided, so that a half rounds as in Nsight Systems. */
    if (measure && measure->amount > 1)
        return with_decimals(unit == GT_NSYS_TIME ? gt_tenths(value) * (1 / measure->amount)
                                                  : value / measure->amount,
                             measure->decimals, "");
    if (cell.is_real)
        return with_decimals(gt_tenths(value), 1, "");
    if (unit != GT_ADDRESS && cell.number >= 0)
        return fixed_point((uint64_t)cell.number, 0);
    if (unit == GT_ADDRESS)
        snprintf(label.text, sizeof label.text, "0x%llX", (unsigned long long)cell.number);
    else
        snprintf(label.text, sizeof label.text, "%lld", (long long)cell.number);
    return label;
}

gt_label gt_cell_label(gt_unit unit, gt_cell cell, bool for_people)
{
    if (!for_people || measure_of(unit, true))
        return exact_label(unit, cell);
    if (unit == GT_TIME || unit == GT_NSYS_TIME)
        return gt_label_time(gt_cell_whole(cell));
    if (unit == GT_BYTES || unit == GT_NSYS_BYTES)
        return gt_label_bytes(gt_cell_whole(cell));
    if (unit == GT_NSYS_PERCENT)
        return with_decimals(gt_tenths(cell.real), 1, "%");
    if (unit != GT_NSYS_RATE)
        return exact_label(unit, cell);
    gt_label label;
    snprintf(label.text, sizeof label.text, "%.40s/s", gt_label_bytes(gt_cell_whole(cell)).text);
    return label;
}

char *gt_heading_title(const gt_heading *heading, bool for_people)
{
    gt_unit unit = heading->unit;
    const gt_measure *measure = measure_of(unit, for_people);
    if (measure)
        return gt_format("%s (%s%s)", heading->name, measure->label,
                         unit == GT_NSYS_RATE ? "/s" : "");
    if (!for_people)
        return gt_format("%s%s", heading->name, unit == GT_NSYS_PERCENT ? " (%)" : "");
    /* Where the cells have units, the heading needs none. */
    char *title = gt_strdup(heading->name), *suffix = strrchr(title, '_');
    if (suffix && strcmp(suffix, "_ns") == 0)
        *suffix = '\0';
    return title;
}
