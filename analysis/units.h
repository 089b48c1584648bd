/* What a table's columns hold, and how their numbers and titles are written. */
#ifndef GT_ANALYSIS_UNITS_H
#define GT_ANALYSIS_UNITS_H

#include "util/suggest.h"
#include "util/text.h"

typedef enum {
    GT_WORDS,
    GT_NUMBER,
    GT_TIME,
    GT_BYTES,
    GT_PPM,
    GT_RATIO, /* given as a real number */
    /* These are written as by Nsight Systems, which adds the unit to the heading's name. */
    GT_NSYS_TIME,  /* given in nanoseconds; follows --timeunit */
    GT_NSYS_BYTES, /* given in bytes; (MB) unless another is chosen */
    GT_NSYS_RATE,  /* given in bytes a second; (MB/s) */
    GT_NSYS_PERCENT,
    GT_ADDRESS
} gt_unit;

typedef struct {
    const char *name;
    gt_unit unit;
    bool is_weight; /* of too many rows, people are shown those that are largest in this column */
} gt_heading;

/* All zero is unknown: an empty cell, or null. */
typedef struct {
    bool is_known, is_real;
    int64_t number;
    double real;
    const char *text;
} gt_cell;

static inline gt_cell gt_number_if(bool is_known, int64_t number)
{
    return (gt_cell){.is_known = is_known, .number = number};
}

static inline gt_cell gt_number(int64_t number)
{
    return gt_number_if(true, number);
}

static inline gt_cell gt_unless_negative(int64_t number)
{
    return gt_number_if(number >= 0, number);
}

/* Has one decimal, unless its unit has more. */
static inline gt_cell gt_real_if(bool is_known, double real)
{
    return (gt_cell){.is_known = is_known, .is_real = true, .real = real};
}

static inline gt_cell gt_percent(int64_t part, int64_t whole)
{
    return gt_real_if(part >= 0 && whole > 0, whole > 0 ? (double)part * 100 / (double)whole : 0);
}

static inline gt_cell gt_words(const char *text)
{
    return (gt_cell){.is_known = text && *text, .text = text};
}

/* Rounds to one decimal as the tables do: a value that is exactly halfway goes away from zero. */
double gt_tenths(double value);

/* The nearest whole number to a known cell's. */
int64_t gt_cell_whole(gt_cell cell);

/* The units of Nsight Systems' columns. NULL is the usual one, and for people one for each cell. */
typedef struct gt_measure gt_measure;
typedef struct {
    const gt_measure *time, *size, *rate;
} gt_units;

/* Takes the value of --timeunit; false if it names no unit. */
bool gt_units_take_time(gt_units *units, const char *name);

/* Takes what may follow a format's name, as "mem=B" or "time=us"; false if it is nothing such. */
bool gt_units_take(gt_units *units, const char *setting);

/* For a setting that it did not take. */
gt_suggestion gt_units_nearest(const char *setting);

/* For all labels and titles from now on. */
void gt_units_use(gt_units units);

/* Of a known cell that is not GT_WORDS. */
gt_label gt_cell_label(gt_unit unit, gt_cell cell, bool for_people);

/* The caller frees it. */
char *gt_heading_title(const gt_heading *heading, bool for_people);

#endif
