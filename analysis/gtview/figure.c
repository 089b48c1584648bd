/* The map as an SVG figure, 7 inches wide: two columns of a paper. Only whole numbers are written,
 * so the locale has no say. */
#include "analysis/escape.h"
#include "analysis/gtview/map.h"
#include "analysis/gtview/outputs.h"
#include "analysis/time/phase.h"
#include "trace/synthetic.h"

enum {
    WIDTH = 1008,
    LEFT = 112,
    TOP = 44,
    BOTTOM = 64,
    PLOT_WIDTH = 864,
    COLUMNS = 432,
    MOST_ROWS = 32,
    SMOOTHED_FROM = 16, /* rows: low ones are legible only if they are smooth */
    PLOT_HEIGHT = 512,
    TALLEST_ROW = 48,
    LINE = 20, /* of text */
    UNITS_PER_POINT = 2,
    STEPS = 100
};

/* As in web/theme.css. */
static const char *fill_of(const gt_time_map *map, gt_part part)
{
    static const char *const fills[GT_PARTS] = {"#0072b2", "#c24a00", "#e69f00", "#cfcdd3",
                                                "url(#hatch)"};
    return part == GT_PART_REST && !map->on_gpu ? "#cc79a7" : fills[part];
}

/* With weights that fall off to either side. Plain wide columns would beat against the steps. */
static int smoothed(const gt_time_map *map, const int heights[COLUMNS], int64_t column)
{
    int64_t reach = map->rows < SMOOTHED_FROM ? 0 : (int64_t)map->columns / 60, sum = 0,
            weights = 0;
    for (int64_t at = gt_max(column - reach, 0); at <= column + reach && at < (int64_t)map->columns;
         at++) {
        int64_t weight = reach + 1 - llabs(at - column);
        sum += weight * heights[at];
        weights += weight;
    }
    return (int)((sum + weights / 2) / gt_max(weights, 1));
}

/* A staircase that covers the part and those below it, which are drawn later. */
static void draw_up_to(FILE *out, const gt_time_map *map, size_t row, gt_part top)
{
    int heights[COLUMNS] = {0}, own = 0;
    for (size_t column = 0; column < map->columns; column++) {
        int shares[GT_PARTS];
        gt_cell_shares(map, row, column, STEPS, shares);
        for (gt_part part = 0; part <= top; part++)
            heights[column] += shares[part];
        own += shares[top];
    }
    if (!own)
        return;
    fprintf(out, "<path fill=\"%s\" d=\"M0 %d", fill_of(map, top), STEPS);
    int last = -1;
    for (size_t column = 0; column < map->columns; column++) {
        int height = smoothed(map, heights, (int64_t)column);
        if (height != last)
            fprintf(out, "H%zuV%d", column * PLOT_WIDTH / map->columns, STEPS - height);
        last = height;
    }
    fprintf(out, "H%dV%dz\"/>\n", PLOT_WIDTH, STEPS);
}

static void draw_rows(FILE *out, const gt_time_map *map, int row_height)
{
    size_t labelled = (size_t)((LINE + row_height - 1) / row_height);
    int drawn_height = row_height - (row_height > LINE ? 3 : 1);
    for (size_t row = 0; row < map->rows; row++) {
        int y = TOP + (int)row * row_height;
        if (row % labelled == 0)
            fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", LEFT - 8,
                    y + drawn_height / 2 + 6, gt_row_label(map, row).text);
        fprintf(out, "<g transform=\"translate(%d %d) scale(1 %de-2)\">\n", LEFT, y,
                drawn_height * 100 / STEPS);
        for (int part = GT_PARTS - 1; part >= 0; part--)
            draw_up_to(out, map, row, (gt_part)part);
        fputs("</g>\n", out);
    }
}

/* 1, 2 or 5 times a power of ten, for at most eight ticks. */
static int64_t tick_step(int64_t length_ns)
{
    for (int64_t power = 1;; power *= 10)
        for (int64_t step = power; step <= 5 * power; step += step == power ? power : 3 * power)
            if (length_ns / step < 8)
                return step;
}

