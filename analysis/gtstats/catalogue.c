#include "analysis/gtstats/catalogue.h"

#include <string.h>

#define REPORT(name) extern const gt_report gt_##name;
#include "analysis/gtstats/reports.def"
#undef REPORT

#define REPORT(name) &gt_##name,
const gt_report *const gt_reports[] = {
#include "analysis/gtstats/reports.def"
    NULL};
#undef REPORT

#define REPORT(name) #name,
const char *const gt_report_names[] = {
#include "analysis/gtstats/reports.def"
    NULL};

/* In the order of their bits. */
static const struct {
    const char *word, *help;
} arguments[] = {
    {"nvtx-name", "puts the innermost NVTX range around its launch before a kernel's name"},
    {"base", "names a kernel without its scope, template arguments and parameters"},
    {"mangled", "names a kernel as the linker does"},
    {"rows=N", "lists at most N rows; -1 lists all"}};

static bool is_word(const char *text, size_t length, const char *word)
{
    return word && strncmp(text, word, length) == 0 && !word[length];
}

/* An older name is suggested only where no present one is close. */
static gt_suggestion nearest_report(const char *typed)
{
    const char *older[GT_COUNT(gt_report_names)] = {NULL};
    for (size_t i = 0, count = 0; gt_reports[i]; i++)
        if (gt_reports[i]->older_name)
            older[count++] = gt_reports[i]->older_name;
    gt_suggestion suggestion = gt_did_you_mean(typed, gt_report_names);
    return *suggestion.text ? suggestion : gt_did_you_mean(typed, older);
}

static const gt_report *find_report(const char *name, size_t length)
{
    for (const gt_report *const *at = gt_reports; *at; at++)
        if (is_word(name, length, (*at)->name) || is_word(name, length, (*at)->older_name))
            return *at;
    char typed[GT_LONGEST_SUGGESTED];
    snprintf(typed, sizeof typed, "%.*s", (int)length, name);
    gt_usage_error("there is no report '%s'%s; gtstats --help-reports lists them", typed,
                   nearest_report(typed).text);
}

/* The caller frees it. */
static char *synopsis(const gt_report *report)
{
    char *text = gt_strdup(report->name);
    for (size_t i = 0; i < GT_COUNT(arguments); i++)
        if (report->arguments >> i & 1)
            gt_append(&text, "[:%s]", arguments[i].word);
    return text;
}

static bool take_argument(gt_choice *choice, const char *word)
{
    unsigned bit = 0;
    if (strncmp(word, "rows=", 5) == 0) {
        choice->rows = INT64_MAX;
        bit = strcmp(word + 5, "-1") == 0 || gt_parse_count(word + 5, &choice->rows) ? GT_ARG_ROWS
                                                                                     : 0;
    } else {
        for (size_t i = 0; i < GT_COUNT(arguments); i++)
            bit |= (unsigned)(strcmp(word, arguments[i].word) == 0) << i;
    }
    choice->arguments |= bit;
    return bit & choice->report->arguments;
}

static gt_suggestion nearest_argument(const gt_report *report, const char *typed)
{
    const char *words[GT_COUNT(arguments) + 1] = {NULL};
    for (size_t i = 0, count = 0; i < GT_COUNT(arguments); i++)
        if (report->arguments >> i & 1)
            words[count++] = arguments[i].word;
    return gt_did_you_mean(typed, words);
}

gt_choice gt_choose_report(const char *words)
{
    size_t length = strcspn(words, ":");
    const gt_report *report = find_report(words, length);
    gt_choice choice = {.words = words, .report = report, .rows = report->default_rows};
    for (const char *at = words + length; *at; at += length) {
        char word[64];
        length = strcspn(++at, ":");
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        if (take_argument(&choice, word))
            continue;
        char usage[128], *text = synopsis(report);
        snprintf(usage, sizeof usage, "%s", text);
        free(text);
        gt_usage_error("%s does not take ':%s'%s; write %s", report->name, word,
                       nearest_argument(report, word).text, usage);
    }
    return choice;
}

static void describe(const gt_report *report)
{
    char *text = synopsis(report);
    printf("%s -- %s\n\n%s\n", text, report->title, report->help);
    free(text);
    for (size_t i = 0; i < GT_COUNT(arguments); i++)
        if (report->arguments >> i & 1)
            printf("  :%-10s %s\n", arguments[i].word, arguments[i].help);
    if (report->arguments)
        putchar('\n');
    text = gt_strdup("Columns:");
    for (size_t c = 0; c < report->heading_count; c++) {
        char *title = gt_heading_title(&report->headings[c], false);
        gt_append(&text, "%s %s", c ? "," : "", title);
        free(title);
    }
    gt_print_paragraph("%s", text);
    free(text);
    if (report->older_name)
        printf("Older name: %s\n", report->older_name);
}

static void list_reports(void)
{
    for (const gt_report *const *at = gt_reports; *at; at++) {
        char *text = synopsis(*at);
        printf("%c %-50s %s\n", (*at)->is_default ? '*' : ' ', text, (*at)->title);
        free(text);
    }
    puts("\n* is printed without -r, if it has data. --help-reports NAME or ALL says more.");
}

void gt_describe_reports(const char *name)
{
    if (!name)
        list_reports();
    else if (strcasecmp(name, "ALL") != 0)
        describe(find_report(name, strcspn(name, ":")));
    else
        for (const gt_report *const *at = gt_reports; *at; at++) {
            printf("%s", at == gt_reports ? "" : "\n\n");
            describe(*at);
        }
}
