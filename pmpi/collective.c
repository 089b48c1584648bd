#include "pmpi/collective.h"

#include "pmpi/request.h"

static atomic_bool has_given_up;

void gt_collectives_give_up(void)
{
    has_given_up = true;
}

uint64_t gt_collective_origin(const gt_comm *comm)
{
    return has_given_up ? 0 : gt_comm_origin(comm, comm->collectives);
}

/* Communicator 0 has no id, so what is on it is never paired. */
static gt_action action_of(const gt_comm *comm, gt_part part, uint64_t position)
{
    return (gt_action){.serial = position,
                       .bytes = part.data.bytes,
                       .comm = has_given_up ? 0 : comm->number,
                       .peer = part.root,
                       .tag = part.neighbours,
                       .op = part.op,
                       .memory = part.data.memory};
}

static gt_action take_place(gt_call *call, gt_part part)
{
    gt_comm *comm = gt_on(call);
    return action_of(comm, part, comm->id ? comm->collectives++ : 0);
}

uint64_t gt_collective_join(gt_call *call, gt_part part)
{
    gt_action action = take_place(call, part);
    gt_call_add(call, &action);
    return action.serial;
}

void gt_meet(gt_call *call)
{
    gt_collective_join(call, GT_MEETING);
}

void gt_collective_post(gt_call *call, gt_part part, MPI_Request request)
{
    gt_request_post(call, (gt_posting){.action = take_place(call, part), .has_action = true},
                    request);
}

/* Members may start their persistent collectives in any order, so each counts its own starts,
 * from a position that the others on the communicator never reach. */
void gt_collective_prepare(gt_call *call, gt_part part, MPI_Request request)
{
    enum { START_BITS = 40 };
    gt_meet(call);
    gt_comm *comm = gt_on(call);
    gt_action action = action_of(comm, part, ++comm->persistent_collectives << START_BITS);
    gt_request_prepare((gt_posting){.action = action, .has_action = true}, request);
}

/* A member whose arguments were refused has not met the others. One that failed later has, and
 * they may have noticed nothing. */
void gt_collective_failed(gt_call *call, int code)
{
    switch (gt_error_class(code)) {
    case MPI_ERR_ARG:
    case MPI_ERR_BUFFER:
    case MPI_ERR_COMM:
    case MPI_ERR_COUNT:
    case MPI_ERR_DIMS:
    case MPI_ERR_FILE:
    case MPI_ERR_GROUP:
    case MPI_ERR_INFO:
    case MPI_ERR_OP:
    case MPI_ERR_RANK:
    case MPI_ERR_ROOT:
    case MPI_ERR_TOPOLOGY:
    case MPI_ERR_TYPE:
    case MPI_ERR_WIN:
        break;
    default:
        if (call->on)
            gt_meet(call);
    }
}

static int64_t count_of(const gt_blocks *blocks, int index)
{
    return !blocks->counts    ? blocks->count
           : blocks->is_large ? ((const MPI_Count *)blocks->counts)[index]
                              : ((const int *)blocks->counts)[index];
}

static gt_data one_block(const gt_call *call, const gt_blocks *blocks, int index)
{
    return gt_data_of(call, blocks->buffer, count_of(blocks, index), blocks->type);
}

gt_data gt_all_blocks(const gt_call *call, const gt_blocks *blocks, int count, const int *targets)
{
    if (!blocks->counts && !targets)
        return gt_data_of(call, blocks->buffer, blocks->count * count, blocks->type);
    /* In bytes if the types differ, and else in elements. */
    int64_t total = 0;
    for (int i = 0; i < count && total >= 0; i++) {
        int64_t block = targets && targets[i] == MPI_PROC_NULL ? 0 : count_of(blocks, i);
        block = blocks->types ? gt_bytes(call, block, blocks->types[i]) : block;
        total = block < 0 ? -1 : total + block;
    }
    return blocks->types ? gt_data_at(call, blocks->buffer, total)
                         : gt_data_of(call, blocks->buffer, total, blocks->type);
}

static const gt_data no_data = {0, GT_MEMORY_UNKNOWN};

/* On an intercommunicator, data passes between the groups only, so no order is certain. */
static gt_part part_of(const gt_comm *comm, gt_op op, int32_t root, gt_data data)
{
    return comm->is_inter ? (gt_part){GT_OP_COLLECTIVE, GT_NOBODY, GT_NOBODY, data}
                          : (gt_part){op, root, GT_NOBODY, data};
}

/* There the root says MPI_ROOT, and the rest of its group MPI_PROC_NULL. */
static bool is_in_roots_group(const gt_comm *comm, int root)
{
    return comm->is_inter && (root == MPI_ROOT || root == MPI_PROC_NULL);
}

gt_part gt_barrier(gt_call *call)
{
    return part_of(gt_on(call), GT_OP_BARRIER, GT_NOBODY, no_data);
}

gt_part gt_broadcast(gt_call *call, const gt_blocks *blocks, int root)
{
    const gt_comm *comm = gt_on(call);
    bool is_idle = comm->is_inter && root == MPI_PROC_NULL;
    return part_of(comm, GT_OP_FROM_ROOT, gt_world_rank(comm, root),
                   is_idle ? no_data : one_block(call, blocks, 0));
}

gt_part gt_scatter(gt_call *call, const gt_blocks *sent, const gt_blocks *received, int root)
{
    const gt_comm *comm = gt_on(call);
    bool is_root = !comm->is_inter && comm->rank == root;
    return part_of(comm, GT_OP_FROM_ROOT, gt_world_rank(comm, root),
                   is_in_roots_group(comm, root)
                       ? no_data
                       : one_block(call, is_root ? sent : received, comm->rank));
}

static gt_data contribution(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    return one_block(call, sent->buffer == MPI_IN_PLACE ? received : sent, gt_on(call)->rank);
}

gt_part gt_gather(gt_call *call, const gt_blocks *sent, const gt_blocks *received, int root)
{
    const gt_comm *comm = gt_on(call);
    return part_of(comm, GT_OP_TO_ROOT, gt_world_rank(comm, root),
                   is_in_roots_group(comm, root) ? no_data : contribution(call, sent, received));
}

gt_part gt_allgather(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    return part_of(gt_on(call), GT_OP_TO_ALL, GT_NOBODY, contribution(call, sent, received));
}

gt_part gt_alltoall(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    const gt_comm *comm = gt_on(call);
    const gt_blocks *blocks = sent->buffer == MPI_IN_PLACE ? received : sent;
    return part_of(comm, blocks->counts ? GT_OP_COLLECTIVE : GT_OP_TO_ALL, GT_NOBODY,
                   gt_all_blocks(call, blocks, comm->peer_count, NULL));
}

gt_part gt_reduce_scatter(gt_call *call, const gt_blocks *blocks)
{
    const gt_comm *comm = gt_on(call);
    return part_of(comm, blocks->counts ? GT_OP_COLLECTIVE : GT_OP_TO_ALL, GT_NOBODY,
                   gt_all_blocks(call, blocks, comm->local_count, NULL));
}

gt_part gt_scan(gt_call *call, const gt_blocks *sent)
{
    return part_of(gt_on(call), GT_OP_SCAN, GT_NOBODY, one_block(call, sent, 0));
}
