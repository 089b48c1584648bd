#include "util/tape.h"

#include "util/file.h"
#include "util/number.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are cut to their first bytes");

enum {
    LARGEST_PAIR = 17,
    SLACK = 2 * LARGEST_PAIR, /* whole words are written and read, also at a chunk's end */
    SMALLEST_CHUNK = 1 << 10,
    LARGEST_CHUNK = 1 << GT_TAPE_PLACE_BITS,
    ALL_BUFFERS = 64 << 20,
    MOST_IN_MEMORY = 32 << 20
};

const uint64_t gt_low_bytes[9] = {0,
                                  UINT64_MAX >> 56,
                                  UINT64_MAX >> 48,
                                  UINT64_MAX >> 40,
                                  UINT64_MAX >> 32,
                                  UINT64_MAX >> 24,
                                  UINT64_MAX >> 16,
                                  UINT64_MAX >> 8,
                                  UINT64_MAX};

struct gt_shelf {
    size_t chunk_size;
    pthread_mutex_t lock;
    int fd;
    uint64_t size;
};

static atomic_size_t in_memory;

gt_shelf *gt_shelf_create(size_t tapes_at_once)
{
    gt_shelf *shelf = gt_alloc(1, sizeof *shelf);
    int64_t size = ALL_BUFFERS / gt_max((int64_t)tapes_at_once, 1);
    *shelf = (gt_shelf){(size_t)gt_clamp(size, SMALLEST_CHUNK, LARGEST_CHUNK),
                        PTHREAD_MUTEX_INITIALIZER, .fd = -1};
    return shelf;
}

void gt_shelf_free(gt_shelf *shelf)
{
    if (shelf->fd >= 0)
        close(shelf->fd);
    free(shelf);
}

static uint64_t write_out(gt_shelf *shelf, const uint8_t *bytes, size_t size)
{
    pthread_mutex_lock(&shelf->lock);
    if (shelf->fd < 0 && (shelf->fd = gt_temp_file()) < 0)
        gt_temp_file_failed();
    uint64_t offset = shelf->size;
    shelf->size += size;
    pthread_mutex_unlock(&shelf->lock);
    if (!gt_write_at(shelf->fd, bytes, size, offset))
        gt_temp_file_failed();
    return offset;
}

static void end_chunk(gt_tape *tape)
{
    if (tape->at == tape->buffer)
        return;
    gt_tape_chunk chunk = {.size = (size_t)(tape->at - tape->buffer)};
    if (in_memory < MOST_IN_MEMORY) {
        in_memory += chunk.size;
        chunk.bytes = memcpy(gt_alloc(chunk.size + SLACK, 1), tape->buffer, chunk.size);
    } else {
        chunk.offset = write_out(tape->shelf, tape->buffer, chunk.size);
    }
    gt_push(&tape->chunks, chunk);
}

void gt_tape_wind(gt_tape *tape)
{
    end_chunk(tape);
    if (!tape->buffer)
        tape->buffer = gt_resize(NULL, tape->shelf->chunk_size + SLACK, 1);
    tape->at = tape->buffer;
    tape->end = tape->buffer + tape->shelf->chunk_size - LARGEST_PAIR;
}

void gt_tape_seal(gt_tape *tape)
{
    end_chunk(tape);
    free(tape->buffer);
    tape->at = tape->end = tape->buffer = NULL;
    if (tape->chunks.count) {
        tape->chunks.capacity = tape->chunks.count;
        tape->chunks.items =
            gt_resize(tape->chunks.items, tape->chunks.count, sizeof *tape->chunks.items);
    }
}

void gt_tape_free(gt_tape *tape)
{
    for (size_t i = 0; i < tape->chunks.count; i++) {
        in_memory -= tape->chunks.items[i].bytes ? tape->chunks.items[i].size : 0;
        free(tape->chunks.items[i].bytes);
    }
    free(tape->chunks.items);
    free(tape->buffer);
    *tape = (gt_tape){0};
}

void gt_tapes_free(gt_tape *tapes, size_t count)
{
    for (size_t i = 0; tapes && i < count; i++)
        gt_tape_free(&tapes[i]);
    free(tapes);
}

bool gt_reel_wind(gt_reel *reel)
{
    const gt_tape *tape = reel->tape;
    if (reel->next >= tape->chunks.count) {
        gt_reel_close(reel);
        return false;
    }
    const gt_tape_chunk *chunk = &tape->chunks.items[reel->next++];
    if (!chunk->bytes) {
        if (!reel->buffer)
            reel->buffer = gt_alloc(tape->shelf->chunk_size + SLACK, 1);
        if (!gt_read_at(tape->shelf->fd, reel->buffer, chunk->size, chunk->offset))
            gt_temp_file_failed();
    }
    reel->at = chunk->bytes ? chunk->bytes : reel->buffer;
    reel->end = reel->at + chunk->size;
    return true;
}

void gt_reel_seek(gt_reel *reel, uint64_t place)
{
    size_t chunk = (size_t)(place >> GT_TAPE_PLACE_BITS);
    if (!reel->end || reel->next != chunk + 1) {
        reel->next = chunk;
        gt_reel_wind(reel);
    }
    reel->at = reel->end - reel->tape->chunks.items[chunk].size + place % LARGEST_CHUNK;
}

void gt_reel_close(gt_reel *reel)
{
    free(reel->buffer);
    *reel = (gt_reel){reel->tape, .next = SIZE_MAX};
}
