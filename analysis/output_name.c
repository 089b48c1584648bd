#include "analysis/output_name.h"

#include "util/file.h"
#include "util/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char extension[] = ".h5";

static bool has_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && dot > path && strcmp(dot, extension) == 0;
}

/* It comes after any user block, whose size is a power of two. */
static bool has_signature(const char *path)
{
    enum { SMALLEST_USER_BLOCK = 512 };
    static const char signature[] = "\211HDF\r\n\032\n";
    char found[sizeof signature] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool has = false;
    for (uint64_t at = 0; !has && gt_read_at(fd, found, sizeof found - 1, at);
         at = at ? 2 * at : SMALLEST_USER_BLOCK)
        has = strcmp(found, signature) == 0;
    close(fd);
    return has;
}

void gt_refuse_hdf5_as_output(const char *path)
{
    char target[PATH_MAX];
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        (has_signature(path) || (realpath(path, target) && has_extension(target))))
        gt_die("%s exists and is an HDF5 file; remove it or choose another name with -o", path);
}

char *gt_output_base(const char *input)
{
    char *base = gt_strdup(input), full[PATH_MAX];
    size_t length = strlen(base);
    while (length > 1 && base[length - 1] == '/')
        base[--length] = '\0';
    bool is_dots = strcmp(basename(base), ".") == 0 || strcmp(basename(base), "..") == 0;
    if (has_extension(base))
        base[length - strlen(extension)] = '\0';
    else if (is_dots && realpath(base, full))
        gt_append(&base, "%s", strrchr(full, '/'));
    return base;
}

char *gt_default_output(const char *input, const char *ending, bool replaces)
{
    char *path = gt_output_base(input);
    gt_append(&path, "%s", ending);
    struct stat status;
    if (!replaces && lstat(path, &status) == 0)
        gt_die("%s exists; add -f to replace it, or choose another name with -o", path);
    return path;
}
