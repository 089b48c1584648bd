#include "merge/tangle.h"
#include "util/progress.h"

/* The sends or the receives of the current channel. */
typedef struct {
    gt_sorter *sorter;
    const gt_end *end; /* the next, perhaps of a later channel; NULL after the last */
    uint64_t position, passed;
    int64_t doubtful_until_ns, doubtful_since_ns;
    int64_t unpaired_until_ns; /* an end that found no partner was being posted till then */
    gt_end skipped;            /* the first of those that the last peek passed over */
    bool has_skipped;
} side;

/* The side's next recorded end on the channel, or NULL. Skipped ones keep their places, though
 * not their order against those that were recorded meanwhile. */
static const gt_end *peek(side *of, const gt_end *channel)
{
    of->has_skipped = false;
    for (; of->end && gt_compare_channels(of->end, channel) == 0;
         of->end = gt_sorter_next(of->sorter)) {
        if (of->end->type != GT_END_SKIPPED)
            return of->end;
        if (!of->has_skipped)
            of->skipped = *of->end;
        of->has_skipped = true;
        of->position += (uint64_t)of->end->bytes;
        of->doubtful_until_ns = gt_max(of->doubtful_until_ns, of->end->done_end_ns);
    }
    return NULL;
}

static void advance(side *of)
{
    if (++of->passed % GT_BLOCK_ROWS == 0)
        gt_progress_add(GT_BLOCK_ROWS);
    of->position += of->end->type == GT_END_MESSAGE;
    of->end = gt_sorter_next(of->sorter);
}

static void pass_unpaired(side *of)
{
    if (of->end->type == GT_END_MESSAGE)
        of->unpaired_until_ns = gt_max(of->unpaired_until_ns, of->end->post_end_ns);
    advance(of);
}

/* Another thread may have changed places with an end that we have no partner for. */
static void note_overlap(const side *of, gt_strand *strand)
{
    if (of->end->posted_ns < of->unpaired_until_ns)
        strand->open_until_ns = gt_max(strand->open_until_ns, of->unpaired_until_ns);
}

/* What was posted next, whether it was recorded or not. */
static const gt_end *successor(const side *of, const gt_end *recorded)
{
    return of->has_skipped ? &of->skipped : recorded;
}

static void begin_channel(side *of)
{
    of->position = 0;
    of->doubtful_until_ns = of->unpaired_until_ns = -GT_NEVER;
    of->doubtful_since_ns = GT_NEVER;
}

static bool is_placed(const side *of)
{
    return of->end->is_certain && of->end->posted_ns > of->doubtful_until_ns &&
           of->end->posted_ns < of->doubtful_since_ns;
}

static uint64_t wildcard_key(int64_t input, int64_t comm, int32_t sender, int32_t tag)
{
    return gt_mix(gt_mix((uint64_t)input, (uint64_t)comm), (uint64_t)sender << 32 | (uint32_t)tag);
}

/* When the first of each kind was posted. */
static gt_map index_open_wildcards(const gt_job *job)
{
    gt_map firsts = GT_MAP_OF(int64_t);
    for (size_t i = 0; i < job->inputs.count; i++)
        for (size_t w = 0; w < job->inputs.items[i].wildcards.count; w++) {
            const gt_open_wildcard *open = &job->inputs.items[i].wildcards.items[w];
            uint64_t key = wildcard_key((int64_t)i, open->comm, open->sender, open->tag);
            const int64_t *known_ns = gt_map_get(&firsts, key);
            int64_t first_ns = gt_min(known_ns ? *known_ns : GT_NEVER, open->posted_ns);
            *(int64_t *)gt_map_put(&firsts, key) = first_ns;
        }
    return firsts;
}

