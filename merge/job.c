#include "merge/job.h"

#include "util/intern.h"
#include "util/text.h"

#include <string.h>
#include <unistd.h>

void gt_input_put(gt_parcel *parcel, const gt_input *input)
{
    gt_parcel_put(parcel, input, sizeof *input);
    gt_parcel_put_text(parcel, input->path);
    gt_parcel_put(parcel, input->rows, input->rows ? GT_TABLE_COUNT * sizeof *input->rows : 0);
    for (size_t i = 0; i < input->facts.count; i++) {
        const gt_fact *fact = &input->facts.items[i];
        gt_parcel_put_text(parcel, fact->name);
        gt_parcel_put_text(parcel, fact->text);
        gt_parcel_put_number(parcel, fact->number);
    }
}

gt_input gt_input_take(gt_parcel *parcel)
{
    const gt_input *put = gt_parcel_take(parcel, sizeof *put);
    gt_input input = {
        gt_strdup(gt_parcel_take_text(parcel)), put->file,          put->bytes, put->rank,
        .is_running = put->is_running,          .clock = put->clock};
    size_t size = GT_TABLE_COUNT * sizeof *input.rows;
    if (put->rows)
        input.rows = memcpy(gt_alloc(size, 1), gt_parcel_take(parcel, size), size);
    gt_reserve(&input.facts, put->facts.count);
    for (size_t i = 0; i < put->facts.count; i++) {
        const char *name = gt_parcel_take_text(parcel), *text = gt_parcel_take_text(parcel);
        gt_push(&input.facts, (gt_fact){gt_strdup(name), text ? gt_strdup(text) : NULL,
                                        gt_parcel_take_number(parcel)});
    }
    return input;
}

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

bool gt_workers_reach(const char *path, const char *reason)
{
    return !gt_begins_with(reason, "cannot read ") || access(path, R_OK) != 0 ||
           gt_fail("a process of the merge %s; all must see the traces under the same path",
                   reason);
}

void gt_job_pass_over(gt_job *job, char *line)
{
    if (job->passed_over_count++)
        free(line);
    else
        job->passed_over = line;
}

void gt_job_leave_out(gt_job *job, size_t input, const char *line)
{
    gt_input *dropped = &job->inputs.items[input];
    gt_push(&job->left_out, NULL);
    char **lines = job->left_out.items;
    size_t at = job->left_out.count - 1;
    for (size_t first = at - job->dropped_count++; at > first && strcmp(lines[at - 1], line) > 0;
         at--)
        lines[at] = lines[at - 1];
    lines[at] = gt_strdup(line);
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
    free(job->first_inputs);
    free(job->first_senders);
    free(job->timeline);
    free(job->id);
    free(job->passed_over);
    gt_clocks_free(&job->clocks);
    *job = (gt_job){0};
}
