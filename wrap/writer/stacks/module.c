#include "wrap/writer/stacks/module.h"

#include "util/intern.h"
#include "util/text.h"

#include <string.h>

enum { MOST_MODULES = 1 << 16, MOST_PATH_BYTES = 16 << 20 };

gt_module *gt_module_get(const char *path)
{
    static gt_map modules = GT_MAP_OF(gt_module *);
    static size_t path_bytes;
    static const char deleted[] = " (deleted)";
    if (!*path || gt_begins_with(path, "//anon") || gt_begins_with(path, "[anon"))
        path = GT_MODULE_UNKNOWN;
    size_t length = strlen(path);
    bool is_gone = length > strlen(deleted) && !strcmp(path + length - strlen(deleted), deleted);
    struct stat status;
    gt_file_stamp stamp = {0};
    if (*path == '/' && !is_gone && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        stamp = gt_stamp_of(&status);
    uint64_t key = gt_mix(gt_mix(gt_hash_text(path, length), stamp.inode), stamp.changed_ns);
    gt_module *const *known = gt_map_get(&modules, key);
    if (known)
        return *known;
    if (modules.count >= MOST_MODULES || path_bytes > MOST_PATH_BYTES) {
        static gt_module beyond = {.path = GT_MODULE_UNKNOWN};
        return &beyond;
    }
    path_bytes += length;
    gt_module *module = *(gt_module **)gt_map_put(&modules, key) = gt_alloc(1, sizeof *module);
    module->path = gt_format("%.*s", (int)(length - (is_gone ? strlen(deleted) : 0)), path);
    module->stamp = stamp;
    module->is_ours = gt_begins_with(basename(path), "libgtwrap");
    module->is_loader = gt_begins_with(basename(path), "ld-");
    module->is_interpreter =
        gt_begins_with(basename(path), "python3") || gt_begins_with(basename(path), "libpython3");
    return module;
}
