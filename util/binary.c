#include "util/binary.h"

#include "util/file.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* -1 unless it is a 64-bit ELF file. */
static int open_elf(const char *path, Elf64_Ehdr *header)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 ||
        (gt_read_at(fd, header, sizeof *header, 0) &&
         memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64))
        return fd;
    close(fd);
    return -1;
}

static bool inspect(const char *path, bool (*test)(int fd, const Elf64_Ehdr *header))
{
    Elf64_Ehdr header;
    int fd = open_elf(path, &header);
    if (fd < 0)
        return false;
    bool holds = test(fd, &header);
    close(fd);
    return holds;
}

static bool lacks_interpreter(int fd, const Elf64_Ehdr *header)
{
    Elf64_Phdr part;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (!gt_read_at(fd, &part, sizeof part, header->e_phoff + i * sizeof part) ||
            part.p_type == PT_INTERP)
            return false;
    return true;
}

bool gt_binary_is_static(const char *path)
{
    return inspect(path, lacks_interpreter);
}

static bool read_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           gt_read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

static bool find_constants(int fd, const Elf64_Ehdr *header, Elf64_Shdr *section)
{
    Elf64_Shdr names;
    char name[sizeof ".rodata"];
    if (!read_section(fd, header, header->e_shstrndx, &names))
        return false;
    for (size_t i = 0; read_section(fd, header, i, section); i++)
        if (gt_read_at(fd, name, sizeof name, names.sh_offset + section->sh_name) &&
            memcmp(name, ".rodata", sizeof name) == 0)
            return true;
    return false;
}

enum { MARGIN = 2 };

/* Looks for a text from within MPI_Init: MPICH's key for its errors, which is the word after two
 * stars, or the start of Open MPI's, with an `o` before it and a colon after. Spelt out whole they
 * would be found in this very code. */
static bool has_marker(const char *bytes, size_t size)
{
    static const char word[] = "mpi_init";
    const size_t length = sizeof word - 1;
    for (const char *at = bytes + MARGIN, *end = bytes + size - 1;
         at < end && (at = memmem(at, (size_t)(end - at), word, length)); at++)
        if ((at[-2] == '*' && at[-1] == '*' && !at[length]) || (at[-1] == 'o' && at[length] == ':'))
            return true;
    return false;
}

static bool holds_mpi(int fd, const Elf64_Ehdr *header)
{
    /* The limit keeps the start of a huge program quick. */
    enum { PIECE = 32 << 10, OVERLAP = 16, MOST = 64 << 20 };
    Elf64_Shdr constants;
    if (!find_constants(fd, header, &constants))
        return false;
    char piece[PIECE];
    for (uint64_t at = 0; at + OVERLAP < constants.sh_size && at < MOST; at += PIECE - OVERLAP) {
        size_t size = constants.sh_size - at < PIECE ? constants.sh_size - at : PIECE;
        if (!gt_read_at(fd, piece, size, constants.sh_offset + at))
            return false;
        if (has_marker(piece, size))
            return true;
    }
    return false;
}

bool gt_binary_has_mpi(const char *path)
{
    return inspect(path, holds_mpi);
}

static bool lists_symbol(int fd, const Elf64_Shdr *table, const Elf64_Shdr *names,
                         const char *symbol)
{
    char name[64];
    size_t size = strnlen(symbol, sizeof name - 1) + 1;
    Elf64_Sym entry;
    for (uint64_t at = 0;
         at < table->sh_size && gt_read_at(fd, &entry, sizeof entry, table->sh_offset + at);
         at += sizeof entry)
        if (entry.st_shndx != SHN_UNDEF &&
            gt_read_at(fd, name, size, names->sh_offset + entry.st_name) &&
            memcmp(name, symbol, size) == 0)
            return true;
    return false;
}

bool gt_binary_defines(const char *path, const char *symbol)
{
    Elf64_Ehdr header;
    int fd = open_elf(path, &header);
    if (fd < 0)
        return false;
    bool found = false;
    Elf64_Shdr table, names;
    for (size_t i = 0; !found && read_section(fd, &header, i, &table); i++)
        found = table.sh_type == SHT_DYNSYM && read_section(fd, &header, table.sh_link, &names) &&
                lists_symbol(fd, &table, &names, symbol);
    close(fd);
    return found;
}
