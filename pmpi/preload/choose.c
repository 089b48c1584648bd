#include "pmpi/preload/choose.h"

#include "pmpi/preload/names.h"
#include "pmpi/preload/objects.h"
#include "wrap/collect/collect.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *option, *title;
    const char *signature; /* a symbol of that ABI alone */
    const char *files[5];  /* the names under which it is known to be compatible */
} abi;

/* A back end on another ABI would crash the job. So the signature is always needed, and the name
 * too unless --mpi-impl vouches for the library. */
static const abi abis[] = {
    {"openmpi", "Open MPI", "ompi_mpi_comm_world", {"libmpi*.so.40*"}},
    /* libmpi.so.12 is also Intel's name, and .12 or .0 MVAPICH's. Cray has libmpi_gnu_123.so.12 and
     * the like, and on older machines libmpich_gnu_82.so.3. */
    {"mpich", "MPICH", "MPIR_Dup_fn", {"libmpi*.so.12*", "libmpich_*.so.3*", "libmpi.so.0*"}},
};

static bool has_name_of(const abi *candidate, const char *path)
{
    const char *slash = strrchr(path, '/');
    for (const char *const *file = candidate->files; *file; file++)
        if (fnmatch(*file, slash ? slash + 1 : path, 0) == 0)
            return true;
    return false;
}

static bool is_known_as(const abi *candidate, const char *path)
{
    char target[PATH_MAX];
    return has_name_of(candidate, path) ||
           (realpath(path, target) && has_name_of(candidate, target));
}

/* A large-count call is the same call to its user, who in Fortran cannot even choose. */
static void define_names(void)
{
    for (gt_call_id id = 0; id < GT_ID_COUNT; id++) {
        char name[64];
        int length = snprintf(name, sizeof name, "%s", gt_stub_name(GT_BY_MPI, id));
        if (strcmp(name + length - 2, "_c") == 0)
            name[length - 2] = '\0';
        gt_define(GT_RECORD_NAME, GT_NAMES_MPI + id, (int64_t[3]){0}, name);
    }
}

#define REFUSE(choice, ...) snprintf((choice)->reason, sizeof(choice)->reason, __VA_ARGS__)

static void install(const abi *chosen, const gt_library *library, gt_function *wrappers,
                    gt_choice *choice)
{
    char path[PATH_MAX];
    const char *self = gt_object_path(abis), *slash = strrchr(self, '/');
    snprintf(path, sizeof path, "%.*slibgtwrap-%s.so", slash ? (int)(slash - self) + 1 : 0, self,
             chosen->option);
    if (access(path, F_OK) != 0) {
        REFUSE(choice, "gtwrap was built without %s; install its headers and rebuild gtwrap",
               chosen->title);
        return;
    }
    void *backend = dlopen(path, RTLD_NOW);
    gt_backend_install *start =
        backend ? (gt_backend_install *)gt_symbol(backend, GT_BACKEND_INSTALL) : NULL;
    if (!start) {
        REFUSE(choice, "%s; rebuild gtwrap on this system", dlerror());
        return;
    }
    const char *missing = start(library, wrappers);
    if (missing)
        REFUSE(choice, "this %s lacks %s; use one with MPI 3.1 or newer", chosen->title, missing);
    else
        choice->title = chosen->title;
}

gt_choice gt_load_backend(const gt_library *library, const char *asked,
                          gt_function wrappers[GT_ID_COUNT])
{
    void *init = library->find_function("PMPI_Init");
    const char *path =
        gt_object_path(init ? init : (void *)library->next[GT_BY_MPI][GT_ID_MPI_Init]);
    const abi *found = NULL;
    for (size_t i = 0; i < sizeof abis / sizeof *abis && init && !found; i++)
        found =
            gt_in_same_object(init, library->find_function(abis[i].signature)) ? &abis[i] : NULL;

    gt_choice choice = {0};
    if (!found)
        REFUSE(&choice,
               "%s has neither Open MPI's ABI nor MPICH's; link the program to an MPI "
               "that has, or leave MPI out with -t cuda,nvtx",
               path);
    else if (*asked && strcmp(asked, found->option) != 0)
        REFUSE(&choice, "%s is %s, not %s; leave out --mpi-impl", path, found->title, asked);
    else if (!*asked && !is_known_as(found, path))
        REFUSE(&choice,
               "%s looks like %s, under a name that gtwrap does not know; if it has "
               "that ABI, add --mpi-impl %s",
               path, found->title, found->option);
    else
        install(found, library, wrappers, &choice);
    return choice;
}

void gt_choose_backend(const gt_library *library, gt_function wrappers[GT_ID_COUNT])
{
    gt_choice choice = gt_load_backend(library, gt_config.mpi_impl, wrappers);
    if (!choice.title) {
        gt_collector_failed(GT_COLLECT_MPI, "%s", choice.reason);
        return;
    }
    define_names();
    gt_collector_running(GT_COLLECT_MPI);
}
