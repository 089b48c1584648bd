/* Reads the settings, and hands this process's shared memory to the writer.
 *
 * The memory is an anonymous file passed over the writer's socket, so no other user can open it
 * and nothing is left behind by a kill. No descriptor stays open for the program to trip over. */
#include "wrap/collect/collect.h"

#include "util/host.h"
#include "util/ranks.h"
#include "wrap/collect/capture.h"
#include "wrap/collect/ring.h"
#include "wrap/collect/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* These need the writer from a process's start, and those tell which rank it is. */
enum {
    WATCHED = GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES,
    IDENTIFYING = GT_COLLECT_CUDA | GT_COLLECT_NVTX | GT_COLLECT_MPI
};

static gt_capture_state unattached;
gt_settings gt_config = {.capture = &unattached};

static char socket_name[GT_SOCKET_NAME_SIZE];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gt_segment *segment;
static atomic_bool attach_tried, is_identified;
static int32_t forked_from;
static _Atomic unsigned running;
static int64_t loaded_ticks, loaded_ns;

/* The child of a fork is a new process with memory of its own, should it ever record. */
static void forget_parent(void)
{
    forked_from = segment ? segment->origin.pid : 0;
    if (segment)
        munmap(segment, GT_SEGMENT_SIZE);
    segment = NULL;
    attach_tried = is_identified = false;
    running &= GT_COLLECT_NVTX | GT_COLLECT_OSRT | GT_COLLECT_OPENMP | GT_COLLECT_SAMPLES;
    gt_config.locate = NULL;
    gt_config.leave_cupti = NULL;
    pthread_mutex_init(&lock, NULL);
    gt_config.capture = &unattached;
    gt_capture_forget();
    gt_rings_forget();
    if (gt_config.collectors & WATCHED)
        gt_segment_get();
}

static void read_settings(void)
{
    const char *name = getenv(GT_ENV_SOCKET), *collectors = getenv(GT_ENV_COLLECTORS);
    bool is_left_out =
        gt_worker_rank() >= 0 &&
        !gt_ranks_include(getenv(GT_ENV_RANKS), gt_worker_rank(), gt_worker_local_rank());
    if (!name || !collectors || is_left_out)
        return;
    snprintf(socket_name, sizeof socket_name, "%s", name);
    gt_config.collectors = (unsigned)strtoul(collectors, NULL, 10);
    gt_config.cycles = getenv(GT_ENV_CYCLES) != NULL;
    gt_config.plan = gt_plan_read();
    const char *mpi_impl = getenv(GT_ENV_MPI_IMPL);
    snprintf(gt_config.mpi_impl, sizeof gt_config.mpi_impl, "%s", mpi_impl ? mpi_impl : "");
    loaded_ns = gt_now(CLOCK_MONOTONIC_RAW);
    loaded_ticks = gt_clock();
    pthread_atfork(NULL, NULL, forget_parent);
}

static void configure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
}

/* Before the program can clear its environment. Another library's constructor may use NVTX even
 * sooner, so each collector configures too. */
__attribute__((constructor)) static void load(void)
{
    configure();
    if (gt_config.collectors & WATCHED)
        gt_segment_get();
}

/* Only thresholds of a few microseconds depend on this, so a rough figure will do. */
static void measure_ticks(void)
{
    int64_t ns = 0, ticks = 0;
    while (ns < 200 * GT_US) {
        ticks = gt_clock() - loaded_ticks;
        ns = gt_now(CLOCK_MONOTONIC_RAW) - loaded_ns;
    }
    gt_config.ticks_per_us = gt_scale(ticks, GT_US, ns);
}

/* Anyone can fill the socket's queue, which is worth a short wait; and anyone can take its name
 * once the writer has gone. */
static bool send_to_writer(int memory)
{
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link < 0)
        return false;
    struct timeval patience = {.tv_usec = GT_PATIENCE / 4 / GT_US};
    pid_t writer = 0;
    struct sockaddr_un address;
    socklen_t length = gt_socket_address(&address, socket_name);
    gt_fd_message message;
    gt_fd_message_init(&message, memory);
    bool sent = setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                connect(link, (struct sockaddr *)&address, length) == 0 &&
                gt_peer_is_ours(link, &writer) && sendmsg(link, &message.header, MSG_NOSIGNAL) == 1;
    int error = errno;
    close(link);
    errno = error;
    return sent;
}

