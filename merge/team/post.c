#include "merge/team/post.h"

#include "util/number.h"
#include "util/order.h"
#include "util/progress.h"
#include "util/squeeze.h"

#include <string.h>

enum { MOST_SAMPLES = 512, BATCH_BYTES = 32 << 10, ALL_BATCHES_BYTES = 1 << 20, FEWEST = 16 };

typedef GT_VECTOR(int64_t) word_list;

struct gt_post {
    gt_team *team;
    size_t size, stride;
    size_t word, words;    /* of a record, that decide whose it is */
    const int64_t *firsts; /* as many for each worker */
    bool is_even;
    gt_sorter *own, *outgoing;
    /* Those words of one record in `spacing`. */
    word_list samples;
    uint64_t spacing, next_sample, added;
};

static gt_post *create(gt_team *team, size_t record_size, size_t key_words)
{
    gt_post *post = gt_alloc(1, sizeof *post);
    *post = (gt_post){team,
                      record_size,
                      gt_squeeze_stride(record_size),
                      .own = gt_sorter_create(record_size, key_words, GT_SORTER_MEMORY),
                      .outgoing = gt_sorter_create(record_size, 0, GT_SPOOL_MEMORY),
                      .spacing = 1};
    return post;
}

gt_post *gt_post_by_word(gt_team *team, size_t record_size, size_t key_words, size_t word,
                         const int64_t *firsts)
{
    gt_post *post = create(team, record_size, key_words);
    post->word = word;
    post->words = 1;
    post->firsts = firsts;
    return post;
}

gt_post *gt_post_evenly(gt_team *team, size_t record_size, size_t key_words, size_t words)
{
    gt_post *post = create(team, record_size, key_words);
    post->words = words;
    post->is_even = true;
    return post;
}

static inline bool reaches(const gt_post *post, const int64_t *key, size_t worker)
{
    if (worker == GT_CHIEF || worker == post->team->size || !post->firsts)
        return worker == GT_CHIEF;
    const int64_t *first = post->firsts + worker * post->words;
    for (size_t i = 0; i < post->words; i++)
        if (key[i] != first[i])
            return key[i] > first[i];
    return true;
}

static inline bool is_for(const gt_post *post, const int64_t *key, size_t worker)
{
    return reaches(post, key, worker) && !reaches(post, key, worker + 1);
}

static size_t addressee(const gt_post *post, const int64_t *key)
{
    size_t low = 0;
    for (size_t high = post->team->size; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(reaches(post, key, middle) ? &low : &high) = middle;
    }
    return low;
}

/* At no fixed stride, which could fall in step with the program's loop. */
static void take_sample(gt_post *post, const int64_t *key)
{
    size_t words = post->words;
    for (size_t i = 0; i < words; i++)
        gt_push(&post->samples, key[i]);
    if (post->samples.count == MOST_SAMPLES * words) {
        for (size_t i = 1; i < MOST_SAMPLES / 2; i++)
            memcpy(&post->samples.items[i * words], &post->samples.items[2 * i * words],
                   words * sizeof *key);
        post->samples.count /= 2;
        post->spacing *= 2;
    }
    post->next_sample = post->added + gt_mix(0, post->added) % (2 * post->spacing - 1);
}

void *gt_post_room(gt_post *post, int64_t word)
{
    return gt_sorter_room(is_for(post, &word, post->team->me) ? post->own : post->outgoing);
}

void gt_post_add(gt_post *post, const void *record)
{
    const gt_team *team = post->team;
    const int64_t *key = (const int64_t *)record + post->word;
    if (team->size == 1 || (!post->is_even && is_for(post, key, team->me))) {
        gt_sorter_add(post->own, record);
        return;
    }
    if (post->is_even && post->added++ == post->next_sample)
        take_sample(post, key);
    gt_sorter_add(post->outgoing, record);
}

/* Each of the samples is followed by the number of records that it stands for. */
typedef struct {
    size_t words;
    word_list samples;
    int64_t total;
} survey;

static void add_samples(void *context, size_t from, gt_parcel *parcel)
{
    (void)from;
    survey *all = context;
    for (int64_t spacing = gt_parcel_take_number(parcel); gt_parcel_has_more(parcel);) {
        for (size_t i = 0; i < all->words; i++)
            gt_push(&all->samples, gt_parcel_take_number(parcel));
        gt_push(&all->samples, spacing);
        all->total += spacing;
    }
}

