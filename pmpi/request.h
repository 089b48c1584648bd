/* The sends and receives that are in flight, by request handle. Any thread may call. */
#ifndef GT_PMPI_REQUEST_H
#define GT_PMPI_REQUEST_H

#include "pmpi/call.h"

typedef enum { GT_SENDS, GT_RECEIVES } gt_direction;

typedef struct gt_request gt_request;

/* After MPI_Init. */
void gt_requests_start_up(void);

/* A request that is now active, and a persistent one that is not yet. */
void gt_request_post(gt_call *call, MPI_Request handle, gt_direction direction, MPI_Comm comm,
                     int peer, int tag, int64_t bytes);
void gt_request_prepare(gt_call *call, MPI_Request handle, gt_direction direction, MPI_Comm comm,
                        int peer, int tag, int64_t bytes);

/* `request` was looked up before it was started, and `handle` is what it is called now. */
void gt_request_start(gt_call *call, gt_request *request, MPI_Request handle);
void gt_request_cancelling(MPI_Request handle);

/* Look requests up before the call that may complete them: after it, another thread may already
 * have been given the same handle. NULL stands for one with nothing to record. */
void gt_requests_find(int count, const MPI_Request *handles, gt_request **found);

/* Whether all of these are null or inactive, so that there is nothing to complete. */
bool gt_requests_are_idle(int count, gt_request *const *requests);

/* `code` is the request's own error code. */
void gt_request_complete(gt_call *call, gt_request *request, const MPI_Status *status, int code);

#endif
