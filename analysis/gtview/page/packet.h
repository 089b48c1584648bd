/* Puts data into the page. A packet is deflated and in base64, so nothing of a user's text is ever
 * markup, and the browser unpacks only what is looked at. web/packets.js reads them. */
#ifndef GT_GTVIEW_PAGE_PACKET_H
#define GT_GTVIEW_PAGE_PACKET_H

#include "analysis/bytes.h"
#include "analysis/gtview/page/budget.h"

/* 0, -1, 1, -2 as 0, 1, 2, 3. */
static inline uint64_t gt_zigzag(int64_t value)
{
    return value < 0 ? 2 * ~(uint64_t)value + 1 : 2 * (uint64_t)value;
}

typedef struct {
    FILE *out;
    size_t size; /* so far */
    gt_budget budget;
} gt_page;

void gt_put_packet(gt_page *page, const char *id, const void *data, size_t size);

/* What that would add to the page. */
size_t gt_packet_size(const void *data, size_t size);

/* The text of a packet, while it is being written to `out`. It must not move. */
typedef struct {
    FILE *out;
    char *text;
    size_t size;
} gt_json;

FILE *gt_json_begin(gt_json *json);
void gt_json_end(gt_json *json, gt_page *page, const char *id);

/* `,"key":"text"` */
void gt_json_text(FILE *out, const char *key, const char *text);

/* `,"key":number`, or null for one below 0. */
void gt_json_number(FILE *out, const char *key, int64_t number);

#endif
