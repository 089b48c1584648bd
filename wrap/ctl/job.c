#include "wrap/ctl/job.h"

#include "util/host.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* An order that has gone unanswered for so long shows that the job was killed. */
enum { DEAD_AFTER_SECONDS = 60, LINE_SIZE = 512 };

static void clear(gt_listener *listener)
{
    free(listener->job);
    free(listener->launch);
    free(listener->ranks.items);
}

static bool read_line(FILE *file, char line[LINE_SIZE])
{
    char *end = fgets(line, LINE_SIZE, file) ? strchr(line, '\n') : NULL;
    if (end)
        *end = '\0';
    return end;
}

/* An answer that is half written leaves the earlier one standing. A lock shows only on the host
 * that took it. */
static bool read_answer(gt_listener *listener, FILE *file)
{
    char token[LINE_SIZE], job[LINE_SIZE], launch[LINE_SIZE], boot[LINE_SIZE], line[LINE_SIZE] = "";
    if (!read_line(file, token) || !read_line(file, job) || !read_line(file, launch) ||
        !read_line(file, boot))
        return true;
    gt_listener fresh = {listener->stem, gt_strdup(job), gt_strdup(launch),
                         .token = strtoull(token, NULL, 16)};
    while (fgets(line, sizeof line, file) && strcmp(line, GT_CTL_END) != 0) {
        char *at = line;
        int rank = (int)strtol(at, &at, 10), size = (int)strtol(at, &at, 10);
        gt_push(&fresh.ranks,
                (gt_rank_state){rank < 0 ? 0 : rank, size, (unsigned)strtoul(at, NULL, 10)});
    }
    bool is_whole = strcmp(line, GT_CTL_END) == 0;
    clear(is_whole ? listener : &fresh);
    if (is_whole)
        *listener = fresh;
    return strcmp(boot, gt_host_boot_id()) != 0 || flock(fileno(file), LOCK_SH | LOCK_NB) != 0;
}

bool gt_listener_update(gt_listener *listener)
{
    char *path = gt_format("%s" GT_CTL_STATE, listener->stem);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    bool is_alive = read_answer(listener, file);
    fclose(file);
    return is_alive;
}

static bool has_long_been_silent(const gt_listener *listener)
{
    char *path = gt_format("%s" GT_CTL_ORDER, listener->stem);
    gt_order order;
    struct stat status;
    bool is_silent = gt_order_read(path, &order) && order.token != listener->token &&
                     stat(path, &status) == 0 && status.st_mtime < time(NULL) - DEAD_AFTER_SECONDS;
    free(path);
    return is_silent;
}

static bool is_of_job(const gt_listener *listener, const char *job)
{
    return !job || strcmp(job, listener->job) == 0 || strcmp(job, listener->launch) == 0;
}

static bool visit(gt_listeners *found, const FTSENT *entry, const char *job)
{
    const char *suffix = strrchr(entry->fts_name, '.');
    bool is_state = entry->fts_info == FTS_F && suffix && strcmp(suffix, GT_CTL_STATE) == 0 &&
                    strncmp(entry->fts_name, GT_CTL_PREFIX, strlen(GT_CTL_PREFIX)) == 0;
    if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
        return gt_fail("cannot read the folder %s: %s", entry->fts_path,
                       strerror(entry->fts_errno ? entry->fts_errno : ENOTDIR));
    if (!is_state)
        return true;
    /* Whoever can write to the folder could put a file of their own there. */
    if (entry->fts_statp->st_uid != geteuid()) {
        gt_say("passing over %s: it is another user's", entry->fts_path);
        return true;
    }
    gt_listener listener = {.stem = gt_strdup(entry->fts_path)};
    *strrchr(listener.stem, '.') = '\0';
    if (gt_listener_update(&listener) && listener.job && is_of_job(&listener, job) &&
        !has_long_been_silent(&listener)) {
        gt_push(found, listener);
    } else {
        clear(&listener);
        free(listener.stem);
    }
    return true;
}

bool gt_listeners_find(gt_listeners *found, char *folder, const char *job)
{
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return gt_fail("cannot read the folder '%s': %s", folder, strerror(errno));
    bool fine = true;
    for (const FTSENT *entry; fine && (entry = fts_read(walk));)
        fine = visit(found, entry, job);
    fts_close(walk);
    return fine;
}

void gt_listeners_free(gt_listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        clear(&listeners->items[i]);
        free(listeners->items[i].stem);
    }
    free(listeners->items);
    *listeners = (gt_listeners){0};
}
