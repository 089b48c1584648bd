/* NVTX_EVENTS, which has rows for the names of domains and categories among the ranges. */
#include "analysis/gtexport/sqlite/rows.h"
#include "analysis/payload.h"

#include <math.h>

enum { CATEGORY = 33, MARK = 34, PUSH_POP = 59, START_END = 60, DOMAIN_CREATED = 75 };

void gt_add_nvtx_enums(gt_database *database)
{
    static const char *const names[] = {[CATEGORY] = "NvtxCategory",
                                        [MARK] = "NvtxMark",
                                        [PUSH_POP] = "NvtxPushPopRange",
                                        [START_END] = "NvtxStartEndRange",
                                        [DOMAIN_CREATED] = "NvtxDomainCreate"};
    for (size_t id = 0; id < GT_COUNT(names); id++)
        if (names[id])
            gt_insert(database, GT_SQL_EVENT_TYPES, gt_number((int64_t)id), gt_words(names[id]),
                      gt_words(names[id]));
}

/* The owner frees `json`. */
typedef struct {
    gt_cell as_unsigned, as_signed, as_real;
    char *json;
} payload;

static void put_json(FILE *out, const gt_query *query, const gt_field_row *field)
{
    gt_put_json_string(out, gt_query_string(query, field->name));
    fputc(':', out);
    if (field->type == GT_FIELD_SIGNED)
        fprintf(out, "%lld", (long long)field->integer);
    else if (field->type == GT_FIELD_UNSIGNED)
        fprintf(out, "%llu", (unsigned long long)field->integer);
    else if (field->type == GT_FIELD_REAL)
        fputs(isfinite(field->real) ? gt_label_real(field->real).text : "null", out);
    else
        gt_put_json_string(out, gt_query_string(query, field->text));
}

/* SQLite's integers are signed, so one from 2^63 up goes as JSON too. */
static bool take_plain(payload *to, const gt_field_row *field)
{
    to->as_unsigned =
        gt_number_if(field->type == GT_FIELD_UNSIGNED && field->integer >= 0, field->integer);
    to->as_signed = gt_number_if(field->type == GT_FIELD_SIGNED, field->integer);
    to->as_real = gt_real_if(field->type == GT_FIELD_REAL, field->real);
    return to->as_unsigned.is_known || to->as_signed.is_known || to->as_real.is_known;
}

static payload payload_of(const gt_query *query, const gt_range_row *range)
{
    payload found = {0};
    gt_cursor fields = gt_cursor_over(query->timeline, GT_TIMELINE_FIELDS, range->fields);
    const gt_field_row *field = gt_cursor_next(&fields);
    if (!field || (range->fields.count == 1 && !field->name && take_plain(&found, field))) {
        gt_cursor_close(&fields);
        return found;
    }
    size_t size = 0;
    FILE *out = gt_text_stream(&found.json, &size);
    for (char before = '{'; field; field = gt_cursor_next(&fields), before = ',') {
        fputc(before, out);
        put_json(out, query, field);
    }
    fputc('}', out);
    fclose(out);
    return found;
}

/* Reports look a domain up by pid alone, so it has another id in a process whose pid repeats. */
static int64_t domain_id(gt_rows *to, uint32_t domain, int64_t tid)
{
    if (!domain)
        return 0;
    int64_t *id = gt_map_put(&to->domains, (uint64_t)tid >> 48 << 32 | domain);
    if (!*id)
        *id = (int64_t)to->domains.count;
    return *id;
}

/* Once in a process: the name of a domain, if `category` is 0, or of that category. */
static void announce(gt_rows *to, const gt_event *event, int64_t tid, int64_t domain,
                     uint32_t category, uint32_t name)
{
    if (!name)
        return;
    uint64_t key = gt_mix(gt_mix(0, (uint64_t)tid >> 24), (uint64_t)domain << 32 | category);
    bool *is_done = gt_map_put(&to->announced, key);
    gt_cell none = {0};
    if (!*is_done)
        gt_insert(to->database, GT_SQL_NVTX, gt_number(event->start_ns), none,
                  gt_number(category ? CATEGORY : DOMAIN_CREATED), gt_unless_zero(category), none,
                  gt_text_of(to, name), gt_number(tid), none, gt_number(domain), none, none, none,
                  none, gt_number(event->rank), none);
    *is_done = true;
}

/* A timeline does not say which other thread ended a range, so `endGlobalTid` has no tid in it. */
void gt_add_range(gt_rows *to, const gt_event *event)
{
    static const int types[] = {
        [GT_RANGE_PUSH_POP] = PUSH_POP, [GT_RANGE_START_END] = START_END, [GT_RANGE_MARK] = MARK};
    const gt_range_row *range = &event->range;
    int64_t tid = gt_global_tid(&to->ids, range->thread),
            domain = domain_id(to, range->domain, tid);
    announce(to, event, tid, domain, 0, range->domain);
    announce(to, event, tid, domain, range->category, range->category_name);
    payload own = payload_of(to->events->query, range);
    gt_insert(to->database, GT_SQL_NVTX, gt_number(event->start_ns),
              gt_number_if(event->kind != GT_EVENT_MARK, event->start_ns + event->duration_ns),
              gt_number(types[range->style]), gt_unless_zero(range->category),
              gt_unless_zero(range->colour),
              {.is_known = true, .text = gt_query_string(to->events->query, range->name)},
              gt_number(tid),
              gt_number_if(range->ending == GT_ENDED_ON_OTHER_THREAD, tid >> 24 << 24),
              gt_number(domain), own.as_unsigned, own.as_signed, own.as_real, gt_words(own.json),
              gt_number(event->rank), gt_note_of(to, event));
    free(own.json);
}
