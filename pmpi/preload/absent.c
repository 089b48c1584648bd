#include "pmpi/preload/absent.h"

#include "pmpi/preload/names.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */

typedef struct dl_phdr_info object;

typedef struct {
    const gt_library *library;
    object self;
} task;

static const ElfW(Phdr) * part_at(const object *in, uint32_t type, uintptr_t address)
{
    for (const ElfW(Phdr) *part = in->dlpi_phdr; part < in->dlpi_phdr + in->dlpi_phnum; part++)
        if (part->p_type == type &&
            (!address || address - in->dlpi_addr - part->p_vaddr < part->p_memsz))
            return part;
    return NULL;
}

/* An entry of the dynamic section, or 0. */
static uintptr_t entry_of(const object *in, long tag)
{
    const ElfW(Phdr) *part = part_at(in, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = part ? (const void *)(in->dlpi_addr + part->p_vaddr) : NULL;
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader relocates these entries only where the section is writable. */
static void *table_of(const object *in, long tag)
{
    uintptr_t address = entry_of(in, tag);
    return (void *)(address && address < in->dlpi_addr ? in->dlpi_addr + address : address);
}

/* Makes the pages of that memory writable, or again what the loader made them. */
static bool protect(const object *in, const void *memory, size_t size, bool is_writable)
{
    uintptr_t address = (uintptr_t)memory, page = (uintptr_t)sysconf(_SC_PAGESIZE);
    const ElfW(Phdr) *part = part_at(in, PT_LOAD, address);
    const ElfW(Phdr) *relro = part_at(in, PT_GNU_RELRO, address);
    /* A last, partial page of the read-only part stays writable. */
    bool is_locked =
        relro && address / page < (in->dlpi_addr + relro->p_vaddr + relro->p_memsz) / page;
    if (!part || (part->p_flags & PF_W && !is_locked))
        return part != NULL;
    int access =
        PROT_READ | (part->p_flags & PF_X ? PROT_EXEC : 0) | (is_writable ? PROT_WRITE : 0);
    return mprotect((void *)(address - address % page), address % page + size, access) == 0;
}

static bool is_absent(const task *work, const char *name)
{
    gt_door door = GT_BY_MPI;
    gt_call_id id = 0;
    return strncmp(name + (*name == 'P'), "MPI", 3) == 0 && gt_stub_named(name, &door, &id) &&
           !work->library->next[door][id];
}

static int find_self(object *candidate, size_t size, void *data)
{
    (void)size;
    ((task *)data)->self = *candidate;
    return part_at(candidate, PT_LOAD, (uintptr_t)find_self) != NULL;
}

static int unbind(object *in, size_t size, void *data)
{
    (void)size;
    const task *work = data;
    const ElfW(Rela) *relocations = table_of(in, DT_RELA);
    const ElfW(Sym) *symbols = table_of(in, DT_SYMTAB);
    const char *names = table_of(in, DT_STRTAB);
    size_t count =
        relocations && symbols && names ? entry_of(in, DT_RELASZ) / sizeof *relocations : 0;
    /* Those that come first, and are most, name no symbol. */
    for (size_t i = entry_of(in, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF ||
            !is_absent(work, names + symbol->st_name))
            continue;
        uintptr_t *slot = (uintptr_t *)(in->dlpi_addr + relocations[i].r_offset);
        if (*slot && part_at(&work->self, PT_LOAD, *slot) &&
            protect(in, slot, sizeof *slot, true)) {
            *slot = 0;
            protect(in, slot, sizeof *slot, false);
        }
    }
    return 0;
}

void gt_unbind_absent(const gt_library *library)
{
    task work = {.library = library};
    if (dl_iterate_phdr(find_self, &work))
        dl_iterate_phdr(unbind, &work);
}

/* The loader passes over a symbol whose value is 0. */
void gt_hide_absent(const gt_library *library)
{
    task work = {.library = library};
    dl_iterate_phdr(find_self, &work);
    const uint32_t *hash = table_of(&work.self, DT_HASH); /* its second word counts the symbols */
    ElfW(Sym) *symbols = table_of(&work.self, DT_SYMTAB);
    const char *names = table_of(&work.self, DT_STRTAB);
    if (!hash || !symbols || !protect(&work.self, symbols, hash[1] * sizeof *symbols, true))
        return;
    for (size_t i = 0; i < hash[1]; i++)
        if (is_absent(&work, names + symbols[i].st_name))
            symbols[i].st_value = 0;
    protect(&work.self, symbols, hash[1] * sizeof *symbols, false);
}

/* NOLINTEND(performance-no-int-to-ptr) */
