#include "merge/copies.h"

#include "util/intern.h"

#include <string.h>

/* A host's clock tells two processes of one pid apart; the rest is for traces that lack a fact. */
static char *recording_of(const gt_input *input)
{
    static const char *const texts[] = {"host", "boot_id", "job", "launch", "command"};
    const gt_facts *facts = &input->facts;
    char *key = gt_format("%d %lld %lld", input->rank, (long long)gt_facts_number(facts, "pid", 0),
                          (long long)gt_facts_number(facts, "start_ns", 0));
    for (size_t i = 0; i < GT_COUNT(texts); i++)
        gt_append(&key, "\n%s", gt_facts_text(facts, texts[i]));
    return key;
}

/* Whether `whole` has all that `part` has, given that they began as one. */
static bool covers(const gt_input *whole, const gt_input *part)
{
    int64_t more_ns =
        gt_facts_number(&whole->facts, "end_ns", 0) - gt_facts_number(&part->facts, "end_ns", 0);
    const char *ended = gt_facts_text(&part->facts, "ended");
    return *ended ? !more_ns && strcmp(ended, gt_facts_text(&whole->facts, "ended")) == 0
                  : more_ns >= 0;
}

void gt_job_drop_copies(gt_job *job)
{
    gt_pool recordings = {0};
    GT_VECTOR(size_t) places = {0}; /* of each recording's input */
    size_t kept = 0;
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input input = job->inputs.items[i];
        char *key = recording_of(&input);
        uint32_t number = gt_pool_intern(&recordings, key, strlen(key));
        free(key);
        gt_input *other = number < places.count ? &job->inputs.items[places.items[number]] : NULL;
        if (!other)
            gt_push(&places, kept);
        if (!other || !(covers(other, &input) || covers(&input, other))) {
            job->inputs.items[kept++] = input;
            continue;
        }
        if (!covers(other, &input)) {
            gt_input longer = input;
            input = *other;
            *other = longer;
        }
        gt_job_pass_over(job, gt_format("%s is a copy of %s", input.path, other->path));
        gt_input_free(&input);
    }
    job->inputs.count = kept;
    gt_pool_clear(&recordings);
    free(places.items);
}
