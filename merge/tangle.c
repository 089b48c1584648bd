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
    return later && earlier->thread != later->thread && earlier->post_end_ns > later->posted_ns;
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
    return false;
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
    for (int i = 0; i < count; i++)
        found[i] = (places){i, i};
    for (int i = 0; i < count; i++) {
        for (int j = i + 1; j < count && ends[j].posted_ns < ends[i].post_end_ns; j++)
            if (overlap(&ends[i], &ends[j])) {
                found[i].last++;
                found[j].first--;
            }
        if (ends[i].posted_ns < strand->open_until_ns)
            found[i].first = -1;
        if (next && ends[i].post_end_ns > next->posted_ns && ends[i].posted_ns != next->posted_ns)
            found[i].last = count;
    }
}

typedef struct {
    const gt_job *job;
    const gt_end *sends, *receives;
    int count;
    places send_places[GT_TANGLE_LIMIT], receive_places[GT_TANGLE_LIMIT];
    int send_of[GT_TANGLE_LIMIT], receive_of[GT_TANGLE_LIMIT];
} puzzle;

static bool fits(const puzzle *of, int send, int receive)
{
    places a = of->send_places[send], b = of->receive_places[receive];
    return a.first <= b.last && b.first <= a.last &&
           gt_could_pair(of->job, &of->sends[send], &of->receives[receive]);
}

/* Gives a receive the first free send that fits. If none does, it has overtaken others, and the
 * fewest of those pass their sends on. */
static void find_send(puzzle *of, int receive)
{
    int seekers[GT_TANGLE_LIMIT], wanted_by[GT_TANGLE_LIMIT], count = 0;
    for (int send = 0; send < of->count; send++)
        wanted_by[send] = UNPAIRED;
    seekers[count++] = receive;
    for (int turn = 0; turn < count; turn++)
        for (int send = 0; send < of->count; send++) {
            if (wanted_by[send] != UNPAIRED || !fits(of, send, seekers[turn]))
                continue;
            wanted_by[send] = seekers[turn];
            if (of->receive_of[send] != UNPAIRED) {
                seekers[count++] = of->receive_of[send];
                continue;
            }
            while (send != UNPAIRED) {
                int taker = wanted_by[send], given_up = of->send_of[taker];
                of->send_of[taker] = send;
                of->receive_of[send] = taker;
                send = given_up;
            }
            return;
        }
}

/* An end that reaches beyond the tangle may have changed places with one that we do not see. */
static void widen(gt_doubt *doubt, const gt_end *candidate, places own, places its, int count)
{
    doubt->earliest_ns = own.first < 0 || its.first < 0
                             ? -GT_NEVER
                             : gt_min(doubt->earliest_ns, candidate->posted_ns);
    doubt->latest_ns = own.last == count || its.last == count
                           ? GT_NEVER
                           : gt_max(doubt->latest_ns, candidate->posted_ns);
}

static gt_pair pair_of(const puzzle *of, int send, int receive)
{
    gt_pair pair = {
        &of->sends[send], &of->receives[receive], {GT_NEVER, -GT_NEVER}, {GT_NEVER, -GT_NEVER}};
    for (int other = 0; other < of->count; other++) {
        if (other == send || fits(of, other, receive))
            widen(&pair.sent, &of->sends[other], of->receive_places[receive],
                  of->send_places[other], of->count);
        if (other == receive || fits(of, send, other))
            widen(&pair.awaited, &of->receives[other], of->send_places[send],
                  of->receive_places[other], of->count);
    }
    return pair;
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

/* What comes next may yet change the later pairs, so these are undone, if enough others remain. */
static void hold_back_second_half(puzzle *of)
{
    int half = of->count / 2, early = 0;
    for (int i = 0; i < half; i++)
        early += of->send_of[i] != UNPAIRED && of->send_of[i] < half;
    for (int i = 0; i < of->count && early > half / 2; i++)
        if (of->send_of[i] != UNPAIRED && (i >= half || of->send_of[i] >= half)) {
            of->receive_of[of->send_of[i]] = UNPAIRED;
            of->send_of[i] = UNPAIRED;
        }
}

bool gt_tangle_settle(gt_tangle *tangle, const gt_matcher *matcher, const gt_end *send,
                      const gt_end *receive, bool goes_on)
{
    puzzle all; /* too large to clear for every message */
    all.job = matcher->job;
    all.sends = tangle->sends.ends;
    all.receives = tangle->receives.ends;
    all.count = (int)tangle->count;
    find_places(&tangle->sends, all.count, send, all.send_places);
    find_places(&tangle->receives, all.count, receive, all.receive_places);
    for (int i = 0; i < all.count; i++)
        all.send_of[i] = all.receive_of[i] = UNPAIRED;
    for (int i = 0; i < all.count; i++)
        find_send(&all, i);
    if (goes_on)
        hold_back_second_half(&all);
    for (int i = 0; i < all.count; i++)
        if (all.send_of[i] != UNPAIRED) {
            gt_pair pair = pair_of(&all, all.send_of[i], i);
            matcher->visit(matcher->job, matcher->traffic, &pair);
        }

    keep_unpaired(&tangle->sends, all.receive_of, all.count, goes_on);
    size_t left = keep_unpaired(&tangle->receives, all.send_of, all.count, goes_on);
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
    return left == 0;
}
