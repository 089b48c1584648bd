#include "pmpi/message.h"

static void add_found(gt_call *call, gt_op op, const void *buffer, const MPI_Status *status,
                      int code)
{
    gt_posting found = gt_incoming(call, status->MPI_SOURCE, status->MPI_TAG, buffer);
    if (!found.has_action)
        return;
    found.action.op = op;
    found.action.bytes = gt_received_bytes(status, code);
    gt_message_add(call, &found.action);
}

void gt_received(gt_call *call, const void *buffer, const MPI_Status *status, int code)
{
    add_found(call, GT_OP_RECV, buffer, status, code);
}

void gt_probed(gt_call *call, const MPI_Status *status)
{
    add_found(call, GT_OP_PROBE, NULL, status, MPI_SUCCESS);
}

/* Since when this thread's probes have been failing, by a hash of their arguments. */
static __thread int64_t failing_since[128];
static atomic_bool has_probed;

static int64_t *place_of(const gt_call *call, int source, int tag)
{
    uint64_t hash = gt_mix(GT_KEY(call->handle), (uint64_t)source << 32 | (uint32_t)tag);
    return &failing_since[hash % (sizeof failing_since / sizeof *failing_since)];
}

void gt_probing(const gt_call *call, int source, int tag)
{
    int64_t *since = place_of(call, source, tag);
    *since = *since ? *since : call->start;
    if (!has_probed)
        has_probed = true;
}

void gt_probes_end(gt_call *call, int source, int tag)
{
    if (!has_probed)
        return;
    int64_t *since = place_of(call, source, tag);
    gt_call_add_polled(call, *since);
    *since = 0;
}
