/* gt_script_page, for the build: makes a script's --help, read from stdin, into a manual page like
 * those of the other commands. The text must be laid out as theirs is, but for the options. */
#include "util/help.h"
#include "util/memory.h"

#include <string.h>

/* Ends `*text` where `heading` is, and returns what follows that. */
static char *cut_at(char *text, const char *heading)
{
    char *at = strstr(text, heading);
    if (!at)
        gt_die("the text lacks '%s'", heading + strspn(heading, "\n"));
    *at = '\0';
    return at + strlen(heading);
}

static void remove_all(char *text, const char *part)
{
    for (size_t length = strlen(part); (text = strstr(text, part));)
        memmove(text, text + length, strlen(text + length) + 1);
}

static void join_lines_of_paragraphs(char *text)
{
    for (char *at = text; (at = strchr(at, '\n')); at += strspn(at, "\n"))
        if (at[1] != '\n')
            *at = ' ';
}

int main(void)
{
    static char text[1 << 16];
    gt_message_init("gt_script_page");
    if (!fread(text, 1, sizeof text - 1, stdin))
        gt_die("it takes the output of a script's --help");
    char *name = cut_at(text, "Usage: "), *usage = cut_at(name, " ");
    char *summary = cut_at(usage, "\n\n"), *statuses = cut_at(summary, "\n\nExit status: ");
    char *examples = cut_at(statuses, "\n\nExamples:\n");
    char *next_form = gt_format("       %s ", name);
    remove_all(usage, next_form);
    free(next_form);
    remove_all(examples, "  ");
    join_lines_of_paragraphs(summary);
    join_lines_of_paragraphs(statuses);
    gt_print_manual(&(gt_command){name, usage, summary, statuses, .examples = examples});
    return fflush(stdout) == 0 && !ferror(stdout) ? GT_EXIT_OK : GT_EXIT_FAULT;
}
