#include "wrap/writer/door.h"

#include "wrap/collect/socket.h"

/* A process sends its memory right after it has connected, so the oldest caller is the one to go.
 */
enum { MOST_CALLERS = 256 };

/* After so many connections that have brought nothing, the rest wait for a while: a flood must
 * neither hold up the rings nor keep the writer on the program's core. */
enum { MOST_IN_VAIN = 256 };
#define REST (10 * GT_MS)

typedef struct {
    int fd;
    pid_t pid;
} caller;

/* Connected, but their memory has not come yet. The oldest is the first. */
static caller callers[MOST_CALLERS + 1];
static size_t caller_count;

static int64_t rests_until_ns;
static bool is_resting;

typedef enum { SILENT, EMPTY_HANDED, HEARD } outcome;

/* Unless it is silent, hangs up. */
static outcome hear(gt_roster *roster, caller from)
{
    gt_fd_message message;
    gt_fd_message_init(&message, -1);
    ssize_t got = recvmsg(from.fd, &message.header, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == EAGAIN)
        return SILENT;
    close(from.fd);
    int memory = gt_fd_message_get(&message);
    if (memory >= 0) {
        gt_roster_add(roster, memory, from.pid);
        close(memory);
    } else if (got > 0 && message.header.msg_flags & MSG_CTRUNC) {
        gt_roster_refuse(roster, from.pid, "the writer has no descriptor left; raise ulimit -n");
    }
    return memory >= 0 ? HEARD : EMPTY_HANDED;
}

static void await(gt_roster *roster, caller from)
{
    callers[caller_count++] = from;
    if (caller_count <= MOST_CALLERS)
        return;
    if (hear(roster, callers[0]) == SILENT)
        close(callers[0].fd);
    memmove(callers, callers + 1, --caller_count * sizeof *callers);
}

/* False if some have been left waiting. */
static bool accept_all(gt_roster *roster, size_t most_in_vain)
{
    for (size_t taken = 0, in_vain = 0; taken <= SOMAXCONN && in_vain <= most_in_vain; taken++) {
        caller from = {.fd = accept4(GT_FD_LISTEN, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)};
        if (from.fd < 0)
            return errno == EAGAIN;
        outcome result = EMPTY_HANDED;
        if (gt_peer_is_ours(from.fd, &from.pid))
            result = hear(roster, from);
        else
            close(from.fd);
        if (result == SILENT)
            await(roster, from);
        in_vain += result != HEARD;
    }
    return false;
}

void gt_door_admit(gt_roster *roster, bool is_last)
{
    is_resting = !is_last && gt_now(CLOCK_MONOTONIC) < rests_until_ns;
    if (!is_resting && !accept_all(roster, is_last ? SOMAXCONN : MOST_IN_VAIN)) {
        is_resting = true;
        rests_until_ns = gt_now(CLOCK_MONOTONIC) + REST;
    }
    size_t kept = 0;
    for (size_t i = 0; i < caller_count; i++)
        if (hear(roster, callers[i]) == SILENT)
            callers[kept++] = callers[i];
    caller_count = kept;
}

int gt_door_listener(void)
{
    return is_resting ? -1 : GT_FD_LISTEN;
}

int gt_door_caller(void)
{
    return caller_count ? callers[caller_count - 1].fd : -1;
}

bool gt_door_is_busy(void)
{
    return is_resting || caller_count;
}
