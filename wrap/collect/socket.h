/* How a process reaches its writer: an abstract Unix socket, over which it sends one descriptor. */
#ifndef GT_COLLECT_SOCKET_H
#define GT_COLLECT_SOCKET_H

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { GT_SOCKET_NAME_SIZE = 64 };

static inline socklen_t gt_socket_address(struct sockaddr_un *address, const char *name)
{
    size_t length = strnlen(name, GT_SOCKET_NAME_SIZE);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

/* Points into itself: do not copy. */
typedef struct {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} gt_fd_message;

static inline void gt_fd_message_init(gt_fd_message *message, int fd)
{
    *message = (gt_fd_message){.data = {&message->byte, 1},
                               .header = {.msg_iov = &message->data,
                                          .msg_iovlen = 1,
                                          .msg_control = message->control,
                                          .msg_controllen = sizeof message->control}};
    struct cmsghdr *control = (struct cmsghdr *)message->control;
    control->cmsg_len = CMSG_LEN(sizeof fd);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &fd, sizeof fd);
}

/* The descriptor that recvmsg left in a message begun with -1; still -1 if none came. */
static inline int gt_fd_message_get(gt_fd_message *message)
{
    int fd = -1;
    memcpy(&fd, CMSG_DATA((struct cmsghdr *)message->control), sizeof fd);
    return fd;
}

#endif
