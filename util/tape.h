/* Pairs of numbers, packed, that are written once and then read in the same order.
 *
 * Thousands of tapes share a shelf, which is one file in $TMPDIR; the first megabytes of a process
 * stay in memory. A tape is written by one thread at a time, and once sealed, read by any number.
 * A full temporary folder ends the command. */
#ifndef GT_UTIL_TAPE_H
#define GT_UTIL_TAPE_H

#include "util/memory.h"

#include <string.h>

typedef struct gt_shelf gt_shelf;

/* The more tapes are written or read at once, the smaller their buffers. */
gt_shelf *gt_shelf_create(size_t tapes_at_once);
void gt_shelf_free(gt_shelf *shelf);

/* Small ones take less room. */
typedef struct {
    uint64_t a, b;
} gt_pair;

/* Makes a small difference a small number, whatever its sign. */
static inline uint64_t gt_step_to(int64_t value, int64_t from)
{
    uint64_t step = (uint64_t)value - (uint64_t)from;
    return step << 1 ^ (0 - (step >> 63));
}

static inline int64_t gt_step_from(int64_t from, uint64_t step)
{
    return (int64_t)((uint64_t)from + (step >> 1 ^ (0 - (step & 1))));
}

typedef struct {
    uint8_t *bytes; /* NULL if they are in the file */
    uint64_t offset;
    size_t size;
} gt_tape_chunk;

/* Begins as {shelf}. All zero is a sealed tape with nothing on it. */
typedef struct {
    gt_shelf *shelf;
    uint8_t *at, *end, *buffer;
    GT_VECTOR(gt_tape_chunk) chunks;
} gt_tape;

/* For gt_tape_put. */
void gt_tape_wind(gt_tape *tape);

/* A byte has the lengths of both numbers, so that neither side needs a branch for them. */
static inline void gt_tape_put(gt_tape *tape, uint64_t a, uint64_t b)
{
    if (tape->at >= tape->end)
        gt_tape_wind(tape);
    unsigned a_size = (unsigned)(71 - __builtin_clzll(a | 1) - !a) / 8;
    unsigned b_size = (unsigned)(71 - __builtin_clzll(b | 1) - !b) / 8;
    uint8_t *at = tape->at;
    tape->at += 1 + a_size + b_size;
    *at = (uint8_t)(a_size << 4 | b_size);
    memcpy(at + 1, &a, sizeof a);
    memcpy(at + 1 + a_size, &b, sizeof b);
}

enum { GT_TAPE_PLACE_BITS = 16 };

/* Where the next pair will lie, for gt_reel_seek. Later places are larger. */
static inline uint64_t gt_tape_place(gt_tape *tape)
{
    if (tape->at >= tape->end)
        gt_tape_wind(tape);
    return (uint64_t)tape->chunks.count << GT_TAPE_PLACE_BITS | (uint64_t)(tape->at - tape->buffer);
}

/* Ends the writing. */
void gt_tape_seal(gt_tape *tape);

/* Before its shelf. Leaves it all zero. */
void gt_tape_free(gt_tape *tape);

/* Frees the array too, which may be NULL. */
void gt_tapes_free(gt_tape *tapes, size_t count);

/* Reads a sealed tape. Begins as {tape}. */
typedef struct {
    const gt_tape *tape;
    const uint8_t *at, *end;
    uint8_t *buffer;
    size_t next;
} gt_reel;

/* For the two below. False at the end. */
bool gt_reel_wind(gt_reel *reel);

static inline bool gt_reel_has_more(gt_reel *reel)
{
    return reel->at < reel->end || gt_reel_wind(reel);
}

extern const uint64_t gt_low_bytes[9];

/* Zeros after the end. */
static inline gt_pair gt_reel_get(gt_reel *reel)
{
    gt_pair pair = {0};
    if (!gt_reel_has_more(reel))
        return pair;
    const uint8_t *at = reel->at;
    unsigned a_size = *at >> 4, b_size = *at & 15U;
    reel->at += 1 + a_size + b_size;
    memcpy(&pair.a, at + 1, sizeof pair.a);
    memcpy(&pair.b, at + 1 + a_size, sizeof pair.b);
    return (gt_pair){pair.a & gt_low_bytes[a_size], pair.b & gt_low_bytes[b_size]};
}

void gt_reel_seek(gt_reel *reel, uint64_t place);

/* Harmless once gt_reel_has_more has been false. */
void gt_reel_close(gt_reel *reel);

#endif
