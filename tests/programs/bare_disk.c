/* bare_disk ERRNO COMMAND...: runs it as on a file system that has no locks, which fail with ERRNO,
 * and no hard links, O_TMPFILE or fallocate. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define REFUSE(call, error) LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), FAIL(error)
#define REFUSE_IF(call, argument, test, value, error)                                              \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3), LOAD(args[argument]),               \
        BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), FAIL(error)

int main(int argc, char **argv)
{
    unsigned no_locks = argc > 2 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    struct sock_filter rules[] = {
        REFUSE(SYS_flock, no_locks),
        REFUSE_IF(SYS_fcntl, 1, BPF_JEQ, F_GETLK, no_locks),
        REFUSE_IF(SYS_fcntl, 1, BPF_JEQ, F_SETLK, no_locks),
        REFUSE_IF(SYS_fcntl, 1, BPF_JEQ, F_SETLKW, no_locks),
        REFUSE_IF(SYS_fcntl, 1, BPF_JEQ, F_OFD_GETLK, no_locks),
        REFUSE_IF(SYS_fcntl, 1, BPF_JEQ, F_OFD_SETLK, no_locks),
        REFUSE_IF(SYS_fcntl, 1, BPF_JEQ, F_OFD_SETLKW, no_locks),
        REFUSE_IF(SYS_openat, 2, BPF_JSET, O_TMPFILE & ~O_DIRECTORY, EOPNOTSUPP),
#ifdef SYS_link
        REFUSE(SYS_link, EPERM),
#endif
        REFUSE(SYS_linkat, EPERM),
        REFUSE(SYS_fallocate, EOPNOTSUPP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (no_locks && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[2], argv + 2);
    perror("bare_disk");
    return 1;
}
