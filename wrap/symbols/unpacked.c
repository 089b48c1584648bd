#include "wrap/symbols/unpacked.h"

#include "util/file.h"
#include "util/memory.h"
#include "util/number.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A piece is a multiple of the first, which is one of any page size. To start at it takes 40 kB of
 * zlib's state, hence few pieces; libdw reads from several sections at once, hence the fewest. */
enum { PIECE_UNIT = 512 << 10, MOST_PIECES = 128, FEWEST_HELD = 10 };
enum { WORTHWHILE = 1 << 20, FIRST_BUDGET = 8 << 20, BUDGET_STEP = 4 << 20 };
enum { BEST_RATIO = 1032 }; /* of deflate */

typedef struct {
    int fd;
    uint64_t packed_at, packed_size;
    char *start;
    size_t size, piece_size;
    z_stream entries[MOST_PIECES + 1]; /* the state at the start of each piece */
    size_t entry_count;
} section;

typedef struct {
    char *start;
    size_t size;
} piece;

static GT_VECTOR(section *) sections;
static GT_VECTOR(piece) held; /* the oldest first */
static size_t held_size, budget = FIRST_BUDGET;
static size_t total_size, repeated_size;

static size_t round_up(size_t size)
{
    return (size + PIECE_UNIT - 1) / PIECE_UNIT * PIECE_UNIT;
}

/* Damage leaves the rest as it was. */
static void unpack(section *from, size_t index, char *to)
{
    static unsigned char input[64 << 10];
    z_stream stream;
    if (inflateCopy(&stream, &from->entries[index]) != Z_OK)
        gt_die("out of memory");
    stream.next_out = (unsigned char *)to;
    stream.avail_out = (uInt)from->piece_size;
    do {
        stream.next_in = input;
        stream.avail_in =
            (uInt)gt_min(sizeof input, (int64_t)(from->packed_size - stream.total_in));
    } while (gt_read_at(from->fd, input, stream.avail_in, from->packed_at + stream.total_in) &&
             inflate(&stream, Z_NO_FLUSH) == Z_OK && stream.avail_out);
    if (index + 1 < from->entry_count)
        repeated_size += from->piece_size;
    else if (inflateCopy(&from->entries[from->entry_count++], &stream) != Z_OK)
        gt_die("out of memory");
    inflateEnd(&stream);
}

/* As zeros. */
static void remap(piece place, int protection)
{
    if (mmap(place.start, place.size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        gt_die("out of memory");
}

/* Where the same pieces are unpacked again and again, more of them are held. */
static void make_room(size_t size)
{
    if (repeated_size > 2 * total_size) {
        repeated_size = 0;
        budget += BUDGET_STEP;
    }
    while (held.count >= FEWEST_HELD && held_size + size > budget) {
        remap(held.items[0], PROT_NONE);
        held_size -= held.items[0].size;
        memmove(held.items, held.items + 1, --held.count * sizeof *held.items);
    }
}

static void bring_in(section *from, size_t index)
{
    piece place = {from->start + index * from->piece_size, from->piece_size};
    make_room(place.size);
    remap(place, PROT_READ | PROT_WRITE);
    if (from->entry_count <= index) {
        while (from->entry_count <= index)
            unpack(from, from->entry_count - 1, place.start);
        remap(place, PROT_READ | PROT_WRITE);
    }
    unpack(from, index, place.start);
    gt_push(&held, place);
    held_size += place.size;
}

static size_t span_of(const section *one)
{
    return (one->size + one->piece_size - 1) / one->piece_size * one->piece_size;
}

/* It interrupts only a read of a section, so it may allocate. Any other fault comes again, and is
 * then fatal. */
static void on_fault(int signo, siginfo_t *fault, void *context)
{
    (void)context;
    for (size_t i = 0; i < sections.count; i++) {
        section *one = sections.items[i];
        size_t offset = (uintptr_t)fault->si_addr - (uintptr_t)one->start;
        if (offset < span_of(one)) {
            bring_in(one, offset / one->piece_size);
            return;
        }
    }
    signal(signo, SIG_DFL);
}

static void catch_faults(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    sigset_t fault;
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    sigprocmask(SIG_UNBLOCK, &fault, NULL);
}

/* All but where it is to lie; false if it is not one that zlib compressed. */
static bool describe(section *one, int fd, const Elf64_Shdr *header)
{
    Elf64_Chdr packing;
    if (!(header->sh_flags & SHF_COMPRESSED) || header->sh_size < sizeof packing ||
        !gt_read_at(fd, &packing, sizeof packing, header->sh_offset) ||
        packing.ch_type != ELFCOMPRESS_ZLIB || !packing.ch_size ||
        packing.ch_size / BEST_RATIO > header->sh_size || packing.ch_size / MOST_PIECES > INT32_MAX)
        return false;
    *one = (section){fd, header->sh_offset + sizeof packing, header->sh_size - sizeof packing,
                     .size = packing.ch_size,
                     .piece_size = round_up(packing.ch_size / MOST_PIECES + 1)};
    return true;
}

/* NULL unless they lie within the file. */
static Elf64_Shdr *find_headers(char *file, size_t size, size_t *count)
{
    const Elf64_Ehdr *head = (const void *)file;
    if (size < sizeof *head || head->e_ident[EI_CLASS] != ELFCLASS64 ||
        head->e_ident[EI_DATA] != ELFDATA2LSB || head->e_shoff % 8 || head->e_shoff > size ||
        head->e_shnum > (size - head->e_shoff) / sizeof(Elf64_Shdr))
        return NULL;
    *count = head->e_shnum;
    return (void *)(file + head->e_shoff);
}

/* The room that the file's sections need; 0 if that is not worth it. */
static size_t measure(int fd, size_t file_size)
{
    char *file = mmap(NULL, file_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (file == MAP_FAILED)
        return 0;
    size_t count = 0, size = 0, room = 0;
    const Elf64_Shdr *headers = find_headers(file, file_size, &count);
    section one;
    for (size_t i = 0; i < count; i++)
        if (describe(&one, fd, &headers[i])) {
            size += one.size;
            room += span_of(&one);
        }
    munmap(file, file_size);
    return size < WORTHWHILE ? 0 : room;
}

/* Makes the headers in our copy of the file point behind it. */
static void redirect_sections(int fd, char *image, size_t file_size, size_t image_size)
{
    size_t count = 0, at = round_up(file_size);
    Elf64_Shdr *headers = find_headers(image, file_size, &count);
    section one;
    for (Elf64_Shdr *header = headers; count--; header++) {
        if (!describe(&one, fd, header) || span_of(&one) > image_size - at)
            continue;
        section *added = gt_alloc(1, sizeof *added);
        *added = one;
        added->start = image + at;
        if (inflateInit(&added->entries[added->entry_count++]) != Z_OK)
            gt_die("out of memory");
        gt_push(&sections, added);
        header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
        header->sh_offset = at;
        header->sh_size = one.size;
        at += span_of(&one);
        total_size += one.size;
    }
}

Elf *gt_unpacked_open(int fd)
{
    struct stat status;
    size_t file_size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    size_t room = measure(fd, file_size), size = round_up(file_size) + room;
    char *image =
        room ? mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (image == MAP_FAILED || mmap(image, file_size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    redirect_sections(fd, image, file_size, size);
    catch_faults();
    return elf_memory(image, size);
}
