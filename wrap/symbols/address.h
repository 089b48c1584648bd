/* Where an offset in an ELF file lies in that file's own addresses. Needs libelf's headers only. */
#ifndef GT_SYMBOLS_ADDRESS_H
#define GT_SYMBOLS_ADDRESS_H

#include <gelf.h>
#include <stdbool.h>

/* False if it is not loaded. `get_segment` is gelf_getphdr, which the writer does not link to. */
static inline bool gt_address_of(Elf *elf, __typeof__(gelf_getphdr) *get_segment, uint64_t offset,
                                 uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; get_segment(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    return false;
}

#endif
