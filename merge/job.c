#include "merge/job.h"

#include "util/intern.h"

#include <string.h>

gt_source *gt_input_open(const gt_input *input)
{
    gt_refusal refusal;
    gt_source *source = gt_source_try_open(input->path, &refusal);
    if (!source)
        gt_source_give_up(input->path, refusal.text);
    if (gt_facts_number(gt_source_facts(source), "start_ns", 0) !=
        gt_facts_number(&input->facts, "start_ns", 0))
        gt_source_give_up(input->path,
                          gt_format("%s was replaced while it was being read", input->path));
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

char *gt_input_clock_name(const gt_input *input)
{
    const gt_facts *facts = &input->facts;
    return gt_format("%s\n%s\n%s", gt_facts_text(facts, "host"), gt_facts_text(facts, "boot_id"),
                     gt_facts_text(facts, "time_namespace"));
}

void gt_job_assign_clocks(gt_job *job)
{
    gt_pool names = {0};
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input *input = &job->inputs.items[i];
        const gt_facts *facts = &input->facts;
        char *name = gt_input_clock_name(input);
        input->clock = gt_pool_intern(&names, name, strlen(name));
        free(name);
        if (input->clock == job->clocks.count)
            gt_push(&job->clocks, (gt_clock){.first_ns = GT_NEVER, .captured_from_ns = GT_NEVER});
        gt_clock *clock = &job->clocks.items[input->clock];
        clock->first_ns = gt_min(clock->first_ns, gt_facts_number(facts, "start_ns", 0));
        clock->last_ns = gt_max(clock->last_ns, gt_facts_number(facts, "end_ns", 0));
        gt_interval captured = gt_input_captured(input);
        if (captured.from_ns == captured.to_ns)
            continue;
        clock->captured_from_ns = gt_min(clock->captured_from_ns, captured.from_ns);
        clock->captured_to_ns = gt_max(clock->captured_to_ns, captured.to_ns);
    }
    gt_pool_clear(&names);
    for (size_t c = 0; c < job->clocks.count; c++) {
        gt_clock *clock = &job->clocks.items[c];
        if (clock->captured_from_ns == GT_NEVER)
            clock->captured_from_ns = clock->captured_to_ns = clock->last_ns;
    }
}

void gt_input_free(gt_input *input)
{
    free(input->path);
    free(input->rows);
    free(input->wildcards.items);
    free(input->neighbours.items);
    gt_facts_clear(&input->facts);
}

void gt_job_leave_out(gt_job *job, size_t input, const char *line)
{
    gt_input *dropped = &job->inputs.items[input];
    gt_push(&job->left_out, gt_strdup(line));
    gt_input_free(dropped);
    memmove(dropped, dropped + 1, (--job->inputs.count - input) * sizeof *dropped);
}

void gt_job_free(gt_job *job)
{
    for (size_t i = 0; i < job->inputs.count; i++)
        gt_input_free(&job->inputs.items[i]);
    for (size_t i = 0; i < job->left_out.count; i++)
        free(job->left_out.items[i]);
    free(job->inputs.items);
    free(job->left_out.items);
    free(job->timeline);
    free(job->id);
    free(job->passed_over);
    gt_clocks_free(&job->clocks);
    *job = (gt_job){0};
}
