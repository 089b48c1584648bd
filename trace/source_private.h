/* What the files that implement source.h share. */
#ifndef GT_TRACE_SOURCE_PRIVATE_H
#define GT_TRACE_SOURCE_PRIVATE_H

#include "trace/h5.h"
#include "trace/journal.h"
#include "trace/source.h"

/* Decoded rows, shared by the cursors that stand in them. */
typedef struct gt_held_block {
    uint64_t number;
    size_t holders;
    _Alignas(8) char rows[];
} gt_held_block;

typedef struct {
    bool opened;
    uint64_t rows;
    gt_h5_table h5;
    gt_held_block *latest; /* kept, because the next rank's rows often begin in it */
} gt_source_table;

struct gt_source {
    char *path;
    gt_file_format format;
    gt_facts facts;
    hid_t file;
    gt_journal *journal; /* NULL unless unfinished */
    int is_held;         /* as gt_journal_is_held was before the scan */
    gt_source_table tables[GT_TABLE_COUNT];
    char *text;
    size_t *string_starts, string_count;
};

void gt_block_release(gt_held_block *block);

_Noreturn void gt_source_reject_table(const gt_source *source, gt_table table, const char *what);

#endif