/* What `firsts` is to hold. */
static gt_parcel divide_evenly(gt_post *post)
{
    survey all = {.words = post->words};
    gt_parcel parcel = {0};
    gt_parcel_put_number(&parcel, (int64_t)post->spacing);
    gt_parcel_put(&parcel, post->samples.items, post->samples.count * sizeof(int64_t));
    gt_team_gather(post->team, &parcel, add_samples, &all);
    size_t width = all.words + 1, count = all.samples.count / width, worker = 0;
    uint32_t *order = gt_order_of(all.samples.items, width * sizeof(int64_t), count, all.words);
    int64_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t *sample = &all.samples.items[order[i] * width];
        size_t turn =
            gt_team_turn(post->team, i + 1 < count ? (double)passed / (double)all.total : 1);
        for (; worker <= turn; worker++)
            gt_parcel_put(&parcel, sample, all.words * sizeof *sample);
        passed += sample[all.words];
    }
    free(order);
    free(all.samples.items);
    gt_team_broadcast(post->team, &parcel);
    return parcel;
}

typedef struct {
    char *records;
    size_t count;
} batch;

typedef struct {
    gt_post *post;
    size_t batch_records;
    batch *batches; /* for each worker */
    char *arrived;
    gt_parcel parcel;
} delivery;

static void take_batch(void *context, size_t from, gt_parcel *parcel)
{
    (void)from;
    const delivery *round = context;
    size_t stride = round->post->stride;
    size_t count = gt_unsqueeze(round->arrived, parcel->bytes.items, stride);
    for (size_t i = 0; i < count; i++)
        gt_sorter_add(round->post->own, round->arrived + i * stride);
}

static void send_batch(delivery *round, size_t to)
{
    batch *full = &round->batches[to];
    if (!full->count)
        return;
    size_t size =
        gt_squeeze(round->parcel.bytes.items, full->records, round->post->stride, full->count);
    round->parcel.bytes.count = size + GT_SQUEEZE_SLACK;
    full->count = 0;
    gt_team_send(round->post->team, to, &round->parcel);
    gt_progress_add(0);
}

static void exchange(gt_post *post)
{
    gt_team *team = post->team;
    size_t stride = post->stride, to = 0;
    size_t bytes = (size_t)gt_min(BATCH_BYTES, ALL_BATCHES_BYTES / (int64_t)team->size);
    delivery round = {post, bytes / stride + FEWEST,
                      .batches = gt_alloc(team->size, sizeof(batch))};
    round.arrived = gt_alloc(round.batch_records, stride);
    gt_reserve(&round.parcel.bytes, gt_squeeze_bound(stride, round.batch_records));
    gt_team_begin_exchange(team, take_batch, &round);
    uint64_t kept = 0;
    for (const void *record = gt_sorter_first(post->outgoing); record;
         record = gt_sorter_next(post->outgoing)) {
        const int64_t *key = (const int64_t *)record + post->word;
        to = is_for(post, key, to) ? to : addressee(post, key);
        if (to == team->me) {
            gt_sorter_add(post->own, record);
            if (++kept % 1024 == 0)
                gt_team_listen(team);
            continue;
        }
        batch *open = &round.batches[to];
        if (!open->records)
            open->records = gt_alloc(round.batch_records, stride);
        memcpy(open->records + open->count++ * stride, record, post->size);
        if (open->count == round.batch_records)
            send_batch(&round, to);
    }
    for (size_t i = 1; i < team->size; i++) {
        to = (team->me + i) % team->size;
        send_batch(&round, to);
        free(round.batches[to].records);
    }
    gt_team_end_exchange(team);
    gt_parcel_clear(&round.parcel);
    free(round.arrived);
    free(round.batches);
}

gt_sorter *gt_post_deliver(gt_post *post)
{
    gt_parcel firsts = {0};
    if (post->is_even) {
        firsts = divide_evenly(post);
        post->firsts = (const int64_t *)firsts.bytes.items;
    }
    exchange(post);
    gt_sorter *own = post->own;
    gt_parcel_clear(&firsts);
    gt_sorter_free(post->outgoing);
    free(post->samples.items);
    free(post);
    return own;
}

gt_sorter *gt_post_renumbered(gt_team *team, gt_sorter *spool, size_t record_size, size_t key_words,
                              const gt_numbering *numbering)
{
    gt_post *post = gt_post_by_word(team, record_size, key_words, 0, numbering->firsts);
    int64_t *copy = gt_alloc(1, record_size);
    for (const void *record = gt_sorter_first(spool); record; record = gt_sorter_next(spool)) {
        memcpy(copy, record, record_size);
        *copy = numbering->numbers[*copy];
        gt_post_add(post, copy);
    }
    free(copy);
    gt_sorter_free(spool);
    return gt_post_deliver(post);
}
