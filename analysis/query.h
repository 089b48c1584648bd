/* What every report is asked about: a timeline, some of its ranks and a window. */
#ifndef GT_ANALYSIS_QUERY_H
#define GT_ANALYSIS_QUERY_H

#include "analysis/printer.h"
#include "trace/source.h"
#include "util/number.h"
#include "util/options.h"
#include "util/ranks.h"

typedef struct {
    gt_source *timeline;
    gt_style style;
    gt_rank_row *ranks; /* all that were recorded */
    size_t rank_count;
    const gt_rank_row **by_host;    /* the same, by host and then by rank */
    GT_VECTOR(gt_rank_span) chosen; /* --ranks; empty for all */
    const gt_rank_row *only;        /* if not NULL, the one chosen rank */
    gt_interval job_window;         /* see window.h */
    gt_interval limits;             /* --from and --to */
    uint32_t range;                 /* --range as a string number, or 0 */
    bool is_narrowed;               /* by any of those three */
    bool is_captured_only;          /* windows leave out the times when capture was off */
} gt_query;

/* -f, --ranks, --from, --to, --range and --job. */
extern const gt_option gt_query_options[];

/* The same without -f, for a command that has its own. */
#define GT_QUERY_OPTIONS_BUT_FORMAT (gt_query_options + 1)

/* After the options were parsed. Exits, after one line, on bad usage or input. */
void gt_query_open(gt_query *query, char *const *paths, int count);
void gt_query_close(gt_query *query);

/* The inputs and the flags that narrow them, to be typed after another command. The caller frees
 * it. */
char *gt_query_as_words(char *const *paths, int count);

/* The same without --ranks, --from and --to. */
char *gt_inputs_as_words(char *const *paths, int count);

bool gt_query_has_rank(const gt_query *query, int rank);

/* The next chosen rank after `rank`, which is NULL at first; NULL after the last. */
const gt_rank_row *gt_query_next_rank(const gt_query *query, const gt_rank_row *rank);

/* NULL if it was not recorded. */
const gt_rank_row *gt_query_find_rank(const gt_query *query, int rank);

/* The recorded ranks of a host, in order. */
const gt_rank_row *const *gt_ranks_of_host(const gt_query *query, uint32_t host, size_t *count);

/* The string number of a range's name, or `domain:name`. If there is none, the first returns 0, and
 * the second exits after one line. */
uint32_t gt_query_find_range(const gt_query *query, const char *name);
uint32_t gt_query_need_range(const gt_query *query, const char *name);

/* Of the ranges' names and the NULL-terminated `others`, which may be NULL. It reads all ranges. */
gt_suggestion gt_query_nearest_range(const gt_query *query, const char *name,
                                     const char *const *others);

/* Whether the collector was asked for, and whether it ran. */
bool gt_rank_requested(const gt_query *query, const gt_rank_row *rank, unsigned collector);
bool gt_rank_collected(const gt_query *query, const gt_rank_row *rank, unsigned collector);

/* Which of the collectors that look into the host's own time ran. */
unsigned gt_rank_insight(const gt_query *query, const gt_rank_row *rank);

/* Why it has no data, or less; NULL if the trace does not say. Not for CUDA, NVTX and MPI. The
 * caller frees it. */
char *gt_collector_note(const gt_query *query, const gt_rank_row *rank, unsigned collector);

/* The same for why functions have no names. */
char *gt_symbols_note(const gt_query *query, const gt_rank_row *rank);

/* False if its trace was cut short or is still being written. */
bool gt_rank_has_ended(const gt_query *query, const gt_rank_row *rank);

/* Whether the program of every rank exited by itself, with whatever status. */
bool gt_job_has_exited(const gt_query *query);

static inline const char *gt_query_string(const gt_query *query, uint32_t number)
{
    return gt_source_string(query->timeline, number);
}

/* By itself, with whatever status. */
static inline bool gt_rank_has_exited(const gt_query *query, const gt_rank_row *rank)
{
    return gt_begins_with(gt_query_string(query, rank->ended), "exit");
}

static inline bool gt_rank_is_running(const gt_query *query, const gt_rank_row *rank)
{
    return strcmp(gt_query_string(query, rank->ended), "running") == 0;
}

#endif
