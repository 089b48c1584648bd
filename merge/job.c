#include "merge/job.h"

#include "util/intern.h"
#include "util/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

gt_source *gt_input_open(const gt_input *input)
{
    gt_source *source = gt_source_open(input->path);
    if (!source)
        exit(GT_EXIT_FAULT);
    if (gt_facts_number(gt_source_facts(source), "start_ns", 0) !=
        gt_facts_number(&input->facts, "start_ns", 0))
        gt_die("%s was replaced while it was being read", input->path);
    for (gt_table t = 0; input->rows && t < GT_TABLE_COUNT; t++)
        gt_source_limit(source, t, input->rows[t]);
    return source;
}

gt_interval gt_input_captured(const gt_input *input)
{
    const gt_facts *facts = &input->facts;
    int64_t start_ns = gt_facts_number(facts, "start_ns", 0);
    int64_t end_ns = gt_facts_number(facts, "end_ns", 0);
    start_ns = gt_clamp(gt_facts_number(facts, "capture_start_ns", start_ns), start_ns, end_ns);
    end_ns = gt_clamp(gt_facts_number(facts, "capture_end_ns", end_ns), start_ns, end_ns);
    return (gt_interval){start_ns, end_ns};
}

static int by_rank(const void *left, const void *right)
{
    const gt_input *a = left, *b = right;
    return a->rank != b->rank ? GT_ORDER(a->rank, b->rank) : strcmp(a->path, b->path);
}

/* A program that no launcher started is rank 0. */
static bool read_rank(gt_input *input)
{
    int64_t rank = gt_facts_number(&input->facts, "rank", -1);
    int64_t start_ns = gt_facts_number(&input->facts, "start_ns", -1);
    int64_t end_ns = gt_facts_number(&input->facts, "end_ns", -1);
    if (rank > INT_MAX || start_ns < 0 || end_ns < start_ns || end_ns > GT_NEVER / 4)
        return gt_fail("%s is damaged: its rank, start or end is missing or impossible",
                       input->path);
    input->rank = (int)gt_max(rank, 0);
    return true;
}

static bool is_same_job(const gt_input *a, const gt_input *b)
{
    const char *launch_a = gt_facts_text(&a->facts, "launch");
    const char *launch_b = gt_facts_text(&b->facts, "launch");
    int64_t size_a = gt_facts_number(&a->facts, "size", -1),
            size_b = gt_facts_number(&b->facts, "size", -1);
    if (strcmp(launch_a, launch_b) != 0)
        return gt_fail(
            "%s and %s are from different jobs (launches '%s' and '%s'); give the traces of one",
            a->path, b->path, launch_a, launch_b);
    /* The parts of one heterogeneous launch can have different job ids. */
    const char *job_a = gt_facts_text(&a->facts, "job"), *job_b = gt_facts_text(&b->facts, "job");
    if (!*launch_a && strcmp(job_a, job_b) != 0)
        return gt_fail("%s and %s are from different jobs ('%s' and '%s'); give the traces of one",
                       a->path, b->path, job_a, job_b);
    if (size_a > 0 && size_b > 0 && size_a != size_b)
        return gt_fail(
            "%s and %s are from different jobs (of %lld and %lld ranks); give the traces of one",
            a->path, b->path, (long long)size_a, (long long)size_b);
    if (a->rank == b->rank)
        return gt_fail("%s and %s are both rank %d; give the traces of one run", a->path, b->path,
                       a->rank);
    return true;
}

void gt_name_missing_ranks(const int *first, size_t stride, size_t count, const gt_facts *facts)
{
    int64_t size = gt_facts_number(facts, "size", -1), next = 0, missing = 0;
    gt_rank_list list = {0};
    for (size_t i = 0; i <= count; i++) {
        int64_t present =
            i < count ? *(const int *)((const char *)first + i * stride) : gt_min(size, INT_MAX);
        if (present > next) {
            gt_rank_list_add(&list, (int)next, (int)present - 1);
            missing += present - next;
        }
        next = present + 1;
    }
    char *text = gt_rank_list_take(&list);
    if (missing)
        gt_say("no trace for rank%s %.200s; MPI time with %s counts as unmatched",
               missing > 1 ? "s" : "", text, missing > 1 ? "them" : "it");
    free(text);
}

static void assign_clocks(gt_job *job)
{
    gt_pool names = {0};
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input *input = &job->inputs.items[i];
        const gt_facts *facts = &input->facts;
        char *name =
            gt_format("%s\n%s\n%s", gt_facts_text(facts, "host"), gt_facts_text(facts, "boot_id"),
                      gt_facts_text(facts, "time_namespace"));
        input->clock = gt_pool_intern(&names, name, strlen(name));
        free(name);
        if (input->clock == job->clocks.count)
            gt_push(&job->clocks, (gt_clock){.first_ns = GT_NEVER, .captured_from_ns = GT_NEVER});
        gt_clock *clock = &job->clocks.items[input->clock];
        clock->first_ns = gt_min(clock->first_ns, gt_facts_number(facts, "start_ns", 0));
        clock->last_ns = gt_max(clock->last_ns, gt_facts_number(facts, "end_ns", 0));
        gt_interval captured = gt_input_captured(input);
        clock->captured_from_ns = gt_min(clock->captured_from_ns, captured.from_ns);
        clock->captured_to_ns = gt_max(clock->captured_to_ns, captured.to_ns);
    }
    gt_pool_clear(&names);
}

bool gt_job_identify(gt_job *job)
{
    for (size_t i = 0; i < job->inputs.count; i++)
        if (!read_rank(&job->inputs.items[i]))
            return false;
    gt_sort(&job->inputs, by_rank);
    for (size_t i = 1; i < job->inputs.count; i++)
        if (!is_same_job(&job->inputs.items[i - 1], &job->inputs.items[i]))
            return false;
    const gt_input *inputs = job->inputs.items;
    gt_name_missing_ranks(&inputs->rank, sizeof *inputs, job->inputs.count, &inputs->facts);
    assign_clocks(job);
    return true;
}

void gt_job_free(gt_job *job)
{
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input *input = &job->inputs.items[i];
        free(input->path);
        free(input->rows);
        free(input->wildcards.items);
        free(input->neighbours.items);
        gt_facts_clear(&input->facts);
    }
    free(job->inputs.items);
    free(job->timeline);
    gt_clocks_free(&job->clocks);
}
