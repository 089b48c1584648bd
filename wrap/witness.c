#include "wrap/witness.h"

#include "util/number.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* A launcher that signals every process does so one at a time. */
#define GRACE (100 * GT_MS)

/* An arrival that nobody asked about by then was meant for the witness alone. */
#define MEMORY (2 * GT_SECOND)

enum { ANSWER_TIMEOUT_MS = 3000 };

typedef struct {
    int64_t asked_ns; /* also tells a late answer from the one awaited */
    int32_t signo, seen;
} question;

typedef struct {
    int count;
    int64_t latest_ns;
} arrivals;

static void take_signals(int signals, arrivals seen[NSIG])
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info) {
        arrivals *of = &seen[info.ssi_signo % NSIG];
        int64_t now = gt_now(CLOCK_MONOTONIC);
        of->count = now - of->latest_ns < MEMORY ? of->count + 1 : 1;
        of->latest_ns = now;
    }
}

static bool answer(int signals, arrivals seen[NSIG], const question *asked)
{
    arrivals *of = &seen[(unsigned)asked->signo % NSIG];
    for (;;) {
        int64_t left = asked->asked_ns + GRACE - gt_now(CLOCK_MONOTONIC);
        take_signals(signals, seen);
        if (of->count > 0 && asked->asked_ns - of->latest_ns < MEMORY) {
            /* Ordinary signals that come close together merge, and need not merge alike in both
             * processes; a surplus here would later swallow one meant for gtwrap alone. */
            of->count = asked->signo >= SIGRTMIN ? of->count - 1 : 0;
            return true;
        }
        if (left <= 0)
            return false;
        poll(&(struct pollfd){signals, POLLIN, 0}, 1, (int)(left / GT_MS) + 1);
    }
}

void gt_witness_serve(int socket)
{
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    arrivals seen[NSIG] = {0};
    for (;;) {
        struct pollfd watched[] = {{socket, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(watched, 2, -1);
        take_signals(signals, seen);
        if (!watched[0].revents)
            continue;
        question asked;
        if (recv(socket, &asked, sizeof asked, 0) != sizeof asked)
            break;
        asked.seen = answer(signals, seen, &asked);
        send(socket, &asked, sizeof asked, MSG_NOSIGNAL);
    }
    if (signals >= 0)
        close(signals);
}

bool gt_witness_saw(int socket, int signo)
{
    question asked = {gt_now(CLOCK_MONOTONIC), signo, 0}, reply;
    if (send(socket, &asked, sizeof asked, MSG_NOSIGNAL | MSG_DONTWAIT) != sizeof asked)
        return false;
    while (poll(&(struct pollfd){socket, POLLIN, 0}, 1, ANSWER_TIMEOUT_MS) > 0 &&
           recv(socket, &reply, sizeof reply, 0) == sizeof reply)
        if (reply.asked_ns == asked.asked_ns)
            return reply.seen;
    return false;
}
