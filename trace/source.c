#include "trace/source_private.h"

#include "trace/capacity.h"
#include "trace/constraints.h"
#include "util/host.h"
#include "util/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A live writer commits twice a second; the rest allows for caches and clocks between hosts. */
#define RUNNING_WITHIN (30 * GT_SECOND)

static void (*damage_handler)(const char *path, const char *line);

/* Always false. */
static bool refuse(gt_refusal *refusal, char *text)
{
    refusal->kind = GT_UNREADABLE;
    refusal->text = text;
    return false;
}

static bool refuse_foreign(gt_refusal *refusal, const gt_source *source, const char *why)
{
    refusal->kind = source->file < 0 ? GT_NOT_HDF5 : GT_FOREIGN_HDF5;
    refusal->text = gt_format("%s is not a gtwrap trace or timeline: %s", source->path, why);
    return false;
}

static bool open_hdf5(gt_source *source, gt_refusal *refusal)
{
    const char *path = source->path;
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return refuse(refusal, gt_format("cannot read %s: %s", path, strerror(errno)));
    if (!S_ISREG(status.st_mode))
        return refuse_foreign(refusal, source, "it is not a plain file");
    if (!status.st_size)
        return refuse_foreign(refusal, source, "it is empty");
    gt_h5_enter(path);
    source->file = gt_h5_open(path);
    bool is_hdf5 = source->file >= 0 || H5Fis_hdf5(path) > 0;
    bool has_facts = source->file >= 0 && gt_h5_read_facts(source->file, &source->facts);
    gt_h5_leave();
    if (!is_hdf5)
        return refuse_foreign(refusal, source, "it is not an HDF5 file");
    if (source->facts.count > GT_MOST_FACTS)
        return refuse(refusal,
                      gt_format("%s has over %d attributes, which is more than gtwrap reads", path,
                                GT_MOST_FACTS));
    if (!has_facts)
        return refuse(refusal, gt_format("%s is damaged or incomplete: HDF5 cannot open it", path));
    return true;
}

static bool check_format(gt_source *source, gt_refusal *refusal)
{
    const char *name = gt_facts_text(&source->facts, "format");
    int64_t version = gt_facts_number(&source->facts, "format_version", 0);
    bool is_trace = strcmp(name, gt_format_name(GT_FORMAT_TRACE)) == 0;
    source->format = is_trace ? GT_FORMAT_TRACE : GT_FORMAT_TIMELINE;
    if (strcmp(name, gt_format_name(source->format)) != 0 || version < 1)
        return refuse_foreign(refusal, source, "another program wrote this HDF5 file");
    if (version > GT_FORMAT_VERSION)
        return refuse(
            refusal,
            gt_format(
                "%s has format version %lld, newer than this gtwrap reads (%d); upgrade gtwrap",
                source->path, (long long)version, GT_FORMAT_VERSION));
    return true;
}

static bool open_journal(gt_source *source, gt_refusal *refusal, const gt_block_taker *taker)
{
    int64_t offset = gt_facts_number(&source->facts, "journal_offset", 0);
    if (offset <= 0)
        return true;
    if (source->format != GT_FORMAT_TRACE)
        return refuse(refusal, gt_format("%s is damaged: a timeline has no journal", source->path));
    /* By now the name may belong to the sealed file, so use the one that HDF5 has open. */
    void *handle = NULL;
    int fd = H5Fget_vfd_handle(source->file, H5P_DEFAULT, &handle) < 0 ? -1 : dup(*(int *)handle);
    /* Asked afterwards, a writer that finished meanwhile would seem to have died. */
    source->is_held = gt_journal_is_held(fd);
    source->journal = gt_alloc(1, sizeof *source->journal);
    gt_facts_clear(&source->facts);
    if (!gt_journal_scan(source->journal, fd, (uint64_t)offset, &source->facts, taker))
        return refuse(refusal,
                      gt_format("%s is damaged: its journal fails a checksum or makes no sense",
                                source->path));
    if (!source->facts.count)
        return refuse(
            refusal,
            gt_format("%s is an unfinished trace with no events yet, or a copy of one by a tool "
                      "that knows only HDF5; copy a trace after gtmerge --seal",
                      source->path));
    return true;
}

