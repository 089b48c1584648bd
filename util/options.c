#include "util/options.h"

#include "util/help.h"
#include "util/memory.h"
#include "util/streams.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* An option that was given. */
typedef struct {
    const gt_option *option;
    const char *place; /* where it last was; NULL for the command line */
    const char *usual; /* its value before */
    GT_VECTOR(char) list;
} setting;

static GT_VECTOR(setting) settings;
static const char *place_now;

/* Values go to the program in variables, and Linux starts none with one of 128 KiB. */
enum { LONGEST_VALUE = 128000 };

enum { HELP, VERSION };
static const gt_option built_in[] = {[HELP] = {"help", 'h', .help = "print this text"},
                                     [VERSION] = {"version", .help = "print the version"},
                                     {0}};

const gt_option *gt_option_next(gt_option_walk *walk)
{
    for (;; walk->table++, walk->row = 0) {
        const gt_option *own = walk->table < GT_COUNT(walk->command->tables)
                                   ? walk->command->tables[walk->table]
                                   : NULL;
        const gt_option *option = (own ? own : built_in) + walk->row++;
        if (option->name || !own)
            return option->name ? option : NULL;
    }
}

/* Where `line` names the option, or NULL. */
static const char *mention(const char *line, const gt_option *option)
{
    size_t length = strlen(option->name);
    for (const char *at = line; (at = strchr(at, '-')); at++) {
        bool is_long = at[1] == '-' && strncmp(at + 2, option->name, length) == 0;
        if ((at == line || strchr(" /", at[-1])) &&
            (is_long || (at[1] && at[1] == option->letter)) &&
            strchr(" =:,;/", at[is_long ? 2 + length : 2]))
            return at;
    }
    return NULL;
}

/* Values are checked long after they were read, by code that need not know where from. An error
 * is about the first option that it names. */
static const char *place_of(const char *line)
{
    const char *first = NULL, *place = NULL;
    for (size_t i = 0; i < settings.count; i++) {
        const char *at = mention(line, settings.items[i].option);
        if (at && (!first || at <= first)) {
            first = at;
            place = settings.items[i].place;
        }
    }
    return place;
}

