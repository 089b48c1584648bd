/* Preloaded, it holds a command up before it opens the file $PAUSE_PATH for the $PAUSE_COUNT-th
 * time, until the file "go" exists. Every such opening adds a byte to the file "opened". */
#undef _FORTIFY_SOURCE
#include "support.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>

static int really_open(const char *path, int flags, int mode)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int open(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    int mode = flags & O_CREAT ? va_arg(args, int) : 0;
    va_end(args);
    const char *count = getenv("PAUSE_COUNT");
    if (count && is_word(getenv("PAUSE_PATH"), path)) {
        int tally = really_open("opened", O_WRONLY | O_CREAT | O_APPEND, 0666);
        CHECK(write(tally, ".", 1) == 1);
        if (lseek(tally, 0, SEEK_CUR) == strtol(count, NULL, 10)) {
            reach("paused", 0);
            await_file("go");
        }
        close(tally);
    }
    return really_open(path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
