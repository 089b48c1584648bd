#include "analysis/payload.h"

#include <inttypes.h>
#include <string.h>

gt_label gt_label_real(double value)
{
    gt_label label;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(label.text, sizeof label.text, "%.*g", digits, value);
        if (strtod(label.text, NULL) == value)
            break;
    }
    return label;
}

/* Quoted as in CSV where it could be taken for several fields. */
static void write_text(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, ";=\"") ? "\"" : "";
    fputs(quote, out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quote, out);
}

static void write_field(FILE *out, const gt_query *query, const gt_field_row *field)
{
    if (field->name) {
        write_text(out, gt_query_string(query, field->name));
        fputc('=', out);
    }
    if (field->type == GT_FIELD_SIGNED)
        fprintf(out, "%" PRId64, field->integer);
    else if (field->type == GT_FIELD_UNSIGNED)
        fprintf(out, "%" PRIu64, (uint64_t)field->integer);
    else if (field->type == GT_FIELD_REAL)
        fputs(gt_label_real(field->real).text, out);
    else
        write_text(out, gt_query_string(query, field->text));
}

char *gt_payload_text(const gt_query *query, const gt_range_row *range)
{
    if (!range->fields.count)
        return NULL;
    gt_cursor fields = gt_cursor_over(query->timeline, GT_TIMELINE_FIELDS, range->fields);
    char *text = NULL;
    size_t size = 0;
    FILE *out = gt_text_stream(&text, &size);
    for (const gt_field_row *field; (field = gt_cursor_next(&fields));) {
        write_field(out, query, field);
        fputs(fields.next < fields.end ? "; " : "", out);
    }
    fclose(out);
    return text;
}