static void draw_axis(FILE *out, const gt_time_map *map, int y)
{
    static const char *const units[] = {"ns", "\u00b5s", "ms", "s"};
    int64_t step_ns = tick_step(gt_length(map->stretch)), unit_ns = 1, digit_ns = 1;
    size_t unit = 0;
    for (; unit + 1 < GT_COUNT(units) && map->stretch.to_ns >= unit_ns * 1000; unit++)
        unit_ns *= 1000;
    int decimals = 3 * (int)unit;
    for (; decimals && step_ns % (digit_ns * 10) == 0; decimals--)
        digit_ns *= 10;
    fprintf(out, "<path stroke=\"#000\" d=\"M%d %dh%d\"/>\n", LEFT, y, PLOT_WIDTH);
    for (int64_t at_ns = (map->stretch.from_ns + step_ns - 1) / step_ns * step_ns;
         at_ns <= map->stretch.to_ns; at_ns += step_ns) {
        int x =
            LEFT + (int)gt_scale(at_ns - map->stretch.from_ns, PLOT_WIDTH, gt_length(map->stretch));
        fprintf(out, "<path stroke=\"#000\" d=\"M%d %dv6\"/>", x, y);
        fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%lld", x, y + 24,
                (long long)(at_ns / unit_ns));
        if (decimals)
            fprintf(out, ".%0*lld", decimals, (long long)(at_ns % unit_ns / digit_ns));
        fputs("</text>\n", out);
    }
    fprintf(out,
            "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">time since the job's start "
            "(%s)%s</text>\n",
            LEFT + PLOT_WIDTH / 2, y + 50, units[unit],
            map->rows < SMOOTHED_FROM ? "" : ", smoothed");
    fprintf(out,
            "<text transform=\"translate(%d %d) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            map->band > 1 ? 16 : LEFT - 64, (TOP + y) / 2, map->band > 1 ? "ranks (mean)" : "rank");
}

static int draw_key(FILE *out, int x, const char *fill, const char *name)
{
    fprintf(out, "<rect x=\"%d\" y=\"12\" width=\"16\" height=\"16\" stroke=\"#999\" fill=\"%s\"/>",
            x, fill);
    fprintf(out, "<text x=\"%d\" y=\"26\">%s</text>\n", x + 22, name);
    return x + 50 + 8 * (int)strlen(name);
}

static void draw_legend(FILE *out, const gt_time_map *map)
{
    int x = LEFT;
    for (gt_part part = 0; part < GT_PARTS; part++)
        if (gt_map_shows(map, part))
            x = draw_key(out, x, fill_of(map, part), gt_part_name(part, map->on_gpu));
    if (gt_map_has_blanks(map))
        draw_key(out, x, "#fff", GT_BLANK_NAME);
}

void gt_write_figure(FILE *out, const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_time_map map = gt_time_map_measure(
        query, request->window, gt_main_stretch(query, request->window, GT_LARGE_SHARE),
        (gt_map_limits){MOST_ROWS, COLUMNS, .cells = SIZE_MAX / 2}, (gt_map_givens){0});
    int row_height = (int)gt_min(PLOT_HEIGHT / (int64_t)map.rows, TALLEST_ROW);
    int axis_y = TOP + row_height * (int)map.rows + 2, height = axis_y + BOTTOM;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%dpt\" height=\"%dpt\" "
            "viewBox=\"0 0 %d %d\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"16\">\n"
            "<desc>",
            WIDTH / UNITS_PER_POINT, height / UNITS_PER_POINT, WIDTH, height);
    gt_put_escaped(out, map.headline, GT_IN_MARKUP);
    fprintf(
        out,
        "</desc>\n<pattern id=\"hatch\" width=\"8\" height=\"%d\" patternUnits=\"userSpaceOnUse\">"
        "<rect width=\"8\" height=\"%d\" fill=\"#fff\"/>"
        "<path stroke=\"#555\" stroke-width=\"2\" d=\"M0 %dL8 0\"/></pattern>\n"
        "<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n",
        LINE, LINE, LINE, WIDTH, height);
    draw_legend(out, &map);
    draw_rows(out, &map, row_height);
    draw_axis(out, &map, axis_y);
    if (gt_synthetic_label(query->timeline))
        fprintf(out, "<text x=\"8\" y=\"%d\" font-weight=\"bold\">%s job</text>\n", height - 14,
                gt_synthetic_label(query->timeline));
    fputs("</svg>\n", out);
    gt_time_map_free(&map);
}
