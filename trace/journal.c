#include "trace/journal.h"

#include "trace/capacity.h"
#include "trace/h5.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { FRAME_ROWS = 1, FRAME_NUMBER, FRAME_TEXT, FRAME_COMMIT };
enum { FRAME_MAGIC = 0x316a7467 /* "gtj1" */, JOURNAL_OFFSET = 4096 };

static uint32_t crc_of(const void *data, size_t size)
{
    return (uint32_t)crc32(0, data, (uInt)size);
}

static uint32_t header_crc_of(const gt_frame_header *header)
{
    return crc_of(header, offsetof(gt_frame_header, header_crc));
}

bool gt_journal_create(gt_journal_writer *writer, const char *path)
{
    gt_h5_writer *preface = gt_h5_create(path, GT_FORMAT_TRACE, GT_DEFLATE_NONE);
    if (!preface)
        return false;
    gt_facts facts = {0};
    gt_facts_set(&facts, "journal_offset", NULL, JOURNAL_OFFSET);
    gt_facts_set(&facts, "unfinished", "run `gtmerge --seal` on this file to see its tables", 0);
    bool written = gt_h5_finish(preface, &facts);
    gt_facts_clear(&facts);
    if (!written)
        return false;
    *writer = (gt_journal_writer){-1, JOURNAL_OFFSET};
    return gt_journal_continue(writer, path);
}

