/* gtsymbols: tells the writer which function and line lie at an offset in a file. */
#include "util/intern.h"
#include "util/text.h"
#include "wrap/symbols/address.h"
#include "wrap/symbols/debug_info.h"
#include "wrap/symbols/protocol.h"
#include "wrap/symbols/symbol_table.h"
#include "wrap/symbols/unpacked.h"

#include <elfutils/libdwelf.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* So that the longest chain of inlined functions fits an answer. */
enum { LONGEST_NAME = 1000, LONGEST_PATH = 400 };
_Static_assert((LONGEST_NAME + 2 * LONGEST_PATH + 20) * GT_MOST_INLINED < GT_LONGEST_ANSWER, "");

typedef struct {
    bool was_tried;
    Dwfl_Module *module; /* NULL if it cannot be read */
    gt_code_spans symbols;
    gt_debug_info *info; /* or NULL */
    Dwarf_Addr info_bias;
} code_file;

/* libdw knows of a separate debugging file by now only if the symbols came from there. */
static int open_debugging_file(Dwfl_Module *module, const gt_question *question)
{
    const char *known = NULL;
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &known);
    if (known)
        return open(known, O_RDONLY | O_CLOEXEC);
    GElf_Word crc = 0;
    Elf *elf = dwfl_module_getelf(module, &(GElf_Addr){0});
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &crc) : NULL;
    char *found = NULL;
    int fd = link ? dwfl_standard_find_debuginfo(module, NULL, question->path, 0, question->path,
                                                 link, crc, &found)
                  : -1;
    free(found);
    return fd >= 0 ? fd : gt_open_stamped(question->path, question->stamp);
}

/* What a file shares with others, and its split units, may lie beside it. libdw looks there only
 * for a file that it has opened itself. */
static gt_debug_info *open_info(code_file *file, const gt_question *question)
{
    const char *shared = NULL;
    const void *id = NULL;
    Elf *unpacked = gt_unpacked_open(open_debugging_file(file->module, question));
    Dwarf *dwarf = unpacked ? dwarf_begin_elf(unpacked, DWARF_C_READ, NULL) : NULL;
    if (dwarf && (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &id) <= 0 || dwarf_getalt(dwarf))) {
        dwfl_module_getelf(file->module, &file->info_bias);
        gt_debug_info *info = gt_debug_info_open(dwarf, true);
        if (info)
            return info;
    }
    dwarf = dwfl_module_getdwarf(file->module, &file->info_bias);
    return dwarf ? gt_debug_info_open(dwarf, false) : NULL;
}

static void open_file(code_file *file, const gt_question *question)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    file->was_tried = true;
    int fd = gt_open_stamped(question->path, question->stamp);
    Dwfl *session = fd < 0 ? NULL : dwfl_begin(&callbacks);
    if (!session)
        return;
    file->module = dwfl_report_elf(session, question->path, question->path, fd, 0, true);
    dwfl_report_end(session, NULL, NULL);
    if (!file->module) {
        dwfl_end(session);
        close(fd);
        return;
    }
    file->symbols = gt_symbols_index(file->module);
    /* The C library's lines tell a user nothing, and where they are installed take long to unpack.
     */
    const char *name = basename(question->path);
    bool is_libc = gt_begins_with(name, "libc.so") || gt_begins_with(name, "ld-") ||
                   gt_begins_with(name, "libm.so");
    file->info = is_libc ? NULL : open_info(file, question);
}

static size_t put_place(char *answer, gt_source_place place)
{
    char *name = gt_symbol_in_words(place.function ? place.function : "");
    const char *file = place.file ? place.file : "";
    bool is_relative = *file && *file != '/' && place.folder && *place.folder == '/';
    int size = sprintf(answer, "%.*s%c%.*s%s%.*s%c%d", LONGEST_NAME, name, 0, LONGEST_PATH,
                       is_relative ? place.folder : "", is_relative ? "/" : "", LONGEST_PATH, file,
                       0, place.line);
    free(name);
    return (size_t)size + 1;
}

static size_t describe(code_file *file, uint64_t offset, char *answer)
{
    uint64_t address = 0, bias = 0;
    Elf *elf = file->module ? dwfl_module_getelf(file->module, &bias) : NULL;
    if (!elf || !gt_address_of(elf, gelf_getphdr, offset, &address))
        return 0;
    address += bias;
    gt_source_place places[GT_MOST_INLINED] = {{0}};
    size_t count =
        file->info ? gt_debug_info_find(file->info, address - file->info_bias, places) : 0;
    const char *symbol = gt_symbol_at(file->module, &file->symbols, address);
    if (symbol && (!places[0].function || strncmp(symbol, "_Z", 2) == 0))
        places[0].function = symbol;
    size_t size = 0;
    for (size_t i = 0; i < count || (!i && symbol); i++)
        size += put_place(answer + size, places[i]);
    return size;
}

int main(void)
{
    static gt_map files = GT_MAP_OF(code_file);
    static gt_question question;
    static char answer[GT_LONGEST_ANSWER];
    gt_message_init(GT_SYMBOLS);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* If memory runs out, the program is not the one to go. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    /* Thousands of ranks must not ask a server, and least of all unbidden. */
    unsetenv("DEBUGINFOD_URLS");
    while (recv(STDIN_FILENO, &question, sizeof question - 1, 0) > 0) {
        uint64_t key = gt_hash_text(question.path, strlen(question.path));
        code_file *file = gt_map_put(&files, gt_mix(key, question.stamp.changed_ns));
        if (!file->was_tried)
            open_file(file, &question);
        size_t size = describe(file, question.offset, answer);
        answer[size] = '\0';
        if (send(STDIN_FILENO, answer, size + 1, MSG_NOSIGNAL) < 0)
            break;
    }
    _exit(GT_EXIT_OK);
}
