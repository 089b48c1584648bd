#include "merge/tangle.h"

/* The writers of one host convert the cycle counter each for itself. */
#define SAME_CLOCK_SLACK (2 * GT_US)

enum { UNPAIRED = -1 };

static bool agree_in_size(const gt_end *send, const gt_end *receive)
{
    return receive->bytes < 0 || send->bytes < 0 || receive->bytes == send->bytes;
}

bool gt_could_pair(const gt_job *job, const gt_end *send, const gt_end *receive)
{
    return agree_in_size(send, receive) &&
           (receive->is_signal ||
            job->inputs.items[send->input].clock != job->inputs.items[receive->input].clock ||
            gt_end_seen_ns(receive) + SAME_CLOCK_SLACK >= send->posted_ns);
}

/* `later` began to be posted after `earlier` did. */
static bool overlap(const gt_end *earlier, const gt_end *later)
{
    return earlier->thread != later->thread && earlier->post_end_ns > later->posted_ns;
}

void gt_tangle_reset(gt_tangle *tangle)
{
    tangle->count = 0;
    tangle->sends.open_until_ns = tangle->receives.open_until_ns = -GT_NEVER;
}

bool gt_tangle_reaches(const gt_tangle *tangle, const gt_end *send, const gt_end *receive)
{
    for (size_t i = tangle->count; i-- > 0;)
        if (overlap(&tangle->sends.ends[i], send) || overlap(&tangle->receives.ends[i], receive))
            return true;
    return send->posted_ns < tangle->sends.open_until_ns ||
           receive->posted_ns < tangle->receives.open_until_ns;
}

void gt_tangle_add(gt_tangle *tangle, const gt_end *send, const gt_end *receive)
{
    tangle->sends.ends[tangle->count] = *send;
    tangle->receives.ends[tangle->count++] = *receive;
}

/* The places that an end could have. Beyond the tangle, they run to -1 or to its count. */
typedef struct {
    int first, last;
} places;

static void find_places(const gt_strand *strand, int count, const gt_end *next, places *found)
{
    const gt_end *ends = strand->ends;
    /* What overlaps an end that reaches back beyond the tangle may have moved there with it. */
    int64_t open_until_ns = strand->open_until_ns;
    for (int i = 0; i < count; i++) {
        found[i] = (places){i, i};
        if (ends[i].posted_ns < strand->open_until_ns)
            open_until_ns = gt_max(open_until_ns, ends[i].post_end_ns);
    }
    for (int i = 0; i < count; i++) {
        for (int j = i + 1; j < count && ends[j].posted_ns < ends[i].post_end_ns; j++)
            if (overlap(&ends[i], &ends[j])) {
                found[i].last++;
                found[j].first--;
            }
        if (ends[i].posted_ns < open_until_ns)
            found[i].first = -1;
        if (next && ends[i].post_end_ns > next->posted_ns && ends[i].posted_ns != next->posted_ns)
            found[i].last = count;
    }
}

enum { SENDS, RECEIVES };

typedef struct {
    const gt_job *job;
    const gt_strand *strands[2];
    int count;
    bool goes_on;
    places places[2][GT_TANGLE_LIMIT];
    int partners[2][GT_TANGLE_LIMIT];
} puzzle;

/* `own` is an end of that side, and `other` one of the other. */
static bool fits(const puzzle *of, int side, int own, int other)
{
    int send = side == SENDS ? own : other, receive = side == SENDS ? other : own;
    places a = of->places[SENDS][send], b = of->places[RECEIVES][receive];
    return a.first <= b.last && b.first <= a.last &&
           gt_could_pair(of->job, &of->strands[SENDS]->ends[send],
                         &of->strands[RECEIVES]->ends[receive]);
}

/* Its true partner may be among the ends that are still to come. */
static bool can_wait(const puzzle *of, int side, int end)
{
    return of->goes_on && (end >= of->count / 2 || of->places[side][end].last == of->count);
}

/* Gives an end the first free partner that fits. If none does, it has changed places with others,
 * and the fewest of those pass their partners on. With `may_evict`, one that can wait does without.
 */
static void find_partner(puzzle *of, int side, int end, bool may_evict)
{
    int *own = of->partners[side], *holders = of->partners[!side];
    int seekers[GT_TANGLE_LIMIT], wanted_by[GT_TANGLE_LIMIT], count = 0;
    for (int other = 0; other < of->count; other++)
        wanted_by[other] = UNPAIRED;
    seekers[count++] = end;
    for (int turn = 0; turn < count; turn++)
        for (int other = 0; other < of->count; other++) {
            if (wanted_by[other] != UNPAIRED || !fits(of, side, seekers[turn], other))
                continue;
            wanted_by[other] = seekers[turn];
            int holder = holders[other];
            if (holder != UNPAIRED && !(may_evict && can_wait(of, side, holder))) {
                seekers[count++] = holder;
                continue;
            }
            if (holder != UNPAIRED)
                own[holder] = UNPAIRED;
            while (other != UNPAIRED) {
                int taker = wanted_by[other], given_up = own[taker];
                own[taker] = other;
                holders[other] = taker;
                other = given_up;
            }
            return;
        }
}

static void pair_up(puzzle *of)
{
    for (int i = 0; i < of->count; i++)
        of->partners[SENDS][i] = of->partners[RECEIVES][i] = UNPAIRED;
    for (int i = 0; i < of->count; i++)
        find_partner(of, RECEIVES, i, false);
    for (int side = 0; side < 2 && of->goes_on; side++)
        for (int i = 0; i < of->count; i++)
            if (of->partners[side][i] == UNPAIRED && !can_wait(of, side, i))
                find_partner(of, side, i, true);
}

