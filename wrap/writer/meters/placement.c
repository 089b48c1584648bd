/* Notes on which CPUs each process may run, and which are local to each GPU. */
#include "util/cpus.h"
#include "util/intern.h"
#include "util/text.h"
#include "wrap/writer/meters/meters.h"
#include "wrap/writer/sysfs.h"
#include "wrap/writer/task.h"

#include <dirent.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>

#define NODES "/sys/devices/system/node/node"
#define GPUS "/proc/driver/nvidia/gpus/"

/* For the driver's answer, once. */
#define PATIENCE (20 * GT_MS)

/* A thread works if it has had this part of the main thread's CPU time. */
enum { WORKING_SHARE = 10 };

static bool read_affinity(pid_t tid, gt_cpus *set)
{
    *set = (gt_cpus){0};
    return sched_getaffinity(tid, sizeof *set, (cpu_set_t *)(void *)set) == 0;
}

/* OpenMP binds the main thread to one core and the others elsewhere, so they count. Libraries'
 * sleeping threads do not: they keep the binding from before the program set its own. */
static bool read_working_cpus(pid_t pid, gt_cpus *all)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = read_affinity(pid, all) ? opendir(path) : NULL;
    if (!tasks)
        return false;
    int64_t least = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        gt_cpus own;
        if (tid <= 0 || tid == pid || !read_affinity(tid, &own) ||
            gt_cpus_shared(&own, all) == gt_cpus_count(&own))
            continue;
        least = least ? least : gt_task_cpu_ticks(pid, pid) / WORKING_SHARE + 1;
        if (gt_task_cpu_ticks(pid, tid) >= least)
            gt_cpus_join(all, &own);
    }
    closedir(tasks);
    return true;
}

static gt_cpus cores_of(const gt_cpus *cpus)
{
    gt_cpus cores = {0};
    for (int cpu = 0; cpu < GT_MOST_CPUS; cpu++) {
        if (!gt_cpus_has(cpus, cpu))
            continue;
        gt_sysfs_text siblings =
            gt_sysfs_read("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        char *end = NULL;
        long lowest = strtol(siblings.text, &end, 10);
        if (end == siblings.text || lowest < 0 || lowest > cpu)
            return (gt_cpus){0};
        gt_cpus_add(&cores, (int)lowest);
    }
    return cores;
}

static gt_cpus nodes_of(const gt_cpus *cpus)
{
    gt_cpus nodes = {0};
    glob_t folders = {0};
    glob(NODES "[0-9]*", 0, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        gt_cpus local = gt_cpus_parse(gt_sysfs_read("%s/cpulist", folders.gl_pathv[i]).text);
        long node = strtol(folders.gl_pathv[i] + strlen(NODES), NULL, 10);
        if (node < GT_MOST_CPUS && gt_cpus_shared(&local, cpus))
            gt_cpus_add(&nodes, (int)node);
    }
    globfree(&folders);
    return nodes;
}

static uint32_t add_set(gt_sink *sink, const gt_cpus *set)
{
    char *text = gt_cpus_text(set);
    uint32_t number = gt_sink_string(sink, text);
    free(text);
    return number;
}

static void add_process(const gt_process *process, const gt_cpus *cpus)
{
    gt_sink *sink = process->recording->sink;
    gt_cpus cores = cores_of(cpus), nodes = nodes_of(cpus);
    gt_sink_add(sink, GT_PLACEMENTS,
                &(gt_placement_row){.pid = process->origin.pid,
                                    .collectors = process->collectors,
                                    .cpus = add_set(sink, cpus),
                                    .cores = add_set(sink, &cores),
                                    .nodes = add_set(sink, &nodes)});
}

/* Hashes of what was seen of a process. */
typedef struct {
    uint64_t written, last;
    bool is_settled;
} sightings;

/* Libraries bind a thread for a moment as they start, so once a binding has been seen twice, only
 * another that is seen twice in a row replaces it. MPI_Init tries every CPU, and is sat out. */
static void note_process(const gt_process *process)
{
    static gt_map known = GT_MAP_OF(sightings);
    uint64_t key = gt_mix((uintptr_t)process->recording, process->serial);
    if (process->is_dead)
        gt_map_remove(&known, key);
    gt_cpus cpus;
    if (process->is_dead || process->pid <= 0 ||
        (process->collectors & GT_COLLECT_MPI && !process->recording->has_mpi_process) ||
        !read_working_cpus(process->pid, &cpus))
        return;
    uint64_t now = gt_mix(gt_hash_text((const char *)&cpus, sizeof cpus), process->collectors);
    sightings *seen = gt_map_put(&known, key);
    if (now != seen->written && (!seen->is_settled || now == seen->last)) {
        add_process(process, &cpus);
        seen->written = now;
    }
    seen->is_settled = seen->is_settled || now == seen->last;
    seen->last = now;
}

typedef struct {
    char uuid[64];
    gt_cpus cpus, node;
} gpu_place;

static GT_VECTOR(gpu_place) gpus; /* the thread's until it is joined */

/* The driver names a folder after each GPU's address on the bus. A node of -1 makes no set. */
static void *find_gpus(void *unused)
{
    glob_t folders = {0};
    glob(GPUS "*", 0, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        const char *address = folders.gl_pathv[i] + strlen(GPUS);
        gt_sysfs_text facts = gt_sysfs_read(GPUS "%s/information", address);
        const char *line = strstr(facts.text, "GPU UUID:");
        gpu_place gpu = {.cpus = gt_cpus_parse(
                             gt_sysfs_read("/sys/bus/pci/devices/%s/local_cpulist", address).text),
                         .node = gt_cpus_parse(
                             gt_sysfs_read("/sys/bus/pci/devices/%s/numa_node", address).text)};
        if (line && sscanf(line, "GPU UUID: %63s", gpu.uuid) == 1)
            gt_push(&gpus, gpu);
    }
    globfree(&folders);
    return unused;
}

/* The driver answers under its own lock, so it is asked by a thread that may hang. */
static bool has_found_gpus(void)
{
    static enum { UNASKED, ASKED, ANSWERED } state;
    static pthread_t thread;
    int64_t until_ns = gt_now(CLOCK_REALTIME) + (state == UNASKED ? PATIENCE : 0);
    if (state == UNASKED)
        state = pthread_create(&thread, NULL, find_gpus, NULL) == 0 ? ASKED : ANSWERED;
    struct timespec until = {until_ns / GT_SECOND, until_ns % GT_SECOND};
    if (state == ASKED && pthread_timedjoin_np(thread, NULL, &until) == 0)
        state = ANSWERED;
    return state == ANSWERED;
}

/* Not before CUDA has started: until then the driver may not know the UUIDs. */
static void note_gpus(const gt_recording *recording)
{
    static gt_map done = GT_MAP_OF(bool);
    gt_sink *sink = recording->sink;
    if (!gt_sink_rows(sink, GT_TRACE_DEVICES) || gt_map_get(&done, (uintptr_t)recording) ||
        !has_found_gpus())
        return;
    gt_map_put(&done, (uintptr_t)recording);
    for (size_t i = 0; i < gpus.count; i++)
        gt_sink_add(sink, GT_PLACEMENTS,
                    &(gt_placement_row){.gpu = gt_sink_string(sink, gpus.items[i].uuid),
                                        .cpus = add_set(sink, &gpus.items[i].cpus),
                                        .nodes = add_set(sink, &gpus.items[i].node)});
}

void gt_placement_note(gt_process *process)
{
    if (!process->recording->sink)
        return;
    note_process(process);
    note_gpus(process->recording);
}
