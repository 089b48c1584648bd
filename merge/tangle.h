/* Pairs the messages of one channel whose order is open, because threads were posting at once.
 *
 * MPI orders two postings only if one call returned before the other began. A tangle is a run of
 * sends and as many receives in which such overlaps link each place to the next. Nearly always it
 * is one message. */
#ifndef GT_MERGE_TANGLE_H
#define GT_MERGE_TANGLE_H

#include "merge/match.h"

enum { GT_TANGLE_LIMIT = 256 };

typedef struct {
    gt_end ends[GT_TANGLE_LIMIT]; /* in order of posting */
    int64_t open_until_ns;        /* an end that was settled earlier was being posted till then */
} gt_strand;

typedef struct {
    gt_strand sends, receives;
    size_t count;
} gt_tangle;

/* Empties it, for a new channel. */
void gt_tangle_reset(gt_tangle *tangle);

/* Whether either of the next ends may really have come before one in the tangle. */
bool gt_tangle_reaches(const gt_tangle *tangle, const gt_end *send, const gt_end *receive);

/* Only below GT_TANGLE_LIMIT. */
void gt_tangle_add(gt_tangle *tangle, const gt_end *send, const gt_end *receive);

/* Visits the pairs. The next ends, which may be NULL, show what is open towards later messages;
 * with `goes_on` they will be added, and the later ends stay for them. False if ends
 * of a tangle that was seen whole found no partner, which shows that the channel's count is off. */
bool gt_tangle_settle(gt_tangle *tangle, const gt_matcher *matcher, const gt_end *send,
                      const gt_end *receive, bool goes_on);

/* Whether that receive could have taken that send, going by sizes and times. */
bool gt_could_pair(const gt_job *job, const gt_end *send, const gt_end *receive);

#endif
