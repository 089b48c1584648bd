#include "pmpi/world.h"

#include "trace/model.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_bool has_comm_world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Session sessions[64]; /* any one of them will do */
static size_t session_count;

void gt_world_began(void)
{
    has_comm_world = true;
}

void gt_world_ended(void)
{
    has_comm_world = false;
}

void gt_session_began(MPI_Session session)
{
    pthread_mutex_lock(&lock);
    if (session_count < sizeof sessions / sizeof(MPI_Session))
        sessions[session_count++] = session;
    pthread_mutex_unlock(&lock);
}

void gt_session_ending(MPI_Session session)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < session_count; i++)
        if (sessions[i] == session)
            sessions[i] = sessions[--session_count];
    pthread_mutex_unlock(&lock);
}

/* The caller frees the group. */
static bool open_world(MPI_Group *world)
{
    if (has_comm_world)
        return gt_mpi.Comm_group(MPI_COMM_WORLD, world) == MPI_SUCCESS;
    pthread_mutex_lock(&lock);
    bool is_open = session_count && gt_mpi.Group_from_session_pset &&
                   gt_mpi.Group_from_session_pset(sessions[0], "mpi://WORLD", world) == MPI_SUCCESS;
    pthread_mutex_unlock(&lock);
    return is_open;
}

bool gt_world_place(int *rank, int *size)
{
    MPI_Group world;
    if (!open_world(&world))
        return false;
    gt_mpi.Group_rank(world, rank);
    gt_mpi.Group_size(world, size);
    gt_mpi.Group_free(&world);
    return true;
}

gt_ranks gt_world_ranks(MPI_Group group)
{
    int count = 0;
    gt_mpi.Group_size(group, &count);
    int *own = calloc((size_t)count + 1, sizeof *own),
        *ranks = calloc((size_t)count + 1, sizeof *ranks);
    MPI_Group world;
    if (!own || !ranks || !open_world(&world)) {
        free(own);
        free(ranks);
        return (gt_ranks){NULL, count};
    }
    for (int i = 0; i < count; i++)
        own[i] = i;
    if (count)
        gt_mpi.Group_translate_ranks(group, count, own, world, ranks);
    gt_mpi.Group_free(&world);
    for (int i = 0; i < count; i++)
        ranks[i] = ranks[i] == MPI_UNDEFINED ? GT_NOBODY : ranks[i];
    free(own);
    return (gt_ranks){ranks, count};
}
