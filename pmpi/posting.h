/* What a request stands for, and how its beginning and end are recorded. */
#ifndef GT_PMPI_POSTING_H
#define GT_PMPI_POSTING_H

#include "pmpi/comm.h"

typedef struct {
    /* A GT_OP_SEND_POST, GT_OP_RECV_POST, collective, GT_OP_READ or GT_OP_WRITE. */
    gt_action action;
    gt_comm *comm;        /* if the status's source has to be translated */
    uint64_t send_serial; /* of the other half of an exchange, if that was recorded */
    int64_t began;
    int32_t partitions; /* of a send, which is posted when the last of them is ready */
    bool has_action;    /* not so for MPI_PROC_NULL */
    bool is_persistent, is_active, is_recorded, has_ended;
    bool is_exchange;
    bool is_sized;             /* a receive whose `bytes` are known beforehand */
    bool is_among_collectives; /* a file access, whose `serial` is its position there */
} gt_posting;

#define GT_NO_POSTING ((gt_posting){.has_action = false})

/* Set at the first MPI_Cancel, which may come from another thread than the one that waits. */
extern atomic_bool gt_postings_may_be_cancelled;

static inline bool gt_posting_needs_status(const gt_posting *posting)
{
    return posting->has_action &&
           (posting->action.op == GT_OP_RECV_POST || posting->action.op == GT_OP_READ);
}

/* Keeps `comm` alive for as long as the request is. */
static inline void gt_posting_hold(const gt_posting *posting)
{
    if (posting->comm)
        posting->comm->holders++;
}

static inline void gt_posting_release(const gt_posting *posting)
{
    if (posting->comm)
        gt_comm_release(posting->comm);
}

void gt_posting_begin(gt_call *call, gt_posting *posting);

/* `code` is the request's own error code. */
void gt_posting_end(gt_call *call, gt_posting *posting, const MPI_Status *status, int code);

/* Both at once, for what was complete when it was posted. */
void gt_posting_pass(gt_call *call, gt_posting *posting);

#endif
