/* Preloaded, it gives a process another host's clocks.
 *
 *   FALSE_CLOCK="EPOCH_NS OFFSET_NS PPM LATER_PPM LEAD_NS STEP_NS"
 *
 * CLOCK_MONOTONIC_RAW is OFFSET_NS ahead at the true time EPOCH_NS, and gains PPM from there. Once
 * the link "turn" exists, it names a true time. From then on the gain is LATER_PPM, and
 * CLOCK_REALTIME, which was STEP_NS behind, is right: LEAD_NS ahead of the true time. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL

enum { EPOCH, OFFSET, PPM, LATER_PPM, LEAD, STEP, SETTINGS };

static long long settings[SETTINGS];
static int (*true_gettime)(clockid_t, struct timespec *);

__attribute__((constructor)) static void set_up(void)
{
    char *text = getenv("FALSE_CLOCK");
    for (int i = 0; text && i < SETTINGS; i++)
        settings[i] = strtoll(text, &text, 10);
    *(void **)&true_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

static long long true_now(void)
{
    struct timespec now;
    true_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* The turn is announced well ahead, so a look now and then is enough, and readings stay quick. */
static long long time_since_turn(long long now_ns)
{
    static _Thread_local long long turn_ns, looked_ns;
    if (!turn_ns && now_ns - looked_ns > SECOND / 100) {
        char text[32] = "";
        int saved = errno;
        turn_ns = readlink("turn", text, sizeof text - 1) > 0 ? strtoll(text, NULL, 10) : 0;
        looked_ns = now_ns;
        errno = saved;
    }
    return turn_ns && now_ns > turn_ns ? now_ns - turn_ns : 0;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!true_gettime)
        set_up();
    if (clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_REALTIME)
        return true_gettime(clock, time);
    long long ns = true_now(), late_ns = time_since_turn(ns);
    if (clock == CLOCK_REALTIME)
        ns += settings[LEAD] - (late_ns ? 0 : settings[STEP]);
    else
        ns += settings[OFFSET] +
              (settings[PPM] * (ns - settings[EPOCH] - late_ns) + settings[LATER_PPM] * late_ns) /
                  1000000;
    *time = (struct timespec){ns / SECOND, ns % SECOND};
    return 0;
}
