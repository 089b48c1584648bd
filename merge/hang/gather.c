/* Brings the open calls of all workers' traces to the chief, with what it needs to judge them. */
#include "merge/hang.h"

static void put_own(gt_parcel *parcel, const gt_hang *own)
{
    const gt_job *job = own->job;
    gt_parcel_put_pool(parcel, &own->texts);
    gt_parcel_put_number(parcel, (int64_t)own->names.starts.count);
    for (uint32_t i = 0; i < own->names.starts.count; i++)
        gt_parcel_put_text(parcel, gt_pool_text(&own->names, i));
    gt_parcel_put_number(parcel, (int64_t)own->sets.count);
    for (size_t i = 1; i < own->sets.count; i++) {
        gt_parcel_put_number(parcel, (int64_t)own->sets.items[i].hash);
        gt_parcel_put_vector(parcel, &own->sets.items[i].ranks);
    }
    gt_parcel_put(parcel, &own->ranks[job->first_own],
                  (job->end_own - job->first_own) * sizeof *own->ranks);
    gt_parcel_put_vector(parcel, &own->calls);
    gt_parcel_put_vector(parcel, &own->ops);
}

/* Both give the chief's number for each of the worker's, to be freed. */
static uint32_t *take_texts(gt_hang *hang, gt_parcel *parcel)
{
    size_t count = 0;
    uint32_t *numbers = gt_parcel_take_pool(parcel, &hang->texts, &count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = gt_share_string(hang->share, gt_pool_text(&hang->texts, numbers[i]));
    return numbers;
}

static size_t *take_sets(gt_hang *hang, gt_parcel *parcel)
{
    size_t count = (size_t)gt_parcel_take_number(parcel),
           *numbers = gt_alloc(count, sizeof *numbers);
    for (size_t i = 1; i < count; i++) {
        size_t *known = gt_map_put(&hang->member_sets, (uint64_t)gt_parcel_take_number(parcel));
        gt_rank_vector ranks = {0};
        gt_parcel_take_vector(parcel, &ranks);
        if (*known)
            free(ranks.items);
        else
            *known = gt_hang_set(hang, ranks);
        numbers[i] = *known;
    }
    return numbers;
}

static void take_own(void *context, size_t from, gt_parcel *parcel)
{
    gt_hang *hang = context;
    size_t first_call = hang->calls.count, first_op = hang->ops.count;
    uint32_t *texts = take_texts(hang, parcel);
    for (int64_t names = gt_parcel_take_number(parcel); names > 0; names--)
        gt_hang_name(hang, gt_parcel_take_text(parcel));
    size_t *sets = take_sets(hang, parcel);
    for (int64_t i = hang->job->first_inputs[from]; i < hang->job->first_inputs[from + 1]; i++) {
        hang->ranks[i] = *(const gt_hang_rank *)gt_parcel_take(parcel, sizeof *hang->ranks);
        hang->ranks[i].calls.first += first_call;
        hang->ranks[i].ops.first += first_op;
    }
    gt_parcel_take_vector(parcel, &hang->calls);
    gt_parcel_take_vector(parcel, &hang->ops);
    for (size_t i = first_call; i < hang->calls.count; i++) {
        gt_open_call *call = &hang->calls.items[i];
        call->row.name = texts[call->row.name];
        call->ops.first += first_op;
    }
    for (size_t i = first_op; i < hang->ops.count; i++) {
        gt_open_op *op = &hang->ops.items[i];
        op->call += first_call;
        op->members = sets[op->members];
        op->label = texts[op->label];
    }
    free(texts);
    free(sets);
}

gt_hang *gt_hang_gather(gt_hang *own, gt_share *share)
{
    gt_hang *all = gt_hang_create(own->job);
    all->share = share;
    gt_parcel parcel = {0};
    put_own(&parcel, own);
    gt_hang_free(own);
    gt_team_gather(all->job->team, &parcel, take_own, all);
    return all;
}

/* One side of a channel. Ends that are not in flight need only be counted, like skipped ones. */
typedef struct {
    gt_sorter *ends;
    gt_post *post;
    gt_end counted;
} side;

static void post_counted(side *of)
{
    if (of->counted.bytes)
        gt_post_add(of->post, &of->counted);
    of->counted.bytes = 0;
}

/* Gives whether any is in flight. */
static bool digest_side(side *of, const gt_end *channel)
{
    bool has_flight = false;
    of->counted = (gt_end){channel->comm, channel->ranks, channel->tag, .type = GT_END_SKIPPED};
    for (const gt_end *end = gt_sorter_peek(of->ends); end && !gt_compare_channels(end, channel);
         end = gt_sorter_next(of->ends)) {
        if (gt_end_is_in_flight(end)) {
            has_flight = true;
            post_counted(of);
            gt_post_add(of->post, end);
        } else {
            of->counted.posted_ns = end->posted_ns;
            of->counted.order = end->order;
            of->counted.bytes += gt_end_places(end);
        }
    }
    return has_flight;
}

/* A channel on which all is settled is as good as unused. */
static void digest_ends(side *sends, side *receives)
{
    gt_sorter_rewind(sends->ends);
    gt_sorter_rewind(receives->ends);
    for (const gt_end *first;
         (first = gt_first_end(gt_sorter_peek(sends->ends), gt_sorter_peek(receives->ends)));) {
        gt_end channel = *first;
        bool has_flight = digest_side(sends, &channel);
        if (digest_side(receives, &channel) || has_flight ||
            sends->counted.bytes != receives->counted.bytes) {
            post_counted(sends);
            post_counted(receives);
        }
    }
}

typedef struct {
    bool has_messages;
    gt_map meetings;
    gt_map comms; /* of bool: whether a mismatch there has been passed on */
} awaited;

static awaited learn_awaited(const gt_hang *hang)
{
    gt_parcel parcel = {0};
    awaited all = {false, GT_MAP_OF(bool), GT_MAP_OF(bool)};
    for (size_t i = 0; i < hang->ops.count; i++)
        all.has_messages = all.has_messages || gt_open_op_is_message(&hang->ops.items[i]);
    gt_parcel_put_number(&parcel, all.has_messages);
    for (size_t i = 0; i < hang->ops.count; i++)
        if (gt_open_op_has_meeting(&hang->ops.items[i])) {
            gt_parcel_put_number(&parcel, gt_open_op_comm(&hang->ops.items[i]));
            gt_parcel_put_number(&parcel, gt_open_op_position(&hang->ops.items[i]));
        }
    gt_team_broadcast(hang->job->team, &parcel);
    all.has_messages = gt_parcel_take_number(&parcel);
    while (gt_parcel_has_more(&parcel)) {
        uint64_t comm = (uint64_t)gt_parcel_take_number(&parcel);
        gt_map_put(&all.comms, comm);
        gt_map_put(&all.meetings, gt_mix(comm, (uint64_t)gt_parcel_take_number(&parcel)));
    }
    gt_parcel_clear(&parcel);
    return all;
}

/* Of the communicators on which something is awaited: the entries to those collectives, the first
 * two that differ, and each member's last. */
static void digest_entries(awaited *all, gt_sorter *entries, gt_post *post)
{
    gt_map lasts = GT_MAP_OF(gt_entry);
    gt_entry first = {.serial = -1};
    for (const gt_entry *entry = gt_sorter_first(entries); entry; entry = gt_sorter_next(entries)) {
        uint64_t comm = (uint64_t)entry->comm;
        bool *has_mismatch = gt_map_get(&all->comms, comm);
        if (!has_mismatch)
            continue;
        if (entry->comm != first.comm || entry->serial != first.serial)
            first = *entry;
        bool is_awaited = gt_map_get(&all->meetings, gt_mix(comm, (uint64_t)entry->serial));
        bool is_mismatch = !*has_mismatch && gt_entries_differ(&first, entry);
        *has_mismatch |= is_mismatch;
        if (is_mismatch)
            gt_post_add(post, &first);
        if (is_mismatch || is_awaited)
            gt_post_add(post, entry);
        if (entry->serial >= 0 && entry->serial < GT_FIRST_PERSISTENT)
            *(gt_entry *)gt_map_put(&lasts, gt_mix(comm, (uint64_t)entry->input)) = *entry;
    }
    size_t position = 0;
    for (const gt_entry *last; (last = gt_map_next(&lasts, &position));)
        gt_post_add(post, last);
    gt_map_clear(&lasts);
}

gt_digest gt_hang_digest(const gt_hang *hang, gt_traffic *traffic)
{
    gt_team *team = hang->job->team;
    awaited all = learn_awaited(hang);
    side sends = {traffic->sends, .post = gt_post_to_chief(team, sizeof(gt_end), GT_END_KEY)};
    side receives = {traffic->receives, .post = gt_post_to_chief(team, sizeof(gt_end), GT_END_KEY)};
    gt_post *entries = gt_post_to_chief(team, sizeof(gt_entry), GT_ENTRY_KEY);
    if (all.has_messages)
        digest_ends(&sends, &receives);
    if (all.meetings.count)
        digest_entries(&all, traffic->entries, entries);
    gt_map_clear(&all.meetings);
    gt_map_clear(&all.comms);
    gt_digest digest = {.sends = gt_post_deliver(sends.post)};
    digest.receives = gt_post_deliver(receives.post);
    digest.entries = gt_post_deliver(entries);
    return digest;
}
