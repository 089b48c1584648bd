#include "pmpi/comm.h"

#include "util/map.h"

#include <pthread.h>
#include <stdlib.h>

enum { WORLD_ID = 1, SELF_SEED = 2 };

gt_comm gt_world;

/* Stands in when memory runs out: its messages have no peers and stay unmatched. */
static gt_comm nameless = {.holders = 1};
static gt_map by_handle = GT_MAP_OF(gt_comm *);
static gt_map gatherings = GT_MAP_OF(uint64_t); /* how often each was made before */

static void define(gt_comm *comm, int size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint32_t defined;
    pthread_mutex_lock(&lock);
    if (gt_define(GT_RECORD_COMM, 0, (int64_t[3]){(int64_t)comm->id, size, comm->rank}, NULL))
        comm->number = ++defined;
    for (int at = 0, count = 0; comm->number && at < comm->peer_count; at += count) {
        int first = gt_world_rank(comm, at);
        int stride = at + 1 < comm->peer_count ? gt_world_rank(comm, at + 1) - first : 1;
        for (count = 1; at + count < comm->peer_count; count++)
            if (gt_world_rank(comm, at + count) != first + count * stride)
                break;
        gt_define(GT_RECORD_MEMBERS, 0, (int64_t[3]){first, stride, count}, NULL);
    }
    pthread_mutex_unlock(&lock);
}

/* The group's members as world ranks, or NULL; frees the group. */
static int *take_members(MPI_Group group, int *count)
{
    PMPI_Group_size(group, count);
    int *ranks = calloc((size_t)*count, sizeof *ranks),
        *members = calloc((size_t)*count, sizeof *members);
    if (ranks && members) {
        MPI_Group world;
        PMPI_Comm_group(MPI_COMM_WORLD, &world);
        for (int i = 0; i < *count; i++)
            ranks[i] = i;
        PMPI_Group_translate_ranks(group, *count, ranks, world, members);
        PMPI_Group_free(&world);
        for (int i = 0; i < *count; i++)
            members[i] = members[i] == MPI_UNDEFINED ? GT_NOBODY : members[i];
    } else {
        free(members);
        members = NULL;
    }
    free(ranks);
    PMPI_Group_free(&group);
    return members;
}

/* 0 if a member is unknown or from another job, whose ranks would not agree with ours. */
static uint64_t hash_members(const int *members, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        if (!members || members[i] < 0)
            return 0;
        hash = gt_mix(hash, (uint64_t)members[i]);
    }
    return hash;
}

static bool is_identity(const int *members, int count)
{
    for (int i = 0; i < count; i++)
        if (members[i] != i)
            return false;
    return true;
}

/* Fills in the peers. Returns a hash of all members, the same from both sides of an
 * intercommunicator, and their number. */
static uint64_t describe(gt_comm *comm, MPI_Comm handle, int *size)
{
    int is_inter = 0;
    MPI_Group group;
    PMPI_Comm_test_inter(handle, &is_inter);
    PMPI_Comm_rank(handle, &comm->rank);
    PMPI_Comm_group(handle, &group);
    comm->is_inter = is_inter;
    comm->peers = take_members(group, &comm->peer_count);
    uint64_t hash = hash_members(comm->peers, comm->peer_count);
    *size = comm->peer_count;
    if (is_inter) {
        free(comm->peers);
        PMPI_Comm_remote_group(handle, &group);
        comm->peers = take_members(group, &comm->peer_count);
        uint64_t remote = hash_members(comm->peers, comm->peer_count);
        hash = hash && remote ? hash + remote : 0;
        *size += comm->peer_count;
    }
    if (!comm->peers) {
        comm->peer_count = 0;
    } else if (is_identity(comm->peers, comm->peer_count)) {
        free(comm->peers);
        comm->peers = NULL;
    }
    return hash;
}

void gt_comm_release(gt_comm *comm)
{
    if (--comm->holders == 0) {
        free(comm->peers);
        free(comm);
    }
}

/* `origin` is what all members know of the communicator's making, or 0. If it is not unique,
 * repeats are told apart by counting. */
