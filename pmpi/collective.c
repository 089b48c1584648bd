#include "pmpi/collective.h"

#include "pmpi/await.h"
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

/* Communicator 0 has no id, so what is on it is never paired. On an intercommunicator, data passes
 * between the groups only, so no order is certain. */
static gt_action action_of(const gt_comm *comm, gt_part part, uint64_t position)
{
    return (gt_action){.serial = position,
                       .bytes = part.data.bytes,
                       .comm = has_given_up ? 0 : comm->number,
                       .peer = comm->is_inter ? GT_NOBODY : part.root,
                       .tag = part.neighbours,
                       .op = comm->is_inter ? GT_OP_COLLECTIVE : part.op,
                       .memory = part.data.memory};
}

void gt_collective_await(const gt_call *call, const gt_comm *comm, gt_op op, int root)
{
    if (!comm)
        return;
    gt_part part = {op, gt_world_rank(comm, root), GT_NOBODY, .has_sizes = false};
    gt_action action = action_of(comm, part, comm->collectives);
    gt_await(call,
             (gt_awaited){action.serial, action.comm, action.peer, action.tag, action.op, false});
}

static gt_action take_place(gt_call *call, gt_part part)
{
    gt_comm *comm = gt_on(call);
    return action_of(comm, part, comm->id ? comm->collectives++ : 0);
}

static void add_sizes(gt_call *call, gt_part part)
{
    if (part.has_sizes)
        gt_call_add(call, &(gt_action){(uint64_t)part.sizes.received, part.sizes.sent,
                                       gt_on(call)->number, part.root, GT_NOBODY, GT_OP_SIZES,
                                       GT_MEMORY_UNKNOWN});
}

uint64_t gt_collective_join(gt_call *call, gt_part part)
{
    gt_action action = take_place(call, part);
    gt_call_add(call, &action);
    add_sizes(call, part);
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
    add_sizes(call, part);
}

/* Members may start their persistent collectives in any order, so each counts its own starts,
 * from a position that the others on the communicator never reach. */
