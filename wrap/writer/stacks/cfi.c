#include "wrap/writer/stacks/cfi.h"

#ifndef GT_DW_LIBRARY

const char *gt_cfi_lack(void)
{
    return "gtwrap was built without libdw; install elfutils' headers and rebuild it";
}

const gt_unwind_rule *gt_cfi_rule(gt_module *module, uint64_t offset)
{
    (void)module, (void)offset;
    return NULL;
}

#else

#include "util/intern.h"
#include "wrap/symbols/address.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>
#include <sys/auxv.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(elf_version) X(elf_begin) X(elf_memory) X(elf_cntl) X(gelf_getphdr) X(dwarf_getcfi_elf) \
    X(dwarf_cfi_addrframe) X(dwarf_frame_info) X(dwarf_frame_cfa) X(dwarf_frame_register)
/* clang-format on */

#define POINTER(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(POINTER)
} dw;

struct gt_call_frames {
    Elf *elf;
    Dwarf_CFI *cfi; /* NULL if there is none */
};

const char *gt_cfi_lack(void)
{
    static bool was_tried, has_all;
    if (!was_tried) {
        void *library = dlopen(GT_DW_LIBRARY, RTLD_LAZY);
        library = library ? library : dlopen("libdw.so.1", RTLD_LAZY);
#define FIND(name) &&(dw.name = (__typeof__(dw.name))dlsym(library, #name))
        has_all = library FUNCTIONS(FIND) && dw.elf_version(EV_CURRENT) != EV_NONE;
        was_tried = true;
    }
    return has_all ? NULL : "this host lacks libdw.so.1; install elfutils";
}

/* The kernel gives every process the same. Its section headers come last. */
static Elf *open_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0;
    return size ? dw.elf_memory(memcpy(gt_alloc(size, 1), image, size), size) : NULL;
}

/* Read, not mapped: a mapped file that is overwritten would kill the writer. */
static struct gt_call_frames *open_frames(const gt_module *module)
{
    struct gt_call_frames *frames = gt_alloc(1, sizeof *frames);
    int fd = gt_open_stamped(module->path, module->stamp);
    frames->elf = fd >= 0                           ? dw.elf_begin(fd, ELF_C_READ, NULL)
                  : !strcmp(module->path, "[vdso]") ? open_vdso()
                                                    : NULL;
    GElf_Phdr first;
    if (frames->elf && dw.gelf_getphdr(frames->elf, 0, &first))
        frames->cfi = dw.dwarf_getcfi_elf(frames->elf);
    if (frames->elf && fd >= 0)
        dw.elf_cntl(frames->elf, ELF_C_FDDONE);
    if (fd >= 0)
        close(fd);
    return frames;
}

/* Reads an expression of the form base + offset, perhaps loaded and added to. With `is_place`, it
 * gives where the value lies. */
static bool read_step(gt_unwind_step *step, const Dwarf_Op *ops, size_t count, bool is_place)
{
    for (const Dwarf_Op *op = ops; count && op < ops + count; op++) {
        bool is_named = op->atom == DW_OP_bregx || op->atom == DW_OP_regx;
        if (op->atom == DW_OP_call_frame_cfa) {
            step->base = GT_REGISTER_CFA;
        } else if (is_named || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)) {
            Dwarf_Word base = is_named ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;
            if (base > GT_REGISTER_PC || op > ops + 1 ||
                (op > ops && step->base != GT_REGISTER_CFA))
                return false;
            step->base = (uint8_t)base;
            step->offset =
                op->atom == DW_OP_regx ? 0 : (int32_t)(is_named ? op->number2 : op->number);
            is_place = is_place && op->atom != DW_OP_regx;
        } else if (op->atom == DW_OP_plus_uconst) {
            int32_t *sum = step->is_loaded ? &step->added : &step->offset;
            *sum = (int32_t)((uint32_t)*sum + (uint32_t)op->number);
        } else if (op->atom == DW_OP_deref && !step->is_loaded) {
            step->is_loaded = true;
        } else if (op->atom == DW_OP_stack_value) {
            is_place = false;
        } else {
            return false;
        }
    }
    if (is_place && step->is_loaded)
        return false;
    step->is_loaded |= is_place;
    return count > 0;
}

/* An entry of the PLT has pushed a word from a certain byte on, which this expression tests. */
static bool read_plt_step(gt_unwind_step *step, const Dwarf_Op *ops, size_t count, Dwarf_Addr at)
{
    if (count != 9 || ops[2].atom != DW_OP_lit15 || ops[5].atom != DW_OP_ge ||
        !read_step(step, ops, 1, false))
        return false;
    step->offset += (int)(at % 16) >= ops[4].atom - DW_OP_lit0 ? 8 : 0;
    return true;
}

static bool read_rule(gt_unwind_rule *rule, Dwarf_Frame *frame, Dwarf_Addr address)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    gt_unwind_step *first = &rule->steps[rule->count++];
    first->target = GT_REGISTER_CFA;
    if (dw.dwarf_frame_info(frame, NULL, NULL, &rule->is_signal) < 0 ||
        dw.dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !(read_plt_step(first, ops, count, address) || read_step(first, ops, count, false)))
        return false;
    for (int number = 0; number <= GT_REGISTER_RETURN; number++) {
        if (number == GT_REGISTER_SP ||
            dw.dwarf_frame_register(frame, number, room, &ops, &count) != 0)
            continue;
        gt_unwind_step *step = &rule->steps[rule->count];
        step->target = (uint8_t)number;
        if (read_step(step, ops, count, true))
            rule->count++;
        else if (count && number == GT_REGISTER_RETURN)
            return false;
        else
            memset(step, 0, sizeof *step);
        /* Other registers that are said to be undefined are left as they are: older versions of
         * libdw say so of rbx. */
        rule->is_outermost = number == GT_REGISTER_RETURN && !count && ops;
    }
    return true;
}

/* Millions of addresses have a few hundred rules between them. */
static const gt_unwind_rule *keep(const gt_unwind_rule *rule)
{
    static gt_map rules = GT_MAP_OF(gt_unwind_rule *);
    gt_unwind_rule **kept = gt_map_put(&rules, gt_hash_text((const char *)rule, sizeof *rule));
    if (!*kept)
        *kept = memcpy(gt_alloc(1, sizeof *rule), rule, sizeof *rule);
    return *kept;
}

const gt_unwind_rule *gt_cfi_rule(gt_module *module, uint64_t offset)
{
    if (gt_cfi_lack())
        return NULL;
    module->cfi = module->cfi ? module->cfi : open_frames(module);
    Dwarf_Addr address = 0;
    Dwarf_Frame *frame = NULL;
    if (!module->cfi->cfi || !gt_address_of(module->cfi->elf, dw.gelf_getphdr, offset, &address) ||
        dw.dwarf_cfi_addrframe(module->cfi->cfi, address, &frame) != 0)
        return NULL;
    gt_unwind_rule rule;
    memset(&rule, 0, sizeof rule);
    bool is_read = read_rule(&rule, frame, address);
    free(frame);
    return is_read ? keep(&rule) : NULL;
}

#endif