static gt_comm *adopt(MPI_Comm handle, uint64_t origin, bool is_unique)
{
    gt_comm *comm = calloc(1, sizeof *comm);
    if (!comm)
        return &nameless;
    int size = 0;
    uint64_t members = describe(comm, handle, &size);
    comm->id = origin && members ? gt_mix(origin, members) : 0;
    comm->holders = 1;

    gt_mpi_lock();
    if (comm->id && !is_unique) {
        uint64_t *repeats = gt_map_try_put(&gatherings, comm->id);
        comm->id = repeats ? gt_mix(comm->id, ++*repeats) : 0;
    }
    gt_mpi_unlock();
    define(comm, size);

    gt_mpi_lock();
    gt_comm **slot = gt_map_try_put(&by_handle, (uintptr_t)handle);
    if (slot)
        *slot = comm;
    else
        gt_comm_release(comm);
    gt_mpi_unlock();
    return slot ? comm : &nameless;
}

void gt_comms_start(void)
{
    gt_world = (gt_comm){.id = WORLD_ID, .holders = 1};
    PMPI_Comm_rank(MPI_COMM_WORLD, &gt_world.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &gt_world.peer_count);
    gt_define(GT_RECORD_RANK, 0, (int64_t[3]){gt_world.rank, gt_world.peer_count}, NULL);
    define(&gt_world, gt_world.peer_count);
    adopt(MPI_COMM_SELF, SELF_SEED, true);
}

gt_comm *gt_comm_find_slowly(MPI_Comm handle)
{
    gt_mpi_lock();
    gt_comm **slot = gt_map_get(&by_handle, (uintptr_t)handle);
    gt_comm *comm = slot ? *slot : NULL;
    gt_mpi_unlock();
    return comm ? comm : adopt(handle, 0, true);
}

/* Between the two groups of an intercommunicator, roots and sizes mean something else. */
void gt_comm_collective(gt_call *call, gt_comm *comm, gt_op op, int root, int64_t bytes)
{
    bool has_root = root != GT_NOBODY && !comm->is_inter;
    gt_call_add(call, comm->is_inter ? GT_OP_COLLECTIVE : op, comm->number, comm->collectives++,
                has_root ? gt_world_rank(comm, root) : GT_NOBODY, GT_NOBODY, bytes);
}

void gt_comm_derived(gt_call *call, MPI_Comm parent, MPI_Comm made)
{
    gt_comm *from = gt_comm_find(parent);
    gt_comm_collective(call, from, GT_OP_COLLECTIVE, GT_NOBODY, 0);
    if (made != MPI_COMM_NULL)
        adopt(made, from->id ? gt_mix(from->id, from->collectives) : 0, true);
}

void gt_comm_gathered(gt_call *call, MPI_Comm parent, int tag, MPI_Comm made)
{
    if (made == MPI_COMM_NULL)
        return;
    uint64_t from = gt_comm_find(parent)->id;
    uint64_t origin = from ? gt_mix(gt_mix(from, call->name), (uint64_t)tag) : 0;
    gt_comm_collective(call, adopt(made, origin, false), GT_OP_COLLECTIVE, GT_NOBODY, 0);
}

/* The handle is forgotten afterwards, because the callbacks that delete attributes may still use
 * it; and only if another thread has not been given it anew by then. */
static int free_comm(gt_call_id id, __typeof__(PMPI_Comm_free) *next, MPI_Comm *handle)
{
    uintptr_t key = handle ? (uintptr_t)*handle : 0;
    gt_mpi_lock();
    gt_comm **slot = gt_map_get(&by_handle, key);
    gt_comm *comm = slot ? *slot : NULL;
    gt_mpi_unlock();

    GT_UNWOUND gt_call call;
    bool is_recorded = gt_call_begin(&call, id);
    int result = next(handle);
    if (is_recorded)
        gt_call_end(&call, GT_MPI_OTHER, 0);
    if (comm && result == MPI_SUCCESS) {
        gt_mpi_lock();
        slot = gt_map_get(&by_handle, key);
        if (slot && *slot == comm)
            gt_map_remove(&by_handle, key);
        gt_comm_release(comm);
        gt_mpi_unlock();
    }
    return result;
}

int gt_wrap_Comm_free(MPI_Comm *comm)
{
    return free_comm(GT_ID_Comm_free, GT_NEXT(Comm_free), comm);
}

int gt_wrap_Comm_disconnect(MPI_Comm *comm)
{
    return free_comm(GT_ID_Comm_disconnect, GT_NEXT(Comm_disconnect), comm);
}
