#include "merge/absent.h"

#include "util/rank_words.h"
#include "util/ranks.h"
#include "util/text.h"

#include <limits.h>
#include <string.h>

enum { MOST_FILES_NAMED = 8, MOST_RANKS = 1 << 24 };

typedef struct {
    gt_rank_list list;
    int64_t count;
} rank_set;

/* A line for each file. The caller frees it. */
static char *list_left_out(const gt_job *job)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = gt_text_stream(&text, &size);
    for (size_t i = 0; i < job->left_out.count; i++) {
        char *line = gt_printable(job->left_out.items[i], PATH_MAX);
        fprintf(out, "%s\n", line);
        free(line);
    }
    fclose(out);
    return text;
}

void gt_absent_describe(const gt_job *job, gt_sink *sink)
{
    int64_t size = -1; /* a rank that died before MPI_Init may not know it */
    for (size_t i = 0; i < job->inputs.count; i++)
        size = gt_max(size, gt_facts_number(&job->inputs.items[i].facts, "size", -1));
    gt_sink_set_number(sink, "size", size);
    const char *subset = gt_facts_text(&job->inputs.items[0].facts, "subset");
    if (*subset)
        gt_sink_set_text(sink, "subset", subset);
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

static void add_ranks(rank_set *set, int64_t first, int64_t end)
{
    if (first >= end)
        return;
    gt_rank_list_add(&set->list, (int)first, (int)(end - 1));
    set->count += end - first;
}

static void tell_ranks(rank_set *set, size_t width, const char *why)
{
    char *ranks = gt_rank_list_name(&set->list, width);
    if (ranks)
        gt_say("no trace for %s%s; MPI time with %s counts as unmatched", ranks, why,
               set->count > 1 ? "them" : "it");
    free(ranks);
}

/* The local rank of a rank with no trace is not known, so a local list excuses them all. */
static void tell_missing_ranks(gt_source *timeline)
{
    const char *subset = gt_facts_text(gt_source_facts(timeline), "subset");
    int64_t size = gt_facts_number(gt_source_facts(timeline), "size", -1), next = 0;
    bool has_subset = *subset && gt_ranks_are_valid(subset);
    size_t count = 0;
    gt_rank_row *ranks = gt_source_load(timeline, GT_TIMELINE_RANKS, &count);
    rank_set missing = {0}, unwanted = {0};
    for (size_t i = 0; count && i <= count; i++) {
        int64_t present = i < count ? ranks[i].rank : gt_min(size, INT_MAX);
        for (; has_subset && next < gt_min(present, MOST_RANKS); next++) {
            bool is_wanted = !gt_ranks_are_local(subset) && gt_ranks_include(subset, (int)next, -1);
            add_ranks(is_wanted ? &missing : &unwanted, next, next + 1);
        }
        add_ranks(&missing, next, present);
        next = gt_max(next, present + 1);
    }
    char *asked = gt_printable(subset, 80), *why = gt_format(", as gtwrap --ranks %s asked", asked);
    tell_ranks(&unwanted, 40, why);
    tell_ranks(&missing, 200, "");
    free(why);
    free(asked);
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
