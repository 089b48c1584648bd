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

/* These are set under the lock, and fixed once `is_bound`. From then on it is never taken: its
 * holder needs the loader, which a thread that calls MPI from a constructor holds. */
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
 * This is the code that is known to mean the bound library. It is not held open, so that the
 * program can unload it. */
static struct {
    _Atomic uintptr_t start, end;
} callers[256];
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

/* In our constructor, or in an earlier one that calls MPI. */
static void look_for_linked_mpi(void)
{
    static atomic_bool has_looked;
    if (atomic_exchange(&has_looked, true))
        return;
    was_linked = mark_of(RTLD_NEXT) || has_mpi(RTLD_NEXT);
    gt_unbind_absent(true);
    if (mark_of(RTLD_NEXT)) {
        find_next_functions();
        gt_hide_absent(&library);
    }
    if (!was_linked && gt_binary_has_mpi("/proc/self/exe") && gt_collector_start(GT_COLLECT_MPI))
        gt_collector_failed(GT_COLLECT_MPI, GT_STATIC_MPI);
}

__attribute__((constructor)) static void start_up(void)
{
    int error = errno;
    look_for_linked_mpi();
    dlerror();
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
    void *handle =
        mark || user ? gt_object_at((uintptr_t)(user ? mark_of(user) : mark)).handle : NULL;
    gt_close(user);
    return handle;
}

/* The library then stays open for good. */
static void bind_all(void *caller_handle)
{
    void *found = open_real_mpi(caller_handle);
    if (!found && !has_mpi(RTLD_NEXT))
        return;
    pthread_mutex_lock(&lock);
    if (!is_bound) {
        mpi = found;
        find_next_functions();
        gt_unbind_absent(false);
        if (mpi)
            gt_hide_absent(&library);
        if (gt_collector_start(GT_COLLECT_MPI))
            gt_choose_backend(&library, wrappers);
        is_bound = true;
    }
    pthread_mutex_unlock(&lock);
}

/* For a program that looked for MPI, found only us, and called anyway. */
static int fail_without_mpi(void)
{
    return 1;
}

/* NULL if the bound library lacks that call. */
static gt_function bound_target(gt_door door, gt_call_id id)
{
    gt_function next = library.next[door][id];
    return next && wrappers[id] ? wrappers[id] : next;
}

static bool is_known_caller(uintptr_t site)
{
    size_t count = caller_count;
    for (size_t i = 0; i < count && i < sizeof callers / sizeof *callers; i++)
        if (site < callers[i].end && site >= callers[i].start)
            return true;
    return false;
}

static void remember_caller(gt_object code)
{
    size_t place = caller_count++;
    if (place < sizeof callers / sizeof *callers) {
        callers[place].start = code.start;
        callers[place].end = code.end;
    }
}

static bool has_other_mpi(void *handle)
{
    void *mark = mark_of(handle);
    return mark ? is_bound && mark != find_function(GT_MPI_MARK) : has_mpi(handle);
}

static gt_function target_for(gt_object caller, gt_door door, gt_call_id id)
{
    bool has_own = !was_linked && caller.handle && has_other_mpi(caller.handle);
    if (!has_own && !is_bound)
        bind_all(caller.handle);
    if (!has_own && is_bound && bound_target(door, id)) {
        remember_caller(caller);
        return bound_target(door, id);
    }
    /* After a tail call, the site does not show whose call it was. */
    void *stand_in = has_own || is_bound ? NULL : gt_find_object(is_stand_in);
    void *handle = stand_in ? stand_in : caller.handle;
    void *own = handle ? gt_symbol(handle, gt_stub_name(door, id)) : NULL;
    gt_close(stand_in);
    return own && !gt_is_ours(own) ? (gt_function)own : (gt_function)fail_without_mpi;
}

/* Whoever looked a function up means the library that has it. */
static gt_function target_by_handle(gt_call_id id)
{
    gt_function found = looked_up[id];
    if (!is_bound) {
        void *handle = gt_object_at((uintptr_t)found).handle;
        bind_all(handle);
        gt_close(handle);
    }
    gt_function target =
        library.next[GT_BY_HANDLE][id] == found ? bound_target(GT_BY_HANDLE, id) : found;
    gt_bound[GT_BY_HANDLE][id] = target;
    return target;
}

static __attribute__((noinline)) gt_function resolve_slowly(gt_door door, gt_call_id id,
                                                            uintptr_t site)
{
    int error = errno;
    look_for_linked_mpi();
    gt_object caller = door == GT_BY_HANDLE ? (gt_object){0} : gt_object_at(site);
    gt_function target = door == GT_BY_HANDLE ? target_by_handle(id) : target_for(caller, door, id);
    gt_close(caller.handle);
    dlerror(); /* our failed lookups are not the program's */
    errno = error;
    return target;
}

gt_function gt_resolve(gt_door door, gt_call_id id, const void *site)
{
    bool is_settled =
        door != GT_BY_HANDLE && is_bound && (was_linked || is_known_caller((uintptr_t)site));
    gt_function target = is_settled ? bound_target(door, id) : NULL;
    if (target && was_linked)
        gt_bound[door][id] = target;
    return target ? target : resolve_slowly(door, id, (uintptr_t)site);
}

gt_function gt_bind_by_handle(gt_call_id id, gt_function found)
{
    gt_function before = NULL;
    bool stands_for_it =
        atomic_compare_exchange_strong(&looked_up[id], &before, found) || before == found;
    return stands_for_it ? gt_stubs_by_handle[id] : found;
}
