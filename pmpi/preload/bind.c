/* Finds the MPI library that the program has loaded, and points the stubs at it. */
#include "pmpi/preload/bind.h"

#include "pmpi/preload/absent.h"
#include "pmpi/preload/choose.h"
#include "pmpi/preload/names.h"
#include "pmpi/preload/objects.h"
#include "util/binary.h"
#include "wrap/collect/collect.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

_Atomic(gt_function) gt_bound[GT_DOORS][GT_ID_COUNT];

/* What dlsym found where it gave out gt_stubs_by_handle instead. */
static _Atomic(gt_function) looked_up[GT_ID_COUNT];

/* These are set under the lock, and fixed once `is_bound`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_bound;
static void *mpi; /* a handle through which the library's own symbols are found, or NULL */
static gt_library library;
static gt_function wrappers[GT_ID_COUNT];

/* An MPI that the program was linked with comes before any library's own. One that turns global
 * later, as Open MPI makes itself, does not. */
static bool was_linked;

/* Libraries that are loaded privately need not agree on their MPI: a serial build of a solver
 * brings a stand-in, which has the MPI_ names and no PMPI_ ones, and must keep getting its calls.
 */
typedef struct {
    gt_object code;
    bool has_own_mpi;
} caller;

static caller callers[256];
static atomic_size_t caller_count;

static void *mark_of(void *handle)
{
    return gt_symbol(handle, GT_MPI_MARK);
}

static bool has_mpi(void *handle)
{
    void *init = gt_symbol(handle, "MPI_Init");
    return init && !gt_is_ours(init);
}

static bool is_real_mpi(void *handle)
{
    return mark_of(handle) != NULL;
}

static bool is_stand_in(void *handle)
{
    return has_mpi(handle) && !mark_of(handle);
}

static void *find_function(const char *name)
{
    return mpi ? gt_symbol(mpi, name) : NULL;
}

/* The executable's copy of a variable, if it has one, is what the library uses too. */
static void *find_variable(const char *name)
{
    void *global = gt_symbol(RTLD_DEFAULT, name);
    return global ? global : find_function(name);
}

/* The next definition may be another PMPI tool's, which then still sees every call. */
static void find_next_functions(void)
{
    library = (gt_library){.find_function = find_function, .find_variable = find_variable};
    for (gt_door door = 0; door < GT_DOORS; door++)
        for (gt_call_id id = 0; id < GT_ID_COUNT; id++) {
            const char *name = gt_stub_name(door, id);
            void *next = door == GT_BY_HANDLE ? NULL : gt_symbol(RTLD_NEXT, name);
            library.next[door][id] = (gt_function)(next ? next : find_function(name));
        }
}

static void look_for_linked_mpi(void)
{
    static bool has_looked;
    if (has_looked)
        return;
    has_looked = true;
    was_linked = mark_of(RTLD_NEXT) || has_mpi(RTLD_NEXT);
    if (was_linked)
        find_next_functions();
    gt_unbind_absent(&library);
    if (mark_of(RTLD_NEXT))
        gt_hide_absent(&library);
    if (!was_linked && gt_binary_has_mpi("/proc/self/exe") && gt_collector_start(GT_COLLECT_MPI))
        gt_collector_failed(GT_COLLECT_MPI, GT_STATIC_MPI);
}

__attribute__((constructor)) static void start_up(void)
{
    int error = errno;
    pthread_mutex_lock(&lock);
    look_for_linked_mpi();
    dlerror();
    pthread_mutex_unlock(&lock);
    errno = error;
}

/* A handle of the library itself, as that of a tool which needs it would find the tool first.
 * Python and Julia load MPI privately, where RTLD_NEXT does not look. */
static void *open_real_mpi(void *caller_handle)
{
    void *mark = mark_of(RTLD_NEXT);
    if (!mark && caller_handle)
        mark = mark_of(caller_handle);
    void *user = mark ? NULL : gt_find_object(is_real_mpi);
    if (user)
        mark = mark_of(user);
    return mark ? gt_object_at((uintptr_t)mark).handle : NULL;
}

static void bind_all(void *caller_handle)
{
    mpi = open_real_mpi(caller_handle);
    if (!mpi && !has_mpi(RTLD_NEXT))
        return;
    find_next_functions();
    if (mpi) {
        gt_unbind_absent(&library);
        gt_hide_absent(&library);
    }
    if (gt_collector_start(GT_COLLECT_MPI))
        gt_choose_backend(&library, wrappers);
    is_bound = true;
}

/* For a program that looked for MPI, found only us, and called anyway. */
static int fail_without_mpi(void)
{
    return 1;
}

static gt_function target_of(const caller *from, gt_door door, gt_call_id id)
{
    gt_function next = is_bound && !from->has_own_mpi ? library.next[door][id] : NULL;
    gt_function found = looked_up[id];
    if (door == GT_BY_HANDLE && next != found) {
        gt_bound[door][id] = found;
        return found;
    }
    if (next) {
        gt_function target = wrappers[id] ? wrappers[id] : next;
        if (was_linked || door == GT_BY_HANDLE)
            gt_bound[door][id] = target;
        return target;
    }
    void *own = from->code.handle ? gt_symbol(from->code.handle, gt_stub_name(door, id)) : NULL;
    return own && !gt_is_ours(own) ? (gt_function)own : (gt_function)fail_without_mpi;
}

static __attribute__((noinline)) gt_function meet_caller(gt_door door, gt_call_id id,
                                                         uintptr_t site)
{
    int error = errno;
    pthread_mutex_lock(&lock);
    look_for_linked_mpi();
    caller from = {gt_object_at(site), false};
    void *handle = was_linked ? NULL : from.code.handle;
    from.has_own_mpi = handle && is_stand_in(handle);
    if (!is_bound && !from.has_own_mpi)
        bind_all(handle);
    if (handle && mark_of(handle) && mark_of(handle) != find_function(GT_MPI_MARK))
        from.has_own_mpi = true;
    if (!is_bound && !from.has_own_mpi) {
        /* After a tail call, the site does not show whose call it was. */
        from.code.handle = gt_find_object(is_stand_in);
    } else if (caller_count < sizeof callers / sizeof *callers) {
        callers[caller_count] = from;
        caller_count++;
    }
    gt_function target = target_of(&from, door, id);
    dlerror(); /* our failed lookups are not the program's */
    pthread_mutex_unlock(&lock);
    errno = error;
    return target;
}

gt_function gt_resolve(gt_door door, gt_call_id id, const void *site)
{
    /* Whoever looked a function up means the library that has it. */
    uintptr_t address = door == GT_BY_HANDLE ? (uintptr_t)looked_up[id] : (uintptr_t)site;
    for (size_t i = 0, count = caller_count; i < count; i++)
        if (address >= callers[i].code.start && address < callers[i].code.end)
            return target_of(&callers[i], door, id);
    return meet_caller(door, id, address);
}

gt_function gt_bind_by_handle(gt_call_id id, gt_function found)
{
    gt_function before = NULL;
    bool stands_for_it =
        atomic_compare_exchange_strong(&looked_up[id], &before, found) || before == found;
    return stands_for_it ? gt_stubs_by_handle[id] : found;
}