/* A trace that no launcher started has the rank and size -1. */
static bool check_facts(const gt_source *source, gt_refusal *refusal)
{
    const gt_facts *facts = &source->facts;
    int64_t rank = gt_facts_number(facts, "rank", -1), size = gt_facts_number(facts, "size", -1);
    if (rank < -1 || size < -1 || rank >= GT_MOST_RANKS || size > GT_MOST_RANKS)
        return refuse(
            refusal,
            gt_format(
                "%s is damaged, or of a job with over %d ranks: it has rank %lld and size %lld",
                source->path, GT_MOST_RANKS, (long long)rank, (long long)size));
    return true;
}

gt_source *gt_source_scan(const char *path, gt_refusal *refusal, const gt_block_taker *taker)
{
    gt_source *source = gt_alloc(1, sizeof *source);
    source->path = gt_strdup(path);
    source->file = -1;
    pthread_mutex_init(&source->loading, NULL);
    if (open_hdf5(source, refusal) && check_format(source, refusal) &&
        open_journal(source, refusal, taker) && check_facts(source, refusal)) {
        gt_source_set_cache(source, 4 << 20);
        return source;
    }
    gt_source_close(source);
    return NULL;
}

gt_source *gt_source_try_open(const char *path, gt_refusal *refusal)
{
    return gt_source_scan(path, refusal, NULL);
}

gt_source *gt_source_open(const char *path)
{
    gt_refusal refusal = {0};
    gt_source *source = gt_source_try_open(path, &refusal);
    if (!source)
        gt_say("%s", refusal.text);
    free(refusal.text);
    return source;
}

void gt_source_close(gt_source *source)
{
    if (!source)
        return;
    gt_h5_enter(source->path);
    for (size_t t = 0; t < GT_TABLE_COUNT; t++)
        gt_h5_close_table(&source->tables[t].h5);
    if (source->file >= 0)
        H5Fclose(source->file);
    gt_h5_leave();
    for (size_t t = 0; t < GT_TABLE_COUNT; t++)
        gt_vetting_free(source->tables[t].vetting);
    gt_cache_clear(&source->cache);
    if (source->journal)
        gt_journal_close(source->journal);
    gt_facts_clear(&source->facts);
    free(source->journal);
    free(source->text);
    free(source->string_starts);
    free(source->path);
    free(source);
}

void gt_source_on_damage(void (*handler)(const char *path, const char *line))
{
    damage_handler = handler;
}

void gt_source_give_up(const char *path, const char *line)
{
    if (damage_handler)
        damage_handler(path, line);
    gt_die("%s", line);
}

void gt_source_reject(const gt_source *source, const char *what)
{
    char line[PATH_MAX + 256];
    snprintf(line, sizeof line, "%s is damaged: %s", source->path, what);
    gt_source_give_up(source->path, line);
}

void gt_source_reject_table(const gt_source *source, gt_table table, const char *format, ...)
{
    char text[200];
    int length = snprintf(text, sizeof text, "table %s ", gt_schemas[table].name);
    va_list args;
    va_start(args, format);
    vsnprintf(text + length, sizeof text - (size_t)length, format, args);
    va_end(args);
    gt_source_reject(source, text);
}

void gt_source_set_name(gt_source *source, const char *name)
{
    free(source->path);
    source->path = gt_strdup(name);
}

gt_file_format gt_source_format(const gt_source *source)
{
    return source->format;
}

const gt_facts *gt_source_facts(const gt_source *source)
{
    return &source->facts;
}