/* An end that reaches beyond the tangle may have changed places with one that we do not see. */
static gt_doubt doubt_of(const puzzle *of, int side, int end)
{
    gt_doubt doubt = {GT_NEVER, -GT_NEVER};
    const gt_strand *others = of->strands[!side];
    for (int other = 0; other < of->count; other++) {
        if (other != of->partners[side][end] && !fits(of, side, end, other))
            continue;
        places own = of->places[side][end], its = of->places[!side][other];
        gt_doubt range = {others->ends[other].posted_ns, others->ends[other].posted_ns};
        if (own.first < 0 || its.first < 0)
            range = (gt_doubt){-GT_NEVER, gt_max(range.latest_ns, others->open_until_ns)};
        if (own.last == of->count || its.last == of->count)
            range.latest_ns = GT_NEVER;
        doubt = (gt_doubt){gt_min(doubt.earliest_ns, range.earliest_ns),
                           gt_max(doubt.latest_ns, range.latest_ns)};
    }
    return doubt;
}

/* Keeps the ends whose partner is UNPAIRED, and returns their number. */
static size_t keep_unpaired(gt_strand *strand, const int *partners, int count, bool goes_on)
{
    size_t kept = 0;
    for (int i = 0; i < count; i++) {
        if (partners[i] == UNPAIRED)
            strand->ends[kept++] = strand->ends[i];
        else if (goes_on)
            strand->open_until_ns = gt_max(strand->open_until_ns, strand->ends[i].post_end_ns);
    }
    return kept;
}

static bool is_ripe(const puzzle *of, int receive)
{
    int send = of->partners[RECEIVES][receive];
    return send != UNPAIRED && !can_wait(of, SENDS, send) && !can_wait(of, RECEIVES, receive);
}

/* What comes next may yet change the other pairs, so they are undone, if enough are ripe. */
static void hold_back_unripe(puzzle *of)
{
    int ripe = 0;
    for (int i = 0; i < of->count; i++)
        ripe += is_ripe(of, i);
    for (int i = 0; i < of->count && ripe > of->count / 4; i++)
        if (of->partners[RECEIVES][i] != UNPAIRED && !is_ripe(of, i)) {
            of->partners[SENDS][of->partners[RECEIVES][i]] = UNPAIRED;
            of->partners[RECEIVES][i] = UNPAIRED;
        }
}

/* Nearly every tangle is one send and its receive, with nothing open before or after them. */
static bool is_plain(const gt_tangle *tangle, const gt_job *job, const gt_end *send,
                     const gt_end *receive)
{
    const gt_end *sent = tangle->sends.ends, *received = tangle->receives.ends;
    return tangle->count == 1 && sent->posted_ns >= tangle->sends.open_until_ns &&
           received->posted_ns >= tangle->receives.open_until_ns &&
           (!send || sent->post_end_ns <= send->posted_ns) &&
           (!receive || received->post_end_ns <= receive->posted_ns) &&
           gt_could_pair(job, sent, received);
}

bool gt_tangle_settle(gt_tangle *tangle, const gt_matcher *matcher, const gt_end *send,
                      const gt_end *receive, bool goes_on)
{
    if (!goes_on && is_plain(tangle, matcher->job, send, receive)) {
        const gt_end *sent = tangle->sends.ends, *received = tangle->receives.ends;
        matcher->visit(matcher->job, matcher->traffic,
                       &(gt_pair){sent,
                                  received,
                                  {sent->posted_ns, sent->posted_ns},
                                  {received->posted_ns, received->posted_ns}});
        gt_tangle_reset(tangle);
        return true;
    }
    puzzle all; /* too large to clear for every message */
    all.job = matcher->job;
    all.strands[SENDS] = &tangle->sends;
    all.strands[RECEIVES] = &tangle->receives;
    all.count = (int)tangle->count;
    all.goes_on = goes_on;
    find_places(&tangle->sends, all.count, send, all.places[SENDS]);
    find_places(&tangle->receives, all.count, receive, all.places[RECEIVES]);
    pair_up(&all);
    if (goes_on)
        hold_back_unripe(&all);
    for (int i = 0; i < all.count; i++) {
        int partner = all.partners[RECEIVES][i];
        if (partner != UNPAIRED)
            matcher->visit(matcher->job, matcher->traffic,
                           &(gt_pair){&tangle->sends.ends[partner], &tangle->receives.ends[i],
                                      doubt_of(&all, RECEIVES, i), doubt_of(&all, SENDS, partner)});
    }

    bool was_whole = tangle->sends.open_until_ns == -GT_NEVER;
    keep_unpaired(&tangle->sends, all.partners[SENDS], all.count, goes_on);
    size_t left = keep_unpaired(&tangle->receives, all.partners[RECEIVES], all.count, goes_on);
    tangle->count = left;
    if (goes_on && left < GT_TANGLE_LIMIT * 3 / 4)
        return true;
    for (size_t i = 0; i < left; i++) {
        gt_end *alone = &tangle->receives.ends[i];
        alone->is_counted = true;
        matcher->visit(matcher->job, matcher->traffic, &(gt_pair){.receive = alone});
        matcher->visit(matcher->job, matcher->traffic, &(gt_pair){.send = &tangle->sends.ends[i]});
    }
    gt_tangle_reset(tangle);
    return left == 0 || !was_whole;
}
