/* How a process reaches its writer: an abstract Unix socket, over which it sends one descriptor. */
#ifndef GT_COLLECT_SOCKET_H
#define GT_COLLECT_SOCKET_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { GT_SOCKET_NAME_SIZE = 64 };

static inline socklen_t gt_socket_address(struct sockaddr_un *address, const char *name)
{
    size_t length = strnlen(name, GT_SOCKET_NAME_SIZE);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

enum { GT_PEER_IS_FOREIGN = EKEYREJECTED };

/* An abstract socket has no permissions, so both ends ask who the other is. False with the cause in
 * errno. */
static inline bool gt_peer_is_ours(int link, pid_t *pid)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    *pid = peer.pid;
    if (peer.uid != geteuid())
        errno = GT_PEER_IS_FOREIGN;
    return peer.uid == geteuid();
}

/* Points into itself: do not copy. Its padding is left out, or a second descriptor could come. */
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
                                          .msg_controllen = CMSG_LEN(sizeof fd)}};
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
