#include "analysis/stacks.h"

#include "analysis/libraries.h"

#include <inttypes.h>
#include <string.h>

gt_stacks gt_stacks_load(const gt_query *query, const gt_rank_row *rank)
{
    gt_stacks stacks = {.query = query};
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_STACKS, rank->stacks);
    for (const gt_stack_row *row; (row = gt_cursor_next(&rows));)
        gt_push(&stacks.rows, *row);
    stacks.own = gt_alloc(stacks.rows.count, sizeof *stacks.own);
    return stacks;
}

void gt_stacks_free(gt_stacks *stacks)
{
    free(stacks->rows.items);
    free(stacks->own);
}

const gt_stack_row *gt_frame_at(const gt_stacks *stacks, uint32_t stack)
{
    return stack ? &stacks->rows.items[stack - 1] : NULL;
}

static bool is_installed(const char *path)
{
    return strstr(path, "/lib/python") || strstr(path, "-packages/") || *path == '<';
}

bool gt_is_program_frame(const gt_query *query, const gt_stack_row *frame)
{
    const char *module = gt_query_string(query, frame->module);
    const char *file = gt_query_string(query, frame->file);
    if (strcmp(module, GT_MODULE_PYTHON) == 0)
        return !is_installed(file);
    bool is_from_header = strstr(file, "/include/c++/") || strstr(file, "/bits/") ||
                          strstr(file, "/lib/gcc/") || strstr(file, "/lib/clang/");
    bool is_start = strcmp(gt_query_string(query, frame->function), "_start") == 0;
    return !gt_library_of(module) && !is_installed(module) && !is_from_header && !is_start;
}

const gt_stack_row *gt_own_frame(gt_stacks *stacks, uint32_t stack)
{
    if (!gt_frame_at(stacks, stack))
        return NULL;
    uint32_t *own = &stacks->own[stack - 1];
    for (uint32_t at = stack; !*own; at = gt_frame_at(stacks, at)->caller) {
        const gt_stack_row *frame = gt_frame_at(stacks, at);
        *own = gt_is_program_frame(stacks->query, frame) ? at : frame->caller ? 0 : stack;
    }
    return gt_frame_at(stacks, *own);
}

char *gt_frame_function(const gt_query *query, const gt_stack_row *frame)
{
    const char *name = gt_query_string(query, gt_frame_name(frame));
    return frame->function || *name == '[' ? gt_strdup(name) : gt_format("[%s]", basename(name));
}

char *gt_frame_site(const gt_query *query, const gt_stack_row *frame)
{
    const char *name = gt_query_string(query, gt_frame_name(frame));
    return frame->function || *name == '['
               ? gt_strdup(name)
               : gt_format("%s+0x%" PRIx64, basename(name), frame->offset);
}

char *gt_describe_frame(const gt_query *query, const gt_stack_row *frame)
{
    char *text = gt_frame_site(query, frame);
    if (frame->file)
        gt_append(&text, " at %s", basename(gt_query_string(query, frame->file)));
    if (frame->file && frame->line > 0)
        gt_append(&text, ":%d", frame->line);
    return text;
}
