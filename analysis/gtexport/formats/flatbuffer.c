#include "analysis/gtexport/formats/flatbuffer.h"

/* Pads the buffer so that what comes `ahead` bytes later lies at a multiple of eight. */
static void align(gt_bytes *buffer, size_t ahead)
{
    gt_bytes_add_zeros(buffer, -(buffer->count + ahead) % 8);
}

static void link_to_end(gt_bytes *buffer, size_t link)
{
    uint32_t offset = (uint32_t)(buffer->count - link);
    memcpy(buffer->items + link, &offset, sizeof offset);
}

size_t gt_flat_begin(gt_bytes *buffer)
{
    buffer->count = 0;
    gt_bytes_add_zeros(buffer, sizeof(uint32_t));
    return 0;
}

/* Before the table comes its vtable: the sizes of both, and where each field lies. */
size_t gt_flat_table(gt_bytes *buffer, size_t link, const int64_t *fields, size_t count)
{
    uint16_t sizes[2] = {(uint16_t)(4 + 2 * count), (uint16_t)(4 + 8 * count)};
    align(buffer, sizes[0] + sizeof(int32_t));
    gt_bytes_add(buffer, sizes, sizeof sizes);
    for (size_t i = 0; i < count; i++)
        gt_bytes_add(buffer, &(uint16_t){fields[i] == GT_FLAT_ABSENT ? 0 : 4 + 8 * i}, 2);
    link_to_end(buffer, link);
    gt_bytes_add(buffer, &(int32_t){sizes[0]}, sizeof(int32_t));
    gt_bytes_add(buffer, fields, 8 * count);
    return buffer->count - 8 * count;
}

static void begin_vector(gt_bytes *buffer, size_t link, size_t count)
{
    align(buffer, sizeof(uint32_t));
    link_to_end(buffer, link);
    gt_bytes_add(buffer, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

void gt_flat_structs(gt_bytes *buffer, size_t link, const void *items, size_t count, size_t size)
{
    begin_vector(buffer, link, count);
    gt_bytes_add(buffer, items, count * size);
}

size_t gt_flat_links(gt_bytes *buffer, size_t link, size_t count)
{
    begin_vector(buffer, link, count);
    gt_bytes_add_zeros(buffer, 4 * count);
    return buffer->count - 4 * count;
}

void gt_flat_string(gt_bytes *buffer, size_t link, const char *text)
{
    begin_vector(buffer, link, strlen(text));
    gt_bytes_add(buffer, text, strlen(text) + 1);
}
