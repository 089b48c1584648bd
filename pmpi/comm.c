#include "pmpi/comm.h"

#include "pmpi/collective.h"
#include "pmpi/handles.h"
#include "util/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { WORLD_ID = 1, SELF_SEED, TEXT_SEED };

gt_comm gt_world;

/* Stands in for an unknown window or file, and when memory runs out. */
static gt_comm nameless = {.is_blind = true};

typedef struct {
    gt_handle handle;
    gt_comm *_Atomic comm;
} entry;

static gt_handles by_key;

/* Guards the order of definitions, and `repeats`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gt_map repeats = GT_MAP_OF(uint64_t);

static void define(gt_comm *comm, gt_comm_kind kind)
{
    static uint32_t defined;
    int size = comm->local_count + (comm->is_inter ? comm->peer_count : 0);
    pthread_mutex_lock(&lock);
    if (gt_define(GT_RECORD_COMM, kind, (int64_t[3]){(int64_t)comm->id, size, comm->rank}, NULL))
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

uint32_t gt_comm_define_pair(uint64_t id)
{
    gt_comm pair = {.id = id, .local_count = 2, .rank = -1};
    define(&pair, GT_COMM_PARTITIONED);
    return pair.number;
}

void gt_comm_name(const gt_comm *comm, const char *name)
{
    if (comm && comm->number)
        gt_define(GT_RECORD_COMM_NAME, comm->number, (int64_t[3]){0}, name);
}

uint64_t gt_comm_origin(const gt_comm *parent, uint64_t detail)
{
    return parent->id ? gt_mix(parent->id, detail) : 0;
}

uint64_t gt_text_origin(const char *text)
{
    uint64_t hash = TEXT_SEED;
    for (; *text; text++)
        hash = gt_mix(hash, (unsigned char)*text);
    return hash;
}

uint64_t gt_next_id(uint64_t origin, uint64_t counter)
{
    pthread_mutex_lock(&lock);
    uint64_t *count = origin ? gt_map_try_put(&repeats, gt_mix(origin, counter)) : NULL;
    uint64_t id = count ? gt_mix(origin, ++*count) : 0;
    pthread_mutex_unlock(&lock);
    return id;
}

/* 0 if a member is unknown or from another job, whose ranks would not agree with ours. */
static uint64_t hash_members(gt_ranks members)
{
    uint64_t hash = 0;
    for (int i = 0; i < members.count; i++) {
        if (!members.ranks || members.ranks[i] < 0)
            return 0;
        hash = gt_mix(hash, (uint64_t)members.ranks[i]);
    }
    return hash;
}

static bool is_identity(gt_ranks members)
{
    for (int i = 0; i < members.count; i++)
        if (members.ranks[i] != i)
            return false;
    return true;
}

static gt_ranks members_of(MPI_Comm handle, __typeof__(PMPI_Comm_group) *get_group)
{
    MPI_Group group;
    get_group(handle, &group);
    gt_ranks members = gt_world_ranks(group);
    gt_mpi.Group_free(&group);
    return members;
}

/* Returns a hash of all members, the same from both sides of an intercommunicator. */
static uint64_t describe(gt_comm *comm, MPI_Comm handle)
{
    int is_inter = 0;
    gt_mpi.Comm_test_inter(handle, &is_inter);
    gt_mpi.Comm_rank(handle, &comm->rank);
    comm->is_inter = is_inter;
    gt_ranks peers = members_of(handle, gt_mpi.Comm_group);
    uint64_t hash = hash_members(peers);
    comm->local_count = peers.count;
    if (is_inter) {
        free(peers.ranks);
        peers = members_of(handle, gt_mpi.Comm_remote_group);
        uint64_t remote = hash_members(peers);
        hash = hash && remote ? hash + remote : 0;
    }
    comm->peer_count = peers.count;
    comm->is_blind = !peers.ranks;
    if (peers.ranks && is_identity(peers))
        free(peers.ranks);
    else
        comm->peers = peers.ranks;
    return hash;
}

