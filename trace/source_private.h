/* What the files that implement source.h share. */
#ifndef GT_TRACE_SOURCE_PRIVATE_H
#define GT_TRACE_SOURCE_PRIVATE_H

#include "trace/cache.h"
#include "trace/h5.h"
#include "trace/journal.h"
#include "trace/source.h"
#include "trace/vet.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    atomic_bool opened;
    uint64_t rows;
    gt_h5_table h5;
    gt_vetting *_Atomic vetting;
} gt_source_table;

struct gt_source {
    char *path;
    gt_file_format format;
    gt_facts facts;
    hid_t file;
    gt_journal *journal; /* NULL unless unfinished */
    int is_held;         /* as gt_journal_is_held was before the scan */
    gt_source_table tables[GT_TABLE_COUNT];
    gt_cache cache;
    pthread_mutex_t loading; /* the strings */
    atomic_bool has_strings;
    char *text;
    size_t *string_starts, string_count;
};

/* As gt_source_try_open. With a taker, an unfinished trace lacks its full blocks. */
gt_source *gt_source_scan(const char *path, gt_refusal *refusal, const gt_block_taker *taker);

_Noreturn void gt_source_reject_table(const gt_source *source, gt_table table, const char *format,
                                      ...) GT_PRINTF(3);

#endif
