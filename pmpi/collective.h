/* Collectives: a member's part in one, and its place in the order of its communicator.
 * All of this but gt_collective_await follows a call that MPI has accepted. */
#ifndef GT_PMPI_COLLECTIVE_H
#define GT_PMPI_COLLECTIVE_H

#include "pmpi/comm.h"
#include "pmpi/data.h"

/* Bytes, as if each block went straight to every member that needs it, this one included unless
 * the block stays in place; -1 if unknown. Nsight Systems counts the same way. */
typedef struct {
    int64_t sent, received;
} gt_sizes;

typedef struct {
    gt_op op;
    int32_t root, neighbours; /* GT_NOBODY where there are none */
    gt_data data;
    gt_sizes sizes;
    bool has_sizes;
} gt_part;

/* The members meet, with no data of the program's. */
#define GT_MEETING ((gt_part){GT_OP_COLLECTIVE, GT_NOBODY, GT_NOBODY, .has_sizes = false})

/* Before a blocking collective; see await.h. `root` is MPI_PROC_NULL if it has none. */
void gt_collective_await(const gt_call *call, const gt_comm *comm, gt_op op, int root);

/* A blocking collective, a non-blocking one, and the making of a persistent one. The first
 * returns its position. */
uint64_t gt_collective_join(gt_call *call, gt_part part);
void gt_collective_post(gt_call *call, gt_part part, MPI_Request request);
void gt_collective_prepare(gt_call *call, gt_part part, MPI_Request request);
void gt_collective_failed(gt_call *call, int code);

/* Joins a GT_MEETING. */
void gt_meet(gt_call *call);

/* This process no longer knows its place on some communicator, so it takes none from now on. */
void gt_collectives_give_up(void);

/* Stands for the collective that was last counted on `comm`; 0 if that is not certain. */
uint64_t gt_collective_origin(const gt_comm *comm);

/* One side of a collective: a block for each peer, all alike unless listed. Where MPI ignores a
 * side on this member, nothing in it is looked at. */
typedef struct {
    const void *buffer;
    int64_t count;
    const void *counts; /* of int, or with `is_large` of MPI_Count */
    bool is_large;
    MPI_Datatype type;
    const MPI_Datatype *types;
} gt_blocks;

/* The bytes of the first `count` blocks, less those whose entry in `peers`, if given, is
 * MPI_PROC_NULL. */
int64_t gt_all_blocks(const gt_call *call, const gt_blocks *blocks, int count, const int *peers);

/* The `data` is what this member contributes, or from a root, what it receives. */
gt_part gt_barrier(void);
gt_part gt_broadcast(gt_call *call, const gt_blocks *blocks, int root);
gt_part gt_scatter(gt_call *call, const gt_blocks *sent, const gt_blocks *received, int root);
gt_part gt_gather(gt_call *call, const gt_blocks *sent, const gt_blocks *received, int root);
gt_part gt_allgather(gt_call *call, const gt_blocks *sent, const gt_blocks *received);
gt_part gt_alltoall(gt_call *call, const gt_blocks *sent, const gt_blocks *received);
gt_part gt_reduce_scatter(gt_call *call, const gt_blocks *sent, const gt_blocks *received);
gt_part gt_scan(gt_call *call, const gt_blocks *sent, const gt_blocks *received, bool is_exclusive);

#endif
