#include "wrap/collect/nvtx_payload.h"

#include "wrap/collect/nvtx_registry.h"
#include "wrap/collect/nvtx_schema.h"
#include "wrap/collect/nvtx_text.h"

#include <string.h>

/* The steps bound the time spent on nested arrays, whatever they yield. */
enum { MOST_PAYLOADS = 64, MOST_ELEMENTS = 16, MOST_STEPS = 1024 };

#define CUT "..."
#define UNKNOWN SIZE_MAX

/* Memory that may be read. */
typedef struct {
    const char *at;
    size_t size;
} extent;

typedef struct {
    gt_nvtx_details *details;
    const gt_nvtx_payload *payloads;
    size_t count, steps;
    bool is_cut;
    uint8_t name_length;
    char name[UINT8_MAX]; /* of the value at hand, as `outer.inner[2]` */
} reader;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static extent after(extent memory, size_t offset)
{
    offset = smaller(offset, memory.size);
    return (extent){memory.at + offset, memory.size - offset};
}

/* Of 8 bytes at most. */
static uint64_t number_at(const char *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return number;
}

static void put(gt_nvtx_details *details, gt_field_head head, const char *name, const void *value)
{
    char *at = details->fields + details->size;
    memcpy(at, &head, sizeof head);
    memcpy(at + sizeof head, name, head.name_length);
    memcpy(at + sizeof head + head.name_length, value, head.size);
    details->size += sizeof head + head.name_length + head.size;
}

/* Leaves room to say that some were left out. */
static void add_field(reader *in, unsigned kind, const void *value, size_t size)
{
    size_t needed = 2 * sizeof(gt_field_head) + in->name_length + size + sizeof CUT;
    if (in->details->size + needed > GT_NVTX_FIELDS_LIMIT)
        in->is_cut = true;
    else
        put(in->details, (gt_field_head){(uint8_t)kind, in->name_length, (uint16_t)size}, in->name,
            value);
}

static void extend_name(reader *in, const char *text)
{
    size_t length = strnlen(text, sizeof in->name - in->name_length);
    memcpy(in->name + in->name_length, text, length);
    in->name_length += (uint8_t)length;
}

static void add_index(reader *in, size_t index)
{
    char text[] = {'[', (char)('0' + index / 10), (char)('0' + index % 10), ']', '\0'};
    if (index < 10)
        text[1] = '[';
    extend_name(in, text + (index < 10));
}

__attribute__((noinline)) static void read_text(reader *in, uint64_t flags, const char *units,
                                                size_t width, size_t count)
{
    char text[GT_NVTX_STRING_LIMIT];
    char *to = flags & GT_NVTX_IS_MESSAGE ? in->details->text : text;
    size_t length = gt_nvtx_to_utf8(units, width, count, to, sizeof text);
    if (flags & GT_NVTX_IS_MESSAGE)
        in->details->message = to;
    else if (!(flags & GT_NVTX_HIDE))
        add_field(in, GT_VALUE_TEXT, text, length);
}

static void read_handle(reader *in, uint64_t flags, uint64_t handle)
{
    const char *text = gt_nvtx_look_up(GT_NVTX_HANDLES, NULL, handle);
    if (text && flags & GT_NVTX_IS_MESSAGE)
        in->details->message = text;
    else if (text)
        read_text(in, flags, text, 1, SIZE_MAX);
}

/* Its name, or the names of the flags that make it up, or else its number. */
__attribute__((noinline)) static void read_enum(reader *in, const gt_nvtx_type *type,
                                                const char *at)
{
    uint64_t value = number_at(at, type->size), covered = 0;
    char text[GT_NVTX_STRING_LIMIT];
    size_t used = 0;
    for (size_t i = 0; i < type->count; i++) {
        const gt_nvtx_enumerator *known = &type->enumerators[i];
        if (known->name && known->value == value) {
            read_text(in, 0, known->name, 1, SIZE_MAX);
            return;
        }
        if (!known->name || !known->is_flag || known->value & ~value || !(known->value & ~covered))
            continue;
        size_t length = strlen(known->name);
        if (used + length >= sizeof text)
            continue;
        memcpy(text + used, known->name, length + 1);
        used += length;
        text[used++] = '|';
        covered |= known->value;
    }
    if (used && covered == value)
        add_field(in, GT_VALUE_TEXT, text, used - 1);
    else
        add_field(in, GT_VALUE_UNSIGNED, at, type->size);
}

static void read_scalar(reader *in, const gt_nvtx_type *type, uint64_t flags, const char *at)
{
    if (type->form == GT_FORM_CATEGORY)
        in->details->category = (uint32_t)number_at(at, type->size);
    else if (type->form == GT_FORM_COLOUR)
        in->details->colour = (uint32_t)number_at(at, type->size);
    else if (type->form == GT_FORM_HANDLE)
        read_handle(in, flags, number_at(at, type->size));
    else if (flags & GT_NVTX_HIDE)
        return;
    else if (type->form == GT_FORM_ENUM)
        read_enum(in, type, at);
    else
        add_field(in, type->form, at, type->size);
}

