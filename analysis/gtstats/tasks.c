#include "analysis/gtstats/tasks.h"

#include "analysis/output_name.h"
#include "util/outfile.h"

#include <string.h>

typedef struct {
    char *text;
    GT_VECTOR(const char *) words;
} word_list;

static word_list report_list, format_list, output_list;
static gt_tasks tasks;

/* An empty item repeats the one before it, or at the front stands for `first`. */
static void split(word_list *list, const char *text, const char *first)
{
    free(list->text);
    char *rest = list->text = gt_strdup(text ? text : "");
    for (const char *word, *before = first; (word = strsep(&rest, ","));) {
        before = *word ? word : before;
        gt_push(&list->words, before);
    }
}

/* A list that is too short repeats its last item. */
static const char *word_at(const word_list *list, size_t at)
{
    return list->words.items[at < list->words.count ? at : list->words.count - 1];
}

/* Cuts the next word off NAME[:SETTING...]. Returns what follows its colon, or NULL. */
static const char *next_word(const char *text, char *word, size_t size)
{
    size_t length = strcspn(text, ":");
    snprintf(word, size, "%.*s", (int)length, text);
    return text[length] ? text + length + 1 : NULL;
}

static void take_format(gt_task *task, const char *format, bool is_for_file)
{
    char word[64];
    const char *rest = next_word(format, word, sizeof word);
    if (strcmp(word, ".") == 0)
        task->style = is_for_file && !task->choice.report->is_folded ? GT_AS_CSV : GT_AS_COLUMN;
    else
        task->style = (gt_style)gt_option_choice("--format", word, gt_style_names);
    while (rest) {
        rest = next_word(rest, word, sizeof word);
        if (!gt_units_take(&task->units, word))
            gt_usage_error(
                "--format does not take ':%s'%s; write :time= with ns, us, ms or sec, or "
                ":mem=, :thru= or :bytes= with B, KB, KiB, MB, MiB, GB or GiB",
                word, gt_units_nearest(word).text);
    }
}

static void add_task(const char *words, const char *format, const char *output, const char *input,
                     gt_units units)
{
    if (*output == '@')
        gt_usage_error("--output does not run commands; use -o - and a pipe");
    bool is_for_file = strcmp(output, "-") != 0;
    if (is_for_file && gt_is_stream(output))
        gt_usage_error(
            "--output takes the beginning of file names, and '%s' is a pipe or a device; "
            "use -o - and redirect that",
            output);
    gt_task task = {.choice = gt_choose_report(words), .units = units};
    take_format(&task, format, is_for_file);
    if (is_for_file) {
        char *base = strcmp(output, ".") == 0 ? gt_output_base(input) : gt_strdup(output);
        task.path = gt_output_path(base, &task);
        free(base);
    }
    gt_push(&tasks, task);
    for (size_t i = 0; i + 1 < tasks.count && is_for_file; i++)
        if (tasks.items[i].path && strcmp(tasks.items[i].path, task.path) == 0)
            gt_usage_error("two reports would be written to %s", task.path);
}

static void forget_tasks(void)
{
    while (tasks.count)
        free(tasks.items[--tasks.count].path);
    report_list.words.count = format_list.words.count = output_list.words.count = 0;
}

const gt_tasks *gt_plan_tasks(const char *reports, const char *formats, const char *outputs,
                              const char *input, gt_units units)
{
    forget_tasks();
    if (reports)
        split(&report_list, reports, "");
    for (const gt_report *const *at = gt_reports; *at && !reports; at++)
        if ((*at)->is_default)
            gt_push(&report_list.words, (*at)->name);
    split(&format_list, formats, ".");
    split(&output_list, outputs, "-");
    size_t on_stdout = 0;
    for (size_t i = 0;
         i < report_list.words.count || i < format_list.words.count || i < output_list.words.count;
         i++) {
        add_task(word_at(&report_list, i), word_at(&format_list, i), word_at(&output_list, i),
                 input, units);
        on_stdout += !tasks.items[i].path;
    }
    for (size_t i = 0; i < tasks.count; i++) {
        tasks.items[i].is_optional = !reports;
        tasks.items[i].is_labelled = !tasks.items[i].path && on_stdout > 1;
    }
    return &tasks;
}
