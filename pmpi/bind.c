/* Finds the MPI library that the program has loaded, and a back end that fits it. */
#include "pmpi/bind.h"

#include "wrap/collect/collect.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *soname;    /* that the back end is linked against */
    const char *signature; /* a symbol that only this ABI has */
    const char *file;
} backends[] = {
    {"libmpi.so.40", "ompi_mpi_comm_world", "libgtwrap-openmpi.so"},
};

static const char *const names[GT_ID_COUNT] = {
#define GT_CALL(name, ...) "MPI_" #name,
#define GT_COLLECTIVE GT_CALL
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"
};

_Atomic(gt_function) gt_bound[GT_ID_COUNT];

/* Libraries that are loaded privately need not agree on their MPI: a serial build of a solver
 * brings a stand-in, which has the MPI_ names and no PMPI_ ones, and must keep getting its calls.
 */
typedef struct {
    uintptr_t start, end; /* of a library's code */
    void *stand_in;       /* NULL if it calls the real MPI */
} caller;

static caller callers[256];
static atomic_size_t caller_count;
static gt_function real_functions[GT_ID_COUNT];

/* An MPI that the program was linked with comes before any library's own. One that turns global
 * later, as Open MPI makes itself, does not. */
static bool was_linked;

__attribute__((constructor)) static void look_for_linked_mpi(void)
{
    was_linked = dlsym(RTLD_NEXT, "MPI_Init") != NULL;
    dlerror();
}

static bool is_ours(void *symbol)
{
    Dl_info theirs, ours;
    return dladdr(symbol, &theirs) && dladdr(names, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

typedef struct {
    size_t skip;
    uintptr_t site; /* if not 0, only the object with this address counts */
    caller code;
    char path[PATH_MAX];
} object_search;

static int pick_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    object_search *search = data;
    bool fits = !search->site;
    for (size_t i = 0; i < object->dlpi_phnum && !fits; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        fits = part->p_type == PT_LOAD && search->site - start < part->p_memsz;
        if (fits)
            search->code = (caller){start, start + part->p_memsz, NULL};
    }
    if (!fits || search->skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

/* A handle, if that object or one that it needs has an MPI of this kind. */
static void *open_if_mpi(const char *path, bool is_real)
{
    void *object = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!object)
        return NULL;
    void *init = dlsym(object, "MPI_Init");
    if (init && !is_ours(init) && (dlsym(object, "PMPI_Init") != NULL) == is_real)
        return object;
    dlclose(object);
    return NULL;
}

/* Python and Julia load MPI privately, where RTLD_NEXT does not look. The loader's list is walked
 * anew for each object, because dlopen must not be called from within the walk. */
static void *find_private_mpi(bool is_real)
{
    for (size_t position = 0;; position++) {
        object_search search = {.skip = position};
        if (!dl_iterate_phdr(pick_object, &search))
            return NULL;
        void *object = open_if_mpi(search.path, is_real);
        if (object)
            return object;
    }
}

static void install_backend(const char *file, gt_function *functions)
{
    Dl_info self;
    char path[PATH_MAX];
    const char *slash = dladdr(names, &self) ? strrchr(self.dli_fname, '/') : NULL;
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash - self.dli_fname) + 1 : 0,
             slash ? self.dli_fname : "", file);
    void *backend = dlopen(path, RTLD_NOW);
    gt_backend_install *install =
        backend ? (gt_backend_install *)dlsym(backend, GT_BACKEND_INSTALL) : NULL;
    if (!install) {
        gt_collector_failed(GT_COLLECT_MPI, "%s; build gtwrap with this MPI installed", dlerror());
        return;
    }
    for (uint32_t id = 0; id < GT_ID_COUNT; id++)
        gt_define(GT_RECORD_NAME, GT_NAMES_MPI + id, (int64_t[3]){0}, names[id]);
    install(functions);
    gt_collector_running(GT_COLLECT_MPI);
}

static void choose_backend(void *mpi, gt_function *functions)
{
    void *profiling_init = dlsym(mpi, "PMPI_Init");
    for (size_t i = 0; i < sizeof backends / sizeof *backends; i++) {
        void *library = dlopen(backends[i].soname, RTLD_LAZY | RTLD_NOLOAD);
        if (library && dlsym(library, backends[i].signature) &&
            dlsym(library, "PMPI_Init") == profiling_init) {
            install_backend(backends[i].file, functions);
            return;
        }
    }
    Dl_info where;
    gt_collector_failed(GT_COLLECT_MPI, "%s is not Open MPI, the only MPI that gtwrap supports",
                        dladdr(functions[GT_ID_Init], &where) ? where.dli_fname : "the library");
}

/* The next definition may be another PMPI tool's, which then still sees every call. */
static bool bind_all(void)
{
    bool is_global = dlsym(RTLD_NEXT, "MPI_Init") != NULL;
    void *mpi = is_global ? RTLD_NEXT : find_private_mpi(true);
    if (!is_global && !mpi)
        return false;
    for (size_t id = 0; id < GT_ID_COUNT; id++) {
        real_functions[id] = (gt_function)dlsym(RTLD_NEXT, names[id]);
        if (!real_functions[id] && !is_global)
            real_functions[id] = (gt_function)dlsym(mpi, names[id]);
    }
    /* A PMPI tool can be global while the library beneath it is private. */
    if (is_global && !dlsym(RTLD_NEXT, "PMPI_Init") && (mpi = find_private_mpi(true)) == NULL)
        mpi = RTLD_NEXT;
    if (gt_collector_start(GT_COLLECT_MPI))
        choose_backend(mpi, real_functions);
    for (size_t id = 0; was_linked && id < GT_ID_COUNT; id++)
        gt_bound[id] = real_functions[id];
    return true;
}

/* For a program that looked for MPI, found only us, and called anyway. */
static int fail_without_mpi(void)
{
    return 1;
}

static gt_function target_of(const caller *from, gt_call_id id)
{
    gt_function target =
        from->stand_in ? (gt_function)dlsym(from->stand_in, names[id]) : real_functions[id];
    return target ? target : (gt_function)fail_without_mpi;
}

static __attribute__((noinline)) gt_function meet_caller(gt_call_id id, uintptr_t site)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool bound;
    object_search search = {.site = site, .code = {site, site + 1, NULL}};
    pthread_mutex_lock(&lock);
    if (!was_linked && dl_iterate_phdr(pick_object, &search))
        search.code.stand_in = open_if_mpi(search.path, false);
    bound = bound || (!search.code.stand_in && bind_all());
    /* After a tail call, the site does not show whose call it was. */
    if (!bound && !search.code.stand_in) {
        search.code.stand_in = find_private_mpi(false);
    } else if (caller_count < sizeof callers / sizeof *callers) {
        callers[caller_count] = search.code;
        caller_count++;
    }
    gt_function target = target_of(&search.code, id);
    dlerror(); /* our failed lookups are not the program's */
    pthread_mutex_unlock(&lock);
    return target;
}

gt_function gt_resolve(gt_call_id id, const void *site)
{
    uintptr_t address = (uintptr_t)site;
    for (size_t i = 0, count = caller_count; i < count; i++)
        if (address >= callers[i].start && address < callers[i].end)
            return target_of(&callers[i], id);
    return meet_caller(id, address);
}
