#include "analysis/grid.h"

#include "util/number.h"
#include "util/progress.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

enum {
    ALL_ROWS_UP_TO = 100,
    ROWS_OF_MANY = 40,
    NARROWEST_WORDS = 10,
    AMPLE_WORDS = 36,
    GUTTER = 2,
    BATCH_BYTES = 4 << 20
};

/* The text's length, if that is its width and it needs no change; else SIZE_MAX. */
static size_t plain_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return text[length] ? SIZE_MAX : length;
}

static size_t width_of(const char *text)
{
    size_t length = plain_length(text);
    return length == SIZE_MAX ? gt_text_width(text) : length;
}

static void add_text(gt_bytes *texts, const char *text)
{
    gt_bytes_add(texts, text, strlen(text) + 1);
}

static void add_words(const gt_grid *grid, gt_bytes *texts, const char *text)
{
    size_t room = grid->for_people ? GT_PAGE_WIDTH : SIZE_MAX - 1;
    char *changed = plain_length(text) <= room ? NULL : gt_printable(text, room);
    add_text(texts, changed ? changed : text);
    free(changed);
}

static void add_cells(const gt_grid *grid, gt_bytes *texts, const gt_cell *cells)
{
    for (size_t c = 0; c < grid->count; c++) {
        gt_unit unit = grid->headings[c].unit;
        if (!cells[c].is_known)
            add_text(texts, grid->for_people && unit != GT_WORDS ? "-" : "");
        else if (unit == GT_WORDS)
            add_words(grid, texts, cells[c].text);
        else
            add_text(texts, gt_cell_label(unit, cells[c], grid->for_people).text);
    }
}

static void begin_columns(gt_grid *grid)
{
    if (grid->columns)
        return;
    grid->columns = gt_alloc(grid->count, sizeof *grid->columns);
    for (size_t c = 0; c < grid->count; c++)
        grid->columns[c].width = gt_text_width(grid->titles[c]);
}

/* Of the row that has just been added to `texts`, from byte `first` on. */
static void note_shown(gt_grid *grid, size_t first)
{
    const char *text = (const char *)grid->texts.items + first;
    for (size_t c = 0; c < grid->count; c++, text += strlen(text) + 1) {
        gt_grid_column *column = &grid->columns[c];
        column->width = (size_t)gt_max((int64_t)column->width, (int64_t)width_of(text));
        column->has_values =
            column->has_values || strcmp(text, grid->headings[c].unit == GT_WORDS ? "" : "-") != 0;
    }
    grid->shown++;
    if (grid->texts.count >= BATCH_BYTES) {
        gt_push(&grid->batches, gt_spool_add(&grid->spool, grid->texts.items, grid->texts.count));
        grid->texts.count = 0;
    }
}

static int by_position(const void *a, const void *b)
{
    return GT_ORDER(((const gt_grid_row *)a)->position, ((const gt_grid_row *)b)->position);
}

static int by_weight(const void *left, const void *right)
{
    const gt_grid_row *a = left, *b = right;
    return a->weight != b->weight ? GT_ORDER(b->weight, a->weight) : by_position(a, b);
}

static const gt_heading *weight_heading(const gt_grid *grid)
{
    for (size_t c = 0; c < grid->count && grid->for_people; c++)
        if (grid->headings[c].is_weight)
            return &grid->headings[c];
    return NULL;
}

static void keep_heaviest(gt_grid *grid)
{
    gt_sort(&grid->rivals, by_weight);
    while (grid->rivals.count > ROWS_OF_MANY)
        free(grid->rivals.items[--grid->rivals.count].texts.items);
    grid->least_weight = grid->rivals.items[ROWS_OF_MANY - 1].weight;
    gt_sort(&grid->rivals, by_position);
}

static void add_rival(gt_grid *grid, const gt_cell *cells)
{
    gt_grid_row row = {.position = grid->offered};
    for (size_t c = 0; c < grid->count; c++)
        if (grid->headings[c].is_weight)
            row.weight = cells[c].is_known ? gt_cell_whole(cells[c]) : GT_NEVER;
    if (grid->rivals.count < grid->offered && row.weight <= grid->least_weight)
        return;
    add_cells(grid, &row.texts, cells);
    gt_push(&grid->rivals, row);
    if (grid->rivals.count > ALL_ROWS_UP_TO)
        keep_heaviest(grid);
}

void gt_grid_add(gt_grid *grid, const gt_cell *cells)
{
    begin_columns(grid);
    if (weight_heading(grid)) {
        add_rival(grid, cells);
    } else {
        size_t first = grid->texts.count;
        add_cells(grid, &grid->texts, cells);
        note_shown(grid, first);
    }
    grid->offered++;
}

static void show_rivals(gt_grid *grid)
{
    if (grid->rivals.count && grid->rivals.count < grid->offered)
        keep_heaviest(grid);
    for (size_t r = 0; r < grid->rivals.count; r++) {
        gt_bytes texts = grid->rivals.items[r].texts;
        size_t first = grid->texts.count;
        gt_bytes_add(&grid->texts, texts.items, texts.count);
        note_shown(grid, first);
        free(texts.items);
    }
    free(grid->rivals.items);
}

static size_t line_width(const gt_grid *grid, size_t widest_words)
{
    size_t total = 0;
    for (size_t c = 0; c < grid->count; c++)
        if (grid->columns[c].width)
            total += GUTTER +
                     (grid->headings[c].unit == GT_WORDS && grid->columns[c].width > widest_words
                          ? widest_words
                          : grid->columns[c].width);
    return total - GUTTER;
}

