/* What a format is given. To add one, write its function in formats/ and its row in
 * trace/exports.def.
 *
 * A format that lists events takes them from events.h, with their columns from fields.h. One that
 * draws them takes them from tracks/layout.h. Users' text goes through names.h. Any failure ends
 * the command, and leaves no file behind. */
#ifndef GT_GTEXPORT_EXPORT_H
#define GT_GTEXPORT_EXPORT_H

#include "analysis/query.h"
#include "util/outfile.h"

typedef struct {
    const gt_query *query;
    const char *path;   /* "-" for stdout */
    const char *source; /* the inputs and the flags that narrowed them */
} gt_export;

#define GT_EXPORT(name, ...) void gt_export_##name(const gt_export *export);
#include "trace/exports.def"
#undef GT_EXPORT

#endif
