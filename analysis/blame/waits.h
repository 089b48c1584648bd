/* A rank's waits, and how much of each counts in the reports' figures. */
#ifndef GT_ANALYSIS_BLAME_WAITS_H
#define GT_ANALYSIS_BLAME_WAITS_H

#include "analysis/blame/blame.h"

typedef struct {
    const gt_query *query;
    gt_interval stretches[GT_MOST_STRETCHES]; /* all different */
    size_t stretch_count;
    bool has_sites; /* they are wanted, and some rank has them */
    gt_shelf *shelf;
} gt_blame_scope;

/* `stretch_count` if it is not there. */
static inline size_t gt_find_stretch(const gt_blame_scope *scope, gt_interval stretch)
{
    size_t at = 0;
    while (at < scope->stretch_count && (scope->stretches[at].from_ns != stretch.from_ns ||
                                         scope->stretches[at].to_ns != stretch.to_ns))
        at++;
    return at;
}

/* At the time when its partner arrived. Ranks are places in the query's list. */
typedef struct {
    int64_t time_ns, start_ns, wait_ns;
    uint32_t rank, lane, late;
    uint8_t origin;
    bool is_collective;
    uint8_t counts_in; /* a bit for each stretch in which it has a charge */
} gt_wait;

/* What of a wait counts in a stretch. */
typedef struct {
    int64_t mpi_wait_ns, idle_in_wait_ns, comm_wait_ns, held_ns;
} gt_charge;

static inline void gt_charge_add(gt_charge *sum, const gt_charge *more)
{
    sum->mpi_wait_ns += more->mpi_wait_ns;
    sum->idle_in_wait_ns += more->idle_in_wait_ns;
    sum->comm_wait_ns += more->comm_wait_ns;
    sum->held_ns += more->held_ns;
}

typedef struct {
    gt_tape waits; /* in order of time, and then of lane */
    gt_tape charges[GT_MOST_STRETCHES];
    uint64_t count;
} gt_wait_tapes;

void gt_wait_tapes_free(gt_wait_tapes *tapes);

/* Moves on from `wait`, which begins as all zero but for its rank. False after the last. */
bool gt_next_wait(gt_reel *waits, gt_wait *wait);

void gt_put_charge(gt_tape *tape, gt_charge charge);
gt_charge gt_next_charge(gt_reel *charges);

/* Gathers the parts of one rank's waits, which come in any order. */
typedef struct gt_wait_reader gt_wait_reader;

gt_wait_reader *gt_wait_reader_open(const gt_blame_scope *scope, const gt_rank_row *rank);

/* Is told when a lane begins to communicate, after another one did. */
typedef void gt_arrival_visitor(void *context, bool on_gpu, uint64_t lane, int64_t time_ns);

/* All but the lengths of the kernels' waits. */
void gt_read_waits(gt_wait_reader *reader, gt_arrival_visitor *arrive, void *context);

/* Adds to the wait of the kernel that the piece is spent in. */
void gt_add_gpu_wait(gt_wait_reader *reader, const gt_piece *piece);

gt_wait_tapes gt_wait_reader_close(gt_wait_reader *reader);

#endif
