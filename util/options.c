#include "util/options.h"

#include "util/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void gt_usage_error(const char *format, ...)
{
    char line[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    gt_say("%s", line);
    exit(GT_EXIT_USAGE);
}

bool gt_option_is_on(const char *value)
{
    return value && strcmp(value, "true") == 0;
}

int gt_option_choice(const char *option, const char *word, const char *const *choices)
{
    char list[1024] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcmp(word, choices[i]) == 0)
            return i;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
    }
    gt_usage_error("%s does not take '%s'; choose from %s", option, word, list);
}

static void print_option(const gt_option *option)
{
    char letter[8] = "", left[64];
    if (option->letter)
        snprintf(letter, sizeof letter, "-%c,", option->letter);
    snprintf(left, sizeof left, "%-3s --%s %s", letter, option->name,
             option->hint ? option->hint : "");
    printf("  %-26s ", left);
    for (const char *c = option->help; *c; c++)
        printf(*c == '\n' ? "%c                             " : "%c", *c);
    putchar('\n');
}

static _Noreturn void exit_after_printing(void)
{
    if (fflush(stdout) != 0)
        gt_die("cannot write to standard output");
    exit(GT_EXIT_OK);
}

static _Noreturn void print_help(const gt_command *command)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->summary);
    for (size_t t = 0; t < GT_COUNT(command->tables) && command->tables[t]; t++)
        for (const gt_option *option = command->tables[t]; option->name; option++)
            print_option(option);
    print_option(&(gt_option){.name = "help", .letter = 'h', .help = "print this text"});
    print_option(&(gt_option){.name = "version", .help = "print the version"});
    printf("\n%s", command->epilogue);
    exit_after_printing();
}

/* Finds the option that `word` names, and any value joined to it. */
static const gt_option *find_option(const gt_command *command, const char *word, const char **value)
{
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + (word[length] == '=') : NULL;
    for (size_t t = 0; t < GT_COUNT(command->tables) && command->tables[t]; t++)
        for (const gt_option *option = command->tables[t]; option->name; option++)
            if (is_long ? strlen(option->name) == length - 2 &&
                              strncmp(option->name, word + 2, length - 2) == 0
                        : option->letter == word[1])
                return option;
    gt_usage_error("unknown option '%s'; see %s --help", word, command->name);
}

static bool is_truth(const char *word)
{
    return word && (strcmp(word, "true") == 0 || strcmp(word, "false") == 0);
}

/* Takes the option at argv[0]; returns how many more words it used. */
static int take_option(const gt_command *command, char **argv)
{
    const char *value = NULL;
    const gt_option *option = find_option(command, argv[0], &value);
    int used = 0;
    /* In `gtwrap -f true` alone, `true` is the program. */
    if (!value && (option->hint || (is_truth(argv[1]) && argv[2])))
        value = argv[++used];
    if (option->hint && !value)
        gt_usage_error("%s needs a value (%s)", argv[0], option->hint);
    if (!option->hint && value && !is_truth(value))
        gt_usage_error("--%s takes true or false, not '%s'", option->name, value);
    if (option->is_list && *option->value)
        value = gt_format("%s,%s", *option->value, value);
    *option->value = value ? value : "true";
    return used;
}

int gt_options_parse(const gt_command *command, int argc, char **argv)
{
    int operands = 0;
    bool options_over = false;
    for (int i = 1; i < argc; i++) {
        if (options_over || argv[i][0] != '-' || !argv[i][1]) {
            argv[operands++] = argv[i];
            options_over = options_over || command->stops_at_operand;
        } else if (strcmp(argv[i], "--") == 0) {
            options_over = true;
        } else if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(command);
        } else if (strcmp(argv[i], "--version") == 0) {
            printf("%s %s\n", command->name, GT_VERSION);
            exit_after_printing();
        } else {
            i += take_option(command, argv + i);
        }
    }
    argv[operands] = NULL;
    return operands;
}
