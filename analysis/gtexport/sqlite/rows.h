/* Turns events into rows of the database, a file for each family of tables. */
#ifndef GT_GTEXPORT_SQLITE_ROWS_H
#define GT_GTEXPORT_SQLITE_ROWS_H

#include "analysis/gtexport/sqlite/ids.h"

typedef struct {
    gt_database *database;
    const gt_events *events;
    gt_ids ids;
    gt_map short_names; /* StringIds, by the timeline's number for a kernel's name */
    gt_map domains;     /* domainIds */
    gt_map announced;   /* the domains and categories that the rank at hand has rows for */
    gt_map callchains;  /* the ids of its stacks, in each table */
    int64_t last_callchain, last_sample;
} gt_rows;

void gt_add_cuda_enums(gt_database *database);
void gt_add_cuda_call(gt_rows *to, const gt_event *event);
void gt_add_work(gt_rows *to, const gt_event *event);
void gt_add_paging(gt_rows *to, const gt_event *event);
void gt_add_allocation(gt_rows *to, const gt_event *event);

void gt_add_nvtx_enums(gt_database *database);
void gt_add_range(gt_rows *to, const gt_event *event);

void gt_add_mpi_call(gt_rows *to, const gt_event *event);

void gt_add_host_enums(gt_database *database);
void gt_add_os_call(gt_rows *to, const gt_event *event);
void gt_add_sample(gt_rows *to, const gt_event *event);
void gt_add_descheduled(gt_rows *to, const gt_event *event);
void gt_add_openmp(gt_rows *to, const gt_event *event);

/* Adds its frames to that table, if the rank has not yet. NULL for no stack. */
gt_cell gt_callchain_id(gt_rows *to, gt_sql_table table, uint32_t stack);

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