void gt_collective_prepare(gt_call *call, gt_part part, MPI_Request request)
{
    enum { START_BITS = 40 };
    gt_meet(call);
    add_sizes(call, part);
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

static int64_t block_bytes(const gt_call *call, const gt_blocks *blocks, int index)
{
    return gt_bytes(call, count_of(blocks, index),
                    blocks->types ? blocks->types[index] : blocks->type);
}

static gt_data one_block(const gt_call *call, const gt_blocks *blocks, int index)
{
    return gt_data_at(call, blocks->buffer, block_bytes(call, blocks, index));
}

int64_t gt_all_blocks(const gt_call *call, const gt_blocks *blocks, int count, const int *peers)
{
    if (!blocks->counts && !peers)
        return gt_bytes(call, blocks->count * count, blocks->type);
    /* In bytes if the types differ, and else in elements. */
    int64_t total = 0;
    for (int i = 0; i < count && total >= 0; i++) {
        int64_t block = peers && peers[i] == MPI_PROC_NULL ? 0 : count_of(blocks, i);
        block = blocks->types ? gt_bytes(call, block, blocks->types[i]) : block;
        total = block < 0 ? -1 : total + block;
    }
    return blocks->types ? total : gt_bytes(call, total, blocks->type);
}

static int64_t times(int64_t bytes, int members)
{
    int64_t product = 0;
    return bytes < 0 || __builtin_mul_overflow(bytes, members, &product) ? -1 : product;
}

static int64_t without(int64_t bytes, int64_t kept)
{
    return bytes < 0 || kept < 0 ? -1 : bytes - kept;
}

static bool is_in_place(const gt_blocks *blocks)
{
    return blocks->buffer == MPI_IN_PLACE;
}

/* A block for each peer, less this member's own if that `stays`. */
static int64_t spread(gt_call *call, const gt_blocks *blocks, bool stays)
{
    const gt_comm *comm = gt_on(call);
    return without(gt_all_blocks(call, blocks, comm->peer_count, NULL),
                   stays ? block_bytes(call, blocks, comm->rank) : 0);
}

static const gt_data no_data = {0, GT_MEMORY_UNKNOWN};

static gt_part part_of(const gt_comm *comm, gt_op op, gt_data data, gt_sizes sizes)
{
    return (gt_part){op, GT_NOBODY, GT_NOBODY, data, sizes, !comm->is_blind};
}

/* On an intercommunicator the root says MPI_ROOT, and the rest of its group MPI_PROC_NULL. */
static bool is_in_roots_group(const gt_comm *comm, int root)
{
    return comm->is_inter && (root == MPI_ROOT || root == MPI_PROC_NULL);
}

static bool is_root(const gt_comm *comm, int root)
{
    return comm->is_inter ? root == MPI_ROOT : !comm->is_blind && root == comm->rank;
}

static gt_part rooted(const gt_comm *comm, gt_op op, int root, gt_data data, gt_sizes sizes)
{
    gt_part part = part_of(comm, op, data, sizes);
    part.root = is_root(comm, root) ? gt_world.rank : gt_world_rank(comm, root);
    return part;
}

gt_part gt_barrier(void)
{
    return (gt_part){GT_OP_BARRIER, GT_NOBODY, GT_NOBODY, .has_sizes = false};
}

gt_part gt_broadcast(gt_call *call, const gt_blocks *blocks, int root)
{
    const gt_comm *comm = gt_on(call);
    bool is_idle = comm->is_inter && root == MPI_PROC_NULL;
    gt_data data = is_idle ? no_data : one_block(call, blocks, 0);
    return rooted(comm, GT_OP_FROM_ROOT, root, data,
                  (gt_sizes){is_root(comm, root) ? times(data.bytes, comm->peer_count) : 0,
                             is_in_roots_group(comm, root) ? 0 : data.bytes});
}

gt_part gt_scatter(gt_call *call, const gt_blocks *sent, const gt_blocks *received, int root)
{
    const gt_comm *comm = gt_on(call);
    bool sends = is_root(comm, root);
    bool stays = (sends || comm->is_blind) && !comm->is_inter && is_in_place(received);
    gt_data data = is_in_roots_group(comm, root)
                       ? no_data
                       : one_block(call, sends || stays ? sent : received, comm->rank);
    return rooted(comm, GT_OP_FROM_ROOT, root, data,
                  (gt_sizes){sends ? spread(call, sent, stays) : 0, stays ? 0 : data.bytes});
}

static gt_data contribution(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    return one_block(call, is_in_place(sent) ? received : sent, gt_on(call)->rank);
}

gt_part gt_gather(gt_call *call, const gt_blocks *sent, const gt_blocks *received, int root)
{
    const gt_comm *comm = gt_on(call);
    bool stays = !comm->is_inter && is_in_place(sent);
    gt_data data = is_in_roots_group(comm, root) ? no_data : contribution(call, sent, received);
    return rooted(comm, GT_OP_TO_ROOT, root, data,
                  (gt_sizes){stays ? 0 : data.bytes,
                             is_root(comm, root) ? spread(call, received, stays) : 0});
}

/* Among equal blocks within one group, as much comes as goes, and MPI need not be asked again. */
static gt_sizes exchanged(gt_call *call, int64_t sent, const gt_blocks *received, bool stays)
{
    bool is_even = !received->counts && !gt_on(call)->is_inter;
    return (gt_sizes){sent, is_even ? sent : spread(call, received, stays)};
}

gt_part gt_allgather(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    const gt_comm *comm = gt_on(call);
    bool stays = is_in_place(sent);
    gt_data data = contribution(call, sent, received);
    return part_of(comm, GT_OP_TO_ALL, data,
                   exchanged(call, times(data.bytes, comm->peer_count - stays), received, stays));
}

gt_part gt_alltoall(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    const gt_comm *comm = gt_on(call);
    bool stays = is_in_place(sent);
    const gt_blocks *blocks = stays ? received : sent;
    int64_t all = gt_all_blocks(call, blocks, comm->peer_count, NULL);
    int64_t leaving = without(all, stays ? block_bytes(call, blocks, comm->rank) : 0);
    return part_of(comm, blocks->counts ? GT_OP_COLLECTIVE : GT_OP_TO_ALL,
                   gt_data_at(call, blocks->buffer, all),
                   stays ? (gt_sizes){leaving, leaving} : exchanged(call, all, received, false));
}

gt_part gt_reduce_scatter(gt_call *call, const gt_blocks *sent, const gt_blocks *received)
{
    const gt_comm *comm = gt_on(call);
    bool stays = is_in_place(sent);
    int64_t all = gt_all_blocks(call, sent, comm->local_count, NULL);
    int64_t own = block_bytes(call, sent, comm->rank);
    return part_of(comm, sent->counts ? GT_OP_COLLECTIVE : GT_OP_TO_ALL,
                   gt_data_at(call, (stays ? received : sent)->buffer, all),
                   (gt_sizes){without(all, stays ? own : 0), times(own, comm->peer_count - stays)});
}

gt_part gt_scan(gt_call *call, const gt_blocks *sent, const gt_blocks *received, bool is_exclusive)
{
    const gt_comm *comm = gt_on(call);
    bool to_self = !is_exclusive && !is_in_place(sent);
    gt_data data = contribution(call, sent, received);
    return part_of(comm, GT_OP_SCAN, data,
                   (gt_sizes){times(data.bytes, comm->peer_count - comm->rank - 1 + to_self),
                              times(data.bytes, comm->rank + to_self)});
}