static gt_segment *map_memory(int memory)
{
    /* Growing a file past this limit raises a signal that would kill the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < GT_SEGMENT_SIZE) {
        errno = EFBIG;
        return NULL;
    }
    if (ftruncate(memory, (off_t)GT_SEGMENT_SIZE) != 0 ||
        syscall(SYS_fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return NULL;
    gt_segment *mapped = mmap(NULL, GT_SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    mapped->origin = (gt_origin){GT_SEGMENT_MAGIC, getpid(), forked_from, gt_launcher_rank(),
                                 gt_launcher_size()};
    mapped->worker_rank = gt_worker_rank();
    mapped->worker_size = gt_worker_size();
    mapped->collectors = running;
    mapped->rings_used = 1;
    mapped->gpu_known_ns = GT_NEVER;
    mapped->capture.word = gt_plan_reasons(&gt_config.plan) & GT_OFF_RANGE;
    mapped->lost_ticks.first = mapped->lost_ns.first = GT_NEVER;
    return mapped;
}

/* Only the writer knows whether a capture that starts later has started, and only it can sample.
 * Without its answer we record, which does no harm, but let no capture range count. */
static void await_admission(void)
{
    int64_t deadline = gt_now(CLOCK_MONOTONIC) + GT_PATIENCE;
    while (!segment->is_admitted && gt_now(CLOCK_MONOTONIC) < deadline)
        nanosleep(&(struct timespec){.tv_nsec = GT_NAP}, NULL);
}

static void attach(void)
{
    int memory = memfd_create("gtwrap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    gt_segment *mapped = memory < 0 ? NULL : map_memory(memory);
    if (mapped && send_to_writer(memory))
        segment = mapped;
    else if (errno == GT_PEER_IS_FOREIGN)
        dprintf(STDERR_FILENO, "gtwrap: process %d runs unrecorded: the writer is another user's\n",
                getpid());
    else if (errno != ECONNREFUSED) /* the supervisor has told of a writer that is gone */
        dprintf(STDERR_FILENO, "gtwrap: process %d runs unrecorded: no shared memory: %s%s\n",
                getpid(), strerror(errno), errno == EFBIG ? " (raise ulimit -f)" : "");
    if (mapped && !segment)
        munmap(mapped, GT_SEGMENT_SIZE);
    if (memory >= 0)
        close(memory);
    if (segment)
        gt_config.capture = &segment->capture;
    if (segment &&
        (gt_plan_reasons(&gt_config.plan) || (gt_config.collectors & WATCHED && !forked_from)))
        await_admission();
}

gt_segment *gt_segment_get(void)
{
    if (!attach_tried) {
        int error = errno;
        /* A handler's system call may be recorded, and would wait for our own lock. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        pthread_mutex_lock(&lock);
        if (!attach_tried)
            attach();
        attach_tried = true;
        pthread_mutex_unlock(&lock);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        errno = error;
    }
    return segment;
}

/* A process that attached for its samples or system calls may have set RANK for itself since. */
static void identify(void)
{
    if (atomic_exchange(&is_identified, true) || segment->worker_rank == gt_worker_rank())
        return;
    int error = errno;
    await_admission();
    segment->worker_rank = gt_worker_rank();
    segment->worker_size = gt_worker_size();
    segment->is_admitted = 0;
    gt_ring_bell(segment);
    await_admission();
    errno = error;
}

bool gt_collector_start(unsigned collector)
{
    configure();
    if (!(gt_config.collectors & collector))
        return false;
    if (collector == GT_COLLECT_MPI)
        measure_ticks();
    if (gt_segment_get() && collector & IDENTIFYING)
        identify();
    return segment != NULL;
}

void gt_collector_running(unsigned collector)
{
    running |= collector;
    if (gt_segment_get())
        segment->collectors |= collector;
}

void gt_collector_failed(unsigned collector, const char *format, ...)
{
    char reason[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    gt_define(GT_RECORD_NOTE, 0, (int64_t[3]){collector}, reason);
    /* It may hold a library's path, and goes to a terminal of which we know nothing. */
    for (char *at = reason; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    if (collector == GT_COLLECT_CUDA || (collector != GT_COLLECT_OPENMP && getenv(GT_ENV_FIRST)))
        dprintf(STDERR_FILENO, "gtwrap: %s not recorded: %s\n", gt_collector_subject(collector),
                reason);
}