/* One byte more than the writer shows tells it that there were more. */
static void read_bytes(reader *in, const char *at, size_t count)
{
    add_field(in, GT_VALUE_BYTES, at, smaller(count, GT_BYTES_SHOWN + 1));
}

/* NOLINTBEGIN(misc-no-recursion): schemas nest GT_NVTX_MOST_DEPTH deep at most. */
static void read_schema(reader *in, const gt_nvtx_type *schema, extent memory);

static void read_value(reader *in, const gt_nvtx_type *type, uint64_t flags, extent memory)
{
    if (++in->steps > MOST_STEPS)
        in->is_cut = true;
    else if (type->form != GT_FORM_SCHEMA && type->size <= memory.size)
        read_scalar(in, type, flags, memory.at);
    else if (type->form == GT_FORM_SCHEMA && !(flags & GT_NVTX_HIDE))
        read_schema(in, type,
                    type->size ? (extent){memory.at, smaller(type->size, memory.size)} : memory);
}

/* The caller has seen to it that they fit. */
static void read_array(reader *in, const gt_nvtx_type *type, uint64_t flags, const char *at,
                       size_t count)
{
    if (type->form == GT_FORM_TEXT) {
        read_text(in, flags, at, type->size, count);
        return;
    }
    if (flags & GT_NVTX_HIDE)
        return;
    if (type->form == GT_FORM_BYTES) {
        read_bytes(in, at, count);
        return;
    }
    uint8_t name_length = in->name_length;
    for (size_t i = 0; i < count && i <= MOST_ELEMENTS; i++, in->name_length = name_length) {
        add_index(in, i);
        if (i < MOST_ELEMENTS)
            read_value(in, type, flags, (extent){at + i * type->size, type->size});
        else
            add_field(in, GT_VALUE_TEXT, CUT, strlen(CUT));
    }
}

/* A pointer is followed only into a payload of this event, or if the schema asks for that. */
static extent follow(const reader *in, const gt_nvtx_entry *entry, const char *place)
{
    const char *target = NULL;
    memcpy(&target, place, sizeof target);
    for (size_t i = 0; target && i < in->count; i++) {
        const gt_nvtx_payload *payload = &in->payloads[i];
        size_t offset = (uintptr_t)target - (uintptr_t)payload->bytes;
        if (payload->bytes && (payload->size == UNKNOWN ? !offset : offset < payload->size))
            return (extent){target, payload->size - offset};
    }
    return (extent){entry->flags & GT_NVTX_DEEP_COPY ? target : NULL, UNKNOWN};
}

static size_t count_to_zero(extent memory, size_t size)
{
    for (size_t i = 0; size <= sizeof(uint64_t) && i < memory.size / size; i++)
        if (!number_at(memory.at + i * size, size))
            return i;
    return UNKNOWN;
}

/* Returns the size of what lies at the start of `memory`, or UNKNOWN. `stated` is the value of the
 * entry that this one may take its length from. */
static size_t read_entry(reader *in, const gt_nvtx_entry *entry, extent memory, size_t stated)
{
    const gt_nvtx_type *type = entry->type;
    uint64_t array = entry->flags & GT_NVTX_ANY_ARRAY;
    if (!array && type->form != GT_FORM_TEXT) {
        read_value(in, type, entry->flags, memory);
        return type->size ? type->size : UNKNOWN;
    }
    if (!type->size)
        return UNKNOWN;
    size_t count = UNKNOWN;
    bool ends_in_zero = !entry->length && (!array || array == GT_NVTX_ENDS_IN_ZERO);
    if (ends_in_zero)
        count = count_to_zero(memory, type->size);
    else if (array <= GT_NVTX_FIXED_ARRAY)
        count = entry->length;
    else if (array == GT_NVTX_LENGTH_IN_ENTRY)
        count = stated;
    if (count == UNKNOWN || count > memory.size / type->size)
        return UNKNOWN;
    read_array(in, type, entry->flags, memory.at, count);
    return (count + ends_in_zero) * type->size;
}

/* UINT32_MAX unless the entry is a whole number, and not a negative one. */
static uint32_t as_length(const gt_nvtx_entry *entry, extent memory)
{
    if (!memory.at || !entry->type || entry->type->form > GT_FORM_UNSIGNED ||
        entry->size > smaller(memory.size, sizeof(uint64_t)) ||
        entry->flags & (GT_NVTX_POINTER | GT_NVTX_ANY_ARRAY) || !entry->size)
        return UINT32_MAX;
    uint64_t value = number_at(memory.at, entry->size);
    bool is_negative = entry->type->form == GT_FORM_SIGNED && value >> (8 * entry->size - 1);
    return is_negative ? UINT32_MAX : (uint32_t)smaller(value, UINT32_MAX);
}

