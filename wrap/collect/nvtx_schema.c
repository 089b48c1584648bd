#include "wrap/collect/nvtx_schema.h"

#include "wrap/collect/nvtx_registry.h"

#include <stdlib.h>

/* Nothing is ever freed, so a program that registers without end must be stopped somewhere. */
enum { MOST_TYPES = 1 << 14, MOST_ENUMERATORS = 1 << 12 };

#define OWN_TYPE(name, number, kind, like)                                                         \
    [number] = {.form = GT_FORM_##kind, .size = sizeof(like), .align = _Alignof(like)},

static const gt_nvtx_type own_types[] = {GT_NVTX_TYPES(OWN_TYPE)};

/* A type with its entries or enumerators behind it. */
typedef struct copy {
    struct copy *older; /* keeps one that was replaced from looking like a leak */
    gt_nvtx_type type;
} copy;

static copy *_Atomic newest;
static _Atomic uint64_t copies;

const gt_nvtx_type *gt_nvtx_type_of(const char *domain, uint64_t id)
{
    if (id < sizeof own_types / sizeof *own_types)
        return own_types[id].size ? &own_types[id] : NULL;
    return gt_nvtx_look_up(GT_NVTX_SCHEMAS, domain, id);
}

/* `*id` is the program's wish or 0, and becomes the id. NULL if either cannot be had. */
static copy *make_copy(uint64_t *id, size_t extra)
{
    if (*id && (*id < GT_NVTX_FIRST_STATIC_ID || *id >= GT_NVTX_FIRST_DYNAMIC_ID))
        return NULL;
    uint64_t number = copies++;
    copy *made = number < MOST_TYPES ? calloc(1, sizeof *made + extra) : NULL;
    if (!made)
        return NULL;
    made->older = atomic_exchange(&newest, made);
    *id = *id ? *id : GT_NVTX_FIRST_DYNAMIC_ID + number;
    return made;
}

static uint32_t capped(uint64_t number)
{
    return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}

static uint32_t size_of(const gt_nvtx_entry *entry)
{
    uint64_t array = entry->flags & GT_NVTX_ANY_ARRAY;
    if (entry->flags & GT_NVTX_POINTER)
        return sizeof(void *);
    if (!entry->type || entry->flags & (GT_NVTX_FROM_BASE | GT_NVTX_FROM_HERE) ||
        array > GT_NVTX_FIXED_ARRAY)
        return 0;
    bool has_length = array || entry->type->form == GT_FORM_TEXT;
    return capped((uint64_t)entry->type->size * (has_length ? entry->length : 1));
}

static gt_nvtx_entry copy_entry(const char *domain, const gt_nvtx_entry_spec *spec, size_t packing)
{
    gt_nvtx_entry entry = {gt_nvtx_type_of(domain, spec->type),
                           gt_nvtx_keep(spec->name),
                           spec->flags,
                           capped(spec->length),
                           capped(spec->offset),
                           .align = 1};
    if (entry.type && entry.type->depth == GT_NVTX_MOST_DEPTH)
        entry.type = NULL;
    /* A string with no length and no end of its own is a `char *`. */
    if (entry.type && entry.type->form == GT_FORM_TEXT && !entry.length &&
        !(entry.flags & (GT_NVTX_ANY_ARRAY | GT_NVTX_FROM_BASE | GT_NVTX_FROM_HERE)))
        entry.flags |= GT_NVTX_POINTER;
    if (entry.flags & GT_NVTX_POINTER)
        entry.align = _Alignof(void *);
    else if (entry.type)
        entry.align = entry.type->align;
    if (packing && packing < entry.align)
        entry.align = (uint32_t)packing;
    entry.size = size_of(&entry);
    return entry;
}

/* As the compiler would lay the entries out. */
static void measure(gt_nvtx_type *schema)
{
    uint64_t end = 0, furthest = 0;
    bool is_known = true;
    for (const gt_nvtx_entry *entry = schema->entries; entry < schema->entries + schema->count;
         entry++) {
        end = gt_nvtx_place(entry, end) + entry->size;
        furthest = end > furthest ? end : furthest;
        is_known = is_known && entry->size;
        if (entry->align > schema->align)
            schema->align = entry->align;
        if (entry->type && entry->type->depth >= schema->depth)
            schema->depth = entry->type->depth + 1;
    }
    schema->size =
        is_known ? capped((furthest + schema->align - 1) / schema->align * schema->align) : 0;
}

uint64_t gt_nvtx_register_schema(const char *domain, const gt_nvtx_schema_spec *spec)
{
    if (!spec || ~spec->valid & GT_NVTX_SCHEMA_HAS_ENTRIES || !spec->entries ||
        (spec->type != GT_NVTX_STATIC_SCHEMA && spec->type != GT_NVTX_DYNAMIC_SCHEMA))
        return 0;
    size_t count = spec->count < GT_NVTX_MOST_ENTRIES ? spec->count : GT_NVTX_MOST_ENTRIES;
    uint64_t id = spec->valid & GT_NVTX_SCHEMA_HAS_ID ? spec->id : 0;
    copy *made = make_copy(&id, count * sizeof(gt_nvtx_entry));
    if (!made)
        return 0;
    gt_nvtx_entry *entries = (gt_nvtx_entry *)(made + 1);
    for (size_t i = 0; i < count; i++)
        entries[i] = copy_entry(domain, &spec->entries[i],
                                spec->valid & GT_NVTX_SCHEMA_HAS_PACKING ? spec->packing : 0);
    made->type = (gt_nvtx_type){GT_FORM_SCHEMA, .align = 1, .count = count, .entries = entries};
    measure(&made->type);
    if (spec->type == GT_NVTX_STATIC_SCHEMA && spec->valid & GT_NVTX_SCHEMA_HAS_SIZE && spec->size)
        made->type.size = capped(spec->size);
    else if (count < spec->count)
        made->type.size = 0;
    gt_nvtx_enter(GT_NVTX_SCHEMAS, domain, id, &made->type);
    return id;
}

uint64_t gt_nvtx_register_enum(const char *domain, const gt_nvtx_enum_spec *spec)
{
    if (!spec || ~spec->valid & GT_NVTX_ENUM_HAS_ENTRIES || !spec->entries)
        return 0;
    size_t size = spec->valid & GT_NVTX_ENUM_HAS_SIZE ? spec->size : sizeof(int);
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return 0;
    size_t count = spec->count < MOST_ENUMERATORS ? spec->count : MOST_ENUMERATORS;
    uint64_t id = spec->valid & GT_NVTX_ENUM_HAS_ID ? spec->id : 0;
    copy *made = make_copy(&id, count * sizeof(gt_nvtx_enumerator));
    if (!made)
        return 0;
    gt_nvtx_enumerator *enumerators = (gt_nvtx_enumerator *)(made + 1);
    for (size_t i = 0; i < count; i++) {
        enumerators[i] = spec->entries[i];
        enumerators[i].name = gt_nvtx_keep(enumerators[i].name);
        enumerators[i].value &= UINT64_MAX >> (64 - 8 * size); /* a negative one came extended */
    }
    made->type = (gt_nvtx_type){GT_FORM_ENUM, (uint32_t)size, (uint32_t)size, .count = count,
                                .enumerators = enumerators};
    gt_nvtx_enter(GT_NVTX_SCHEMAS, domain, id, &made->type);
    return id;
}