void gt_comm_release(gt_comm *comm)
{
    if (--comm->holders > 0 || comm == &nameless)
        return;
    free(comm->peers);
    free(comm->outward.ranks);
    free(comm->origins.ranks);
    free(comm->targets.ranks);
    free(comm);
}

/* What the key stood for before was freed where we did not see it. */
static gt_comm *enter(gt_comm *comm, uint64_t key, gt_comm_kind kind)
{
    entry *place = gt_handles_add(&by_key, key, sizeof *place);
    if (comm) {
        comm->holders = 1;
        define(comm, kind);
    }
    if (place)
        place->comm = comm;
    else if (comm)
        gt_comm_release(comm);
    return place && comm ? comm : &nameless;
}

/* If `origin` is not unique, repeats are told apart by counting. */
static gt_comm *adopt(MPI_Comm handle, uint64_t origin, bool is_unique)
{
    gt_comm *comm = calloc(1, sizeof *comm);
    uint64_t members = comm ? describe(comm, handle) : 0;
    if (origin && members)
        comm->id = is_unique ? gt_mix(origin, members) : gt_next_id(gt_mix(origin, members), 0);
    return enter(comm, gt_comm_key(handle), GT_COMM_PLAIN);
}

bool gt_comms_start(void)
{
    gt_world = (gt_comm){.id = WORLD_ID, .holders = 1};
    if (!gt_world_place(&gt_world.rank, &gt_world.peer_count))
        return false;
    gt_world.local_count = gt_world.peer_count;
    gt_define(GT_RECORD_RANK, 0, (int64_t[3]){gt_world.rank, gt_world.peer_count}, NULL);
    define(&gt_world, GT_COMM_PLAIN);
    gt_comm_name(&gt_world, "MPI_COMM_WORLD");
    return true;
}

void gt_comms_add_self(void)
{
    gt_comm_name(adopt(MPI_COMM_SELF, SELF_SEED, true), "MPI_COMM_SELF");
}

static gt_comm *find(uint64_t key)
{
    entry *place = gt_handles_find(&by_key, key);
    return place ? place->comm : NULL;
}

static void work_on(gt_call *call, gt_comm *comm)
{
    if (call->holds)
        gt_comm_release(call->on);
    call->on = comm;
    call->holds = comm && gt_mpi_threaded;
    if (call->holds)
        comm->holders++;
}

void gt_on_key(gt_call *call, uint64_t key)
{
    work_on(call, find(key));
}

gt_comm *gt_on_slowly(gt_call *call)
{
    work_on(call, call->is_on_comm ? adopt(call->handle, 0, true) : &nameless);
    return call->on;
}

void gt_comm_derived(const gt_comm *parent, MPI_Comm made)
{
    if (made != MPI_COMM_NULL)
        adopt(made, gt_collective_origin(parent), true);
}

gt_comm *gt_comm_copied(const gt_comm *parent, uint64_t key, gt_comm_kind kind)
{
    size_t size = parent->peers ? (size_t)parent->peer_count * sizeof *parent->peers : 0;
    gt_comm *comm = malloc(sizeof *comm);
    if (comm) {
        int *peers = size ? malloc(size) : NULL;
        *comm = (gt_comm){.id = gt_collective_origin(parent),
                          .rank = parent->rank,
                          .local_count = parent->local_count,
                          .is_inter = parent->is_inter,
                          .peer_count = parent->peer_count,
                          .peers = peers ? memcpy(peers, parent->peers, size) : NULL,
                          .is_blind = parent->is_blind || (size && !peers)};
    }
    return enter(comm, key, kind);
}

bool gt_comm_gathered(gt_call *call, uint64_t origin, MPI_Comm made)
{
    if (made != MPI_COMM_NULL)
        work_on(call, adopt(made, origin ? gt_mix(origin, call->name) : 0, false));
    return made != MPI_COMM_NULL;
}

/* The two sides share nothing but their members, and so go by the order of such calls. Where two
 * threads are in one at once, the ranks may not agree on it. */
