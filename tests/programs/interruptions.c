/* Preloaded, it does to a short command what time and an impatient user do to a long one.
 *
 * INTERRUPT="N FILE" presses Ctrl-C at the Nth moment, for the group that leads the session, and
 * counts the moments in the size of FILE. A moment lies after a file or folder is made, before and
 * after a rename, and after the start of the first worker that follows one of those.
 *
 * With HASTEN set, each reading of CLOCK_MONOTONIC by the command's own code is a second later.
 *
 * GENERATIONS=N stands for a limit on processes: one that is N forks deep can fork no more. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))

static atomic_bool follows_worker;
static _Atomic long *seconds_added; /* shared with forked workers */

__attribute__((constructor)) static void set_up(void)
{
    if (getenv("HASTEN"))
        seconds_added = mmap(NULL, sizeof *seconds_added, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static bool is_command(const void *code)
{
    Dl_info caller, command;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return dladdr(code, &caller) && dladdr((void *)getauxval(AT_PHDR), &command) &&
           caller.dli_fbase == command.dli_fbase;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (seconds_added && clock == CLOCK_MONOTONIC && is_command(__builtin_return_address(0)))
        time->tv_sec += ++*seconds_added;
    return result;
}

static void reach_moment(void)
{
    char *text = getenv("INTERRUPT");
    if (!text)
        return;
    int saved = errno;
    long chosen = strtol(text, &text, 10);
    int fd = (int)syscall(SYS_openat, AT_FDCWD, text + 1, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool is_chosen = write(fd, ".", 1) == 1 && lseek(fd, 0, SEEK_CUR) == chosen;
    close(fd);
    if (is_chosen)
        kill(-getsid(0), SIGINT);
    /* A launcher takes a while to pass it on. */
    while (is_chosen && getpgrp() != getsid(0))
        pause();
    errno = saved;
}

/* Files of libraries, such as MPI's, count only if they lie within the working folder. */
static void change_file(const char *path)
{
    char folder[4096];
    if (path[0] == '/' && getcwd(folder, sizeof folder))
        for (size_t i = 0; folder[i]; i++)
            if (folder[i] != path[i])
                return;
    follows_worker = false;
    reach_moment();
}

static void start_worker(const void *caller)
{
    if (is_command(caller) && !atomic_exchange(&follows_worker, true))
        reach_moment();
}

int open(const char *path, int flags, ...)
{
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    va_list args;
    va_start(args, flags);
    int fd = NEXT(open)(path, flags, creates ? va_arg(args, mode_t) : 0);
    va_end(args);
    if (flags & O_CREAT)
        change_file(path);
    return fd;
}

FILE *fopen(const char *path, const char *mode)
{
    FILE *file = NEXT(fopen)(path, mode);
    if (mode[0] != 'r')
        change_file(path);
    return file;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));

int mkostemp(char *pattern, int flags)
{
    int fd = NEXT(mkostemp)(pattern, flags);
    change_file(pattern);
    return fd;
}

int mkstemp(char *pattern)
{
    return mkostemp(pattern, 0);
}

int mkdir(const char *path, mode_t mode)
{
    int result = NEXT(mkdir)(path, mode);
    if (result == 0)
        change_file(path);
    return result;
}

int rename(const char *from, const char *to)
{
    change_file(from);
    int result = NEXT(rename)(from, to);
    change_file(to);
    return result;
}

/* Under a launcher the file system is slow, as a cluster's may be. */
int unlinkat(int folder, const char *path, int flags)
{
    if (getenv("INTERRUPT") && getpgrp() != getsid(0))
        nanosleep(&(struct timespec){0, 50000000}, NULL);
    return (int)syscall(SYS_unlinkat, folder, path, flags);
}

pid_t fork(void)
{
    static long generation;
    const char *most = getenv("GENERATIONS");
    if (most && generation >= strtol(most, NULL, 10)) {
        errno = EAGAIN;
        return -1;
    }
    pid_t child = NEXT(fork)();
    generation += child == 0;
    if (child > 0)
        start_worker(__builtin_return_address(0));
    return child;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *),
                   void *argument)
{
    int result = NEXT(pthread_create)(thread, attributes, work, argument);
    start_worker(__builtin_return_address(0));
    return result;
}
