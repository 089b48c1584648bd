#include "wrap/writer/naming.h"

#include "trace/source.h"
#include "util/file.h"
#include "util/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Two hosts can give their programs the same pid, and two jobs can run at once: -f is not meant
 * for a trace of another rank of this launch, or one that is still being written. */
static bool is_in_use(const gt_source *source, int rank)
{
    const gt_facts *facts = gt_source_facts(source);
    const char *launch = gt_launcher_launch();
    bool is_peer = *launch && strcmp(gt_facts_text(facts, "launch"), launch) == 0 &&
                   gt_facts_number(facts, "rank", rank) != rank;
    return is_peer || gt_source_is_running(source);
}

/* Why not even -f replaces a file; NULL if it does. Another HDF5 file may well be the program's own
 * input. */
static const char *why_spared(const char *path, int rank)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return "is not a plain file";
    gt_refusal refusal = {0};
    gt_source *source = gt_source_try_open(path, &refusal);
    const char *why =
        !source ? (refusal.kind == GT_FOREIGN_HDF5 ? "is another program's HDF5 file" : NULL)
        : is_in_use(source, rank) ? "is in use by another rank or job"
                                  : NULL;
    gt_source_close(source);
    free(refusal.text);
    return why;
}

/* Fails with EEXIST if `to` exists. */
static bool move_to_free(const char *from, const char *to)
{
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    if (errno == EEXIST)
        return false;
    /* A file system without hard links. */
    int claim = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim < 0)
        return false;
    close(claim);
    if (rename(from, to) == 0)
        return true;
    int error = errno;
    unlink(to);
    errno = error;
    return false;
}

char *gt_take_name(const char *from, const char *stem, int rank, bool force)
{
    char *path = gt_format("%s.h5", stem);
    bool moved = gt_prepare_folder_of(path) && move_to_free(from, path);
    bool is_taken = !moved && errno == EEXIST;
    const char *spared = is_taken && force ? why_spared(path, rank) : NULL;
    if (is_taken && force && !spared) {
        moved = gt_replace_file(from, path);
        is_taken = false;
    }
    for (unsigned attempt = 1; is_taken; attempt++) {
        free(path);
        path = gt_format("%s.%u.h5", stem, attempt);
        moved = move_to_free(from, path);
        is_taken = !moved && errno == EEXIST;
        if (moved)
            gt_say("%s.h5 %s; writing %s instead", stem,
                   spared ? spared : "exists (-f replaces it)", path);
    }
    if (moved)
        return path;
    int error = errno;
    free(path);
    errno = error;
    return NULL;
}

char *gt_make_local_folder(const char *tmpdir)
{
    /* From gtbatch, which must not fetch the traces of the job's other steps. */
    const char *mark = getenv("SLURM_GTWRAP_BATCH");
    char *folder = gt_format("%s/gtwrap-%s-%sXXXXXX", tmpdir,
                             *gt_launcher_job() ? gt_launcher_job() : "0", mark ? mark : "");
    if (gt_prepare_folder_of(folder) && mkdtemp(folder))
        return folder;
    free(folder);
    return NULL;
}

char *gt_move_home(const char *from, const char *stem, int rank, bool force, void (*progress)(void))
{
    char *draft = gt_draft_path(stem), *path = NULL;
    if (gt_prepare_folder_of(draft) &&
        (link(from, draft) == 0 || gt_copy_file(from, draft, progress)))
        path = gt_take_name(draft, stem, rank, force);
    int error = errno;
    unlink(path ? from : draft);
    free(draft);
    errno = error;
    return path;
}
