/* Functions, inlined ones too, and lines, from a module's DWARF.
 *
 * libdw's own search by address needs .debug_aranges, which Clang leaves out, and walks a whole
 * unit for each address. So units and their functions are indexed here. */
#ifndef GT_SYMBOLS_DEBUG_INFO_H
#define GT_SYMBOLS_DEBUG_INFO_H

#include <elfutils/libdw.h>
#include <stdbool.h>

typedef struct gt_debug_info gt_debug_info;

/* Any of the texts may be NULL. They are libdw's. */
typedef struct {
    const char *function;
    const char *file, *folder; /* the second is what a relative `file` lies in */
    int line;
} gt_source_place;

enum { GT_MOST_INLINED = 32 };

/* NULL if it `needs_all` and the .dwo file of a unit is not found. */
gt_debug_info *gt_debug_info_open(Dwarf *dwarf, bool needs_all);

/* Gives the outermost first, and returns their number. */
size_t gt_debug_info_find(gt_debug_info *info, Dwarf_Addr address,
                          gt_source_place places[GT_MOST_INLINED]);

#endif
