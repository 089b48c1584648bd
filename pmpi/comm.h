/* Communicators: their members as world ranks, and ids that all members agree on without a
 * message. Any thread may call. */
#ifndef GT_PMPI_COMM_H
#define GT_PMPI_COMM_H

#include "pmpi/call.h"

typedef struct {
    uint32_t number; /* in the trace; 0 if it could not be defined */
    uint64_t id;     /* 0 if we did not see it made */
    int rank, peer_count;
    bool is_inter;
    int *peers; /* as world ranks; NULL if they are those already */
    uint64_t collectives;
    int holders; /* its handle and its requests; under gt_mpi_lock */
} gt_comm;

extern gt_comm gt_world;

/* After MPI_Init. */
void gt_comms_start(void);

gt_comm *gt_comm_find_slowly(MPI_Comm handle) __attribute__((returns_nonnull));

/* For a handle that MPI has just accepted. */
static inline gt_comm *gt_comm_find(MPI_Comm handle)
{
    return handle == MPI_COMM_WORLD ? &gt_world : gt_comm_find_slowly(handle);
}

/* Under gt_mpi_lock. */
void gt_comm_release(gt_comm *comm);

static inline int32_t gt_world_rank(const gt_comm *comm, int peer)
{
    if (peer == MPI_ANY_SOURCE)
        return GT_ANY;
    if (peer < 0 || peer >= comm->peer_count)
        return GT_NOBODY;
    return comm->peers ? comm->peers[peer] : peer;
}

void gt_comm_collective(gt_call *call, gt_comm *comm, gt_op op, int root, int64_t bytes);

/* `made`, which may be MPI_COMM_NULL, came from a collective call on `parent`. */
void gt_comm_derived(gt_call *call, MPI_Comm parent, MPI_Comm made);

/* `made` came from a call that only its own members make. */
void gt_comm_gathered(gt_call *call, MPI_Comm parent, int tag, MPI_Comm made);

#endif
