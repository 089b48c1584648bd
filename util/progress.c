#include "util/progress.h"

#include "util/message.h"
#include "util/number.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define QUIET_FOR (500 * GT_MS)
#define REDRAW_EVERY (100 * GT_MS)
#define WIPE "\r\033[K"

/* Shared with forked workers. */
static struct {
    char what[96];
    uint64_t total;
    int64_t began_ns;
    _Atomic uint64_t done;
    _Atomic int64_t next_draw_ns;
    atomic_bool is_active, is_drawn;
} * step;

/* Workers go on while one thread prints or ends the command, and must not draw after its wipe. */
static pthread_mutex_t pen = PTHREAD_MUTEX_INITIALIZER;
static bool is_over;

static void put(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        step->is_active = false;
}

static void wipe(bool is_last)
{
    pthread_mutex_lock(&pen);
    is_over = is_over || is_last;
    if (atomic_exchange(&step->is_drawn, false))
        put(WIPE);
    pthread_mutex_unlock(&pen);
}

static void set_up(void)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    void *shared =
        mmap(NULL, sizeof *step, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    step = shared;
    step->began_ns = gt_now(CLOCK_MONOTONIC);
    step->next_draw_ns = step->began_ns + QUIET_FOR;
    gt_message_before(wipe);
}

void gt_progress_begin(const char *what, uint64_t total)
{
    static bool is_set_up;
    if (!is_set_up)
        set_up();
    is_set_up = true;
    if (!step)
        return;
    snprintf(step->what, sizeof step->what, "%s", what);
    step->total = total;
    step->done = 0;
    step->is_active = true;
}

static void draw(uint64_t done, int64_t now_ns)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    char share[8] = "", text[192], line[sizeof text + 8];
    if (step->total)
        snprintf(share, sizeof share, " %d%%",
                 done < step->total ? (int)(100.0 * (double)done / (double)step->total) : 100);
    snprintf(text, sizeof text, "%s: %s%s (%lld s)", gt_message_name(), step->what, share,
             (long long)((now_ns - step->began_ns) / GT_SECOND));
    /* A line that wraps could not be wiped. */
    struct winsize size = {0};
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    snprintf(line, sizeof line, WIPE "%.*s", width - 1, text);
    put(line);
    step->is_drawn = true;
}

void gt_progress_add(uint64_t done)
{
    if (!step || !step->is_active)
        return;
    done += atomic_fetch_add(&step->done, done);
    int64_t now_ns = gt_now(CLOCK_MONOTONIC), due_ns = step->next_draw_ns;
    if (now_ns < due_ns ||
        !atomic_compare_exchange_strong(&step->next_draw_ns, &due_ns, now_ns + REDRAW_EVERY) ||
        pthread_mutex_trylock(&pen) != 0)
        return;
    if (step->is_active && !is_over)
        draw(done, now_ns);
    pthread_mutex_unlock(&pen);
}

void gt_progress_end(void)
{
    if (!step)
        return;
    step->is_active = false;
    wipe(false);
}
