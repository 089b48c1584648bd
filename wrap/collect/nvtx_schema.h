/* The types of NVTX payloads: NVTX's own, and our copies of the schemas and enums that the program
 * registers. They last for good and never change. Any thread may call. */
#ifndef GT_COLLECT_NVTX_SCHEMA_H
#define GT_COLLECT_NVTX_SCHEMA_H

#include "trace/ring.h"
#include "wrap/collect/nvtx_abi.h"

#include <limits.h>

/* The first few are passed on to the writer as they are. */
typedef enum {
    GT_FORM_SIGNED = GT_VALUE_SIGNED,
    GT_FORM_UNSIGNED = GT_VALUE_UNSIGNED,
    GT_FORM_FLOAT = GT_VALUE_FLOAT,
    GT_FORM_BFLOAT = GT_VALUE_BFLOAT,
    GT_FORM_LONG_DOUBLE = GT_VALUE_LONG_DOUBLE,
    GT_FORM_BYTES = GT_VALUE_BYTES,
    GT_FORM_TEXT = GT_VALUE_TEXT, /* the type is that of one code unit */
    GT_FORM_HANDLE,
    GT_FORM_CATEGORY,
    GT_FORM_COLOUR,
    GT_FORM_ENUM,
    GT_FORM_SCHEMA,
    GT_FORM_CHAR = CHAR_MIN < 0 ? GT_FORM_SIGNED : GT_FORM_UNSIGNED /* the second on Arm */
} gt_nvtx_form;

/* Entries beyond these are passed over, and so are schemas nested more deeply. */
enum { GT_NVTX_MOST_ENTRIES = 128, GT_NVTX_MOST_DEPTH = 4 };

typedef struct gt_nvtx_type gt_nvtx_type;

typedef struct {
    const gt_nvtx_type *type; /* NULL if unknown */
    const char *name;
    uint64_t flags;
    uint32_t length, offset; /* as in gt_nvtx_entry_spec */
    uint32_t align;
    uint32_t size; /* of the whole entry; 0 if that varies or is unknown */
} gt_nvtx_entry;

struct gt_nvtx_type {
    gt_nvtx_form form;
    uint32_t size; /* 0 if it varies or is unknown */
    uint32_t align, depth;
    size_t count;
    const gt_nvtx_entry *entries;
    const gt_nvtx_enumerator *enumerators;
};

/* The handlers. They return the id, or 0 for what we cannot read. */
uint64_t gt_nvtx_register_schema(const char *domain, const gt_nvtx_schema_spec *spec);
uint64_t gt_nvtx_register_enum(const char *domain, const gt_nvtx_enum_spec *spec);

/* NULL if unknown. Takes no lock. */
const gt_nvtx_type *gt_nvtx_type_of(const char *domain, uint64_t id);

/* Where the entry lies, if the one before it ends at `end`. */
static inline uint64_t gt_nvtx_place(const gt_nvtx_entry *entry, uint64_t end)
{
    return entry->offset ? entry->offset : (end + entry->align - 1) / entry->align * entry->align;
}

#endif
