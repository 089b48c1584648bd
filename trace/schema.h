/* The tables of both file formats, and how their columns map to the row structs. */
#ifndef GT_TRACE_SCHEMA_H
#define GT_TRACE_SCHEMA_H

#include "trace/kernels.h"
#include "trace/metrics.h"
#include "trace/timeline.h"

#include <stddef.h>

/* Raise the version when an older reader would misread a file. A new table or column that it can
 * pass over needs no new version. */
enum { GT_FORMAT_VERSION = 1 };

/* Rows are compressed, indexed by time and read in blocks of this many. */
enum { GT_BLOCK_ROWS = 16384 };

typedef enum { GT_FORMAT_TRACE = 1, GT_FORMAT_TIMELINE = 2 } gt_file_format;

/* Journals store these numbers: add at the end. */
typedef enum {
    GT_STRINGS,
    GT_TEXT,
    GT_TRACE_MPI_CALLS,
    GT_TRACE_MPI_POLLS,
    GT_TRACE_MPI_OPS,
    GT_TRACE_MPI_SKIPS,
    GT_TRACE_COMMS,
    GT_TRACE_MEMBERS,
    GT_TRACE_CUDA_CALLS,
    GT_TRACE_GPU,
    GT_TRACE_NVTX,
    GT_TRACE_STALLS,
    GT_TRACE_HOLES,
    GT_TRACE_OPEN_CALLS,
    GT_TRACE_THREADS,
    GT_TRACE_THREAD_NAMES,
    GT_TRACE_DEVICES,
    GT_TRACE_CLOCK,
    GT_TIMELINE_RANKS,
    GT_TIMELINE_CALLS,
    GT_TIMELINE_RANGES,
    GT_TIMELINE_WORK,
    GT_TIMELINE_QUEUE,
    GT_TIMELINE_UNKNOWN,
    GT_TIMELINE_THREADS,
    GT_TIMELINE_GPUS,
    GT_TIMELINE_DEVICES,
    GT_TIMELINE_DEVICE_BUSY,
    GT_TIMELINE_MESSAGES,
    GT_TRACE_COMM_NAMES,
    GT_TRACE_NEIGHBOURS,
    GT_TRACE_CAPTURE_GAPS,
    GT_PAGING,
    GT_ALLOCATIONS,
    GT_TRACE_FIELDS,
    GT_TRACE_CATEGORIES,
    GT_TIMELINE_FIELDS,
    GT_TIMELINE_COLLECTIVES,
    GT_TRACE_NCCL_SKIPS,
    GT_TRACE_OPEN_OPS,
    GT_TIMELINE_BLOCKED,
    GT_TRACE_STACKS,
    GT_TRACE_LOCATIONS,
    GT_TRACE_FRAMES,
    GT_TIMELINE_STACKS,
    GT_SAMPLES,
    GT_DESCHEDULED,
    GT_TRACE_OS_CALLS,
    GT_OPENMP,
    GT_TRACE_READINGS,
    GT_TIMELINE_COUNTERS,
    GT_TIMELINE_COUNTER_VALUES,
    GT_PLACEMENTS,
    GT_DEVICE_LIMITS,
    GT_KERNEL_METRICS,
    GT_TABLE_COUNT
} gt_table;

/* HDF5 takes some 400 bytes for a column, however empty. So a trace has the later tables, which
 * few runs fill, only if they have rows. */
static inline bool gt_table_is_sparse(gt_table table)
{
    return table >= GT_TRACE_STACKS;
}

typedef enum { GT_SIGNED, GT_UNSIGNED, GT_REAL } gt_number_type;

typedef struct {
    const char *name;
    size_t offset, size;
    gt_number_type type;
    bool is_optional; /* a file may lack it, and all columns after it */
} gt_column;

/* Each byte of a column that a file lacks: it reads as -1 if it is signed, else as 0. */
static inline unsigned char gt_column_filling(const gt_column *column)
{
    return column->type == GT_SIGNED ? 0xff : 0;
}

typedef enum {
    GT_UNTIMED,
    GT_INSTANTS, /* a row begins with its time */
    GT_SPANS     /* a row begins as a gt_span */
} gt_timing;

enum { GT_MAX_COLUMNS = 64 };

typedef struct {
    const char *name;
    unsigned formats;
    gt_timing timing;
    size_t row_size;
    const gt_column *columns;
    size_t column_count;
} gt_schema;

extern const gt_schema gt_schemas[GT_TABLE_COUNT];

/* The value of the `format` attribute. */
const char *gt_format_name(gt_file_format format);

#endif
