/* The time that the rules have claimed, by rule, range and rank. */
#ifndef GT_GTANALYZE_DIAGNOSIS_LEDGER_H
#define GT_GTANALYZE_DIAGNOSIS_LEDGER_H

#include "analysis/gtanalyze/diagnosis/choice.h"

/* On one of a rank's GPUs. */
typedef struct {
    int32_t rank;
    uint32_t gpu;
    int64_t ns, events, bytes, last_event_ns;
    gt_interval peak; /* the piece with the largest claim */
    int64_t peak_ns;
} gt_entry_of_rank;

typedef struct {
    int rule;
    uint32_t range;
    bool is_pooled;                      /* it has all the rule's ranges that are too small alone */
    GT_VECTOR(gt_entry_of_rank) entries; /* in order of rank */
    gt_deed deed;                        /* the largest */
    int64_t deed_ns;
} gt_account;

/* All zero is empty. */
typedef struct {
    GT_VECTOR(gt_account) accounts;
    gt_map places, deeds;
    gt_leaders sites; /* by rule and deed */
} gt_ledger;

typedef struct {
    int rule;
    gt_deed deed;
    int64_t ns;
    uint64_t last_claim;
    size_t account;
} gt_claimed_deed;

typedef struct {
    uint64_t key; /* of the rule and deed */
    gt_sighting seen;
} gt_claimed_site;

/* One rank's, so that each thread can keep its own. Begins as all zero but for the rank. */
typedef struct {
    int32_t rank;
    gt_ledger own;
    GT_VECTOR(gt_claimed_deed) deeds;
    GT_VECTOR(gt_claimed_site) sites;
    gt_map site_places;
    uint64_t claims;
} gt_rank_ledger;

/* The GPUs come one after another. `piece` is that of which a part is claimed, or NULL. */
void gt_rank_ledger_add(gt_rank_ledger *ledger, int rule, uint32_t gpu, const gt_claim *claim,
                        const gt_piece *piece);

/* Ranks come in order. Frees the rank's. */
void gt_ledger_absorb(gt_ledger *ledger, gt_rank_ledger *of_rank);

/* After the last claim. */
void gt_ledger_pool(gt_ledger *ledger, int64_t least_ns);

const gt_entry_of_rank *gt_largest_entry(const gt_account *account);

void gt_ledger_free(gt_ledger *ledger);

#endif
