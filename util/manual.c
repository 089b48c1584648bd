#include "util/help.h"
#include "util/memory.h"

#include <ctype.h>
#include <string.h>

static const char *const commands[] = {"gtwrap",    "gtwrap-rank0", "gtbatch", "gtctl",
                                       "gtmerge",   "gtmerge-mpi",  "gtgaps",  "gtstats",
                                       "gtanalyze", "gtview",       "gtexport"};

/* roff would set these as typography, and what is copied from the page must work in a shell. */
static const char *const escapes[] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['`'] = "\\(ga",
    ['"'] = "\\(dq", ['^'] = "\\(ha", ['~'] = "\\(ti"};

static void print_letter(char letter)
{
    unsigned char code = (unsigned char)letter;
    if (code < GT_COUNT(escapes) && escapes[code])
        fputs(escapes[code], stdout);
    else
        putchar(code);
}

static void print_escaped(const char *text, size_t length)
{
    if (*text == '.') /* or it would be a request */
        fputs("\\&", stdout);
    for (size_t i = 0; i < length; i++)
        print_letter(text[i]);
}

static void print_in(char font, const char *text)
{
    printf("\\f%c", font);
    print_escaped(text, strlen(text));
    fputs("\\fR", stdout);
}

/* `joint` stands between two lines. */
static void print_lines(const char *text, const char *joint)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        print_escaped(text, length);
        text += length + strspn(text + length, "\n");
        printf("\n%s", *text ? joint : "");
    }
}

/* The summary's first sentence is what apropos shows. */
static void print_name(const gt_command *command)
{
    const char *summary = command->summary;
    size_t length = 0;
    while (summary[length] && !(summary[length] == '.' && strchr(" \n", summary[length + 1])))
        length++;
    puts(".SH NAME");
    print_escaped(command->name, strlen(command->name));
    printf(" \\- %c", tolower(*summary));
    for (size_t i = 1; i < length; i++)
        print_letter(summary[i]);
    putchar('\n');
}

static void print_synopsis(const gt_command *command)
{
    puts(".SH SYNOPSIS");
    for (const char *form = command->usage; *form;) {
        size_t length = strcspn(form, "\n");
        print_in('B', command->name);
        putchar(' ');
        print_escaped(form, length);
        form += length + (form[length] != '\0');
        puts(*form ? "\n.br" : "");
    }
}

static bool names_its_offers(const gt_option *option)
{
    for (const char *const *offer = option->offers; offer && *offer; offer++)
        if (!strstr(option->help, *offer) && !(option->hint && strstr(option->hint, *offer)))
            return false;
    return true;
}

static void print_option(const gt_option *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-\\fR", stdout);
    print_in('B', option->name);
    if (option->hint) {
        putchar(' ');
        print_in('I', option->hint);
    }
    putchar('\n');
    print_lines(option->help, ".br\n");
    if (names_its_offers(option))
        return;
    puts(".IP\nValues:");
    for (const char *const *offer = option->offers; *offer; offer++) {
        print_in('B', *offer);
        puts(offer[1] ? "," : ".");
    }
}

static void print_others(const gt_command *command)
{
    const char *joint = ".SH SEE ALSO\n";
    for (size_t i = 0; i < GT_COUNT(commands); i++) {
        if (strcmp(commands[i], command->name) == 0)
            continue;
        fputs(joint, stdout);
        print_in('B', commands[i]);
        fputs("(1)", stdout);
        joint = ",\n";
    }
    putchar('\n');
}

void gt_print_manual(const gt_command *command)
{
    fputs(".TH ", stdout);
    for (const char *letter = command->name; *letter; letter++)
        print_letter((char)toupper(*letter));
    /* No date, so that a build can be reproduced; and no flag is split or stretched. */
    puts(" 1 \"\" \"gtwrap " GT_VERSION "\" \"gtwrap manual\"\n.nh\n.ad l");
    print_name(command);
    print_synopsis(command);
    puts(".SH DESCRIPTION");
    print_lines(command->summary, ".PP\n");
    puts(".SH OPTIONS");
    gt_option_walk walk = {.command = command};
    for (const gt_option *option; (option = gt_option_next(&walk));)
        if (option->help)
            print_option(option);
    puts(".SH EXIT STATUS");
    print_lines(gt_statuses_of(command), ".br\n");
    puts(".SH EXAMPLES\n.nf");
    print_lines(command->examples, "");
    puts(".fi");
    print_others(command);
}
