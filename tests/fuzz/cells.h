/* What the fuzzers of the readers share: rows from the input's bytes, and a reading of them. */
#ifndef GT_TESTS_FUZZ_CELLS_H
#define GT_TESTS_FUZZ_CELLS_H

#include "tests/fuzz/harness.h"

#include "trace/source.h"
#include "util/memory.h"

#include <string.h>

typedef struct {
    const unsigned char *at, *end;
} input;

static inline unsigned next_byte(input *in)
{
    return in->at < in->end ? *in->at++ : 0;
}

/* Mostly a small one, since only those can name a row. */
static inline uint64_t next_number(input *in)
{
    unsigned byte = next_byte(in);
    return byte < 128 ? byte % 8 : byte < 192 ? UINT64_C(1) << byte % 64 : -(uint64_t)(byte % 4);
}

static inline gt_table next_table(input *in, gt_file_format format)
{
    gt_table table = next_byte(in) % GT_TABLE_COUNT;
    while (!(gt_schemas[table].formats & format))
        table = (table + 1) % GT_TABLE_COUNT;
    return table;
}

/* Rows of zeros, with a few cells set. The caller frees them. */
static inline char *next_rows(input *in, gt_table table, size_t count)
{
    const gt_schema *schema = &gt_schemas[table];
    char *rows = gt_alloc(count, schema->row_size);
    for (unsigned cells = next_byte(in) % 8; cells && count; cells--) {
        char *row = rows + next_byte(in) % count * schema->row_size;
        const gt_column *column = &schema->columns[next_byte(in) % schema->column_count];
        memcpy(row + column->offset, &(uint64_t){next_number(in)}, column->size);
    }
    return rows;
}

static inline void read_everything(void *source)
{
    gt_source_verify(source);
    for (uint32_t number = 0; number < gt_source_rows(source, GT_STRINGS); number++)
        if (strlen(gt_source_string(source, number)) > gt_source_rows(source, GT_TEXT))
            abort();
}

#endif