static void open_table(gt_source *source, gt_table table)
{
    gt_source_table *state = &source->tables[table];
    const uint64_t most = gt_constraints[table].most_rows;
    char *flaw = NULL;
    gt_h5_enter(source->path);
    if (!state->opened) {
        if (!source->journal)
            flaw = gt_h5_open_table(source->file, table, &state->h5);
        state->rows = source->journal ? source->journal->tables[table].rows : state->h5.rows;
        state->opened = !flaw && (!most || state->rows <= most);
    }
    gt_h5_leave();
    if (flaw)
        gt_source_reject(source, flaw);
    if (!state->opened)
        gt_source_give_up(
            source->path,
            gt_format("%s has over %llu rows in table %s, which is more than gtwrap reads",
                      source->path, (unsigned long long)most, gt_schemas[table].name));
}

uint64_t gt_source_rows(gt_source *source, gt_table table)
{
    /* Traces and timelines have different tables of the same name. */
    if (!(gt_schemas[table].formats & source->format))
        return 0;
    if (!source->tables[table].opened)
        open_table(source, table);
    return source->tables[table].rows;
}

void gt_source_set_cache(gt_source *source, size_t bytes)
{
    source->cache.budget = bytes;
}

void gt_source_limit(gt_source *source, gt_table table, uint64_t rows)
{
    if (gt_source_rows(source, table) < rows)
        gt_source_reject_table(source, table, "shrank while it was being read");
    source->tables[table].rows = rows;
}

bool gt_source_is_unfinished(const gt_source *source)
{
    return source->journal != NULL;
}

bool gt_source_is_running(const gt_source *source)
{
    if (!source->journal)
        return false;
    int held = source->is_held;
    /* Some file systems show a lock only on the host that took it. */
    bool same_host = strcmp(gt_facts_text(&source->facts, "boot_id"), gt_host_boot_id()) == 0;
    if (held == 1 || (held == 0 && same_host))
        return held;
    int64_t written = gt_facts_number(&source->facts, "end_realtime_ns", 0);
    return written > gt_now(CLOCK_REALTIME) - RUNNING_WITHIN;
}

void *gt_source_load(gt_source *source, gt_table table, size_t *count)
{
    size_t size = gt_schemas[table].row_size;
    *count = gt_source_rows(source, table);
    char *rows = gt_alloc(*count, size), *to = rows;
    gt_cursor cursor = gt_cursor_all(source, table);
    for (const void *row; (row = gt_cursor_next(&cursor)); to += size)
        memcpy(to, row, size);
    return rows;
}

void gt_source_verify(gt_source *source)
{
    for (gt_table t = 0; t < GT_TABLE_COUNT; t++)
        for (gt_cursor cursor = gt_cursor_all(source, t); gt_cursor_next(&cursor);)
            continue;
    if (gt_source_rows(source, GT_STRINGS))
        gt_source_string(source, 0);
}

/* Stored back to back; here each gets its NUL. */
static void load_strings(gt_source *source)
{
    size_t size = 0;
    char *bytes = gt_source_load(source, GT_TEXT, &size);
    uint64_t *ends = gt_source_load(source, GT_STRINGS, &source->string_count);
    source->text = gt_alloc(size + source->string_count, 1);
    source->string_starts = gt_alloc(source->string_count, sizeof *source->string_starts);
    for (size_t i = 0, start = 0; i < source->string_count; start = ends[i++]) {
        if (ends[i] < start || ends[i] > size)
            gt_source_reject(source, "its strings overlap");
        source->string_starts[i] = start + i;
        memcpy(source->text + start + i, bytes + start, ends[i] - start);
    }
    free(ends);
    free(bytes);
}

const char *gt_source_string(gt_source *source, uint32_t number)
{
    if (!source->has_strings) {
        pthread_mutex_lock(&source->loading);
        if (!source->has_strings)
            load_strings(source);
        source->has_strings = true;
        pthread_mutex_unlock(&source->loading);
    }
    if (number >= source->string_count)
        gt_source_reject(source, "a row names a string that is not there");
    return source->text + source->string_starts[number];
}
