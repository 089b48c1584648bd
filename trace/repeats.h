/* Deflate blocks (RFC 1951) that only repeat earlier bytes. zlib would take a step for each byte to
 * write or read them; these are written from their length alone, and recognised by comparison.
 * Each piece begins and ends on a byte, and is not the stream's last. */
#ifndef GT_TRACE_REPEATS_H
#define GT_TRACE_REPEATS_H

#include "trace/schema.h"

enum {
    GT_SHORTEST_RUN = 4,
    GT_SHORTEST_ECHO = 256, /* the longest of either is GT_BLOCK_ROWS */
};

typedef struct {
    size_t size;
    unsigned char bytes[32 + GT_BLOCK_ROWS / 128];
} gt_repeat;

/* `length` times `value`. */
gt_repeat gt_repeat_run(unsigned char value, size_t length);

/* The last `length` bytes again. */
gt_repeat gt_repeat_echo(size_t length);

/* The value, if these two bytes begin a run. */
unsigned char gt_run_value(const unsigned char *piece);

#endif
