/* The reports of gtanalyze, a file each. */
#ifndef GT_GTANALYZE_REQUEST_H
#define GT_GTANALYZE_REQUEST_H

#include "analysis/window.h"

typedef struct {
    gt_query query;
    gt_interval window;
    char *inputs; /* as a shell takes them, for the commands that a finding suggests */
} gt_request;

/* As gt_query_open. Only if `takes_any_time` may --from and --to lie outside the job's window. */
gt_request gt_request_open(char *const *paths, int count, bool takes_any_time);
void gt_request_close(gt_request *request);

void gt_print_critical_path(const gt_request *request);

/* `range` is NULL to find the steps from the kernels and collectives. */
void gt_print_steps(const gt_request *request, const char *range);

/* The first exits after one line if a scenario is misspelt. */
void gt_check_scenario(const char *text);
void gt_print_what_if(const gt_request *request, char *const *scenarios, size_t count);

void gt_print_diff(const gt_request *before, const gt_request *after);

/* From the start of the window to its end, less what the flags leave out. */
int64_t gt_run_time(const gt_request *request);

/* For people: says so if much of the window is start-up or shutdown. */
void gt_tell_phase(const gt_request *request);

/* Exits after one line if the timeline cannot be replayed. */
void gt_need_dependencies(const gt_request *request);

#endif
