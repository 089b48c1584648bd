/* The MPI functions that the program sees. They know no MPI types and link to no MPI: the first
 * call finds the library that the program has loaded, and a back end that fits it. */
#include "pmpi/backend.h"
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

static _Atomic(gt_function) bound_functions[GT_ID_COUNT];

static bool is_ours(void *symbol)
{
    Dl_info theirs, ours;
    return dladdr(symbol, &theirs) && dladdr(names, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

typedef struct {
    size_t skip;
    char path[PATH_MAX];
} object_search;

static int pick_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    object_search *search = data;
    if (search->skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

/* Python and Julia load MPI privately, where RTLD_NEXT does not look. The loader's list is walked
 * anew for each object, because dlopen must not be called from within the walk. */
static void *find_private_mpi(void)
{
    for (size_t position = 0;; position++) {
        object_search search = {.skip = position};
        if (!dl_iterate_phdr(pick_object, &search))
            return NULL;
        void *object = *search.path ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *init = object ? dlsym(object, "MPI_Init") : NULL;
        if (init && !is_ours(init))
            return object;
        if (object)
            dlclose(object);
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
    void *mpi = is_global ? RTLD_NEXT : find_private_mpi();
    if (!is_global && !mpi)
        return false;
    gt_function functions[GT_ID_COUNT];
    for (size_t id = 0; id < GT_ID_COUNT; id++) {
        functions[id] = (gt_function)dlsym(RTLD_NEXT, names[id]);
        if (!functions[id] && !is_global)
            functions[id] = (gt_function)dlsym(mpi, names[id]);
    }
    /* A PMPI tool can be global while the library beneath it is private. */
    if (is_global && !dlsym(RTLD_NEXT, "PMPI_Init") && (mpi = find_private_mpi()) == NULL)
        mpi = RTLD_NEXT;
    if (gt_collector_start(GT_COLLECT_MPI))
        choose_backend(mpi, functions);
    for (size_t id = 0; id < GT_ID_COUNT; id++)
        bound_functions[id] = functions[id];
    return true;
}

/* For a program that looked for MPI, found only us, and called anyway. */
static int fail_without_mpi(void)
{
    return 1;
}

static __attribute__((noinline)) gt_function resolve(gt_call_id id)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool bound;
    pthread_mutex_lock(&lock);
    bound = bound || bind_all();
    dlerror(); /* our failed lookups are not the program's */
    pthread_mutex_unlock(&lock);
    return bound_functions[id] ? bound_functions[id] : (gt_function)fail_without_mpi;
}

/* Every argument of an MPI call is an integer or a pointer, which the ABIs of x86-64 and AArch64
 * pass in one word each. So a stub only needs to know how many there are. */
#define WORDS_0() void
#define WORDS_1(a) intptr_t a
#define WORDS_2(a, ...) intptr_t a, WORDS_1(__VA_ARGS__)
#define WORDS_3(a, ...) intptr_t a, WORDS_2(__VA_ARGS__)
#define WORDS_4(a, ...) intptr_t a, WORDS_3(__VA_ARGS__)
#define WORDS_5(a, ...) intptr_t a, WORDS_4(__VA_ARGS__)
#define WORDS_6(a, ...) intptr_t a, WORDS_5(__VA_ARGS__)
#define WORDS_7(a, ...) intptr_t a, WORDS_6(__VA_ARGS__)
#define WORDS_8(a, ...) intptr_t a, WORDS_7(__VA_ARGS__)
#define WORDS_9(a, ...) intptr_t a, WORDS_8(__VA_ARGS__)
#define WORDS_10(a, ...) intptr_t a, WORDS_9(__VA_ARGS__)
#define WORDS_11(a, ...) intptr_t a, WORDS_10(__VA_ARGS__)
#define WORDS_12(a, ...) intptr_t a, WORDS_11(__VA_ARGS__)
#define PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) WORDS_##n
#define WORDS(...)                                                                                 \
    PICK(_ __VA_OPT__(, ) __VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define GT_BY_HAND(name, arguments)                                                                \
    GT_EXPORT int MPI_##name(WORDS arguments)                                                      \
    {                                                                                              \
        gt_function target =                                                                       \
            atomic_load_explicit(&bound_functions[GT_ID_##name], memory_order_acquire);            \
        if (GT_UNLIKELY(!target))                                                                  \
            target = resolve(GT_ID_##name);                                                        \
        return ((int (*)(WORDS arguments))target)arguments;                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define GT_CALL(name, kind, parameters, arguments, record) GT_BY_HAND(name, arguments)
#define GT_COLLECTIVE(name, parameters, arguments, ...) GT_BY_HAND(name, arguments)
#include "pmpi/calls.def"
