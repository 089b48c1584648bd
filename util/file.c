#include "util/file.h"

#include "util/memory.h"
#include "util/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool copy_bytes(int in, int out, void (*progress)(void))
{
    enum { CHUNK = 1 << 20, SYNC_EVERY = 32 };
    char *buffer = gt_alloc(CHUNK, 1);
    ssize_t got = 0;
    /* One sync at the end could take so long that we would seem stuck. */
    for (uint64_t done = 0, chunks = 1; (got = read(in, buffer, CHUNK)) > 0; chunks++) {
        if (!gt_write_at(out, buffer, (size_t)got, done) ||
            (chunks % SYNC_EVERY == 0 && fdatasync(out) != 0))
            break;
        done += (uint64_t)got;
        if (progress)
            progress();
    }
    free(buffer);
    return got == 0 && fdatasync(out) == 0;
}

bool gt_copy_file(const char *from, const char *to, void (*progress)(void))
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return false;
    int out = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    bool copied = out >= 0 && copy_bytes(in, out, progress);
    close(in);
    return out >= 0 && close(out) == 0 && copied;
}

bool gt_prepare_folder_of(const char *path)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", path[0] == '/' ? "" : "./", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        /* Some file systems answer EACCES or EROFS even for a folder that exists. */
        bool is_missing = access(folder, F_OK) != 0;
        *slash = '/';
        /* Making `new` would turn new/../x, which was found to be free, into a file that is not. */
        if (is_missing && strstr(slash, "/../"))
            return false;
        *slash = '\0';
        if (is_missing && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    strrchr(folder, '/')[1] = '\0';
    return access(folder, W_OK | X_OK) == 0;
}

const char *gt_temp_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

/* No interrupt comes between making the file and `settle`, which sees to it that it will go. */
static int make_temp_file(char **path, void (*settle)(const char *))
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    *path = gt_format("%s/gtwrap-XXXXXX", gt_temp_folder());
    int fd = mkostemp(*path, O_CLOEXEC);
    if (fd >= 0)
        settle(*path);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

void gt_temp_file_failed(void)
{
    gt_die("cannot keep temporary data in %s: %s; set TMPDIR to a folder with room",
           gt_temp_folder(), strerror(errno));
}

char *gt_temp_name(const char *what)
{
    return gt_format("a temporary %s in %s (set TMPDIR)", what, gt_temp_folder());
}

int gt_temp_file(void)
{
    int fd = open(gt_temp_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char *path = NULL;
    if (fd < 0) /* as on NFS */
        fd = make_temp_file(&path, gt_remove_tree);
    free(path);
    return fd;
}

char *gt_named_temp_file(void)
{
    char *path = NULL;
    int fd = make_temp_file(&path, gt_remove_on_exit);
    if (fd >= 0 && close(fd) == 0)
        return path;
    free(path);
    return NULL;
}

char *gt_draft_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash - path) + 1 : 0;
    /* Ranks on other hosts can have the same pid and write to the same folder. */
    uint64_t unique = gt_mix((uint64_t)getpid(), (uint64_t)gt_now(CLOCK_MONOTONIC));
    return gt_format("%.*s.gtwrap-%016llx.tmp", folder_length, path, (unsigned long long)unique);
}

bool gt_replace_file(const char *draft, const char *path)
{
    struct stat earlier;
    /* Where this fails, the file system has no modes to keep. */
    if (stat(path, &earlier) == 0)
        chmod(draft, earlier.st_mode & ACCESSPERMS);
    return rename(draft, path) == 0;
}

/* By the system call, because readdir allocates. */
static void remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent64 entries[16];
    // NOLINTNEXTLINE(bugprone-signal-handler): it only enters the kernel
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)((char *)entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_at(folder, entry->d_name);
            at += entry->d_reclen;
        }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void gt_remove_tree(const char *path)
{
    remove_at(AT_FDCWD, path);
}

static char doomed[PATH_MAX];
static atomic_bool is_doomed;

static void remove_doomed(void)
{
    if (is_doomed)
        gt_remove_tree(doomed);
}

static void remove_and_die(int signo)
{
    remove_doomed();
    signal(signo, SIG_DFL);
    raise(signo);
}

void gt_on_interrupt(void (*handler)(int signo))
{
    const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXCPU};
    for (size_t i = 0; i < GT_COUNT(fatal); i++)
        if (signal(fatal[i], handler) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
}

/* A part of the path could name a folder of the user's, so no handler may see just a part. */
void gt_note_draft(const char *path)
{
    is_doomed = false;
    is_doomed = path && snprintf(doomed, sizeof doomed, "%s", path) < PATH_MAX;
}

void gt_remove_on_exit(const char *path)
{
    static bool installed;
    gt_note_draft(path);
    if (installed)
        return;
    installed = true;
    atexit(remove_doomed);
    gt_on_interrupt(remove_and_die);
}
