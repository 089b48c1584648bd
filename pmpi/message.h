/* Blocking sends, receives and probes. */
#ifndef GT_PMPI_MESSAGE_H
#define GT_PMPI_MESSAGE_H

#include "pmpi/call.h"

void gt_sent(gt_call *call, MPI_Comm handle, int dest, int tag, int64_t bytes);

/* Whether a receive that ended with this code took a message: a truncated one did. */
bool gt_took_message(int code);

/* What arrived, or -1 if `code` says that it was cut off. */
int64_t gt_received_bytes(const MPI_Status *status, int code);

#endif
