/* Turns events into rows of the database, a file for each family of tables. */
#ifndef GT_GTEXPORT_ROWS_H
#define GT_GTEXPORT_ROWS_H

#include "analysis/gtexport/sqlite/ids.h"

typedef struct {
    gt_database *database;
    const gt_events *events;
    gt_ids ids;
    gt_map short_names; /* StringIds, by the timeline's number for a kernel's name */
    gt_map domains;     /* domainIds */
    gt_map announced;   /* the domains and categories that the rank at hand has rows for */
} gt_rows;

void gt_add_cuda_enums(gt_database *database);
void gt_add_cuda_call(gt_rows *to, const gt_event *event);
void gt_add_work(gt_rows *to, const gt_event *event);
void gt_add_paging(gt_rows *to, const gt_event *event);
void gt_add_allocation(gt_rows *to, const gt_event *event);

void gt_add_nvtx_enums(gt_database *database);
void gt_add_range(gt_rows *to, const gt_event *event);

void gt_add_mpi_call(gt_rows *to, const gt_event *event);

#define GT_START_AND_END(event)                                                                    \
    gt_number((event)->start_ns), gt_number((event)->start_ns + (event)->duration_ns)

static inline gt_cell gt_unless_zero(int64_t number)
{
    return gt_number_if(number != 0, number);
}

static inline gt_cell gt_text_of(const gt_rows *to, uint32_t string)
{
    return gt_words(gt_query_string(to->events->query, string));
}

static inline gt_cell gt_note_of(const gt_rows *to, const gt_event *event)
{
    return gt_words(gt_event_is_unfinished(to->events, event) ? "unfinished" : NULL);
}

#endif