/* Takes the first name off a list. Returns its column, or `count`. */
static size_t take_column(const gt_grid *grid, const char **names)
{
    size_t length = strcspn(*names, "|"), c = 0;
    while (c < grid->count &&
           (strncmp(grid->headings[c].name, *names, length) != 0 || grid->headings[c].name[length]))
        c++;
    *names += length + ((*names)[length] == '|');
    return c;
}

/* Gives those columns no width. Returns how many of them have values. */
static size_t drop_spare_columns(gt_grid *grid)
{
    for (const char *names = grid->optional; names && *names;) {
        size_t c = take_column(grid, &names);
        if (c < grid->count && !grid->columns[c].has_values)
            grid->columns[c].width = 0;
    }
    size_t dropped = 0;
    for (const char *names = grid->spare;
         names && *names && line_width(grid, AMPLE_WORDS) > GT_PAGE_WIDTH;) {
        size_t c = take_column(grid, &names);
        if (c < grid->count && grid->columns[c].width) {
            grid->columns[c].width = 0;
            dropped++;
        }
    }
    return dropped;
}

static void fit_page(gt_grid *grid)
{
    for (;;) {
        size_t widest = grid->count;
        for (size_t c = 0; c < grid->count; c++)
            if (grid->headings[c].unit == GT_WORDS &&
                (widest == grid->count || grid->columns[c].width > grid->columns[widest].width))
                widest = c;
        if (line_width(grid, SIZE_MAX) <= GT_PAGE_WIDTH || widest == grid->count ||
            grid->columns[widest].width <= NARROWEST_WORDS)
            return;
        grid->columns[widest].width--;
    }
}

/* Of "pack at halo.f90:88" the place is kept, since it finds the rest. */
static char *cut_to(const char *text, size_t width)
{
    const char *place = strstr(text, " at ");
    if (gt_text_width(text) <= width || !place || !strchr(place, ':') ||
        gt_text_width(place) + NARROWEST_WORDS > width)
        return gt_printable(text, width);
    char *head = gt_format("%.*s", (int)(place - text), text);
    char *cut = gt_printable(head, width - gt_text_width(place));
    gt_append(&cut, "%s", place);
    free(head);
    return cut;
}

static void put_spaces(size_t count)
{
    while (count--)
        putchar_unlocked(' ');
}

/* Returns where the next row's texts begin. */
static const char *print_line(const gt_grid *grid, const char *texts)
{
    size_t owed = 0; /* spaces are printed only before something, so that no line ends in them */
    for (size_t c = 0; c < grid->count; c++, texts += strlen(texts) + 1) {
        size_t width = grid->columns[c].width, length = plain_length(texts);
        if (!width)
            continue;
        char *cut = length <= width ? NULL : cut_to(texts, width);
        const char *text = cut ? cut : texts;
        size_t padding = width - (cut ? gt_text_width(cut) : length);
        size_t before = grid->headings[c].unit == GT_WORDS ? 0 : padding;
        if (!grid->for_people) {
            putchar_unlocked('|');
            put_spaces(1 + before);
            fputs_unlocked(text, stdout);
            put_spaces(padding - before + 1);
        } else if (*text) {
            put_spaces(owed + before);
            fputs_unlocked(text, stdout);
            owed = padding - before + GUTTER;
        } else {
            owed += padding + GUTTER;
        }
        free(cut);
    }
    puts(grid->for_people ? "" : "|");
    return texts;
}

static void print_lines(const gt_grid *grid, const gt_bytes *texts)
{
    for (size_t at = 0; at < texts->count;)
        at = (size_t)((const uint8_t *)print_line(grid, (const char *)texts->items + at) -
                      texts->items);
}

static void print_rule(const gt_grid *grid)
{
    if (grid->for_people)
        return;
    for (size_t c = 0; c < grid->count; c++)
        for (size_t i = 0; i < grid->columns[c].width + 3; i++)
            putchar(i ? '-' : '+');
    puts("+");
}

static void print_table(const gt_grid *grid)
{
    gt_bytes texts = {0};
    for (size_t c = 0; c < grid->count; c++)
        add_text(&texts, grid->titles[c]);
    print_rule(grid);
    print_lines(grid, &texts);
    print_rule(grid);
    if (grid->batches.count && gt_prints_to_file())
        gt_progress_begin("writing the table", grid->batches.count);
    for (size_t i = 0; i < grid->batches.count; i++) {
        gt_extent batch = grid->batches.items[i];
        texts.count = 0;
        gt_spool_read(&grid->spool, batch, gt_bytes_extend(&texts, batch.count));
        print_lines(grid, &texts);
        gt_progress_add(1);
    }
    gt_progress_end();
    print_lines(grid, &grid->texts);
    if (grid->shown)
        print_rule(grid);
    free(texts.items);
}

void gt_grid_print(gt_grid *grid)
{
    begin_columns(grid);
    show_rivals(grid);
    size_t dropped = grid->for_people ? drop_spare_columns(grid) : 0;
    if (grid->for_people)
        fit_page(grid);
    if (grid->shown || !grid->for_people)
        print_table(grid);
    if (grid->shown < grid->offered)
        printf("These are the %zu of %zu rows with the most %s; -f table or -f csv gives all.\n",
               grid->shown, grid->offered, grid->titles[weight_heading(grid) - grid->headings]);
    else if (dropped && grid->shown)
        printf("-f table or -f csv gives %zu more column%s.\n", dropped, dropped == 1 ? "" : "s");
    gt_spool_free(&grid->spool);
    free(grid->batches.items);
    free(grid->texts.items);
    free(grid->columns);
}
