/* The MPI calls that were open where the traces end, and whom each waits for.
 *
 * In hang/, read.c collects them, and gather.c brings them to the chief; there messages.c and
 * collectives.c judge each thing that they await, by counting what the other side has done; hang.c
 * puts that together for each call. The open calls stay out of the sorters, so no other figure
 * depends on them. */
#ifndef GT_MERGE_HANG_H
#define GT_MERGE_HANG_H

#include "merge/traffic.h"
#include "util/intern.h"

typedef GT_VECTOR(int32_t) gt_rank_vector;

/* Many calls share one, so that a large job takes no more than linear time. */
typedef struct {
    gt_rank_vector ranks;
    uint32_t text; /* in the timeline; 0 until first used */
    uint64_t hash; /* of comm_members, if it is such a set */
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
    uint32_t name;        /* as gt_entry has it */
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
    gt_share *share; /* NULL until it is gathered; till then texts are numbered in `texts` */
    gt_pool texts;
    gt_hang_rank *ranks; /* for each input */
    GT_VECTOR(gt_open_call) calls;
    GT_VECTOR(gt_open_op) ops;
    GT_VECTOR(gt_rank_set) sets;
    gt_map member_sets;  /* from a hash of comm_members */
    gt_pool names;       /* of collectives */
    gt_map name_numbers; /* in `names`, by gt_hang_name */
};

void gt_hang_free(gt_hang *hang);

/* A hash of a collective's name, the same for all its spellings. 0 for no name. */
uint32_t gt_hang_name(gt_hang *hang, const char *name);

/* What gt_extract has found out about a trace. */
typedef struct {
    const gt_comm_row *comms;
    const gt_extent *neighbours;
    bool *uses_mpi;                      /* for each thread; is used up */
    int64_t last_call_ns;                /* the start of the last that is no fold */
    bool has_lost_count, has_lost_place; /* among messages, among collectives */
} gt_trace_summary;

void gt_hang_read(gt_hang *hang, size_t input, gt_source *source, const gt_trace_summary *summary);

/* What the chief needs of the traffic: few records that come to the same as all of them. */
typedef struct {
    gt_sorter *sends, *receives, *entries;
} gt_digest;

/* The parts of gt_hang_write. All workers call the first two, and the chief gets the results; the
 * first frees `own`. */
gt_hang *gt_hang_gather(gt_hang *own, gt_share *share);
gt_digest gt_hang_digest(const gt_hang *hang, gt_traffic *traffic);
void gt_hang_judge_messages(gt_hang *hang, const gt_digest *digest);
void gt_hang_judge_collectives(gt_hang *hang, const gt_digest *digest);

enum { GT_NO_INPUT = -1 };

/* The input of that world rank, or GT_NO_INPUT. */
int64_t gt_hang_input(const gt_hang *hang, int32_t rank);

/* Whether the trace of `input` says what its rank has done up to the start of that op's call. */
bool gt_hang_reaches(const gt_hang *hang, size_t input, const gt_open_op *op);

/* Takes the ranks over, and returns the set's number. */
size_t gt_hang_set(gt_hang *hang, gt_rank_vector ranks);

/* Frees the text, and returns its number in the timeline. */
uint32_t gt_hang_note(gt_hang *hang, char *text);

/* From this position on, a collective is a start of a persistent one. */
#define GT_FIRST_PERSISTENT (INT64_C(1) << 40)

static inline bool gt_open_op_is_message(const gt_open_op *op)
{
    return op->row.op <= GT_OP_RECV_POST || op->row.op == GT_OP_PROBE;
}

static inline bool gt_open_op_has_meeting(const gt_open_op *op)
{
    return gt_op_is_collective(op->row.op) && op->comm;
}

/* These two name the meeting as a gt_entry does. */
static inline int64_t gt_open_op_comm(const gt_open_op *op)
{
    return op->row.serial == GT_FINALIZE_POSITION ? GT_FINALIZE_COMM : op->comm;
}

static inline int64_t gt_open_op_position(const gt_open_op *op)
{
    return op->row.serial == GT_FINALIZE_POSITION ? 0 : (int64_t)op->row.serial;
}

/* Whether a member made another call than the first. MPI_Start and MPI_Startall begin the same. */
static inline bool gt_entries_differ(const gt_entry *first, const gt_entry *other)
{
    return first->serial < GT_FIRST_PERSISTENT && first->name && other->name &&
           (first->name != other->name || first->root != other->root);
}

/* How many places an end takes in its channel. */
static inline int64_t gt_end_places(const gt_end *end)
{
    return end->type == GT_END_SKIPPED ? gt_clamp(end->bytes, 0, INT64_C(1) << 40)
                                       : end->type == GT_END_MESSAGE;
}

static inline bool gt_end_is_in_flight(const gt_end *end)
{
    return end->type == GT_END_MESSAGE && end->call == GT_NO_CALL && end->is_request;
}

static inline bool gt_open_op_sends(const gt_open_op *op)
{
    return op->row.op == GT_OP_SEND || op->row.op == GT_OP_SEND_POST;
}

#endif
