/* Command lines. One table per command gives the parsing, and through help.h --help, the manual
 * page and the shells' completion. */
#ifndef GT_UTIL_OPTIONS_H
#define GT_UTIL_OPTIONS_H

#include "util/suggest.h"

#include <stdbool.h>
#include <stddef.h>

#define GT_WORD_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define GT_USUAL_STATUSES "0 when done, 1 for bad input or a fault, 2 for bad usage"

typedef struct {
    const char *name; /* without the dashes; NULL ends a table */
    char letter;      /* or 0 */
    /* What --help calls the value; NULL for a switch, and "[a|b]" where it may be left out.
     * A FILE or FOLDER is completed as one. */
    const char *hint;
    const char *help; /* NULL keeps it out of --help, which breaks long lines itself */
    /* Receives the value. A switch receives "true", or "false" if written `--name=false` or, as
     * Nsight Systems has it, `--name false`. */
    const char **value;
    bool is_list;              /* repeating the option adds to a comma-separated list */
    const char *const *offers; /* values for completion, ended by NULL; or NULL */
} gt_option;

typedef struct {
    const char *name, *usage;
    const char *summary;  /* a paragraph on each line; its first sentence is the page's title */
    const char *statuses; /* NULL for GT_USUAL_STATUSES */
    const char *examples; /* a command on each line */
    const char *verb;     /* a first word that may be left out, or NULL */
    /* For completion, each FILE, FOLDER or words as in a|b; the last repeats. NULL for files. */
    const char *const *operands;
    const gt_option *tables[8]; /* the last ones may be NULL */
    bool stops_at_operand;      /* the first operand starts another program's command line */
    bool takes_prefixes;        /* --for is --force if nothing else begins so */
    /* If not NULL, sees each value before it joins a list. */
    void (*check)(const gt_option *option, const char *value);
} gt_command;

typedef struct {
    const gt_command *command;
    size_t table, row;
} gt_option_walk;

/* All of a command's options in turn, with --help and --version; then NULL. */
const gt_option *gt_option_next(gt_option_walk *walk);

/* Parses argv[1...], moves the operands to argv[0...] with a NULL after them and returns their
 * number. Exits after --help or --version, and with GT_EXIT_USAGE after one line on a mistake.
 * What an earlier call set is undone. */
int gt_options_parse(const gt_command *command, int argc, char **argv);

/* After gt_options_parse: takes the option that NULL-terminated `words` begin with, unless the
 * command line had it, and returns how many words it has. Usage errors about that option, now or
 * later, begin with `place`. All texts must last. */
int gt_options_add(const gt_command *command, char **words, const char *place);

bool gt_option_is_on(const char *value);

/* Whether `word`, which may be NULL, is one of "a|b". */
bool gt_option_is_among(const char *word, const char *choices);

/* The position of `word` in the NULL-terminated `choices`. If it is absent, exits with
 * GT_EXIT_USAGE after a line that lists them and suggests the nearest. */
int gt_option_choice(const char *option, const char *word, const char *const *choices);

_Noreturn void gt_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
