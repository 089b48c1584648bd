/* Messages to the user, and the exit statuses that every command shares.
 *
 * A message is one line on stderr that starts with the command's name. Whoever first detects an
 * error reports it, once; callers only pass the failure up. Any thread may call. */
#ifndef GT_UTIL_MESSAGE_H
#define GT_UTIL_MESSAGE_H

#include <stdbool.h>

enum { GT_EXIT_OK = 0, GT_EXIT_FAULT = 1, GT_EXIT_USAGE = 2 };

#define GT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* `name` must outlive every message. */
void gt_message_init(const char *name);
const char *gt_message_name(void);

/* From now on `hook` runs before each message; that of gt_die is the last. */
void gt_message_before(void (*hook)(bool is_last));

void gt_say(const char *format, ...) GT_PRINTF(1);

/* Says the message and is false, so that a failing function can end in `return gt_fail(...)`. */
#define gt_fail(...) (gt_say(__VA_ARGS__), false)

/* For faults that no caller could mend, such as lack of memory. Never used inside the profiled
 * program or the supervisor. */
_Noreturn void gt_die(const char *format, ...) GT_PRINTF(1);

/* From now on `handler`, if there is one, gets each message's text instead of the user. */
void gt_message_divert(void (*handler)(const char *text));

/* Drops messages while a caller probes something that may well fail. */
void gt_message_mute(bool mute);

#endif
