#include "analysis/outfile.h"

#include "util/file.h"
#include "util/memory.h"
#include "util/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void give_up(const char *path)
{
    gt_die("cannot write %s: %s", strcmp(path, "-") == 0 ? "the output" : path, strerror(errno));
}

static bool is_hdf5(const char *path)
{
    static const char signature[] = "\211HDF\r\n\032\n";
    char start[sizeof signature] = "";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool is_read = fread(start, sizeof start - 1, 1, file) == 1;
    fclose(file);
    return is_read && strcmp(start, signature) == 0;
}

gt_outfile gt_outfile_open(const char *path)
{
    if (strcmp(path, "-") == 0)
        return (gt_outfile){path, .stream = stdout};
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (!is_special && is_hdf5(path))
        gt_die("%s exists and is an HDF5 file; remove it or choose another name with -o", path);
    /* Renaming onto a link would replace the link. /dev/stdout stands for a file that is open. */
    bool is_link = !is_special && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    bool is_open = gt_begins_with(path, "/dev/") || gt_begins_with(path, "/proc/");
    char *target = is_special || (is_link && is_open) ? NULL
                   : is_link                          ? realpath(path, NULL)
                                                      : gt_strdup(path);
    if (target && !gt_prepare_folder_of(target))
        give_up(path);
    gt_outfile file = {path, target ? gt_draft_path(target) : NULL, .target = target};
    gt_remove_on_exit(file.draft);
    file.stream = fopen(file.draft ? file.draft : path, "wbe");
    if (!file.stream)
        give_up(path);
    return file;
}

void gt_outfile_check(const gt_outfile *file)
{
    if (ferror(file->stream))
        give_up(file->path);
}

void gt_outfile_finish(gt_outfile *file)
{
    fflush(file->stream);
    gt_outfile_check(file);
    if ((file->stream != stdout && fclose(file->stream) != 0) ||
        (file->draft && rename(file->draft, file->target) != 0))
        give_up(file->path);
    gt_remove_on_exit(NULL);
    free(file->draft);
    free(file->target);
}

char *gt_output_base(const char *input)
{
    char *base = gt_strdup(input), full[PATH_MAX];
    size_t length = strlen(base);
    while (length > 1 && base[length - 1] == '/')
        base[--length] = '\0';
    if (length > 3 && strcmp(base + length - 3, ".h5") == 0) {
        base[length - 3] = '\0';
    } else if (length && base[length - 1] == '.' && realpath(base, full)) {
        gt_append(&base, "%s", strrchr(full, '/'));
    }
    return base;
}

char *gt_default_output(const char *input, const char *ending, bool replaces)
{
    char *path = gt_output_base(input);
    gt_append(&path, "%s", ending);
    if (!replaces && access(path, F_OK) == 0)
        gt_die("%s exists; add -f to replace it, or choose another name with -o", path);
    return path;
}
