/* Writes users' text so that it stays text. Bytes that are not UTF-8 become U+FFFD. */
#ifndef GT_ANALYSIS_ESCAPE_H
#define GT_ANALYSIS_ESCAPE_H

#include <stdio.h>

/* Control characters become \u escapes in JSON, stay in a binary file, and read as \x0a or
 * \u202e in the others. */
typedef enum { GT_IN_JSON, GT_IN_CSV, GT_IN_MARKUP, GT_IN_LINE, GT_IN_BINARY } gt_syntax;

/* Without the quotes around it. Markup is the content of an HTML or XML element. */
void gt_put_escaped(FILE *out, const char *text, gt_syntax syntax);

/* With them. */
void gt_put_json_string(FILE *out, const char *text);

#endif
