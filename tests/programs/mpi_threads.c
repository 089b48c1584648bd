/* mpi_threads SCENE: two ranks under MPI_THREAD_MULTIPLE, with four threads each. */
#include "support.h"

#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>

#define WORLD MPI_COMM_WORLD

enum { THREADS = 4, ROUNDS = 20, BATCH = 50, SHARED_MESSAGES = 300 };

static int rank, other;

typedef struct {
    pthread_t thread;
    MPI_Comm comm;
    int number;
    char out[512], in[2][BATCH][512];
    MPI_Request requests[2][2][BATCH]; /* for two rounds: receives, sends */
    sem_t posted, finished;
} worker;

static worker workers[THREADS];

/* Thread T sends 300 + T bytes with tag T, the odd ones on a communicator of their own. */
static void post(worker *self, MPI_Request requests[2][BATCH], int half)
{
    MPI_Datatype type;
    MPI_Type_contiguous(300 + self->number, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < BATCH; i++) {
        MPI_Irecv(self->in[half][i], sizeof self->out, MPI_BYTE, MPI_ANY_SOURCE, self->number,
                  self->comm, &requests[0][i]);
        MPI_Isend(self->out, 1, type, other, self->number, self->comm, &requests[1][i]);
    }
    MPI_Type_free(&type);
}

static void complete(MPI_Request requests[2][BATCH])
{
    MPI_Waitall(BATCH, requests[0], (MPI_Status[BATCH]){0});
    for (int i = 0; i < BATCH; i++)
        MPI_Wait(&requests[1][i], MPI_STATUS_IGNORE);
}

static void *apart(void *argument)
{
    worker *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        post(self, self->requests[0], 0);
        complete(self->requests[0]);
    }
    return NULL;
}

/* Threads 0 and 1 post a round while 2 and 3 complete their last. */
static void *handed_over(void *argument)
{
    worker *self = argument, *poster = &workers[self->number % 2];
    for (int round = 0; round < ROUNDS; round++) {
        sem_wait(self == poster ? &poster->finished : &poster->posted);
        if (self == poster)
            post(poster, poster->requests[round % 2], round % 2);
        else
            complete(poster->requests[round % 2]);
        sem_post(self == poster ? &poster->posted : &poster->finished);
    }
    return NULL;
}

/* All share one channel. For each receive, a line of truth.TID names the thread that sent the
 * message, and which of its sends that was. */
static void *one_channel(void *argument)
{
    worker *self = argument;
    char name[32];
    snprintf(name, sizeof name, "truth.%d", gettid());
    FILE *truth = rank ? fopen(name, "w") : NULL;
    unsigned seed = (unsigned)self->number;
    for (int i = 0; i < SHARED_MESSAGES; i++) {
        int message[3] = {gettid(), i};
        if (truth) {
            MPI_Recv(message, 3, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
            fprintf(truth, "%d %d\n", message[0], message[1]);
        } else {
            usleep((unsigned)rand_r(&seed) % 500);
            MPI_Ssend(message, 2 + rand_r(&seed) % 2, MPI_INT, 1, 0, WORLD);
        }
    }
    CHECK(!truth || fclose(truth) == 0);
    return NULL;
}

/* Thread 1 frees the type and the communicator of the send in which thread 0 is held up. */
static void *freed_in_use(void *argument)
{
    static MPI_Datatype type;
    worker *self = argument, *sender = &workers[0];
    MPI_Comm comm = workers[1].comm;
    if (rank == 0 && self == sender) {
        MPI_Type_contiguous(77, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        sem_post(&sender->posted);
        MPI_Ssend(self->out, 1, type, 1, 0, comm);
    } else if (rank == 0 && self->number == 1) {
        sem_wait(&sender->posted);
        MPI_Datatype same = type;
        await_file("probed.1");
        MPI_Type_free(&same);
        MPI_Comm_free(&comm);
        reach("freed", 0);
    } else if (rank == 1 && self == sender) {
        MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
        reach("probed", 1);
        await_file("freed.0");
        MPI_Recv(self->in, 512, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *(*scene)(void *) = is_word(argv[1], "apart")         ? apart
                             : is_word(argv[1], "handed_over") ? handed_over
                             : is_word(argv[1], "one_channel") ? one_channel
                                                               : freed_in_use;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.comm = WORLD, .number = i};
        sem_init(&workers[i].posted, 0, 0);
        sem_init(&workers[i].finished, 0, 2);
        if (i % 2)
            MPI_Comm_dup(WORLD, &workers[i].comm);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, scene, &workers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    return MPI_Finalize();
}