bool gt_journal_continue(gt_journal_writer *writer, const char *path)
{
    if (writer->fd >= 0)
        close(writer->fd);
    writer->fd = open(path, O_WRONLY | O_CLOEXEC);
    if (writer->fd < 0)
        return false;
    /* Tells readers that we are alive. Where there are no locks they go by the file's age. */
    fcntl(writer->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    return true;
}

static bool put_frame(gt_journal_writer *writer, gt_frame_header header, const void *payload,
                      size_t size)
{
    header.magic = FRAME_MAGIC;
    header.size = (uint32_t)size;
    header.payload_crc = crc_of(payload, size);
    header.header_crc = header_crc_of(&header);
    uint64_t at = writer->size;
    writer->size += sizeof header + size;
    return gt_write_at(writer->fd, &header, sizeof header, at) &&
           gt_write_at(writer->fd, payload, size, at + sizeof header);
}

bool gt_journal_put_block(gt_journal_writer *writer, const gt_block *block)
{
    gt_frame_header header = {.type = FRAME_ROWS,
                              .table = block->table,
                              .rows = (uint32_t)block->rows,
                              .bounds = block->bounds};
    return put_frame(writer, header, block->bytes.items, block->bytes.count);
}

/* The payload is the name and the value as text, each ended by NUL. */
bool gt_journal_put_fact(gt_journal_writer *writer, const char *name, const char *text,
                         int64_t number)
{
    char *payload =
        text ? gt_format("%s=%s", name, text) : gt_format("%s=%lld", name, (long long)number);
    size_t size = strlen(payload) + 1;
    payload[strlen(name)] = '\0';
    gt_frame_header header = {.type = text ? FRAME_TEXT : FRAME_NUMBER};
    bool written = put_frame(writer, header, payload, size);
    free(payload);
    return written;
}

bool gt_journal_commit(gt_journal_writer *writer)
{
    return put_frame(writer, (gt_frame_header){.type = FRAME_COMMIT}, "", 0);
}

bool gt_journal_read_frame(const gt_journal *journal, const gt_frame *frame, gt_block *block)
{
    const gt_frame_header *header = &frame->header;
    block->table = header->table;
    block->rows = header->rows;
    block->padding = 0;
    block->bounds = header->bounds;
    block->bytes.count = header->size;
    gt_reserve(&block->bytes, header->size);
    return gt_read_at(journal->fd, block->bytes.items, header->size, frame->payload_at) &&
           crc_of(block->bytes.items, header->size) == header->payload_crc;
}

static bool apply_fact(const gt_journal *journal, const gt_frame *frame, gt_facts *facts)
{
    gt_block payload = {0};
    bool whole = gt_journal_read_frame(journal, frame, &payload);
    const char *name = (const char *)payload.bytes.items;
    size_t size = payload.bytes.count;
    whole = whole && size && !name[size - 1] && strlen(name) + 1 < size;
    if (whole) {
        const char *value = name + strlen(name) + 1;
        bool is_text = frame->header.type == FRAME_TEXT;
        gt_facts_set(facts, name, is_text ? value : NULL, is_text ? 0 : strtoll(value, NULL, 10));
    }
    free(payload.bytes.items);
    return whole && facts->count <= GT_MOST_FACTS;
}

static bool apply_rows(gt_journal *journal, const gt_frame *frame, const gt_block_taker *taker)
{
    gt_journal_table *table = &journal->tables[frame->header.table];
    uint64_t block_end = (table->rows / GT_BLOCK_ROWS + 1) * GT_BLOCK_ROWS;
    if (frame->header.rows != GT_BLOCK_ROWS) {
        gt_push(&table->pieces, *frame);
        table->rows += frame->header.rows;
        return frame->header.rows && table->rows < block_end;
    }
    if (taker)
        taker->take(taker->context, journal, frame);
    else
        gt_push(&table->blocks, *frame);
    table->pieces.count = 0;
    table->rows = block_end;
    return true;
}

/* Frames and tables that a later version added are passed over. */
static bool apply(gt_journal *journal, const gt_frame *frame, gt_facts *facts,
                  const gt_block_taker *taker)
{
    if (frame->header.type == FRAME_ROWS && frame->header.table < GT_TABLE_COUNT)
        return apply_rows(journal, frame, taker);
    if (frame->header.type == FRAME_NUMBER || frame->header.type == FRAME_TEXT)
        return apply_fact(journal, frame, facts);
    return true;
}

bool gt_journal_scan(gt_journal *journal, int fd, uint64_t offset, gt_facts *facts,
                     const gt_block_taker *taker)
{
    *journal = (gt_journal){.fd = fd};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    GT_VECTOR(gt_frame) uncommitted = {0};
    bool whole = true;
    /* A kill cuts the last frame short, which ends the loop; anything else is damage. */
    while (whole && offset + sizeof(gt_frame_header) <= (uint64_t)status.st_size) {
        gt_frame frame = {.payload_at = offset + sizeof frame.header};
        whole = gt_read_at(fd, &frame.header, sizeof frame.header, offset);
        if (whole && frame.header.magic == 0)
            break; /* a host that went down can leave zeros where its last writes belong */
        whole = whole && frame.header.magic == FRAME_MAGIC &&
                frame.header.header_crc == header_crc_of(&frame.header);
        offset = frame.payload_at + frame.header.size;
        gt_push(&uncommitted, frame);
        if (frame.header.type != FRAME_COMMIT)
            continue;
        for (size_t i = 0; i < uncommitted.count && whole; i++)
            whole = apply(journal, &uncommitted.items[i], facts, taker);
        uncommitted.count = 0;
    }
    free(uncommitted.items);
    return whole;
}

bool gt_journal_read_rows(const gt_journal *journal, gt_table table, size_t number, void *rows)
{
    const gt_journal_table *stored = &journal->tables[table];
    bool is_full = number < stored->blocks.count;
    const gt_frame *frames = is_full ? &stored->blocks.items[number] : stored->pieces.items;
    size_t count = is_full ? 1 : stored->pieces.count;
    gt_block block = {0};
    bool whole = true;
    for (size_t i = 0; i < count && whole; i++) {
        whole = gt_journal_read_frame(journal, &frames[i], &block) && gt_block_unpack(&block, rows);
        rows = (char *)rows + block.rows * gt_schemas[table].row_size;
    }
    free(block.bytes.items);
    return whole;
}

int gt_journal_is_held(int fd)
{
    struct flock probe = {.l_type = F_RDLCK};
    if (fcntl(fd, F_OFD_GETLK, &probe) != 0)
        return -1;
    return probe.l_type != F_UNLCK;
}

void gt_journal_close(gt_journal *journal)
{
    for (size_t t = 0; t < GT_TABLE_COUNT; t++) {
        free(journal->tables[t].blocks.items);
        free(journal->tables[t].pieces.items);
    }
    if (journal->fd >= 0)
        close(journal->fd);
}
