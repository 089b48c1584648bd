#include "wrap/writer/nccl_skips.h"

#include "util/nccl.h"
#include "wrap/writer/fields.h"

#include <string.h>

/* Beyond this, counts are written out although they may go on. */
enum { MOST_COUNTS = 1 << 16 };

/* Longer than any name that matters. */
typedef struct {
    char text[64];
} short_name;

static short_name name_of(const char *text, size_t length)
{
    short_name name = {""};
    memcpy(name.text, text, length < sizeof name.text ? length : sizeof name.text - 1);
    return name;
}

static void read_payload(gt_nccl_payload *payload, gt_range_end end)
{
    size_t size = end.lengths.fields;
    const char *bytes = end.parts + gt_nvtx_size(end.lengths) - size;
    for (gt_raw_field field; gt_take_field(&bytes, &size, &field);) {
        int64_t value = 0;
        if (gt_field_integer(&field, &value))
            gt_nccl_set_field(
                payload, gt_nccl_field_of(name_of(field.name, field.head.name_length).text), value);
    }
}

static uint64_t key_of(const gt_nccl_skip_row *row)
{
    return gt_mix(gt_mix(row->comm, row->op), (uint64_t)row->peer);
}

static void write_counts(gt_nccl_skips *skips, gt_sink *sink, int64_t now_ns, bool are_all_due)
{
    GT_VECTOR(uint64_t) due = {0};
    size_t position = 0;
    for (const gt_nccl_skip_row *row; (row = gt_map_next(&skips->counts, &position));)
        if (are_all_due || gt_capture_touches(skips->capture, row->time_ns, now_ns)) {
            gt_sink_add(sink, GT_TRACE_NCCL_SKIPS, row);
            gt_push(&due, key_of(row));
        }
    for (size_t i = 0; i < due.count; i++)
        gt_map_remove(&skips->counts, due.items[i]);
    free(due.items);
}

/* No count spans a capture. Threads are drained one after another, so it may lie either way. */
static void count(gt_nccl_skips *skips, gt_sink *sink, gt_nccl_skip_row call)
{
    if (skips->counts.count == MOST_COUNTS)
        write_counts(skips, sink, 0, true);
    gt_nccl_skip_row *row = gt_map_put(&skips->counts, key_of(&call));
    int64_t last_ns = gt_max(row->time_ns, call.time_ns);
    if (row->count &&
        gt_capture_touches(skips->capture, gt_min(row->time_ns, call.time_ns), last_ns)) {
        gt_sink_add(sink, GT_TRACE_NCCL_SKIPS, row);
    } else if (row->count) {
        call.time_ns = last_ns;
        call.count += row->count;
    }
    *row = call;
}

void gt_nccl_skips_count(gt_nccl_skips *skips, gt_sink *sink, int64_t start_ns, gt_range_end push,
                         gt_range_end pop)
{
    if (push.lengths.domain != strlen(GT_NCCL_DOMAIN) ||
        memcmp(push.parts, GT_NCCL_DOMAIN, push.lengths.domain) != 0)
        return;
    gt_nccl_role role =
        gt_nccl_function_of(name_of(push.parts + push.lengths.domain, push.lengths.name).text)
            ->role;
    gt_nccl_payload said = GT_NCCL_NO_PAYLOAD;
    read_payload(&said, push);
    read_payload(&said, pop);
    uint64_t described = gt_nccl_described(role, &said);
    if (described || role == GT_NCCL_IS_INIT)
        gt_sink_add(sink, GT_TRACE_NCCL_SKIPS,
                    &(gt_nccl_skip_row){start_ns, described, (uint64_t)gt_max(said.size, 0),
                                        said.rank, GT_NCCL_MEMBER});
    if (role == GT_NCCL_IS_SPLIT)
        gt_sink_add(sink, GT_TRACE_NCCL_SKIPS,
                    &(gt_nccl_skip_row){start_ns, said.comm, said.parent, said.key, GT_NCCL_SPLIT});
    else if (role == GT_NCCL_IS_SEND || role == GT_NCCL_IS_RECV)
        count(skips, sink,
              (gt_nccl_skip_row){start_ns, said.comm, 1, said.peer,
                                 role == GT_NCCL_IS_SEND ? GT_NCCL_SEND : GT_NCCL_RECV});
    else if (gt_nccl_is_counted(role, &said))
        count(skips, sink, (gt_nccl_skip_row){start_ns, said.comm, 1, -1, GT_NCCL_COLLECTIVE});
}

void gt_nccl_skips_release(gt_nccl_skips *skips, gt_sink *sink, int64_t now_ns)
{
    write_counts(skips, sink, now_ns, false);
}
