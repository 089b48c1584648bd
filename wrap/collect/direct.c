/* A program may use these words for variables or functions of its own, and the libraries that are
 * always preloaded would be bound to those. So each has private ones. None is a cancellation point.
 */
#include <linux/fcntl.h>
#include <sys/syscall.h>

/* Not from unistd.h, which declares some of the others. */
long syscall(long number, ...);

/* Passing on more arguments than there were does no harm. */
#define DIRECT(name, ...)                                                                          \
    long direct_##name(long a, long b, long c, long d) __asm__(#name);                             \
    long direct_##name(long a, long b, long c, long d)                                             \
    {                                                                                              \
        return syscall(__VA_ARGS__, a, b, c, d);                                                   \
    }

DIRECT(access, SYS_faccessat, AT_FDCWD)
DIRECT(close, SYS_close)
DIRECT(connect, SYS_connect)
DIRECT(open, SYS_openat, AT_FDCWD)
DIRECT(pread, SYS_pread64)
DIRECT(read, SYS_read)
DIRECT(socket, SYS_socket)
DIRECT(write, SYS_write)
