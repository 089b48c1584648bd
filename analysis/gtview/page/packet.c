#include "analysis/gtview/page/packet.h"

#include "analysis/escape.h"

#include <zlib.h>

static gt_bytes deflated(const void *data, size_t size)
{
    uLongf length = compressBound(size);
    unsigned char *packed = gt_alloc(length, 1);
    if (compress(packed, &length, size ? data : "", size) != Z_OK)
        gt_die("out of memory");
    return (gt_bytes){packed, length, length};
}

static size_t base64_size(size_t size)
{
    return (size + 2) / 3 * 4;
}

static void put_base64(FILE *out, const gt_bytes *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t left = bytes->count - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? bytes->items[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= left ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

void gt_put_packet(gt_page *page, const char *id, const void *data, size_t size)
{
    gt_bytes packed = deflated(data, size);
    int frame = fprintf(page->out, "<script type=\"text/plain\" id=\"packet-%s\">", id);
    put_base64(page->out, &packed);
    frame += fprintf(page->out, "</script>\n");
    page->size += base64_size(packed.count) + (size_t)(frame > 0 ? frame : 0);
    free(packed.items);
}

size_t gt_packet_size(const void *data, size_t size)
{
    gt_bytes packed = deflated(data, size);
    free(packed.items);
    return base64_size(packed.count);
}

FILE *gt_json_begin(gt_json *json)
{
    *json = (gt_json){0};
    return json->out = gt_text_stream(&json->text, &json->size);
}

void gt_json_end(gt_json *json, gt_page *page, const char *id)
{
    if (fclose(json->out) != 0)
        gt_die("out of memory");
    gt_put_packet(page, id, json->text, json->size);
    free(json->text);
}

void gt_json_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, ",\"%s\":", key);
    gt_put_json_string(out, text);
}

void gt_json_number(FILE *out, const char *key, int64_t number)
{
    if (number < 0)
        fprintf(out, ",\"%s\":null", key);
    else
        fprintf(out, ",\"%s\":%lld", key, (long long)number);
}
