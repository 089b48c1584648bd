#include "analysis/gtexport/formats/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2 };

void gt_proto_number(gt_bytes *to, unsigned field, uint64_t number)
{
    gt_bytes_add_varint(to, field << 3 | WIRE_VARINT);
    gt_bytes_add_varint(to, number);
}

void gt_proto_fixed64(gt_bytes *to, unsigned field, uint64_t number)
{
    gt_bytes_add_varint(to, field << 3 | WIRE_FIXED64);
    gt_bytes_add(to, &number, sizeof number);
}

void gt_proto_string(gt_bytes *to, unsigned field, const char *text)
{
    size_t start = gt_proto_begin(to, field);
    gt_bytes_add(to, text, strlen(text));
    gt_proto_end(to, start);
}

/* Leaves one byte for the size, which is enough for most. */
size_t gt_proto_begin(gt_bytes *to, unsigned field)
{
    gt_bytes_add_varint(to, field << 3 | WIRE_SIZED);
    gt_bytes_extend(to, 1);
    return to->count;
}

void gt_proto_end(gt_bytes *to, size_t start)
{
    size_t size = to->count - start, more = gt_varint_size(size) - 1;
    if (more) {
        gt_bytes_extend(to, more);
        memmove(to->items + start + more, to->items + start, size);
    }
    gt_write_varint(to->items + start - 1, size);
}
