#include "wrap/writer/samples/faults.h"

#include "trace/ring.h"
#include "util/memory.h"
#include "util/ranks.h"

#include <inttypes.h>

/* The kernel counts CPU time coarsely. */
enum { NOTABLE_SHARE = 10, NOTABLE_NS = 200 * GT_MS };

void gt_sampling_refused(gt_sampling_faults *faults, const char *why)
{
    static char *first;
    if (!first && getenv(GT_ENV_FIRST))
        gt_say("some threads are not sampled: %s", why);
    first = first ? first : gt_strdup(why);
    faults->refusal = first;
}

void gt_sampling_keep_cause(gt_sampling_faults *faults, unsigned collector, const char *why)
{
    if (collector != GT_COLLECT_SAMPLES && collector != GT_COLLECT_SWITCHES)
        return;
    char **cause = collector == GT_COLLECT_SAMPLES ? &faults->sample_cause : &faults->switch_cause;
    free(*cause);
    *cause = gt_strdup(why);
}

/* Each of `clauses` begins with a separator. */
static void set_note(gt_sink *sink, const char *fact, const char *cause, const char *clauses)
{
    enum { SEPARATOR = 2 };
    char *note = cause ? gt_format("%s%s", cause, clauses) : gt_strdup(clauses + SEPARATOR);
    gt_sink_set_text(sink, fact, note);
    free(note);
}

void gt_sampling_describe(const gt_sampling_faults *faults, unsigned collectors, gt_sink *sink)
{
    char *text = gt_strdup("");
    if (faults->refusal)
        gt_append(&text, "; some threads were not sampled: %s", faults->refusal);
    if (faults->lost)
        gt_append(&text,
                  "; %" PRIu64
                  " records of the sampler were lost (lower --sampling-frequency, or use -b none)",
                  faults->lost);
    if (faults->missed_threads)
        gt_append(&text, "; threads that ended before they could be sampled: %" PRIu64,
                  faults->missed_threads);
    if (*text && collectors & GT_COLLECT_SWITCHES)
        set_note(sink, "cpuctxsw_note", faults->switch_cause, text);
    if (faults->is_throttled)
        gt_append(&text, "; the kernel left samples out (lower --sampling-frequency)");
    if (faults->used_ns - faults->sampled_ns > gt_max(faults->used_ns / NOTABLE_SHARE, NOTABLE_NS))
        gt_append(&text, "; the samples cover only %d%% of the CPU time",
                  (int)gt_scale(faults->sampled_ns, 100, faults->used_ns));
    if (faults->no_unwinder)
        gt_append(&text, "; stacks are cut short: %s", faults->no_unwinder);
    if (faults->lacks_python)
        gt_append(&text, "; Python's own functions are not shown, which takes --python-sampling "
                         "and Python 3.12");
    if (*text && collectors & GT_COLLECT_SAMPLES)
        set_note(sink, "sample_note", faults->sample_cause, text);
    free(text);
}

void gt_sampling_free(gt_sampling_faults *faults)
{
    free(faults->sample_cause);
    free(faults->switch_cause);
}