/* For a length that comes after its array, as in `{int *values; size_t count;}`. */
static uint32_t length_ahead(const gt_nvtx_type *schema, size_t array, size_t offset, extent memory)
{
    const gt_nvtx_entry *entry = &schema->entries[array];
    if ((entry->flags & GT_NVTX_ANY_ARRAY) != GT_NVTX_LENGTH_IN_ENTRY ||
        entry->length >= schema->count)
        return UINT32_MAX;
    for (const gt_nvtx_entry *length = &schema->entries[entry->length]; entry < length; entry++) {
        bool has_end = offset != UNKNOWN && entry->size;
        offset =
            has_end || entry[1].offset ? gt_nvtx_place(entry + 1, offset + entry->size) : UNKNOWN;
    }
    return as_length(entry, after(memory, offset));
}

/* After an entry of unknown size, only one with an offset of its own can be found. */
static void read_schema(reader *in, const gt_nvtx_type *schema, extent memory)
{
    uint32_t lengths[GT_NVTX_MOST_ENTRIES];
    uint8_t name_length = in->name_length;
    size_t end = 0;
    for (size_t i = 0; i < schema->count; i++, in->name_length = name_length) {
        const gt_nvtx_entry *entry = &schema->entries[i];
        lengths[i] = UINT32_MAX;
        if (end == UNKNOWN && !entry->offset)
            continue;
        size_t offset = gt_nvtx_place(entry, end), size = UNKNOWN;
        extent rest = after(memory, offset);
        lengths[i] = as_length(entry, rest);
        if (entry->flags & GT_NVTX_POINTER)
            rest = rest.size < entry->size ? (extent){0} : follow(in, entry, rest.at);
        if (name_length && entry->name)
            extend_name(in, ".");
        extend_name(in, entry->name ? entry->name : "");
        uint32_t length =
            entry->length < i ? lengths[entry->length] : length_ahead(schema, i, offset, memory);
        if (entry->type && rest.at && !(entry->flags & (GT_NVTX_FROM_BASE | GT_NVTX_FROM_HERE)))
            size = read_entry(in, entry, rest, length != UINT32_MAX ? length : UNKNOWN);
        size = entry->size ? entry->size : size;
        end = size == UNKNOWN ? UNKNOWN : offset + size;
    }
}
/* NOLINTEND(misc-no-recursion) */

/* One that is a whole multiple of its type is an array of it. */
static void read_payload(reader *in, const char *domain, const gt_nvtx_payload *payload)
{
    const gt_nvtx_type *type = gt_nvtx_type_of(domain, payload->type);
    size_t size = payload->size;
    if (payload->type == GT_NVTX_RAW_BYTES && size != UNKNOWN)
        read_bytes(in, payload->bytes, size);
    if (!type)
        return;
    bool is_array = size != UNKNOWN && type->size && size > type->size && size % type->size == 0;
    if (is_array || (type->form == GT_FORM_TEXT && type->size))
        read_array(in, type, 0, payload->bytes, size / type->size);
    else if (size != UNKNOWN || type->size)
        read_value(in, type, 0, (extent){payload->bytes, size});
}

void gt_nvtx_read_payloads(gt_nvtx_details *details, const char *domain,
                           const gt_nvtx_payload *payloads, size_t count)
{
    details->category = details->colour = 0;
    details->message = NULL;
    details->size = 0;
    if (!payloads)
        return;
    reader in = {details, payloads, smaller(count, MOST_PAYLOADS), .is_cut = count > MOST_PAYLOADS};
    for (size_t i = 0; i < in.count; i++)
        if (payloads[i].bytes)
            read_payload(&in, domain, &payloads[i]);
    if (in.is_cut)
        put(details, (gt_field_head){GT_VALUE_TEXT, 0, strlen(CUT)}, "", CUT);
}

void gt_nvtx_read_attributes(gt_nvtx_details *details, const char *domain,
                             const gt_nvtx_attributes *attributes)
{
    static const gt_field_head plain[] = {[GT_NVTX_PLAIN_UINT64] = {GT_VALUE_UNSIGNED, 0, 8},
                                          [GT_NVTX_PLAIN_INT64] = {GT_VALUE_SIGNED, 0, 8},
                                          [GT_NVTX_PLAIN_DOUBLE] = {GT_VALUE_FLOAT, 0, 8},
                                          [GT_NVTX_PLAIN_UINT32] = {GT_VALUE_UNSIGNED, 0, 4},
                                          [GT_NVTX_PLAIN_INT32] = {GT_VALUE_SIGNED, 0, 4},
                                          [GT_NVTX_PLAIN_FLOAT] = {GT_VALUE_FLOAT, 0, 4}};
    int32_t type = attributes->payload_type;
    bool is_extended = type == GT_NVTX_EXTENDED && attributes->payload_count > 0;
    gt_nvtx_read_payloads(details, domain, is_extended ? attributes->payload.extended : NULL,
                          (size_t)attributes->payload_count);
    if (type >= GT_NVTX_PLAIN_UINT64 && type <= GT_NVTX_PLAIN_FLOAT)
        put(details, plain[type], "", &attributes->payload);
    if (!details->category)
        details->category = attributes->category;
    if (!details->colour && attributes->colour_type == GT_NVTX_ARGB)
        details->colour = attributes->colour;
}
