/* gtprobe: stands in for the program during gtwrap --check. It loads what a program would, lets
 * the collectors' own code decide, and prints what it finds as lines of `name: value`. */
#include "wrap/check/probe.h"
#include "pmpi/preload/choose.h"
#include "pmpi/preload/objects.h"
#include "wrap/collect/collect.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Here the MPI stubs are not loaded, and dlsym is the real one. */
void *gt_symbol(void *handle, const char *name)
{
    return dlsym(handle, name);
}

static void *mpi;

static void *find_in_mpi(const char *name)
{
    return dlsym(mpi, name);
}

static void probe_mpi(const char *path, const char *asked)
{
    mpi = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    if (!mpi) {
        printf("refused: %s; load the program's modules\n", dlerror());
        return;
    }
    static gt_library library = {.find_function = find_in_mpi, .find_variable = find_in_mpi};
    static gt_function wrappers[GT_ID_COUNT];
    library.next[GT_BY_MPI][GT_ID_MPI_Init] = (gt_function)find_in_mpi("MPI_Init");
    gt_choice choice = gt_load_backend(&library, asked, wrappers);
    if (choice.title)
        printf("abi: %s\n", choice.title);
    else
        printf("refused: %s\n", choice.reason);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "mpi") == 0 && argc == 4)
        probe_mpi(argv[2], argv[3]);
    else if (strcmp(what, "cuda") == 0)
        gt_probe_cuda(argv + 2);
    else if (strcmp(what, "counters") == 0)
        gt_probe_counters(argv + 2);
    else if (strcmp(what, "gpus") == 0 && argc == 3)
        gt_probe_gpus(argv[2]);
    else if (strcmp(what, "ports") == 0)
        gt_probe_ports();
    else if (strcmp(what, "memory") == 0 && gt_collector_start(GT_COLLECT_NVTX))
        puts("attached: yes");
    return 0;
}
