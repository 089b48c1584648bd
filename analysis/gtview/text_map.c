/* --text: the map in a terminal. */
#include "analysis/caveats.h"
#include "analysis/gtview/map.h"
#include "analysis/gtview/outputs.h"
#include "analysis/time/phase.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_ROWS = 32,
    LABEL_WIDTH = 7,
    FIGURES_WIDTH = 5 * GT_PARTS,
    FEWEST_COLUMNS = 30,
    STEPS = 1000
};

static size_t columns_that_fit(void)
{
    struct winsize size = {0};
    bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
    return (size_t)gt_max(
        (is_known ? size.ws_col : GT_PAGE_WIDTH) - LABEL_WIDTH - FIGURES_WIDTH - 2, FEWEST_COLUMNS);
}

/* A character can show one part. It goes to the one in its time that is most behind its due, so a
 * third of every step shows as a third of the row instead of vanishing. */
static void print_cells(const gt_time_map *map, size_t row)
{
    int owed[GT_PARTS + 1] = {0};
    for (size_t column = 0; column < map->columns; column++) {
        int shares[GT_PARTS + 1], chosen = -1;
        gt_cell_shares(map, row, column, STEPS, shares);
        shares[GT_PARTS] = STEPS;
        for (int part = 0; part < GT_PARTS; part++)
            shares[GT_PARTS] -= shares[part];
        for (int part = 0; part <= GT_PARTS; part++) {
            owed[part] += shares[part];
            chosen = shares[part] && (chosen < 0 || owed[part] > owed[chosen]) ? part : chosen;
        }
        if (chosen < 0 || chosen == GT_PARTS)
            putchar(' ');
        else
            gt_print_part((gt_part)chosen, 1);
        owed[chosen < 0 ? GT_PARTS : chosen] -= STEPS;
    }
}

static void print_row(const gt_time_map *map, size_t row, int label_width)
{
    const gt_line *line = &map->summary.lines.items[row];
    gt_split split = gt_split_line(line, map->on_gpu);
    printf("%*s  ", label_width, gt_row_label(map, row).text);
    print_cells(map, row);
    for (gt_part part = 0; part < GT_PARTS; part++) {
        bool is_known = gt_split_sum(split) &&
                        (part != GT_PART_MPI_WAIT || line->rank->mpi_state == GT_MPI_RECORDED);
        if (gt_map_shows(map, part))
            printf("%5s", is_known ? gt_label_percent(split.ns[part], line->window_ns).text : "-");
    }
    putchar('\n');
}

static void print_map(const gt_time_map *map)
{
    int label_width = (int)strlen("rank");
    for (size_t row = 0; row < map->rows; row++)
        label_width = (int)gt_max(label_width, (int64_t)strlen(gt_row_label(map, row).text));
    gt_label start = gt_label_time(map->stretch.from_ns);
    char *length = gt_format("+%s", gt_label_time(gt_length(map->stretch)).text);
    printf("\n%*s  %s%*s", label_width, "rank", start.text,
           (int)map->columns - (int)strlen(start.text), length);
    free(length);
    for (gt_part part = 0; part < GT_PARTS; part++)
        if (gt_map_shows(map, part)) {
            fputs("    ", stdout);
            gt_print_part(part, 1);
        }
    putchar('\n');
    for (size_t row = 0; row < map->rows; row++)
        print_row(map, row, label_width);
    printf("%*s", label_width, "");
    for (gt_part part = 0; part < GT_PARTS; part++)
        if (gt_map_shows(map, part))
            gt_print_key(part, map->on_gpu);
    puts(gt_map_has_blanks(map) ? "  blank: " GT_BLANK_NAME : "");
}

void gt_print_text_map(const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_time_map map = gt_time_map_measure(
        query, request->window, gt_main_stretch(query, request->window, GT_LARGE_SHARE),
        (gt_map_limits){MOST_ROWS, columns_that_fit(), SIZE_MAX / 2, .picks = true},
        (gt_map_givens){0});
    gt_print_paragraph("%s", map.headline);
    if (map.totals.longest_window_ns)
        print_map(&map);
    if (map.band > 1)
        gt_print_paragraph("Each row is the most unusual of up to %zu; --ranks shows others.",
                           map.band);
    char *flags = gt_stretch_flags(map.stretch);
    if (map.is_phase)
        gt_print_paragraph("This is the repeating phase: %s. --from 0 shows all.", flags);
    free(flags);
    gt_notes notes = gt_notes_on_ranks(query);
    for (size_t i = 0; i < notes.count; i++)
        gt_print_paragraph("%s", notes.items[i]);
    gt_notes_free(&notes);
    gt_tell_caveats_of(query, &map.totals);
    gt_time_map_free(&map);
}
