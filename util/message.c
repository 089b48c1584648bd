#include "util/message.h"

#include "util/streams.h"
#include "util/text.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *command_name = "gtwrap";
static bool muted;
static void (*before)(bool is_last);
static void (*diversion)(const char *text);

void gt_message_init(const char *name)
{
    command_name = name;
}

const char *gt_message_name(void)
{
    return command_name;
}

void gt_message_before(void (*hook)(bool is_last))
{
    before = hook;
}

void gt_message_divert(void (*handler)(const char *text))
{
    diversion = handler;
}

void gt_message_mute(bool mute)
{
    muted = mute;
}

/* One write, so that the lines of many ranks do not interleave. */
static void say(bool is_last, const char *format, va_list args)
{
    char line[8192];
    int prefix = snprintf(line, sizeof line, "%s: ", command_name);
    vsnprintf(line + prefix, sizeof line - (size_t)prefix - 1, format, args);
    if (diversion) {
        diversion(line + prefix);
        return;
    }
    gt_make_printable(line, gt_is_ascii_terminal(STDERR_FILENO));
    size_t length = strlen(line);
    line[length++] = '\n';
    if (before)
        before(is_last);
    if (write(STDERR_FILENO, line, length) < 0)
        return; /* nowhere left to complain */
}

void gt_say(const char *format, ...)
{
    if (muted)
        return;
    va_list args;
    va_start(args, format);
    say(false, format, args);
    va_end(args);
}

void gt_die(const char *format, ...)
{
    /* Threads may meet the same fault together. The first speaks, and its exit ends the others. */
    static atomic_flag is_dying = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_dying))
        pause();
    va_list args;
    va_start(args, format);
    say(true, format, args);
    va_end(args);
    exit(GT_EXIT_FAULT);
}
