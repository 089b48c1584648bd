/* Our dlsym, which differs from libc's only for the names of the stubs.
 *
 * A lookup in the MPI library's own handle (ctypes, Julia, ABI shims) would pass us by, so it gets
 * a stub. And a search for MPI where there is none would find the stubs, so it gets NULL.
 *
 * libc goes by its return address to tell whose RTLD_NEXT and RTLD_DEFAULT is meant. So the last
 * call in dlsym must be a jump: this file is always optimised, and never sanitized. Sanitizers and
 * allocators also come here before libc is ready, with RTLD_NEXT, and nothing is called for them.
 */
#include "pmpi/preload/absent.h"
#include "pmpi/preload/bind.h"
#include "pmpi/preload/names.h"
#include "pmpi/preload/objects.h"
#include "wrap/collect/collect.h"

#include <dlfcn.h>
#include <sys/auxv.h>

typedef void *lookup(void *handle, const char *name);

/* libc's, or that of another preloaded library which has one too. */
static lookup *next_dlsym(void)
{
    static lookup *_Atomic next;
    if (!next) {
        static const char versions[][12] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
        lookup *libc = NULL;
        for (size_t i = 0; !libc && i < sizeof versions / sizeof *versions; i++)
            libc = (lookup *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        lookup *found = libc ? (lookup *)libc(RTLD_NEXT, "dlsym") : NULL;
        next = found ? found : libc;
    }
    return next;
}

void *gt_symbol(void *handle, const char *name)
{
    return next_dlsym()(handle, name);
}

static bool has_own(const void *site, const char *name)
{
    gt_object caller = gt_object_at((uintptr_t)site);
    bool has = caller.handle && gt_symbol(caller.handle, name);
    gt_close(caller.handle);
    return has;
}

static bool is_executable(const void *site)
{
    return gt_in_same_object(site,
                             (void *)getauxval(AT_ENTRY)); /* NOLINT(performance-no-int-to-ptr) */
}

typedef struct {
    bool differs;
    void *symbol;
} answer;

/* The last lookup made here leaves dlerror as the program expects it. */
static __attribute__((noinline)) answer look_for_stub(void *handle, const char *name,
                                                      const void *site)
{
    gt_door door = GT_BY_MPI;
    gt_call_id id = 0;
    if (!gt_stub_named(name, &door, &id))
        return (answer){0};
    /* Only the executable comes before us. */
    if (handle == RTLD_NEXT)
        return (answer){is_executable(site) && !gt_symbol(RTLD_NEXT, name), NULL};
    void *found = gt_symbol(handle, name);
    if (!found)
        return (answer){0};
    if (gt_is_ours(found)) {
        bool exists = (handle == RTLD_DEFAULT && has_own(site, name)) || gt_symbol(RTLD_NEXT, name);
        return (answer){!exists, NULL};
    }
    if (handle == RTLD_DEFAULT || !gt_in_same_object(found, gt_symbol(handle, GT_MPI_MARK)))
        return (answer){0};
    return (answer){true, (void *)gt_bind_by_handle(id, (gt_function)found)};
}

GT_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    /* What was just loaded is about to be called. */
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        gt_unbind_absent(false);
    if (gt_may_name_stub(name)) {
        answer ours = look_for_stub(handle, name, __builtin_return_address(0));
        if (ours.differs)
            return ours.symbol;
    }
    return next_dlsym()(handle, name);
}
