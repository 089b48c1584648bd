/* The files whose code the processes run. The writer's main thread only. */
#ifndef GT_WRITER_STACKS_MODULE_H
#define GT_WRITER_STACKS_MODULE_H

#include "wrap/symbols/protocol.h"

#include <string.h>

typedef struct {
    char *path;
    gt_file_stamp stamp; /* as it was first seen; all zero if it cannot be read */
    bool is_ours, is_interpreter, is_loader;
    bool defeats_symbols;       /* the look-up has crashed on it */
    struct gt_call_frames *cfi; /* see cfi.h */
} gt_module;

/* `path` is as the kernel gives it for a mapping. Modules last for good, so there is a limit,
 * beyond which they are all GT_MODULE_UNKNOWN. */
gt_module *gt_module_get(const char *path);

/* Code that lies in no file. */
static inline bool gt_module_is_anonymous(const gt_module *module)
{
    return strcmp(module->path, GT_MODULE_UNKNOWN) == 0;
}

#endif
