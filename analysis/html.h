/* The formats hdoc and htable. */
#ifndef GT_ANALYSIS_HTML_H
#define GT_ANALYSIS_HTML_H

#include "analysis/units.h"

/* For the top of each document from now on. */
void gt_html_add_note(const char *text);

/* A document may hold several tables, each after a title. */
void gt_html_begin_document(void);
void gt_html_title(const char *title);
void gt_html_end_document(void);

void gt_html_begin_table(char *const *titles, size_t count);
void gt_html_row(const gt_heading *headings, const gt_cell *cells, size_t count);
void gt_html_end_table(void);

#endif
