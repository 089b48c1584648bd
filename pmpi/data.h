/* How many bytes a call moves, and where they lie. Any thread may call. */
#ifndef GT_PMPI_DATA_H
#define GT_PMPI_DATA_H

#include "pmpi/call.h"

/* For a type that `call` has used. With a count of 0 it may be anything, and is not looked at. */
int64_t gt_bytes(const gt_call *call, int64_t count, MPI_Datatype type);

static inline gt_data gt_data_at(const gt_call *call, const void *buffer, int64_t bytes)
{
    return (gt_data){bytes, bytes ? gt_locate(buffer, call->end) : GT_MEMORY_UNKNOWN};
}

static inline gt_data gt_data_of(const gt_call *call, const void *buffer, int64_t count,
                                 MPI_Datatype type)
{
    return gt_data_at(call, buffer, gt_bytes(call, count, type));
}

/* What arrived, or -1 if `code` says that it was cut off. */
int64_t gt_received_bytes(const MPI_Status *status, int code);

/* The same for a read from a file, which may end early. */
int64_t gt_bytes_read(int64_t wanted, const MPI_Status *status, int code);

#endif
