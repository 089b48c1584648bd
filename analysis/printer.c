#include "analysis/printer.h"

#include "analysis/escape.h"
#include "analysis/grid.h"
#include "analysis/html.h"
#include "util/streams.h"
#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const gt_style_names[] = {"column", "table", "csv",    "tsv",
                                      "json",   "hdoc",  "htable", NULL};

struct gt_printer {
    gt_style style;
    gt_grid grid; /* has the headings and titles, whatever the style */
    size_t rows;
};

/* These write while the row's lock on stdout is held. */
static void put_text(const char *text)
{
    while (*text)
        putchar_unlocked(*text++);
}

static void put_words(const char *text, gt_style style)
{
    bool is_quoted = style == GT_AS_JSON || strpbrk(text, style == GT_AS_CSV ? "\",;" : "\"");
    put_text(is_quoted ? "\"" : "");
    /* A spreadsheet would run it as a formula, also after spaces if it trims them. */
    if (style != GT_AS_JSON && strspn(text + strspn(text, " "), "=+-@"))
        put_text("'");
    gt_put_escaped(stdout, text, style == GT_AS_JSON ? GT_IN_JSON : GT_IN_CSV);
    put_text(is_quoted ? "\"" : "");
}

static void put_cell(gt_style style, gt_unit unit, const gt_cell *cell)
{
    const char *quote = unit == GT_ADDRESS && style == GT_AS_JSON ? "\"" : "";
    if (!cell->is_known) {
        put_text(style == GT_AS_JSON ? "null" : "");
    } else if (unit == GT_WORDS) {
        put_words(cell->text, style);
    } else {
        put_text(quote);
        put_text(gt_cell_label(unit, *cell, false).text);
        put_text(quote);
    }
}

static const char *separator(gt_style style, size_t column)
{
    return !column ? "" : style == GT_AS_TSV ? "\t" : style == GT_AS_CSV ? "," : ", ";
}

static bool is_html(gt_style style)
{
    return style == GT_AS_HDOC || style == GT_AS_HTABLE;
}

gt_printer *gt_printer_begin(gt_style style, const gt_heading *headings, size_t count)
{
    gt_printer *printer = gt_alloc(1, sizeof *printer);
    printer->style = style;
    printer->grid =
        (gt_grid){.for_people = style == GT_AS_COLUMN, .headings = headings, .count = count};
    char **titles = printer->grid.titles = gt_alloc(count, sizeof *titles);
    for (size_t c = 0; c < count; c++)
        titles[c] = gt_heading_title(&headings[c], style == GT_AS_COLUMN);
    for (size_t c = 0; c < count && (style == GT_AS_CSV || style == GT_AS_TSV); c++)
        printf("%s%s%s", separator(style, c), titles[c], c + 1 == count ? "\n" : "");
    if (style == GT_AS_HDOC)
        gt_html_begin_document();
    if (is_html(style))
        gt_html_begin_table(titles, count);
    return printer;
}

void gt_printer_spare(gt_printer *printer, const char *names)
{
    printer->grid.spare = names;
}

void gt_printer_optional(gt_printer *printer, const char *names)
{
    printer->grid.optional = names;
}

void gt_printer_row(gt_printer *printer, const gt_cell *cells)
{
    gt_style style = printer->style;
    gt_check_output();
    if (style == GT_AS_COLUMN || style == GT_AS_TABLE) {
        gt_grid_add(&printer->grid, cells);
        return;
    }
    if (is_html(style)) {
        gt_html_row(printer->grid.headings, cells, printer->grid.count);
        return;
    }
    flockfile(stdout);
    if (style == GT_AS_JSON)
        put_text(printer->rows++ ? ",\n{" : "[\n{");
    for (size_t c = 0; c < printer->grid.count; c++) {
        put_text(separator(style, c));
        if (style == GT_AS_JSON) {
            put_text("\"");
            fputs_unlocked(printer->grid.titles[c], stdout);
            put_text("\": ");
        }
        put_cell(style, printer->grid.headings[c].unit, &cells[c]);
    }
    put_text(style == GT_AS_JSON ? "}" : "\n");
    funlockfile(stdout);
}

void gt_printer_end(gt_printer *printer)
{
    if (printer->style == GT_AS_JSON)
        puts(printer->rows ? "\n]" : "[]");
    else if (printer->style == GT_AS_COLUMN || printer->style == GT_AS_TABLE)
        gt_grid_print(&printer->grid);
    else if (is_html(printer->style))
        gt_html_end_table();
    if (printer->style == GT_AS_HDOC)
        gt_html_end_document();
    for (size_t c = 0; c < printer->grid.count; c++)
        free(printer->grid.titles[c]);
    free(printer->grid.titles);
    free(printer);
}

void gt_print_indented(int indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = gt_format_list(format, args);
    va_end(args);
    size_t column = 0, room = GT_PAGE_WIDTH - (size_t)indent;
    char *rest = NULL;
    for (char *word = strtok_r(raw, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *text = gt_printable(word, room);
        size_t width = gt_text_width(text);
        bool wraps = column && column + 1 + width > room;
        printf("%s%*s%s", wraps ? "\n" : "", wraps || !column ? indent : 1, "", text);
        column = wraps || !column ? width : column + 1 + width;
        free(text);
    }
    putchar('\n');
    free(raw);
}

bool gt_prints_to_file(void)
{
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}
