#include "wrap/symbols/debug_info.h"

#include "util/intern.h"
#include "wrap/symbols/spans.h"

#include <dwarf.h>
#include <string.h>

enum { DEEPEST = 64 };

typedef struct {
    Dwarf_Die die;
    Dwarf_Die content; /* the same, unless the unit is split off into a .dwo file */
    bool is_indexed;
    GT_VECTOR(Dwarf_Die) functions;
    gt_code_spans spans;
    gt_map scoped; /* of scoped_name, by a function's address in memory */
    gt_map uses;   /* by a name's hash, the number of Fortran procedures that have it */
} unit;

/* For a function whose own name may not tell it from others. */
typedef struct {
    char *text;
    uint64_t hash; /* of its own name if it needs the scope only beside a namesake; else 0 */
} scoped_name;

/* What a function lies in. */
typedef struct scope {
    const struct scope *outer;
    Dwarf_Die *die;
    int depth;
} scope;

struct gt_debug_info {
    GT_VECTOR(unit) units;
    gt_code_spans spans;
};

/* What the linker has discarded is left at address 0. */
static bool add_spans(gt_code_spans *spans, Dwarf_Die *die, size_t index)
{
    size_t before = spans->count;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end)
            gt_push(spans, (gt_code_span){start, end, index});
    return spans->count > before;
}

gt_debug_info *gt_debug_info_open(Dwarf *dwarf, bool needs_all)
{
    gt_debug_info *info = gt_alloc(1, sizeof *info);
    Dwarf_CU *at = NULL;
    uint8_t type = 0;
    for (Dwarf_Die die, split; dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;) {
        if (needs_all && type == DW_UT_skeleton && !split.addr) {
            free(info->units.items);
            free(info->spans.items);
            free(info);
            return NULL;
        }
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_spans(&info->spans, &die, info->units.count))
            gt_push(&info->units,
                    (unit){die, .content = type == DW_UT_skeleton && split.addr ? split : die});
    }
    gt_code_spans_sort(&info->spans);
    return info;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static bool is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

/* A lambda's class has no name, and from GCC no line either. */
static void put_scope(char **text, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    const char *name = text_of(die, DW_AT_name);
    char *inner = *text;
    if (name)
        *text = gt_format("%s::%s", name, inner);
    else if (tag == DW_TAG_class_type || tag == DW_TAG_structure_type)
        *text = gt_format("{lambda#%lx}::%s", (unsigned long)dwarf_cuoffset(die), inner);
    if (*text != inner)
        free(inner);
}

static void note_scope(unit *within, Dwarf_Die *function, const scope *in)
{
    const char *name = dwarf_hasattr(function, DW_AT_name) ? text_of(function, DW_AT_name) : NULL;
    if (!name || !in->outer || is_mangled(text_of(function, DW_AT_linkage_name)))
        return;
    scoped_name scoped = {gt_strdup(name), 0};
    for (; in->outer; in = in->outer)
        put_scope(&scoped.text, in->die);
    int language = dwarf_srclang(&within->content);
    if (language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
        language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08 || strstr(name, "_omp_fn")) {
        scoped.hash = gt_hash_text(name, strlen(name)) | 1;
        *(int *)gt_map_put(&within->uses, scoped.hash) +=
            !dwarf_hasattr(function, DW_AT_declaration);
    }
    *(scoped_name *)gt_map_put(&within->scoped, (uintptr_t)function->addr) = scoped;
}

/* Functions lie in namespaces, modules, classes and other functions. */
/* NOLINTNEXTLINE(misc-no-recursion): it ends at DEEPEST */
static void index_functions(unit *within, const scope *in)
{
    Dwarf_Die die;
    for (bool has = in->depth < DEEPEST && dwarf_child(in->die, &die) == 0; has;
         has = dwarf_siblingof(&die, &die) == 0) {
        if (dwarf_tag(&die) == DW_TAG_subprogram) {
            note_scope(within, &die, in);
            if (add_spans(&within->spans, &die, within->functions.count))
                gt_push(&within->functions, die);
        }
        index_functions(within, &(scope){in, &die, in->depth + 1});
    }
}

/* In C++ the linker's name has the scope, but local functions may lack one. */
static const char *name_of(const unit *within, Dwarf_Die *function)
{
    const char *linked = text_of(function, DW_AT_linkage_name);
    const char *name = text_of(function, DW_AT_name);
    if (!name || is_mangled(linked))
        return linked;
    Dwarf_Die die = *function;
    Dwarf_Attribute link;
    for (int hops = 0; hops < 4 && !dwarf_hasattr(&die, DW_AT_name); hops++)
        if (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
            dwarf_attr(&die, DW_AT_specification, &link))
            dwarf_formref_die(&link, &die);
    const scoped_name *scoped = gt_map_get(&within->scoped, (uintptr_t)die.addr);
    const int *uses = scoped ? gt_map_get(&within->uses, scoped->hash) : NULL;
    return scoped && (!uses || *uses > 1) ? scoped->text : name;
}

/* Moves to the child that has the address, if there is one. */
static bool descend(Dwarf_Die *block, Dwarf_Addr address)
{
    Dwarf_Die die;
    for (bool has = dwarf_child(block, &die) == 0; has; has = dwarf_siblingof(&die, &die) == 0)
        if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_haspc(&die, address) > 0) {
            *block = die;
            return true;
        }
    return false;
}

static void note_call(gt_source_place *caller, unit *within, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    if (dwarf_hasattr(inlined, DW_AT_call_file) &&
        dwarf_getsrcfiles(&within->content, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
    caller->line = (int)number_of(inlined, DW_AT_call_line);
}

size_t gt_debug_info_find(gt_debug_info *info, Dwarf_Addr address,
                          gt_source_place places[GT_MOST_INLINED])
{
    const gt_code_span *span = gt_code_spans_find(&info->spans, address);
    if (!span)
        return 0;
    unit *within = &info->units.items[span->index];
    if (!within->is_indexed) {
        within->scoped = (gt_map)GT_MAP_OF(scoped_name);
        within->uses = (gt_map)GT_MAP_OF(int);
        index_functions(within, &(scope){.die = &within->content});
        gt_code_spans_sort(&within->spans);
        within->is_indexed = true;
    }
    const char *folder = text_of(&within->die, DW_AT_comp_dir);
    size_t count = 1;
    places[0] = (gt_source_place){.folder = folder};
    if ((span = gt_code_spans_find(&within->spans, address))) {
        Dwarf_Die block = within->functions.items[span->index];
        places[0].function = name_of(within, &block);
        for (int depth = 0; depth < 4 * DEEPEST && descend(&block, address); depth++) {
            if (dwarf_tag(&block) != DW_TAG_inlined_subroutine)
                continue;
            if (count < GT_MOST_INLINED)
                note_call(&places[count++ - 1], within, &block);
            places[count - 1] = (gt_source_place){name_of(within, &block), .folder = folder};
        }
    }
    Dwarf_Line *line = dwarf_getsrc_die(&within->die, address);
    if (line) {
        places[count - 1].file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &places[count - 1].line);
    }
    return count;
}
