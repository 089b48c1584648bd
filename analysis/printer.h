/* Prints a table to stdout in any of the formats. Users' text stays text in all of them. */
#ifndef GT_ANALYSIS_PRINTER_H
#define GT_ANALYSIS_PRINTER_H

#include "analysis/units.h"

typedef enum {
    GT_AS_COLUMN,
    GT_AS_TABLE,
    GT_AS_CSV,
    GT_AS_TSV,
    GT_AS_JSON,
    GT_AS_HDOC,
    GT_AS_HTABLE
} gt_style;

/* In the order of gt_style, and ended by NULL. */
extern const char *const gt_style_names[];

/* Output for people fits this many columns. */
enum { GT_PAGE_WIDTH = 100 };

typedef struct gt_printer gt_printer;

/* `headings` must last until gt_printer_end. */
gt_printer *gt_printer_begin(gt_style style, const gt_heading *headings, size_t count);
void gt_printer_row(gt_printer *printer, const gt_cell *cells);

/* Names, as "A|B", the columns that people can do without if the page is too narrow, the least
 * needed first. */
void gt_printer_spare(gt_printer *printer, const char *names);

/* Names in the same way those that people do not get if no row has a value there. */
void gt_printer_optional(gt_printer *printer, const char *names);

/* For people: prints a paragraph, wrapped to the page. It comes before a table that is still open.
 */
void gt_print_indented(int indent, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define gt_print_paragraph(...) gt_print_indented(0, __VA_ARGS__)

/* The same, set apart from the table that follows. */
#define gt_print_finding(...) (gt_print_paragraph(__VA_ARGS__), gt_print_paragraph("%s", ""))

/* Prints what is held back, and frees the printer. */
void gt_printer_end(gt_printer *printer);

/* Whether stdout is a file, so that progress cannot get into what is printed. */
bool gt_prints_to_file(void);

#endif
