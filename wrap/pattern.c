#include "wrap/pattern.h"

#include "util/host.h"
#include "util/message.h"
#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    gt_expansion *result;
    gt_identity who;
    bool is_own, has_host, has_local_rank;
} expander;

static GT_PRINTF(2) bool fail(expander *state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(state->result->error, sizeof state->result->error, format, args);
    va_end(args);
    return false;
}

static GT_PRINTF(2) bool append(expander *state, const char *format, ...)
{
    char *stem = state->result->stem;
    size_t used = strlen(stem), room = sizeof state->result->stem - used;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(stem + used, room, format, args);
    va_end(args);
    return (size_t)length < room || fail(state, "the name is too long");
}

/* `*at` is on the q of %q{VAR}, and is left on the brace that closes it. */
static bool expand_variable(expander *state, const char **at)
{
    char name[128];
    size_t length = (*at)[1] == '{' ? strcspn(*at + 2, "}") : 0;
    if (!length || length >= sizeof name || (*at)[2 + length] != '}')
        return fail(state, "%%q needs a variable in braces, as in %%q{SLURM_PROCID}");
    snprintf(name, sizeof name, "%.*s", (int)length, *at + 2);
    *at += 2 + length;
    const char *value = getenv(name);
    if (!value)
        return fail(state, "the variable %s is not set", name);
    int64_t number = 0;
    bool is_rank = gt_parse_count(value, &number) && number == state->who.rank;
    if (gt_launcher_is_local_rank(name))
        state->has_local_rank = true;
    else if (is_rank && (strcasestr(name, "RANK") || strcasestr(name, "PROCID")))
        state->is_own = true;
    return append(state, "%s", value);
}

static bool expand_code(expander *state, const char **at)
{
    switch (**at) {
    case '%':
        return append(state, "%%");
    case 'h':
        state->has_host = true;
        return append(state, "%s", gt_host_name());
    case 'p':
        state->is_own = true;
        return append(state, "%d", state->who.pid);
    case 'r':
        state->is_own = true;
        return append(state, "%d", state->who.rank < 0 ? 0 : state->who.rank);
    case 'j':
        return append(state, "%s", *gt_launcher_job() ? gt_launcher_job() : "0");
    case 'n':
        return append(state, "1"); /* see gt_pattern_number */
    case 'q':
        return expand_variable(state, at);
    default:
        return fail(state, "'%%%.1s' is not one of %%h, %%p, %%r, %%j, %%n, %%q{VAR} and %%%%",
                    *at);
    }
}

bool gt_pattern_expand(const char *pattern, gt_identity who, gt_expansion *result)
{
    expander state = {.result = result, .who = who};
    *result = (gt_expansion){0};
    for (const char *at = pattern; *at; at++) {
        bool is_code = *at == '%';
        at += is_code;
        if (!(is_code ? expand_code(&state, &at) : append(&state, "%c", *at)))
            return false;
    }
    size_t length = strlen(result->stem);
    if (length >= 3 && strcmp(result->stem + length - 3, ".h5") == 0)
        result->stem[length -= 3] = '\0';
    if (!length || result->stem[length - 1] == '/')
        return fail(&state, "it has no file name; write, say, run/%%h-%%p");
    bool is_own = state.is_own || (state.has_host && state.has_local_rank);
    return !gt_has_peers(who) || is_own || append(&state, ".rank%d", who.rank);
}

/* False if there is no %n, or no room. */
static bool put_number(const char *pattern, unsigned number, char result[PATH_MAX])
{
    bool found = false;
    size_t used = 0;
    for (const char *at = pattern; *at && used < PATH_MAX;) {
        int length = at[0] == '%' && at[1] ? 2 : 1;
        bool is_number = strncmp(at, "%n", 2) == 0;
        used += (size_t)(is_number ? snprintf(result + used, PATH_MAX - used, "%u", number)
                                   : snprintf(result + used, PATH_MAX - used, "%.*s", length, at));
        found = found || is_number;
        at += length;
    }
    return found && used < PATH_MAX;
}

const char *gt_pattern_number(const char *pattern, gt_identity who)
{
    static char numbered[PATH_MAX];
    gt_expansion name;
    for (unsigned number = 1;
         put_number(pattern, number, numbered) && gt_pattern_expand(numbered, who, &name);
         number++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.h5", name.stem);
        if (access(path, F_OK) != 0)
            return numbered;
    }
    return pattern;
}
