#include "wrap/writer/bells.h"

#include "util/memory.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

enum { STACK_SIZE = 256 << 10 };

struct gt_bell {
    gt_segment *segment;
    pthread_t thread;
    atomic_bool is_detached;
};

static int rung_fd = -1;

static void *listen_to(void *context)
{
    gt_bell *bell = context;
    _Atomic uint32_t *count = &bell->segment->bell;
    for (uint32_t heard = *count; !bell->is_detached; heard = *count) {
        eventfd_write(rung_fd, 1);
        syscall(SYS_futex, count, FUTEX_WAIT, heard, NULL, NULL, 0);
    }
    return NULL;
}

gt_bell *gt_bell_attach(gt_segment *segment)
{
    if (rung_fd < 0)
        rung_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    gt_bell *bell = gt_alloc(1, sizeof *bell);
    bell->segment = segment;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    bool is_started = rung_fd >= 0 && pthread_create(&bell->thread, &small, listen_to, bell) == 0;
    pthread_attr_destroy(&small);
    if (is_started)
        return bell;
    free(bell);
    return NULL;
}

void gt_bell_detach(gt_bell *bell)
{
    if (!bell)
        return;
    bell->is_detached = true;
    /* A program that overwrites the count can make the thread miss a ring. */
    for (int error = ETIMEDOUT; error == ETIMEDOUT;) {
        gt_ring_bell(bell->segment);
        int64_t until_ns = gt_now(CLOCK_REALTIME) + 10 * GT_MS;
        error = pthread_timedjoin_np(
            bell->thread, NULL, &(struct timespec){until_ns / GT_SECOND, until_ns % GT_SECOND});
    }
    free(bell);
}

int gt_bells_descriptor(void)
{
    return rung_fd;
}

void gt_bells_reset(void)
{
    eventfd_read(rung_fd, &(eventfd_t){0});
}
