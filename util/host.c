#include "util/host.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the length, and puts a zero after it. */
static size_t read_start(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    size_t length = got > 0 ? (size_t)got : 0;
    text[length] = '\0';
    if (fd >= 0)
        close(fd);
    return length;
}

static const char *read_line(const char *path, char *line, size_t size)
{
    read_start(path, line, size);
    line[strcspn(line, "\n")] = '\0';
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

const char *gt_host_clock_source(void)
{
    const char *path = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    static char source[32];
    return read_line(path, source, sizeof source);
}

bool gt_host_trusts_cycles(void)
{
    return strcmp(gt_host_clock_source(), "tsc") == 0;
}

/* Leaves the process's own name in `name`, and returns its parent or 0. */
static int read_process(int pid, char name[16])
{
    char path[32], line[128];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    read_start(path, line, sizeof line);
    const char *start = strchr(line, '('), *end = strrchr(line, ')');
    *name = '\0';
    if (!start || !end || end < start || strlen(end) < strlen(") S 1"))
        return 0;
    snprintf(name, 16, "%.*s", (int)(end - start - 1), start + 1);
    return (int)strtol(end + strlen(") S "), NULL, 10);
}

/* The nearest ancestor whose name passes `test`, or 0. */
static int find_ancestor(bool (*test)(const char *name), char name[16])
{
    enum { DEEPEST = 64 };
    for (int pid = getppid(), depth = 0; pid > 0 && depth < DEEPEST; depth++) {
        int parent = read_process(pid, name);
        if (test(name))
            return pid;
        pid = parent;
    }
    return 0;
}

static const char *text_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value ? value : "";
}

