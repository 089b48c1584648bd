/* The MPI calls that were open where the traces end, and whom each waits for.
 *
 * hang_read.c collects them; hang_messages.c and hang_collectives.c judge each thing that they
 * await, by counting what the other side has done; hang.c puts that together for each call. The
 * open calls stay out of the sorters, so no other figure depends on them. */
#ifndef GT_MERGE_HANG_H
#define GT_MERGE_HANG_H

#include "merge/traffic.h"
#include "util/intern.h"

typedef GT_VECTOR(int32_t) gt_rank_vector;

/* Many calls share one, so that a large job takes no more than linear time. */
typedef struct {
    gt_rank_vector ranks;
    uint32_t text; /* in the timeline; 0 until first used */
} gt_rank_set;

/* As in gt_blocked_row. Set 0 is empty. */
typedef struct {
    gt_blocked_state state;
    size_t set;
    uint32_t note;
    bool needs_all, is_certain;
} gt_verdict;

/* A row of open_ops. */
typedef struct {
    gt_open_op_row row;
    size_t input, call;
    int64_t comm;   /* the id; 0 if unknown */
    size_t members; /* a set in the communicator's order; only for wildcards and collectives */
    bool has_all_members;
    uint32_t label;       /* of the communicator, in the timeline */
    gt_extent neighbours; /* in its input's list */
    /* Of a request for a message, if its posting was recorded: as in gt_end. */
    bool has_posting;
    int64_t posted_ns, order, bytes;
    gt_verdict verdict;
    bool may_be_moving; /* both sides have posted, and neither is known to be done */
} gt_open_op;

typedef struct {
    gt_open_call_row row; /* `name` is the timeline's */
    uint16_t name;        /* as gt_entry has it */
    size_t input;
    gt_extent ops;
} gt_open_call;

/* How far a trace can be relied on to show that something has not been done. */
typedef struct {
    gt_extent calls, ops;
    int64_t blind_until_ns; /* the end of the last time with calls unrecorded, or -GT_NEVER */
    bool has_counts;        /* every message so far was recorded or counted */
    bool has_others;        /* see gt_blocked_row */
} gt_hang_rank;

struct gt_hang {
    const gt_job *job;
    gt_sink *sink;
    gt_hang_rank *ranks; /* for each input */
    GT_VECTOR(gt_open_call) calls;
    GT_VECTOR(gt_open_op) ops;
    GT_VECTOR(gt_rank_set) sets;
    gt_map member_sets; /* from a hash of comm_members */
    gt_pool names;      /* of collectives */
};

gt_hang *gt_hang_create(const gt_job *job, gt_sink *sink);

/* A number for a collective's name that is the same in all traces, and for all its spellings. */
uint16_t gt_hang_name(gt_hang *hang, const char *name);

/* What gt_extract has found out about a trace. */
typedef struct {
    const gt_comm_row *comms;
    const gt_extent *neighbours;
    bool *uses_mpi;                      /* for each thread; is used up */
    int64_t last_call_ns;                /* the start of the last that is no fold */
    bool has_lost_count, has_lost_place; /* among messages, among collectives */
} gt_trace_summary;

void gt_hang_read(gt_hang *hang, size_t input, gt_source *source, const gt_trace_summary *summary);

/* The parts of gt_hang_write. */
void gt_hang_judge_messages(gt_hang *hang, gt_traffic *traffic);
void gt_hang_judge_collectives(gt_hang *hang, gt_traffic *traffic);

enum { GT_NO_INPUT = -1 };

/* The input of that world rank, or GT_NO_INPUT. */
int64_t gt_hang_input(const gt_hang *hang, int32_t rank);

/* Whether the trace of `input` says what its rank has done up to the start of that op's call. */
bool gt_hang_reaches(const gt_hang *hang, size_t input, const gt_open_op *op);

/* Takes the ranks over, and returns the set's number. */
size_t gt_hang_set(gt_hang *hang, gt_rank_vector ranks);

/* Frees the text, and returns its number in the timeline. */
uint32_t gt_hang_note(const gt_hang *hang, char *text);

static inline bool gt_open_op_sends(const gt_open_op *op)
{
    return op->row.op == GT_OP_SEND || op->row.op == GT_OP_SEND_POST;
}

#endif