void gt_usage_error(const char *format, ...)
{
    char line[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    const char *place = place_now ? place_now : place_of(line);
    gt_say("%s%s%s", place ? place : "", place ? ": " : "", line);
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
    gt_usage_error("%s does not take '%s'%s; choose from %s", option, word,
                   gt_did_you_mean(word, choices).text, list);
}

/* The build asks for the manual page and the completion as topics. Nsight Systems has topics of its
 * own, which get the usual text. */
static _Noreturn void answer(const gt_command *command, const gt_option *option, const char *topic)
{
    if (place_now)
        gt_usage_error("--%s would keep the program from running; take it out", option->name);
    if (option == &built_in[VERSION])
        printf("%s %s\n", command->name, GT_VERSION);
    else if (gt_option_is_among(topic, "man"))
        gt_print_manual(command);
    else if (gt_option_is_among(topic, "completion"))
        gt_print_completion(command);
    else
        gt_print_help(command);
    gt_flush_output();
    exit(GT_EXIT_OK);
}

/* For a word with any number of dashes before it, and perhaps a value. */
static gt_suggestion nearest_option(const gt_command *command, const char *word)
{
    GT_VECTOR(char *) names = {0};
    gt_option_walk walk = {.command = command};
    for (const gt_option *option; (option = gt_option_next(&walk));)
        gt_push(&names, gt_format("--%s", option->name));
    gt_push(&names, NULL);
    word += strspn(word, "-");
    char *typed = gt_format("--%.*s", (int)strcspn(word, "="), word);
    gt_suggestion suggestion = gt_did_you_mean(typed, (const char *const *)names.items);
    free(typed);
    for (size_t i = 0; i < names.count; i++)
        free(names.items[i]);
    free(names.items);
    return suggestion;
}

static _Noreturn void refuse_option(const gt_command *command, const char *word)
{
    gt_usage_error("unknown option '%s'%s; see %s --help", word, nearest_option(command, word).text,
                   command->name);
}

static const gt_option *find_long(const gt_command *command, const char *word)
{
    size_t length = strcspn(word + 2, "=");
    const gt_option *longer = NULL, *other = NULL;
    gt_option_walk walk = {.command = command};
    for (const gt_option *option; length && (option = gt_option_next(&walk));) {
        if (strncmp(option->name, word + 2, length) != 0)
            continue;
        if (!option->name[length])
            return option;
        if (command->takes_prefixes && option->value && !other)
            *(longer ? &other : &longer) = option;
    }
    if (other)
        gt_usage_error("'%.*s' could be --%s or --%s; write it out", (int)length + 2, word,
                       longer->name, other->name);
    return longer;
}

/* -output lacks a dash, and is not -o utput. */
static const gt_option *find_short(const gt_command *command, const char *word)
{
    size_t length = strcspn(word + 1, "=");
    const gt_option *found = NULL;
    gt_option_walk walk = {.command = command};
    for (const gt_option *option; (option = gt_option_next(&walk));) {
        if (strlen(option->name) == length && strncmp(option->name, word + 1, length) == 0)
            return NULL;
        if (option->letter == word[1] && (option->value || !word[2]))
            found = option;
    }
    return found;
}

/* Finds the option that `word` names, and any value joined to it. */
static const gt_option *find_option(const gt_command *command, const char *word, const char **value)
{
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + (word[length] == '=') : NULL;
    const gt_option *option = is_long ? find_long(command, word) : find_short(command, word);
    if (!option)
        refuse_option(command, word);
    return option;
}

bool gt_option_is_among(const char *word, const char *choices)
{
    for (const char *at = choices; word && *at; at += *at != '\0') {
        size_t length = strcspn(at, "[|]");
        if (length && length == strlen(word) && strncmp(at, word, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static setting *setting_of(const gt_option *option)
{
    for (size_t i = 0; i < settings.count; i++)
        if (settings.items[i].option == option)
            return &settings.items[i];
    gt_push(&settings, (setting){.option = option, .place = place_now, .usual = *option->value});
    return &settings.items[settings.count - 1];
}

static const char *add_to_list(setting *given, const char *value)
{
    size_t size = strlen(value) + 1;
    gt_reserve(&given->list, given->list.count + size);
    if (given->list.count)
        given->list.items[given->list.count - 1] = ',';
    memcpy(given->list.items + given->list.count, value, size);
    given->list.count += size;
    return given->list.items;
}

/* Takes the option at argv[0]; returns how many more words it used. */
static int take_option(const gt_command *command, char **argv)
{
    const char *value = NULL;
    const gt_option *option = find_option(command, argv[0], &value);
    if (!option->value)
        answer(command, option, value);
    const char *hint = option->hint ? option->hint : "[true|false]";
    bool needs_value = *hint != '[';
    /* In `gtwrap -f true` alone, `true` is the program. */
    bool is_next =
        gt_option_is_among(argv[1], hint) && (place_now || !command->stops_at_operand || argv[2]);
    int used = 0;
    if (!value && (needs_value || is_next))
        value = argv[++used];
    if (needs_value && !value)
        gt_usage_error("%s needs a value (%s)", argv[0], hint);
    value = value ? value : "true";
    if (!option->hint && !gt_option_is_among(value, hint))
        gt_usage_error("--%s takes true or false, not '%s'%s", option->name, value,
                       gt_did_you_mean(value, GT_WORD_LIST("true", "false")).text);
    if (command->check)
        command->check(option, value);
    setting *given = setting_of(option);
    if (place_now && !given->place)
        return used;
    if (given->list.count + strlen(value) > LONGEST_VALUE)
        gt_usage_error("--%s takes at most %d bytes", option->name, LONGEST_VALUE);
    given->place = place_now;
    *option->value = option->is_list ? add_to_list(given, value) : value;
    return used;
}

int gt_options_add(const gt_command *command, char **words, const char *place)
{
    place_now = place;
    if (words[0][0] != '-' || !words[0][1])
        gt_usage_error("'%s' is no option%s; a value with spaces goes in quotes, and the program "
                       "on the command line",
                       words[0], nearest_option(command, words[0]).text);
    int used = take_option(command, words);
    place_now = NULL;
    return 1 + used;
}

static void forget_settings(void)
{
    for (; settings.count; settings.count--) {
        setting *given = &settings.items[settings.count - 1];
        *given->option->value = given->usual;
        free(given->list.items);
    }
    place_now = NULL;
}

int gt_options_parse(const gt_command *command, int argc, char **argv)
{
    forget_settings();
    int operands = 0;
    bool options_over = false;
    bool has_verb = argc > 1 && command->verb && strcmp(argv[1], command->verb) == 0;
    for (int i = 1 + has_verb; i < argc; i++) {
        if (options_over || argv[i][0] != '-' || !argv[i][1]) {
            argv[operands++] = argv[i];
            options_over = options_over || command->stops_at_operand;
        } else if (strcmp(argv[i], "--") == 0) {
            options_over = true;
        } else {
            i += take_option(command, argv + i);
        }
    }
    argv[operands] = NULL;
    return operands;
}
