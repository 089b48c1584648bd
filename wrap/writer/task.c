#include "wrap/writer/task.h"

#include "util/memory.h"
#include "util/number.h"
#include "util/text.h"
#include "wrap/writer/sysfs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The kernel lists the innermost last. */
int32_t gt_task_own_tid(pid_t pid, pid_t tid)
{
    char *line = gt_format("/proc/%d/task/%d/status", pid, tid);
    FILE *status = fopen(line, "re");
    for (size_t size = strlen(line); status && getline(&line, &size, status) > 0;)
        if (gt_begins_with(line, "NSpid:\t"))
            tid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    free(line);
    if (status)
        fclose(status);
    return tid;
}

/* From that field on, as proc(5) numbers them. */
static const char *stat_field(const gt_sysfs_text *stat, int number)
{
    const char *at = strrchr(stat->text, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool gt_task_is_asleep(pid_t pid, pid_t tid)
{
    gt_sysfs_text stat = gt_sysfs_read("/proc/%d/task/%d/stat", pid, tid);
    char state = *stat_field(&stat, 3);
    return state == 'S' || state == 'D';
}

int64_t gt_task_cpu_ticks(pid_t pid, pid_t tid)
{
    gt_sysfs_text stat = gt_sysfs_read("/proc/%d/task/%d/stat", pid, tid);
    return strtoll(stat_field(&stat, 14), NULL, 10) + strtoll(stat_field(&stat, 15), NULL, 10);
}

int64_t gt_task_user_ns(pid_t pid)
{
    gt_sysfs_text stat = gt_sysfs_read("/proc/%d/stat", pid);
    const char *ticks = stat_field(&stat, 14);
    return *ticks ? gt_scale(strtoll(ticks, NULL, 10), GT_SECOND, sysconf(_SC_CLK_TCK)) : -1;
}

static int open_file(pid_t pid, pid_t tid, const char *name)
{
    char *path = gt_format("/proc/%d/task/%d/%s", pid, tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return fd;
}

bool gt_task_open(gt_task_files *files, pid_t pid, pid_t tid)
{
    *files = (gt_task_files){open_file(pid, tid, "stat"), open_file(pid, tid, "schedstat")};
    if (files->stat >= 0 && files->schedstat >= 0)
        return true;
    gt_task_close(files);
    return false;
}

void gt_task_close(const gt_task_files *files)
{
    if (files->stat >= 0)
        close(files->stat);
    if (files->schedstat >= 0)
        close(files->schedstat);
}

static bool read_again(int fd, gt_sysfs_text *into)
{
    ssize_t size = pread(fd, into->text, sizeof into->text - 1, 0);
    into->text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

bool gt_task_find_queue(const gt_task_files *files, int *cpu)
{
    gt_sysfs_text stat;
    if (!read_again(files->stat, &stat))
        return false;
    const char *last_cpu = stat_field(&stat, 39);
    *cpu = *stat_field(&stat, 3) == 'R' && *last_cpu ? (int)strtol(last_cpu, NULL, 10) : -1;
    return true;
}

/* The fields are its time on a CPU, its time in the queues, and the number of its turns. */
uint64_t gt_task_progress(const gt_task_files *files)
{
    gt_sysfs_text stat;
    const char *turns = read_again(files->schedstat, &stat) ? strrchr(stat.text, ' ') : NULL;
    return turns ? strtoull(stat.text, NULL, 10) + strtoull(turns, NULL, 10) : 0;
}
