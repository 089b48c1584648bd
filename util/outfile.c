#include "util/outfile.h"

#include "util/file.h"
#include "util/memory.h"
#include "util/options.h"
#include "util/streams.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 /* as in the kernel */ };

static _Noreturn void refuse(const char *path, int error)
{
    gt_die("cannot write %s: %s; choose another name with -o", path, strerror(error));
}

/* The number that a name such as /dev/fd/3 stands for, or -1. */
static int descriptor_named(const char *path)
{
    char real[PATH_MAX], own[PATH_MAX];
    int64_t number = 0;
    if (!gt_parse_count(basename(path), &number) || number > INT_MAX)
        return -1;
    char *folder = gt_format("%.*s.", (int)(basename(path) - path), path);
    bool is = realpath(folder, real) && realpath("/proc/self/fd", own) && strcmp(real, own) == 0;
    free(folder);
    return is ? (int)number : -1;
}

/* Unlike realpath, it also leads to a file that is not there yet. The caller frees it. */
static char *follow_links(const char *path)
{
    char *at = gt_strdup(path), text[PATH_MAX];
    for (int links = 0; links < MOST_LINKS && descriptor_named(at) < 0; links++) {
        ssize_t length = readlink(at, text, sizeof text);
        if (length <= 0)
            break;
        char *next = gt_format("%.*s%.*s", *text == '/' ? 0 : (int)(basename(at) - at), at,
                               (int)length, text);
        free(at);
        at = next;
    }
    return at;
}

static int descriptor_behind(const char *path)
{
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    char *target = follow_links(path);
    int fd = descriptor_named(target);
    free(target);
    return fd;
}

bool gt_is_stream(const char *path)
{
    struct stat status;
    return descriptor_behind(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

void gt_outfile_prepare(const char *path)
{
    if (gt_is_stream(path))
        return;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* A rename would not mind that the file is write-protected. */
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        refuse(path, errno);
    char *target = follow_links(path);
    if ((exists && S_ISDIR(status.st_mode)) || !*basename(target))
        refuse(path, EISDIR);
    if (!gt_prepare_folder_of(target))
        refuse(path, errno);
    free(target);
}

/* Opened anew, a descriptor's file would lose what it holds, as after >>. */
static int open_stream(const char *path)
{
    int fd = descriptor_behind(path);
    if (fd < 0)
        return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    /* One that is closed on exec is our own, and not the user's. */
    if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

gt_outfile gt_outfile_open(const char *path)
{
    gt_outfile_prepare(path);
    gt_outfile file = {.path = path};
    if (gt_is_stream(path)) {
        file.fd = open_stream(path);
    } else {
        file.target = follow_links(path);
        file.draft = gt_draft_path(file.target);
        gt_remove_on_exit(file.draft);
        /* An earlier file may be private, and hands on its mode only at the end. */
        mode_t mode = access(file.target, F_OK) == 0 ? 0600 : 0666;
        file.fd = open(file.draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
    file.stream = file.fd < 0 ? NULL : gt_stream_to(file.fd);
    if (!file.stream)
        gt_output_failed(path);
    return file;
}

gt_outfile gt_outfile_open_binary(const char *path)
{
    gt_outfile file = gt_outfile_open(path);
    if (isatty(file.fd))
        gt_usage_error("this format is binary and the output is a terminal; name a file with -o");
    return file;
}

const char *gt_outfile_stage(gt_outfile *file)
{
    if (file->draft)
        return file->draft;
    file->scratch = gt_named_temp_file();
    if (!file->scratch)
        gt_temp_file_failed();
    return file->scratch;
}

void gt_outfile_check(const gt_outfile *file)
{
    if (ferror(file->stream))
        gt_output_failed(file->path);
}

static void copy_scratch(const gt_outfile *file)
{
    FILE *from = fopen(file->scratch, "rbe");
    char block[1 << 16];
    for (size_t size; from && (size = fread(block, 1, sizeof block, from));) {
        fwrite(block, 1, size, file->stream);
        gt_outfile_check(file);
    }
    if (!from || ferror(from))
        gt_temp_file_failed();
    fclose(from);
}

static void release(gt_outfile *file)
{
    if (file->scratch)
        unlink(file->scratch);
    gt_remove_on_exit(NULL);
    free(file->scratch);
    free(file->draft);
    free(file->target);
}

void gt_outfile_finish(gt_outfile *file)
{
    if (file->scratch)
        copy_scratch(file);
    fflush(file->stream); /* after an earlier failure too, for errno to tell its cause again */
    gt_outfile_check(file);
    if (fclose(file->stream) != 0 || (file->draft && !gt_replace_file(file->draft, file->target)))
        gt_output_failed(file->path);
    release(file);
}

void gt_outfile_abandon(gt_outfile *file)
{
    fclose(file->stream);
    if (file->draft)
        unlink(file->draft);
    release(file);
}