static int number_of(const char *variable)
{
    const char *text = text_of(variable);
    char *end = NULL;
    long number = strtol(text, &end, 10);
    return end != text && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

/* A launcher's variables. All of a process's numbers come from one row, because those of an outer
 * launcher are still there, and are about a daemon or a shell. */
typedef struct {
    const char *name;
    const char *rank, *size, *local_rank, *local_size, *launch;
    const char *needs, *unless;  /* variables that tell it from another with the same `rank` */
    const char *const *starters; /* how the names of the processes that start its ranks begin */
} launcher;

#define STARTERS(...) .starters = ((const char *const[]){__VA_ARGS__, NULL})
#define HYDRA_PROXY "hydra_pmi_proxy"

enum { TORCHRUN, OPEN_MPI, HYDRA_BY_PORT, HYDRA, PALS, PMIX, PMI, SLURM, LAUNCHERS };

/* Those that are usually inside come first. */
static const launcher launchers[LAUNCHERS] = {
    [TORCHRUN] = {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE",
                  "TORCHELASTIC_RUN_ID", .needs = "TORCHELASTIC_RUN_ID"},
    [OPEN_MPI] = {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                  "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE",
                  STARTERS("orte", "prte", "mpirun", "mpiexec")},
    [HYDRA_BY_PORT] = {"Hydra", "PMI_ID", NULL, "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
                       "I_MPI_HYDRA_UUID", .needs = "PMI_PORT", STARTERS(HYDRA_PROXY)},
    [HYDRA] = {"Hydra", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
               "I_MPI_HYDRA_UUID", .needs = "MPI_LOCALRANKID", STARTERS(HYDRA_PROXY)},
    [PALS] = {"PALS", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE",
              "PALS_APID", STARTERS("palsd")},
    [PMIX] = {"PMIx", "PMIX_RANK", .launch = "PMIX_NAMESPACE", .unless = "OMPI_COMM_WORLD_RANK"},
    [PMI] = {"PMI", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE", "PMI_JOBID",
             .unless = "MPI_LOCALRANKID"},
    [SLURM] = {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID",
               STARTERS("slurmstepd")},
};
static const launcher no_launcher = {.name = ""};

/* srun --mpi= adds the variables of PMIx, PMI or PALS to its own, which say more. A job also
 * inherits those of the step that submitted it, whose JOB.STEP is then another job's. */
static bool is_named_by_slurm(const char *launch)
{
    const char *job = text_of("SLURM_JOB_ID");
    if (number_of(launchers[SLURM].rank) < 0)
        return false;
    bool is_step = strchr(launch, '.') && !launch[strspn(launch, "0123456789.")];
    return is_step || gt_begins_with(launch, "slurm.pmix.") || (*job && strcmp(launch, job) == 0);
}

static bool has_spoken(const launcher *row)
{
    return number_of(row->rank) >= 0 && (!row->needs || *text_of(row->needs)) &&
           !*text_of(row->unless) &&
           (row == &launchers[TORCHRUN] || !is_named_by_slurm(text_of(row->launch)));
}

static bool is_starter_of(const launcher *row, const char *name)
{
    for (const char *const *start = row->starters; start && *start; start++)
        if (gt_begins_with(name, *start))
            return true;
    return false;
}

static bool is_starter(const char *name)
{
    for (const launcher *row = launchers; row < launchers + LAUNCHERS; row++)
        if (is_starter_of(row, name) && has_spoken(row))
            return true;
    return false;
}

/* A batch script has SLURM_PROCID=0 and no step; salloc's shell has a step beyond any int. */
static bool is_outside_srun(void)
{
    return number_of("SLURM_STEP_ID") < 0 && number_of(launchers[SLURM].rank) == 0;
}

/* Where several have left their variables, our ancestors show which is innermost. A container
 * may hide them, and then the table's order decides. */
static const launcher *innermost(int first_row)
{
    const launcher *spoken[LAUNCHERS];
    size_t count = 0;
    for (int i = first_row; i < LAUNCHERS; i++)
        if (has_spoken(&launchers[i]))
            spoken[count++] = &launchers[i];
    char nearest[16];
    bool is_known = count > 1 && find_ancestor(is_starter, nearest);
    for (size_t i = 0; i < count; i++)
        if (!is_known || !spoken[i]->starters || is_starter_of(spoken[i], nearest))
            return spoken[i] == &launchers[SLURM] && is_outside_srun() ? &no_launcher : spoken[i];
    return &no_launcher;
}

const char *gt_launcher_name(void)
{
    return innermost(0)->name;
}

int gt_launcher_rank(void)
{
    return number_of(innermost(0)->rank);
}

int gt_launcher_size(void)
{
    return number_of(innermost(0)->size);
}

int gt_launcher_local_rank(void)
{
    return number_of(innermost(0)->local_rank);
}

int gt_launcher_local_size(void)
{
    const launcher *row = innermost(0);
    const char *ranks = text_of("SLURM_GTIDS");
    if (row != &launchers[SLURM] || !*ranks)
        return number_of(row->local_size);
    int count = 1;
    for (; *ranks; ranks++)
        count += *ranks == ',';
    return count;
}

int gt_worker_rank(void)
{
    return number_of(launchers[TORCHRUN].rank);
}

int gt_worker_size(void)
{
    return number_of(launchers[TORCHRUN].size);
}

int gt_worker_local_rank(void)
{
    return number_of(launchers[TORCHRUN].local_rank);
}

bool gt_launcher_is_local_rank(const char *name)
{
    for (const launcher *row = launchers; row < launchers + LAUNCHERS; row++)
        if (row->local_rank && strcmp(name, row->local_rank) == 0)
            return true;
    return false;
}

const char *gt_batch_job(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", NULL};
    for (const char *const *name = names; *name; name++)
        if (*text_of(*name))
            return text_of(*name);
    return "";
}

const char *gt_launcher_job(void)
{
    return *gt_batch_job() ? gt_batch_job() : gt_launcher_launch();
}

static bool is_hydra_proxy(const char *name)
{
    return strcmp(name, HYDRA_PROXY) == 0;
}

/* MPICH's Hydra gives its ranks no id, but tells the proxy on every host where mpiexec listens. */
static const char *hydra_launch(void)
{
    static char id[320];
    char name[16], path[32], words[1024];
    int proxy = *id ? 0 : find_ancestor(is_hydra_proxy, name);
    snprintf(path, sizeof path, "/proc/%d/cmdline", proxy);
    const char *end = words + (proxy ? read_start(path, words, sizeof words) : 0);
    for (const char *word = words, *before = ""; word < end; word += strlen(word) + 1) {
        const char *colon = strrchr(word, ':');
        if (colon && strcmp(before, "--control-port") == 0)
            snprintf(id, sizeof id, "hydra-%.*s-%.8s", (int)(colon - word), word, colon + 1);
        before = word;
    }
    return id;
}

const char *gt_launcher_launch(void)
{
    static char step[128];
    /* torchrun's id is "none" unless it is chosen, and is often chosen once for all runs. */
    const launcher *row = innermost(TORCHRUN + 1);
    const char *run = text_of(launchers[TORCHRUN].launch), *launch = text_of(row->launch);
    if (row == &no_launcher)
        return strcmp(run, "none") == 0 ? "" : run;
    if (!*launch && (row == &launchers[HYDRA] || row == &launchers[HYDRA_BY_PORT]))
        return hydra_launch();
    if (row != &launchers[SLURM] || !*text_of("SLURM_STEP_ID"))
        return launch;
    snprintf(step, sizeof step, "%s.%s", text_of("SLURM_JOB_ID"), text_of("SLURM_STEP_ID"));
    return step;
}
