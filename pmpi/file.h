/* Reads and writes through MPI-IO. All of this follows a call that MPI has accepted. */
#ifndef GT_PMPI_FILE_H
#define GT_PMPI_FILE_H

#include "pmpi/call.h"

/* A GT_OP_WRITE, or a GT_OP_READ with the status that says how much there was. */
void gt_file_access(gt_call *call, gt_op op, gt_data data, const MPI_Status *status);

void gt_file_post(gt_call *call, gt_op op, gt_data data, MPI_Request request);

#endif
