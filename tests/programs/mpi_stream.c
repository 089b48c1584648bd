/* mpi_stream RECEIVES ENDING: rank 0 sends rank 1 messages on one channel, in four stages.
 * After stage N a rank leaves the file stageN.RANK, and once the file goN is there, goN.RANK.
 *
 * RECEIVES is blocking, nonblocking or wildcard. ENDING is finalize, or hang or abort, which
 * happen after the first stage. */
#include "support.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

/* Each middle stage is more than a ring holds. WINDOW receives are posted ahead of time. */
enum { FEW = 500, FLOOD = 100000, TOTAL = 2 * FEW + 2 * FLOOD, WINDOW = 8, ROOM = 2048 };

static const int stage_ends[] = {FEW, FEW + FLOOD, FEW + 2 * FLOOD, TOTAL};

static char buffers[WINDOW][ROOM];
static MPI_Request requests[WINDOW];
static bool blocks, is_wild;

/* The first and last few sizes occur once each. */
static int size_of(int message)
{
    if (message < FEW)
        return 100 + message;
    return message < TOTAL - FEW ? message % 97 : 1000 + message - (TOTAL - FEW);
}

static void post(int message)
{
    if (!blocks && message < TOTAL)
        MPI_Irecv(buffers[message % WINDOW], ROOM, MPI_BYTE, is_wild ? MPI_ANY_SOURCE : 0,
                  is_wild ? MPI_ANY_TAG : 7, WORLD, &requests[message % WINDOW]);
}

static void receive(int message)
{
    MPI_Status status;
    int bytes = 0;
    if (blocks)
        MPI_Recv(buffers, ROOM, MPI_BYTE, 0, 7, WORLD, &status);
    else
        MPI_Wait(&requests[message % WINDOW], &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    CHECK(bytes == size_of(message));
    post(message + WINDOW);
}

static void end_badly(const char *ending, int rank)
{
    if (is_word(ending, "abort") && rank == 0)
        MPI_Abort(WORLD, 7);
    else if (rank == 0)
        MPI_Ssend(buffers, 1, MPI_BYTE, 1, 99, WORLD);
    else
        for (int found = 0; !found;)
            MPI_Iprobe(0, 98, WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank = 0;
    CHECK(argc == 3);
    blocks = is_word(argv[1], "blocking");
    is_wild = is_word(argv[1], "wildcard");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    for (int message = 0; rank == 1 && message < WINDOW; message++)
        post(message);
    for (int stage = 1, message = 0; stage <= 4; stage++) {
        for (; message < stage_ends[stage - 1]; message++)
            if (rank == 0)
                MPI_Send(buffers, size_of(message), MPI_BYTE, 1, 7, WORLD);
            else
                receive(message);
        MPI_Barrier(WORLD);
        char reached[32], go[32];
        snprintf(reached, sizeof reached, "stage%d", stage);
        snprintf(go, sizeof go, "go%d", stage);
        reach(reached, rank);
        await_file(go);
        reach(go, rank);
        if (!is_word(argv[2], "finalize"))
            end_badly(argv[2], rank);
    }
    if (rank == 1)
        printf("received %d\n", TOTAL);
    return MPI_Finalize();
}
