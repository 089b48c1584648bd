/* Applies the chosen rules to a job. See docs/method.md. */
#ifndef GT_GTANALYZE_DIAGNOSIS_DIAGNOSIS_H
#define GT_GTANALYZE_DIAGNOSIS_DIAGNOSIS_H

#include "analysis/gtanalyze/diagnosis/choice.h"
#include "analysis/gtanalyze/request.h"
#include "analysis/time/summary.h"

typedef enum { GT_MAIN_PHASE, GT_START_UP, GT_SHUTDOWN, GT_PHASES } gt_phase;

typedef struct {
    gt_finding finding;
    gt_phase phase;
    int64_t replayed_gain_ns; /* or GT_UNKNOWN */
    /* Where to look: the rank that lost most, and the longest stretch of that, which may be empty;
     * or the rank that was waited for most, and what it was doing. */
    int32_t rank;
    gt_interval peak;
    bool is_delay;
    gt_deed deed;
} gt_verdict;

typedef struct {
    gt_interval phases[GT_PHASES]; /* the last two are empty unless a repeating phase stands out */
    bool has_phase;
    gt_summary summary; /* of the main phase */
    gt_totals totals;   /* of that, without its causes */
    int64_t least_ns[GT_PHASES];
    /* By phase, and then by cost. It also has those below `least_ns`. */
    GT_VECTOR(gt_verdict) verdicts;
    /* What each chosen rule gave from `remark` and `lacks`. */
    char *remarks[GT_RULE_COUNT];
    const char *lacking[GT_RULE_COUNT];
    gt_blame *blame; /* of all ranks; NULL if nobody needs it */
} gt_diagnosis;

/* For a page, `blame` also covers the whole window, and `summary` has leads. */
gt_diagnosis gt_diagnose(const gt_request *request, const gt_choice *choice, bool is_for_page);
void gt_diagnosis_free(gt_diagnosis *diagnosis);

static inline bool gt_verdict_counts(const gt_diagnosis *diagnosis, const gt_verdict *verdict)
{
    return verdict->finding.cost_ns >= diagnosis->least_ns[verdict->phase];
}

/* What leads up to `count` findings of a main phase that is not empty; and a command with the
 * request's inputs, for one phase. The caller frees them. */
char *gt_diagnosis_headline(const gt_request *request, const gt_diagnosis *diagnosis, size_t count);
char *gt_command_for(const gt_request *request, const gt_diagnosis *diagnosis, const char *command,
                     gt_phase phase);

void gt_print_diagnosis(const gt_request *request, const gt_choice *choice,
                        const gt_diagnosis *diagnosis);

#endif
