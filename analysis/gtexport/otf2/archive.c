#include "analysis/gtexport/otf2/archive.h"

#include "util/file.h"
#include "util/memory.h"
#include "util/options.h"
#include "util/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char extension[] = ".otf2";

/* The library's names within the draft, which nothing in the files refers to. */
#define DRAFT_NAME "traces"

static const char *anchor;

static _Noreturn void give_up(const char *cause)
{
    gt_die("cannot write %s: %s", anchor, cause);
}

void gt_otf2_check(OTF2_ErrorCode status)
{
    if (status != OTF2_SUCCESS)
        give_up(OTF2_Error_GetDescription(status));
}

/* Not every failed write reaches the caller, but each comes through here. */
static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode status, const char *format, va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (status > OTF2_SUCCESS)
        gt_otf2_check(status);
    return status;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* Left to itself, the library holds 128 MB for each file. Refused a second chunk, it writes the
 * first. */
static void *give_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    (void)context, (void)type, (void)location;
    if (*chunk)
        return NULL;
    return *chunk = gt_resize(NULL, size, 1);
}

static void take_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

static bool is_location_file(DIR *folder, const char *name)
{
    size_t digits = strspn(name, "0123456789");
    struct stat status;
    return digits && gt_option_is_among(name + digits, ".evt|.def|.snap") &&
           fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode);
}

static bool holds_only_locations(const char *path)
{
    DIR *folder = opendir(path);
    bool does = folder != NULL;
    for (const struct dirent *entry; does && (entry = readdir(folder));)
        does = gt_option_is_among(entry->d_name, ".|..") || is_location_file(folder, entry->d_name);
    if (folder)
        closedir(folder);
    return does;
}

/* An anchor file has this a few bytes in. */
static bool is_anchor(const char *path)
{
    char start[16] = "";
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return memmem(start, size, "OTF2", 4) != NULL;
}

/* With -o run.otf2, the folder is named as that of the traces may be. Only an anchor shows that the
 * other two names are an archive's; an empty file, as from mktemp, does not. */
static void refuse_others_files(const char *stem)
{
    char *definitions = gt_format("%s.def", stem);
    struct stat status;
    bool exists = lstat(anchor, &status) == 0, is_file = exists && S_ISREG(status.st_mode);
    bool has_anchor = is_file && is_anchor(anchor);
    const char *taken = NULL;
    if (exists && !has_anchor && !(is_file && !status.st_size))
        taken = anchor;
    else if (lstat(definitions, &status) == 0 && !(has_anchor && S_ISREG(status.st_mode)))
        taken = definitions;
    else if (lstat(stem, &status) == 0 &&
             !(has_anchor && S_ISDIR(status.st_mode) && holds_only_locations(stem)))
        taken = stem;
    if (taken)
        gt_die("the archive needs the name %s, which something else has; choose another with -o",
               taken);
    free(definitions);
}

gt_archive gt_archive_open(const char *path)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_chunk, take_chunk};
    const char *dot = strrchr(path, '.');
    if (!dot || strcmp(dot, extension) != 0 || dot == path || dot[-1] == '/' || dot[-1] == '.')
        gt_usage_error("an OTF2 archive is several files, so -o takes a name such as job.otf2, not "
                       "'%s'",
                       path);
    anchor = path;
    gt_archive archive = {.stem = gt_format("%.*s", (int)(dot - path), path),
                          .draft = gt_draft_path(path)};
    refuse_others_files(archive.stem);
    gt_outfile_prepare(path);
    gt_remove_on_exit(archive.draft);
    if (mkdir(archive.draft, 0777) != 0)
        give_up(strerror(errno));
    OTF2_Error_RegisterCallback(on_error, NULL);
    archive.handle =
        OTF2_Archive_Open(archive.draft, DRAFT_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_UNDEFINED_UINT64, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!archive.handle)
        give_up("the OTF2 library cannot create it");
    gt_otf2_check(OTF2_Archive_SetFlushCallbacks(archive.handle, &flushing, NULL));
    gt_otf2_check(OTF2_Archive_SetMemoryCallbacks(archive.handle, &memory, NULL));
    gt_otf2_check(OTF2_Archive_SetSerialCollectiveCallbacks(archive.handle));
    gt_otf2_check(OTF2_Archive_SetCreator(archive.handle, "gtwrap " GT_VERSION));
    gt_otf2_check(OTF2_Archive_OpenEvtFiles(archive.handle));
    return archive;
}

/* The earlier archive's parts go into the draft, and then the new ones come out of it. Its anchor
 * goes first and ours comes last, so that no reader meets a mix of the two. */
static const struct {
    const char *ending;
    bool is_new;
} moves[] = {{extension, false}, {".def", false}, {"", false},
             {"", true},         {".def", true},  {extension, true}};

static bool move_part(const gt_archive *archive, size_t move, bool undoes)
{
    bool is_new = moves[move].is_new;
    char *hidden =
        gt_format("%s/%s%s", archive->draft, is_new ? DRAFT_NAME : "earlier", moves[move].ending);
    char *shown = gt_format("%s%s", archive->stem, moves[move].ending);
    bool is_done = (is_new != undoes ? rename(hidden, shown) : rename(shown, hidden)) == 0 ||
                   (!is_new && errno == ENOENT);
    free(shown);
    free(hidden);
    return is_done;
}

/* All of the moves or none, even if the command is interrupted. */
static void move_parts(const gt_archive *archive)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    size_t done = 0;
    while (done < GT_COUNT(moves) && move_part(archive, done, false))
        done++;
    if (done < GT_COUNT(moves)) {
        int error = errno;
        while (done && move_part(archive, done - 1, true))
            done--;
        if (done) {
            gt_remove_on_exit(NULL);
            gt_say("parts of the earlier archive are left in %s", archive->draft);
        }
        give_up(strerror(error));
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void gt_archive_finish(gt_archive *archive)
{
    gt_otf2_check(OTF2_Archive_Close(archive->handle));
    refuse_others_files(archive->stem);
    move_parts(archive);
    gt_remove_tree(archive->draft);
    gt_remove_on_exit(NULL);
    free(archive->draft);
    free(archive->stem);
}
