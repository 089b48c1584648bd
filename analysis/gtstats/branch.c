#include "analysis/gtstats/branch.h"

#include "analysis/each_rank.h"

#include <pthread.h>
#include <stdarg.h>
#include <string.h>

/* A report may fill a few sorters for each rank. */
enum { MOST_WORKERS = 12 };

static gt_sheet *root_of(const gt_request *request)
{
    return request->sheet->root ? request->sheet->root : request->sheet;
}

void gt_add_row(const gt_request *request, const gt_cell *cells)
{
    gt_sheet *sheet = request->sheet;
    if (!sheet->root)
        sheet->print(request, cells);
    for (size_t c = 0; sheet->root && c < sheet->report->heading_count; c++) {
        gt_cell copy = cells[c];
        copy.text = copy.text ? gt_strdup(copy.text) : NULL;
        gt_push(&sheet->held, copy);
    }
}

void gt_add_finding(const gt_request *request, const char *format, ...)
{
    if (!request->wants_finding)
        return;
    va_list args;
    va_start(args, format);
    gt_push(&request->sheet->findings, gt_format_list(format, args));
    va_end(args);
}

void gt_add_caveat(const gt_request *request, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = gt_format_list(format, args);
    va_end(args);
    gt_pool_intern(&request->sheet->caveats, text, strlen(text));
    free(text);
}

const char *gt_keep_text(const gt_request *request, const char *text, size_t length)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    gt_map *texts = &root_of(request)->texts;
    const char *found = NULL;
    uint64_t hash = gt_hash_text(text, length);
    pthread_mutex_lock(&lock);
    for (texts->value_size = sizeof(char *); !found; hash++) {
        char **kept = gt_map_put(texts, hash);
        if (!*kept)
            *kept = gt_format("%.*s", (int)length, text);
        if (strncmp(*kept, text, length) == 0 && strlen(*kept) <= length)
            found = *kept;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

gt_request gt_branch_off(const gt_request *request)
{
    gt_request branch = *request;
    branch.sheet = gt_alloc(1, sizeof *branch.sheet);
    *branch.sheet = (gt_sheet){request->sheet->report, .root = root_of(request)};
    return branch;
}

void gt_branch_join(const gt_request *request, gt_request *branch)
{
    gt_sheet *own = branch->sheet;
    for (size_t at = 0; at < own->held.count; at += own->report->heading_count)
        gt_add_row(request, own->held.items + at);
    for (uint32_t i = 0; i < own->caveats.starts.count; i++)
        gt_add_caveat(request, "%s", gt_pool_text(&own->caveats, i));
    gt_sheet_free(own);
    free(own);
}

void gt_sheet_free(gt_sheet *sheet)
{
    size_t position = 0;
    for (char **text; (text = gt_map_next(&sheet->texts, &position));)
        free(*text);
    for (size_t i = 0; i < sheet->findings.count; i++)
        free(sheet->findings.items[i]);
    for (size_t i = 0; i < sheet->held.count; i++)
        free((char *)sheet->held.items[i].text);
    gt_map_clear(&sheet->texts);
    gt_pool_clear(&sheet->caveats);
    free(sheet->findings.items);
    free(sheet->held.items);
}

typedef struct {
    const gt_request *request;
    void (*work)(const gt_request *request, const gt_rank_row *rank);
} job;

static void work_on_rank(void *context, const gt_rank_row *rank, void *branch)
{
    const job *of = context;
    *(gt_request *)branch = gt_branch_off(of->request);
    of->work(branch, rank);
}

static void take_rank(void *context, const gt_rank_row *rank, void *branch)
{
    gt_request request = *((const job *)context)->request;
    gt_query alone = *request.query;
    alone.only = rank;
    request.query = &alone;
    gt_branch_join(&request, branch);
}

void gt_report_each_rank(const gt_request *request,
                         void (*work)(const gt_request *request, const gt_rank_row *rank))
{
    const gt_sheet *root = root_of(request);
    gt_each_rank(request->query, &(gt_rank_job){root->hides_progress ? NULL : root->report->name,
                                                work_on_rank, take_rank, &(job){request, work},
                                                sizeof(gt_request), .most_workers = MOST_WORKERS});
}
