#include "util/file.h"
#include "wrap/ctl/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Always the same length, so that one write replaces it. */
#define FORM "%-5s %016llx\n"
enum { LENGTH = 23, TOKEN_AT = 6 };

/* Whoever can write to the folder could put a file of their own there, or another of ours. */
static int open_order(const char *path, int access)
{
    struct stat status;
    int fd = open(path, access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_uid == geteuid() && (!status.st_size || status.st_size == LENGTH)))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

bool gt_order_read(const char *path, gt_order *order)
{
    char text[LENGTH + 1] = "";
    int fd = open_order(path, O_RDONLY);
    if (fd < 0)
        return false;
    bool is_read = gt_read_at(fd, text, LENGTH, 0);
    close(fd);
    if (is_read)
        *order = (gt_order){strncmp(text, "start", 5) == 0, strtoull(text + TOKEN_AT, NULL, 16)};
    return is_read;
}

static bool write_from(const char *path, gt_order order, size_t first)
{
    char text[LENGTH + 1];
    snprintf(text, sizeof text, FORM, order.starts ? "start" : "stop",
             (unsigned long long)order.token);
    int fd = open_order(path, O_WRONLY);
    if (fd < 0)
        return false;
    bool is_written = gt_write_at(fd, text + first, LENGTH - first, first);
    return close(fd) == 0 && is_written;
}

bool gt_order_write(const char *path, gt_order order)
{
    return write_from(path, order, 0);
}

bool gt_order_repeat(const char *path, uint64_t token)
{
    return write_from(path, (gt_order){.token = token}, TOKEN_AT);
}
