#include "wrap/writer/fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WIDEST = 16 };

static void set_text(gt_sink *sink, gt_field_row *row, const char *text, size_t size)
{
    row->type = GT_FIELD_TEXT;
    row->text = gt_sink_bytes(sink, text, strnlen(text, size));
}

static void set_hexadecimal(gt_sink *sink, gt_field_row *row, const char *bytes, size_t size)
{
    char text[(size_t)2 * GT_BYTES_SHOWN + sizeof "..."] = "";
    for (size_t i = 0; i < size && i <= GT_BYTES_SHOWN; i++)
        if (i < GT_BYTES_SHOWN)
            snprintf(text + 2 * i, 3, "%02x", (unsigned char)bytes[i]);
        else
            memcpy(text + 2 * i, "...", sizeof "...");
    set_text(sink, row, text, sizeof text);
}

/* One that needs more than 64 bits is kept exact as text. */
static void set_integer(gt_sink *sink, gt_field_row *row, __uint128_t bits, gt_field_head head)
{
    bool is_signed = head.kind == GT_VALUE_SIGNED;
    bool is_negative = is_signed && bits >> (8 * head.size - 1);
    if (is_negative)
        bits |= ~(__uint128_t)0 << (8 * head.size - 1);
    if (!((is_negative ? ~bits : bits) >> (64 - is_signed))) {
        row->type = is_signed ? GT_FIELD_SIGNED : GT_FIELD_UNSIGNED;
        row->integer = (int64_t)bits;
        return;
    }
    char text[40], *at = text + sizeof text;
    for (__uint128_t rest = is_negative ? -bits : bits; rest; rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (is_negative)
        *--at = '-';
    set_text(sink, row, at, (size_t)(text + sizeof text - at));
}

/* By hand, because not every compiler has every width. */
static double from_ieee(__uint128_t bits, int width, int exponent_width)
{
    int fraction_width = width - 1 - exponent_width, top = (1 << exponent_width) - 1;
    __uint128_t one = (__uint128_t)1 << fraction_width, fraction = bits & (one - 1);
    int exponent = (int)(bits >> fraction_width) & top;
    double size = exponent == top ? (fraction ? NAN : INFINITY)
                                  : ldexp((double)(exponent ? one | fraction : 2 * fraction),
                                          exponent - top / 2 - fraction_width);
    return bits >> (width - 1) ? -size : size;
}

static bool set_number(gt_sink *sink, gt_field_row *row, gt_field_head head, const char *bytes)
{
    static const int exponent_widths[WIDEST + 1] = {[2] = 5, [4] = 8, [8] = 11, [16] = 15};
    union {
        __uint128_t bits;
        long double extended;
    } value = {0};
    if (!head.size || head.size > WIDEST)
        return false;
    memcpy(&value, bytes, head.size);
    row->type = GT_FIELD_REAL;
    if (head.kind == GT_VALUE_SIGNED || head.kind == GT_VALUE_UNSIGNED)
        set_integer(sink, row, value.bits, head);
    else if (head.kind == GT_VALUE_FLOAT && exponent_widths[head.size])
        row->real = from_ieee(value.bits, 8 * head.size, exponent_widths[head.size]);
    else if (head.kind == GT_VALUE_BFLOAT && head.size == 2)
        row->real = from_ieee(value.bits, 16, 8);
    else if (head.kind == GT_VALUE_LONG_DOUBLE && head.size == sizeof value.extended)
        row->real = (double)value.extended;
    else
        return false;
    return true;
}

bool gt_take_field(const char **bytes, size_t *size, gt_raw_field *field)
{
    if (*size < sizeof field->head)
        return false;
    memcpy(&field->head, *bytes, sizeof field->head);
    size_t whole = sizeof field->head + field->head.name_length + field->head.size;
    if (whole > *size)
        return false;
    field->name = *bytes + sizeof field->head;
    field->value = field->name + field->head.name_length;
    *bytes += whole;
    *size -= whole;
    return true;
}

/* A number of that width needs no string, and so no sink. */
bool gt_field_integer(const gt_raw_field *field, int64_t *value)
{
    gt_field_row row = {0};
    if (field->head.kind > GT_VALUE_UNSIGNED || field->head.size > sizeof *value ||
        !set_number(NULL, &row, field->head, field->value))
        return false;
    *value = row.integer;
    return true;
}

void gt_add_fields(gt_sink *sink, uint64_t serial, const char *bytes, size_t size)
{
    for (gt_raw_field field; gt_take_field(&bytes, &size, &field);) {
        gt_field_row row = {.serial = serial};
        if (field.head.kind == GT_VALUE_TEXT)
            set_text(sink, &row, field.value, field.head.size);
        else if (field.head.kind == GT_VALUE_BYTES)
            set_hexadecimal(sink, &row, field.value, field.head.size);
        else if (!set_number(sink, &row, field.head, field.value))
            continue;
        row.name = gt_sink_bytes(sink, field.name, strnlen(field.name, field.head.name_length));
        gt_sink_add(sink, GT_TRACE_FIELDS, &row);
    }
}