/* From when on an open wildcard may have taken a message of this channel. */
static int64_t first_open_wildcard(const gt_map *wildcards, const gt_end *receive)
{
    const int32_t sender = gt_end_sender(receive), tag = (int32_t)receive->tag;
    const int32_t kinds[][2] = {{GT_ANY, GT_ANY}, {GT_ANY, tag}, {sender, GT_ANY}};
    int64_t first_ns = GT_NEVER;
    for (size_t i = 0; i < GT_COUNT(kinds) && wildcards->count; i++) {
        const int64_t *posted_ns = gt_map_get(
            wildcards, wildcard_key(receive->input, receive->comm, kinds[i][0], kinds[i][1]));
        first_ns = gt_min(first_ns, posted_ns ? *posted_ns : GT_NEVER);
    }
    return first_ns;
}

static void visit(const gt_matcher *matcher, gt_pair pair)
{
    matcher->visit(matcher->job, matcher->traffic, &pair);
}

/* With threads on either side, a probe may have seen a later message than the next one, or one
 * that is still in the tangle. False if it shows that the count is off. */
static bool match_probe(const gt_matcher *matcher, const gt_tangle *tangle, const gt_end *send,
                        const gt_end *probe)
{
    const gt_input *inputs = matcher->job->inputs.items;
    bool has_threads = inputs[send->input].has_mpi_threads || inputs[probe->input].has_mpi_threads;
    bool is_possible = gt_could_pair(matcher->job, send, probe);
    gt_doubt sent = {tangle->count ? -GT_NEVER : send->posted_ns,
                     has_threads ? GT_NEVER : send->posted_ns};
    visit(matcher, (gt_pair){is_possible ? send : NULL, probe, .sent = sent});
    return is_possible || has_threads;
}

/* A pair that cannot be true shows that calls which we do not see have shifted the count. */
static void match_channel(const gt_matcher *matcher, side *sends, side *receives,
                          const gt_end *channel, gt_tangle *tangle, const gt_map *wildcards)
{
    begin_channel(sends);
    begin_channel(receives);
    gt_tangle_reset(tangle);
    if (peek(receives, channel))
        receives->doubtful_since_ns = first_open_wildcard(wildcards, receives->end);
    for (bool is_in_step = true;;) {
        const gt_end *send = peek(sends, channel), *receive = peek(receives, channel);
        bool are_level = send && receive && sends->position == receives->position;
        bool is_pair = are_level && is_in_step && is_placed(sends) && is_placed(receives);
        bool goes_on = is_pair && !sends->has_skipped && !receives->has_skipped &&
                       gt_tangle_reaches(tangle, send, receive);
        if (tangle->count && (!goes_on || tangle->count == GT_TANGLE_LIMIT) &&
            !gt_tangle_settle(tangle, matcher, successor(sends, send), successor(receives, receive),
                              goes_on))
            is_pair = is_in_step = false;
        if (!send && !receive)
            return;
        if (is_pair && receive->type == GT_END_PROBE) {
            is_in_step = match_probe(matcher, tangle, send, receive);
            advance(receives);
        } else if (is_pair) {
            note_overlap(sends, &tangle->sends);
            note_overlap(receives, &tangle->receives);
            gt_tangle_add(tangle, send, receive);
            advance(sends);
            advance(receives);
        } else if (receive && (!send || receives->position <= sends->position)) {
            gt_end alone = *receive;
            alone.is_counted = are_level;
            visit(matcher, (gt_pair){.receive = &alone});
            pass_unpaired(receives);
        } else {
            visit(matcher, (gt_pair){.send = send});
            pass_unpaired(sends);
        }
    }
}

void gt_match(const gt_matcher *matcher)
{
    const gt_traffic *traffic = matcher->traffic;
    side sends = {.sorter = traffic->sends, .end = gt_sorter_first(traffic->sends)};
    side receives = {.sorter = traffic->receives, .end = gt_sorter_first(traffic->receives)};
    gt_tangle *tangle = gt_alloc(1, sizeof *tangle);
    gt_map wildcards = index_open_wildcards(matcher->job);
    while (sends.end || receives.end) {
        gt_end channel = *gt_first_end(sends.end, receives.end);
        match_channel(matcher, &sends, &receives, &channel, tangle, &wildcards);
    }
    gt_map_clear(&wildcards);
    free(tangle);
}
