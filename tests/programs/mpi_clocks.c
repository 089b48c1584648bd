/* Rank 0 plays ping-pong with each other rank in turn, and the Nth round trip has tag N.
 *
 * Only quick round trips bound a clock tightly, and on a busy machine they are rare. So it goes on
 * until each rank has made enough of them, and prints whether that came about. A pause between
 * the passes keeps a rank's quick trips far enough apart to bound the drift too. */
#include "support.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define PATIENCE_NS 10000000000LL

enum { PASSES = 2, QUICK_TRIPS = 500, QUICK_NS = 10000, PAUSE_US = 200000 };

static int trips;

static bool serve(int peer)
{
    long long deadline = now_ns() + PATIENCE_NS;
    int quick = 0;
    for (int more = 1; more; trips++) {
        long long start = now_ns();
        more = quick < QUICK_TRIPS && start < deadline;
        MPI_Send(&more, 1, MPI_INT, peer, trips, WORLD);
        MPI_Recv(NULL, 0, MPI_INT, peer, trips, WORLD, MPI_STATUS_IGNORE);
        quick += now_ns() - start < QUICK_NS;
    }
    return quick >= QUICK_TRIPS;
}

static void answer(void)
{
    for (int more = 1; more;) {
        MPI_Status status;
        MPI_Recv(&more, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &status);
        MPI_Send(NULL, 0, MPI_INT, 0, status.MPI_TAG, WORLD);
    }
}

/* Rank 0 leaves it long before the others enter, which a clock must not be moved to prevent. */
static void reduce_nothing(int rank)
{
    if (rank > 0) {
        await_file("left.0");
        usleep(PAUSE_US / 2);
    }
    MPI_Allreduce(MPI_IN_PLACE, &trips, 0, MPI_INT, MPI_SUM, WORLD);
    reach("left", rank);
}

int main(void)
{
    int rank = 0, size = 0;
    bool were_quick = true;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    reduce_nothing(rank);
    /* Those who are not playing sleep, to leave the cores to those who are. */
    for (int turn = 0; turn < PASSES * (size - 1); turn++) {
        int peer = 1 + turn % (size - 1);
        char name[32];
        snprintf(name, sizeof name, "turn.%d", turn);
        if (rank == 0) {
            if (turn > 0 && peer == 1)
                usleep(PAUSE_US);
            reach("turn", turn);
            were_quick = serve(peer) && were_quick;
        } else if (rank == peer) {
            await_file(name);
            answer();
        }
    }
    if (rank == 0)
        printf("%d %s\n", trips, were_quick ? "quick" : "slow");
    return MPI_Finalize();
}
