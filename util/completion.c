#include "util/help.h"
#include "util/memory.h"
#include "util/text.h"

static void print_word(const char *text)
{
    char *word = gt_shell_word(text);
    printf(" %s", word);
    free(word);
}

static const char *value_of(const gt_option *option)
{
    return !option->hint          ? "switch"
           : *option->hint == '[' ? "optional"
           : option->is_list      ? "list"
                                  : "one";
}

/* As an operand is described: FILE, FOLDER, or words such as a|b. */
static char *offers_of(const gt_option *option)
{
    if (!option->hint)
        return gt_strdup("true|false");
    bool is_path = gt_option_is_among(option->hint, "FILE|FOLDER");
    char *text = gt_strdup(is_path ? option->hint : "");
    for (const char *const *offer = option->offers; offer && *offer; offer++)
        gt_append(&text, "%s%s", *text ? "|" : "", *offer);
    return text;
}

/* Five words: the long and the short name, the kind of value, what is offered, and the help. An
 * option without help is never offered, but its value must be stepped over. */
static void print_option(const gt_option *option)
{
    char *name = gt_format("--%s", option->name), *offers = offers_of(option);
    char *help = gt_strdup(option->help ? option->help : "");
    help[strcspn(help, ";\n")] = '\0';
    fputs("       ", stdout);
    print_word(name);
    print_word(option->letter ? (char[]){'-', option->letter, '\0'} : "");
    print_word(value_of(option));
    print_word(offers);
    print_word(help);
    putchar('\n');
    free(help);
    free(offers);
    free(name);
}

void gt_print_completion(const gt_command *command)
{
    fputs("    verb=", stdout);
    puts(command->verb ? command->verb : "");
    fputs("    operands=(", stdout);
    if (!command->operands)
        print_word(command->stops_at_operand ? "PROGRAM" : "FILE");
    for (const char *const *operand = command->operands; operand && *operand; operand++)
        print_word(*operand);
    puts(" )\n    table=(");
    gt_option_walk walk = {.command = command};
    for (const gt_option *option; (option = gt_option_next(&walk));)
        print_option(option);
    puts("    )");
}
