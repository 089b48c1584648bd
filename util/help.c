#include "util/help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 29, WIDTH = 100 };

/* From `column` on, in lines that begin at `indent`. A line break in the text is kept. */
static void print_wrapped(const char *text, int column, int indent)
{
    for (; *text; column = 0) {
        int length = (int)strcspn(text, "\n");
        const char *space = length > WIDTH - indent ? memrchr(text, ' ', WIDTH - indent + 1) : NULL;
        length = space ? (int)(space - text) : length;
        printf("%*s%.*s\n", indent - column, "", length, text);
        text += length + (text[length] != '\0');
    }
}

static void print_option(const gt_option *option)
{
    char letter[8] = "";
    if (option->letter)
        snprintf(letter, sizeof letter, "-%c,", option->letter);
    int column = printf("  %-3s --%s%s%s", letter, option->name, option->hint ? " " : "",
                        option->hint ? option->hint : "");
    if (column >= HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    print_wrapped(option->help, column, HELP_COLUMN);
}

void gt_print_help(const gt_command *command)
{
    printf("Usage: %s %s\n\n", command->name, command->usage);
    print_wrapped(command->summary, 0, 0);
    puts("\nOptions:");
    gt_option_walk walk = {.command = command};
    for (const gt_option *option; (option = gt_option_next(&walk));)
        if (option->help)
            print_option(option);
    printf("\nExit status: %s\n\nExamples:\n", gt_statuses_of(command));
    print_wrapped(command->examples, 0, 2);
}
