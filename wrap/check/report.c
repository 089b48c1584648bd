#include "wrap/check/report.h"

#include "util/memory.h"
#include "util/streams.h"
#include "util/text.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

void gt_report_line(gt_report *report, const char *topic, gt_verdict verdict, const char *format,
                    ...)
{
    static const char *const words[] = {"ok", "note", "FAIL"};
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    gt_make_printable(text, gt_is_ascii_terminal(STDOUT_FILENO));
    fprintf(report->out, "%s%-4s  %-13s  %s\n", report->label, words[verdict], topic, text);
    report->has_failure = report->has_failure || verdict == GT_FAILED;
}

gt_outcome gt_report_try(const gt_report *report, const char *collectors, gt_trial trial)
{
    /* Through a variable, since a pattern would misread a % in the folder's name. */
    setenv("GTWRAP_SCRATCH", report->scratch, 1);
    const char *words[14] = {"/proc/self/exe",        "-f", "-o",
                             "%q{GTWRAP_SCRATCH}/%r", "-t", collectors};
    size_t count = 6;
    if (report->launch->variables) {
        words[count++] = "-e";
        words[count++] = report->launch->variables;
    }
    if (trial.flag)
        words[count++] = trial.flag;
    words[count++] = report->probe;
    memcpy(words + count, trial.words, sizeof trial.words);
    return gt_child_call(gt_child_exec, words);
}
