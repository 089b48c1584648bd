#include "merge/absent.h"

#include "util/text.h"

#include <limits.h>
#include <string.h>

enum { MOST_FILES_NAMED = 8 };

/* A line for each file. The caller frees it. */
static char *list_left_out(const gt_job *job)
{
    GT_VECTOR(char) text = {0};
    for (size_t i = 0; i < job->left_out.count; i++) {
        char *line = gt_printable(job->left_out.items[i], PATH_MAX);
        for (const char *c = line; *c; c++)
            gt_push(&text, *c);
        gt_push(&text, '\n');
        free(line);
    }
    gt_push(&text, '\0');
    return text.items;
}

void gt_absent_describe(const gt_job *job, gt_sink *sink)
{
    int64_t size = -1; /* a rank that died before MPI_Init may not know it */
    for (size_t i = 0; i < job->inputs.count; i++)
        size = gt_max(size, gt_facts_number(&job->inputs.items[i].facts, "size", -1));
    gt_sink_set_number(sink, "size", size);
    char *left_out = list_left_out(job);
    if (*left_out)
        gt_sink_set_text(sink, "left_out", left_out);
    free(left_out);
}

static void tell_left_out(const char *lines)
{
    size_t count = 0;
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        if (++count <= MOST_FILES_NAMED)
            gt_say("left out: %.*s", (int)(end - lines), lines);
    if (count > MOST_FILES_NAMED)
        gt_say("left out: %zu more files; the timeline's attribute left_out lists all",
               count - MOST_FILES_NAMED);
}

static void tell_missing_ranks(gt_source *timeline)
{
    size_t count = 0;
    gt_rank_row *ranks = gt_source_load(timeline, GT_TIMELINE_RANKS, &count);
    int64_t size = gt_facts_number(gt_source_facts(timeline), "size", -1), next = 0, missing = 0;
    gt_rank_list list = {0};
    for (size_t i = 0; count && i <= count; i++) {
        int64_t present = i < count ? ranks[i].rank : gt_min(size, INT_MAX);
        if (present > next) {
            gt_rank_list_add(&list, (int)next, (int)present - 1);
            missing += present - next;
        }
        next = present + 1;
    }
    char *all = gt_rank_list_take(&list), *text = gt_printable(all, 200);
    if (missing)
        gt_say("no trace for rank%s %s; MPI time with %s counts as unmatched",
               missing > 1 ? "s" : "", text, missing > 1 ? "them" : "it");
    free(text);
    free(all);
    free(ranks);
}

void gt_absent_tell(const gt_job *job, gt_source *timeline)
{
    if (job->passed_over_count > 1)
        gt_say("passing over %zu files; %s", job->passed_over_count, job->passed_over);
    else if (job->passed_over)
        gt_say("passing over a file: %s", job->passed_over);
    if (job->timeline || !timeline) {
        char *lines = list_left_out(job);
        tell_left_out(lines);
        free(lines);
    }
    if (timeline) {
        tell_left_out(gt_facts_text(gt_source_facts(timeline), "left_out"));
        tell_missing_ranks(timeline);
    }
}