int gt_wrap_MPI_Intercomm_create(MPI_Comm comm, int leader, MPI_Comm bridge, int far_leader,
                                 int tag, MPI_Comm *made)
{
    static _Atomic uint64_t begun, ended;
    __auto_type next = GT_NEXT(MPI_Intercomm_create);
    GT_UNWOUND gt_call call;
    if (!gt_call_begin(&call, GT_ID_MPI_Intercomm_create))
        return next(comm, leader, bridge, far_leader, tag, made);
    uint64_t place = begun++;
    bool is_alone = place == ended;
    int result = next(comm, leader, bridge, far_leader, tag, made);
    gt_call_end(&call, GT_MPI_OTHER, 1);
    is_alone = !gt_mpi_threaded || (is_alone && begun == place + 1);
    if (result == MPI_SUCCESS && gt_comm_gathered(&call, WORLD_ID, *made)) {
        if (!is_alone)
            work_on(&call, adopt(*made, 0, true));
        gt_meet(&call);
    }
    ended++;
    return result;
}

/* One call that frees a communicator, window or file. */
typedef struct {
    gt_call call;
    bool is_recorded;
    entry *place;
    gt_comm *comm;
} freeing;

/* Also within another call, such as a callback that deletes an attribute. */
GT_INLINE void begin_free(freeing *state, gt_call_id id, uint64_t key, bool members_meet)
{
    state->is_recorded = gt_call_begin(&state->call, id);
    state->place = gt_handles_find(&by_key, key);
    state->comm = state->place ? state->place->comm : NULL;
    if (state->is_recorded && members_meet)
        gt_collective_await(&state->call, state->comm, GT_OP_COLLECTIVE, MPI_PROC_NULL);
}

/* The handle is forgotten afterwards, because those callbacks may still use it; and only if
 * another thread has not been given it anew by then. */
static int end_free(freeing *state, gt_mpi_kind kind, bool members_meet, int result)
{
    if (state->is_recorded)
        gt_call_end(&state->call, kind, 1);
    if (result != MPI_SUCCESS)
        return result;
    state->call.on = state->comm;
    if (state->is_recorded && members_meet)
        gt_meet(&state->call);
    if (state->comm) {
        atomic_compare_exchange_strong(&state->place->comm, &(gt_comm *){state->comm}, NULL);
        gt_comm_release(state->comm);
    }
    return result;
}

#define FREE(name, type, key_of, kind, members_meet)                                               \
    int gt_wrap_##name(type *handle) /* NOLINT(bugprone-macro-parentheses): it is a type */        \
    {                                                                                              \
        __auto_type next = GT_NEXT(name);                                                          \
        GT_UNWOUND freeing state;                                                                  \
        begin_free(&state, GT_ID(name), handle ? key_of(*handle) : 0, members_meet);               \
        return end_free(&state, kind, members_meet, next(handle));                                 \
    }
FREE(MPI_Comm_free, MPI_Comm, gt_comm_key, GT_MPI_OTHER, false)
FREE(MPI_Comm_disconnect, MPI_Comm, gt_comm_key, GT_MPI_OTHER, true)
FREE(MPI_Win_free, MPI_Win, gt_window_key, GT_MPI_OTHER, true)
FREE(MPI_File_close, MPI_File, gt_file_key, GT_MPI_IO, true)

int gt_wrap_MPI_Comm_set_name(MPI_Comm comm, const char *name)
{
    int result = GT_NEXT(MPI_Comm_set_name)(comm, name);
    if (result == MPI_SUCCESS)
        gt_comm_name(comm == MPI_COMM_WORLD ? &gt_world : find(gt_comm_key(comm)), name);
    return result;
}

int gt_wrap_MPI_Win_set_name(MPI_Win window, const char *name)
{
    int result = GT_NEXT(MPI_Win_set_name)(window, name);
    if (result == MPI_SUCCESS)
        gt_comm_name(find(gt_window_key(window)), name);
    return result;
}
