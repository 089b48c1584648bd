#include "analysis/html.h"

#include "analysis/escape.h"
#include "util/memory.h"

static GT_VECTOR(char *) notes;

static void put_element(const char *opening, const char *text, const char *closing)
{
    fputs(opening, stdout);
    gt_put_escaped(stdout, text, GT_IN_MARKUP);
    puts(closing);
}

void gt_html_add_note(const char *text)
{
    gt_push(&notes, gt_format("Note: %s.", text));
}

void gt_html_begin_document(void)
{
    puts("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n  <meta charset=\"UTF-8\">\n"
         "  <title>gtwrap report</title>\n</head>\n<body>");
    for (size_t i = 0; i < notes.count; i++)
        put_element("<p>", notes.items[i], "</p>");
}

void gt_html_title(const char *title)
{
    put_element("<h1>", title, "</h1>");
}

void gt_html_end_document(void)
{
    puts("</body>\n</html>");
}

void gt_html_begin_table(char *const *titles, size_t count)
{
    puts("<table>\n  <thead>\n    <tr>");
    for (size_t c = 0; c < count; c++)
        put_element("      <th>", titles[c], "</th>");
    puts("    </tr>\n  </thead>\n  <tbody>");
}

void gt_html_row(const gt_heading *headings, const gt_cell *cells, size_t count)
{
    puts("    <tr>");
    for (size_t c = 0; c < count; c++)
        if (cells[c].is_known && headings[c].unit != GT_WORDS)
            put_element("      <td>", gt_cell_label(headings[c].unit, cells[c], false).text,
                        "</td>");
        else
            put_element("      <td>", cells[c].is_known ? cells[c].text : "", "</td>");
    puts("    </tr>");
}

void gt_html_end_table(void)
{
    puts("  </tbody>\n</table>");
}
