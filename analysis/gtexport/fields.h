/* An event's details under the names that all formats give them. What is unknown is left out. */
#ifndef GT_GTEXPORT_FIELDS_H
#define GT_GTEXPORT_FIELDS_H

#include "analysis/gtexport/events.h"
#include "analysis/gtexport/names.h"

/* A word lasts, and there are few; a text may differ in every event. */
typedef enum {
    GT_HOLDS_INT32,
    GT_HOLDS_UINT32,
    GT_HOLDS_INT64,
    GT_HOLDS_WORD,
    GT_HOLDS_TEXT
} gt_content;

typedef enum {
#define GT_FIELD(id, name, content) GT_ITS_##id,
#include "analysis/gtexport/fields.def"
#undef GT_FIELD
    GT_FIELDS
} gt_field;

typedef struct {
    const char *name;
    gt_content content;
} gt_field_info;

extern const gt_field_info gt_fields[GT_FIELDS];

/* Of a word or text, `text` is neither empty nor escaped; of a number it is NULL. */
typedef struct {
    gt_field field;
    int64_t number;
    const char *text;
} gt_value;

typedef struct {
    size_t count;
    gt_value items[GT_FIELDS];
} gt_values;

/* With the place, they include the thread, GPU and stream, which a track shows by itself. */
typedef enum { GT_WITHOUT_PLACE, GT_WITH_PLACE } gt_detail;

void gt_describe(const gt_events *events, const gt_event *event, gt_detail detail,
                 gt_values *values);
void gt_values_free(gt_values *values);

/* As JSON, for which `names` must escape. */
void gt_put_value(FILE *out, gt_names *names, const gt_value *value);

/* The parts of an MPI call as gtstats -r mpi_wait_sum counts them; GT_UNKNOWN if it does not. */
typedef struct {
    int64_t wait_ns, error_ns, unmatched_ns;
} gt_waiting;

gt_waiting gt_waiting_of(const gt_rank_row *rank, const gt_call_row *call);

/* Of a system call or an OpenMP construct; empty if it is not known. */
const char *gt_type_of(const gt_event *event);

/* How a rank ended, and what it lacks. The caller frees it. */
char *gt_ending_note(const gt_query *query, const gt_rank_row *rank);

#endif
