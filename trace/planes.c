#include "trace/planes.h"

#include "util/memory.h"

#include <string.h>

/* Whole words of GROUP rows are transposed at once, and TILE rows stay in the nearest cache. */
enum { WORD = 8, GROUP = 16, TILE = 128 };

typedef uint64_t word_pair __attribute__((vector_size(2 * WORD)));

static inline void swap_bits(word_pair *a, word_pair *b, int shift, uint64_t mask)
{
    word_pair different = ((*a >> shift) ^ *b) & mask;
    *a ^= different << shift;
    *b ^= different;
}

/* Each half is a square of bytes: byte j of word i changes places with byte i of word j. */
static inline void transpose(word_pair words[WORD])
{
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        swap_bits(&words[i], &words[i + 4], 32, 0x00000000ffffffff);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        swap_bits(&words[i + (i & 2)], &words[i + (i & 2) + 2], 16, 0x0000ffff0000ffff);
#pragma GCC unroll 4
    for (int i = 0; i < WORD; i += 2)
        swap_bits(&words[i], &words[i + 1], 8, 0x00ff00ff00ff00ff);
}

static inline uint64_t word_at(const unsigned char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, WORD);
    return word;
}

/* The rest go byte by byte. */
static size_t rows_in_tiles(size_t row_size, size_t count)
{
    return row_size % WORD ? 0 : count - count % TILE;
}

/* A row with the bits set that are not the same in all rows. The caller frees it. */
static unsigned char *find_changes(const unsigned char *rows, size_t row_size, size_t count)
{
    unsigned char *changes = gt_alloc(row_size, 1);
    size_t tiled = rows_in_tiles(row_size, count);
    for (size_t tile = 0; tile < tiled; tile += TILE)
        for (size_t at = 0; at < row_size; at += WORD) {
            uint64_t first = word_at(rows + at), changed = word_at(changes + at);
#pragma GCC unroll 8
            for (size_t i = 0; i < TILE; i++)
                changed |= word_at(rows + (tile + i) * row_size + at) ^ first;
            memcpy(changes + at, &changed, WORD);
        }
    for (size_t i = tiled; i < count; i++)
        for (size_t at = 0; at < row_size; at++)
            changes[at] |= rows[i * row_size + at] ^ rows[at];
    return changes;
}

static void split_word(const unsigned char *from, size_t row_size, unsigned char *to, size_t stride)
{
    for (size_t first = 0; first < TILE; first += GROUP, from += GROUP * row_size) {
        word_pair words[WORD];
#pragma GCC unroll 8
        for (size_t i = 0; i < WORD; i++)
            words[i] =
                (word_pair){word_at(from + i * row_size), word_at(from + (WORD + i) * row_size)};
        transpose(words);
#pragma GCC unroll 8
        for (size_t i = 0; i < WORD; i++)
            memcpy(to + i * stride + first, &words[i], GROUP);
    }
}

void gt_planes_split(const void *rows, size_t row_size, size_t count, gt_plane *planes,
                     unsigned char *room)
{
    const unsigned char *from = rows;
    const size_t stride = gt_plane_stride(count), tiled = rows_in_tiles(row_size, count);
    unsigned char *changes = find_changes(from, row_size, count);
    for (size_t tile = 0; tile < tiled; tile += TILE)
        for (size_t at = 0; at < row_size; at += WORD)
            if (word_at(changes + at))
                split_word(from + tile * row_size + at, row_size, room + at * stride + tile,
                           stride);
    for (size_t at = 0; at < row_size; at++) {
        unsigned char *bytes = room + at * stride;
        planes[at] = (gt_plane){changes[at] ? bytes : NULL, count ? from[at] : 0};
        for (size_t i = tiled; i < count && changes[at]; i++)
            bytes[i] = from[i * row_size + at];
    }
    free(changes);
}

static void join_word(const gt_plane planes[WORD], size_t tile, unsigned char *to, size_t row_size)
{
    unsigned char values[WORD];
    bool changes = false;
    for (size_t i = 0; i < WORD; i++) {
        values[i] = planes[i].value;
        changes |= planes[i].bytes != NULL;
    }
    if (!changes) {
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE; i++)
            memcpy(to + i * row_size, values, WORD);
        return;
    }
    unsigned char steady[WORD][TILE];
    const unsigned char *from[WORD];
    for (size_t i = 0; i < WORD; i++)
        from[i] = planes[i].bytes ? planes[i].bytes + tile : memset(steady[i], values[i], TILE);
    for (size_t first = 0; first < TILE; first += GROUP, to += GROUP * row_size) {
        word_pair words[WORD];
#pragma GCC unroll 8
        for (size_t i = 0; i < WORD; i++)
            memcpy(&words[i], from[i] + first, GROUP);
        transpose(words);
#pragma GCC unroll 8
        for (size_t i = 0; i < WORD; i++) {
            memcpy(to + i * row_size, &(uint64_t){words[i][0]}, WORD);
            memcpy(to + (WORD + i) * row_size, &(uint64_t){words[i][1]}, WORD);
        }
    }
}

void gt_planes_join(const gt_plane *planes, size_t row_size, size_t count, void *rows)
{
    unsigned char *to = rows;
    const size_t tiled = rows_in_tiles(row_size, count);
    for (size_t tile = 0; tile < tiled; tile += TILE)
        for (size_t at = 0; at < row_size; at += WORD)
            join_word(planes + at, tile, to + tile * row_size + at, row_size);
    for (size_t i = tiled; i < count; i++)
        for (size_t at = 0; at < row_size; at++)
            to[i * row_size + at] = planes[at].bytes ? planes[at].bytes[i] : planes[at].value;
}
