/* Preloaded, it makes pwrite hang for as long as the file "stall" exists, as a dead server would.
 */
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    while (access("stall", F_OK) == 0)
        usleep(10000);
    return syscall(SYS_pwrite64, fd, data, size, offset);
}
