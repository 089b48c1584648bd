#include "util/host.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *read_line(const char *path, char *line, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, line, size - 1);
    line[length > 0 ? length : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (fd >= 0)
        close(fd);
    return line;
}

const char *gt_host_name(void)
{
    static char name[256];
    return gethostname(name, sizeof name - 1) == 0 ? name : "";
}

const char *gt_host_boot_id(void)
{
    static char id[64];
    return read_line("/proc/sys/kernel/random/boot_id", id, sizeof id);
}

const char *gt_host_time_namespace(void)
{
    static char link[64];
    return readlink("/proc/self/ns/time", link, sizeof link - 1) > 0 ? link : "";
}

bool gt_host_trusts_cycles(void)
{
    const char *path = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    char source[32];
    return strcmp(read_line(path, source, sizeof source), "tsc") == 0;
}

static const char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            return value;
    }
    return "";
}

static int first_number(const char *const *names)
{
    const char *text = first_set(names);
    char *end = NULL;
    long number = strtol(text, &end, 10);
    return end != text && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

/* Inner launchers come first: mpirun runs within a SLURM job, whose variables it passes on. */
int gt_launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",    "PMI_RANK",
                                        "PALS_RANKID",          "SLURM_PROCID", NULL};
    return first_number(names);
}

int gt_launcher_size(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    return first_number(names);
}

int gt_worker_rank(void)
{
    return first_number((const char *const[]){"RANK", NULL});
}

int gt_worker_size(void)
{
    return first_number((const char *const[]){"WORLD_SIZE", NULL});
}

bool gt_launcher_is_local_rank(const char *name)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "PALS_LOCAL_RANKID", "SLURM_LOCALID", NULL};
    for (const char *const *known = names; *known; known++)
        if (strcmp(name, *known) == 0)
            return true;
    return false;
}

const char *gt_launcher_job(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", NULL};
    const char *job = first_set(names);
    return *job ? job : gt_launcher_launch();
}

const char *gt_launcher_launch(void)
{
    static char step[128];
    const char *space = getenv("PMIX_NAMESPACE");
    const char *job = getenv("SLURM_JOB_ID"), *number = getenv("SLURM_STEP_ID");
    if (space)
        return space;
    if (job && number)
        snprintf(step, sizeof step, "%s.%s", job, number);
    return step;
}
