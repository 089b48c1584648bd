/* Partitioned messages. Any thread may call.
 *
 * MPI pairs such a send and receive once, in the order in which they were made, so each pair is
 * given a communicator of its own. A send counts as posted when its last partition is ready. */
#ifndef GT_PMPI_PARTITION_H
#define GT_PMPI_PARTITION_H

#include "pmpi/request.h"

void gt_partitions_prepare(gt_call *call, gt_posting send, int partitions, MPI_Request handle);
void gt_partitions_expect(gt_call *call, gt_posting receive, gt_data whole, MPI_Request handle);

typedef struct {
    gt_request *request; /* NULL if it is not an active partitioned send */
    int64_t partitions;
    bool is_last;
    gt_action action;
} gt_readying;

/* Before the real call, after which another thread may complete the request; and after it. */
gt_readying gt_partitions_readying(MPI_Request handle, int64_t partitions);
void gt_partitions_readied(gt_call *call, const gt_readying *ready, int code);

#endif
