/* What a report of gtstats is, and what it may ask of the command.
 *
 * A report is one file, named as users type it, that defines `const gt_report gt_NAME`, and a line
 * in its folder's reports.def. It only hands over rows. Formats, files, --by-rank, and saying why
 * there is no data or that some is missing are the command's business.
 *
 * A report that adds up events names a gatherer (gather.h), and `run` then finds them added up. It
 * may run for several ranks at once, so it has no state of its own. */
#ifndef GT_GTSTATS_REPORT_H
#define GT_GTSTATS_REPORT_H

#include "analysis/scan.h"

/* What may follow a report's name: `:nvtx-name`, `:base`, `:mangled` and `:rows=N`. */
enum { GT_ARG_NVTX_NAME = 1, GT_ARG_BASE = 2, GT_ARG_MANGLED = 4, GT_ARG_ROWS = 8 };

typedef struct {
    /* With --by-rank a report runs once for each rank, which is then the only chosen one. */
    const gt_query *query;
    unsigned arguments;
    int64_t rows;       /* `:rows=N`, or else the report's default */
    bool wants_finding; /* the output is for people, and of all ranks together */
    struct gt_sheet *sheet;
    bool is_for_people;     /* also with --by-rank, which has no finding */
    struct gt_tally *tally; /* what its gatherer has added up; not finished */
} gt_request;

typedef enum {
    GT_OVER_RANKS,   /* takes all ranks together, unless --by-rank is given */
    GT_ACROSS_RANKS, /* compares ranks, so --by-rank does not apply */
    GT_PER_RANK      /* its rows name their ranks anyway */
} gt_rank_use;

typedef struct {
    const char *name, *older_name; /* the second may be NULL */
    const char *title;             /* one short line */
    const char *help;              /* lines of up to 96 columns, each ended by a newline */
    unsigned arguments;            /* that it takes */
    int64_t default_rows;
    bool is_default; /* printed without -r, if it has rows */
    gt_rank_use ranks;
    bool
        is_folded; /* its rows are a stack and a count, which `column` gives as flame graphs take */
    /* To explain an empty or partial table: */
    const char *subject; /* what it lists, to follow "no": "CUDA kernel" */
    unsigned collectors; /* all that it needs: GT_COLLECT_CUDA and the like */
    unsigned extras;     /* if not 0, it needs one of these: GT_CUDA_ALLOCATIONS and the like */
    const gt_heading *headings;
    size_t heading_count;
    const char *spare;                  /* see gt_printer_spare; NULL for "StdDev|Min" */
    bool is_long;                       /* it has a row for each event */
    const struct gt_gatherer *gatherer; /* or NULL */
    void (*run)(const gt_request *request);
} gt_report;

#define GT_HEADINGS(array) .headings = (array), .heading_count = GT_COUNT(array)

/* A cell for each heading. Their texts need not last. */
void gt_add_row(const gt_request *request, const gt_cell *cells);

/* A paragraph that people get above the table, whenever it is given. */
void gt_add_finding(const gt_request *request, const char *format, ...) GT_PRINTF(2);

/* A line on stderr about what the table lacks, said once however often it is given. If the table
 * stays empty, it is not claimed that nothing happened. */
void gt_add_caveat(const gt_request *request, const char *format, ...) GT_PRINTF(2);

/* A copy of the first `length` bytes that lasts as long as the report runs. Equal texts get the
 * same pointer. */
const char *gt_keep_text(const gt_request *request, const char *text, size_t length);

/* Calls `work` for each chosen rank, on all cores. The rows and caveats that it adds through the
 * request that it is given come in order of rank. */
void gt_report_each_rank(const gt_request *request,
                         void (*work)(const gt_request *request, const gt_rank_row *rank));

#endif
