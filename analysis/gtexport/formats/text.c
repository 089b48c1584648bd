/* A line for each event, with tabs between its parts and JSON's quotes around any text. */
#include "analysis/gtexport/export.h"
#include "analysis/gtexport/fields.h"
#include "trace/synthetic.h"

#include <inttypes.h>

typedef struct {
    gt_outfile file;
    gt_names names;
} writer;

static void write_line(void *context, const gt_events *events, const gt_event *event)
{
    writer *to = context;
    FILE *out = to->file.stream;
    fprintf(out, "%" PRId64 "\t", event->start_ns);
    if (!gt_event_is_instant(event))
        fprintf(out, "%" PRId64, event->duration_ns);
    fprintf(out, "\t%d\t%s\t\"%s\"", event->rank, gt_event_kind_names[event->kind],
            gt_names_escape(&to->names, event->name));
    gt_values values;
    gt_describe(events, event, GT_WITH_PLACE, &values);
    for (const gt_value *value = values.items; value < values.items + values.count; value++) {
        putc('\t', out);
        fputs(gt_fields[value->field].name, out);
        putc('=', out);
        gt_put_value(out, &to->names, value);
    }
    gt_values_free(&values);
    putc('\n', out);
    gt_outfile_check(&to->file);
}

void gt_export_text(const gt_export *export)
{
    writer to = {gt_outfile_open(export->path), gt_names_create(GT_IN_JSON)};
    fputs("# start_ns\tduration_ns\trank\tkind\tname\tfield=value...\n", to.file.stream);
    const char *synthetic = gt_synthetic_label(export->query->timeline);
    if (synthetic)
        fprintf(to.file.stream, "# " GT_SYNTHETIC_WORDS "\n", synthetic);
    gt_visit_events(export->query, write_line, &to);
    gt_outfile_finish(&to.file);
    gt_names_free(&to.names);
}
