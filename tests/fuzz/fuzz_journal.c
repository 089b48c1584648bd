/* An unfinished trace of any frames. What can be read must seal, and then have the same rows. */
#include "tests/fuzz/cells.h"

#include "trace/journal.h"
#include "util/file.h"

#include <unistd.h>

static void put_rows(input *in, gt_journal_writer *journal)
{
    gt_table table = next_table(in, GT_FORMAT_TRACE);
    unsigned lie = next_byte(in);
    size_t count = lie == 255 && table == GT_TEXT ? GT_BLOCK_ROWS : next_byte(in) % 4 + 1;
    char *rows = next_rows(in, table, count);
    gt_block block = {0};
    gt_block_pack(&block, table, rows, count, count, GT_DEFLATE_NONE);
    if (lie == 254)
        block.rows = (size_t)next_number(in);
    if (lie == 253)
        block.table = next_byte(in);
    if (lie == 252)
        block.bytes.count = next_byte(in) % block.bytes.count;
    gt_journal_put_block(journal, &block);
    free(block.bytes.items);
    free(rows);
}

static void put_frame(input *in, gt_journal_writer *journal)
{
    static const char *const names[] = {"rank", "size", "boot_id", "end_realtime_ns"};
    unsigned kind = next_byte(in);
    if (kind < 208)
        put_rows(in, journal);
    else if (kind < 232)
        gt_journal_commit(journal);
    else if (kind < 255)
        gt_journal_put_fact(journal, names[kind % GT_COUNT(names)], kind % 3 ? NULL : "text",
                            (int64_t)next_number(in));
    else
        gt_write_at(journal->fd, in->at, (size_t)(in->end - in->at), journal->size++);
}

static void compare(gt_source *before, const char *path)
{
    gt_source *after = gt_seal(path, NULL) ? gt_source_open(path) : NULL;
    if (!after || !fuzz_try(read_everything, after))
        abort();
    for (gt_table table = 0; table < GT_TABLE_COUNT; table++)
        if (gt_source_rows(before, table) != gt_source_rows(after, table))
            abort();
    gt_source_close(after);
}

void fuzz_one(char *data, size_t size)
{
    input in = {(unsigned char *)data, (unsigned char *)data + size};
    char *path = gt_named_temp_file();
    gt_journal_writer journal;
    if (!path || !gt_journal_create(&journal, path))
        abort();
    bool seals = next_byte(&in) == 's'; /* which takes a hundred times as long */
    gt_journal_put_fact(&journal, "pid", NULL, 1);
    while (in.at < in.end)
        put_frame(&in, &journal);
    gt_journal_commit(&journal);
    close(journal.fd);

    gt_source *source = gt_source_open(path);
    if (source)
        gt_source_is_running(source);
    if (source && fuzz_try(read_everything, source) && seals)
        compare(source, path);
    gt_source_close(source);
    unlink(path);
    free(path);
}
