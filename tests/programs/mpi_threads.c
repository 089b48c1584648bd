/* Under MPI_THREAD_MULTIPLE, four threads on each of two ranks exchange 2,000 messages each.
 * Thread T uses tag T and 300 + T bytes, and the odd ones a communicator of their own. */
#include "support.h"

#include <mpi.h>
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 20, BATCH = 100 };

typedef struct {
    pthread_t thread;
    MPI_Comm comm;
    int number, other;
    char out[512], in[BATCH][512];
} worker;

static void *exchange(void *argument)
{
    worker *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2][BATCH];
        for (int i = 0; i < BATCH; i++) {
            MPI_Irecv(self->in[i], sizeof self->in[i], MPI_BYTE, MPI_ANY_SOURCE, self->number,
                      self->comm, &requests[0][i]);
            MPI_Isend(self->out, 300 + self->number, MPI_BYTE, self->other, self->number,
                      self->comm, &requests[1][i]);
        }
        MPI_Waitall(BATCH, requests[0], MPI_STATUSES_IGNORE);
        for (int i = 0; i < BATCH; i++)
            MPI_Wait(&requests[1][i], MPI_STATUS_IGNORE);
    }
    return NULL;
}

int main(void)
{
    static worker workers[THREADS];
    int provided = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.comm = MPI_COMM_WORLD, .number = i, .other = 1 - rank};
        if (i % 2)
            MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
        CHECK(pthread_create(&workers[i].thread, NULL, exchange, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    return MPI_Finalize();
}
