#include "pmpi/preload/objects.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

bool gt_in_same_object(const void *a, const void *b)
{
    Dl_info one, other;
    return dladdr(a, &one) && dladdr(b, &other) && one.dli_fbase == other.dli_fbase;
}

bool gt_is_ours(const void *address)
{
    return gt_in_same_object(address, (void *)gt_is_ours);
}

const char *gt_object_path(const void *address)
{
    Dl_info where;
    return dladdr(address, &where) && where.dli_fname ? where.dli_fname : "";
}

typedef struct {
    size_t skip;
    uintptr_t address; /* if not 0, only the object that holds it counts */
    gt_object found;
    char path[PATH_MAX];
} search;

static int pick(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    search *wanted = data;
    bool fits = !wanted->address;
    for (size_t i = 0; i < object->dlpi_phnum && !fits; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        fits = part->p_type == PT_LOAD && wanted->address - start < part->p_memsz;
        if (fits)
            wanted->found = (gt_object){start, start + part->p_memsz, NULL};
    }
    if (!fits || wanted->skip-- > 0)
        return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
    return 1;
}

/* dlopen must not be called from within the walk, so each object takes a walk of its own. */
static bool open_one(search *wanted)
{
    if (!dl_iterate_phdr(pick, wanted))
        return false;
    wanted->found.handle = *wanted->path ? dlopen(wanted->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return true;
}

gt_object gt_object_at(uintptr_t address)
{
    search wanted = {.address = address, .found = {address, address + 1, NULL}};
    open_one(&wanted);
    return wanted.found;
}

void *gt_find_object(bool (*test)(void *handle))
{
    for (size_t position = 0;; position++) {
        search wanted = {.skip = position};
        if (!open_one(&wanted))
            return NULL;
        if (!wanted.found.handle)
            continue;
        if (test(wanted.found.handle))
            return wanted.found.handle;
        dlclose(wanted.found.handle);
    }
}

void gt_close(void *handle)
{
    if (handle)
        dlclose(handle);
}
