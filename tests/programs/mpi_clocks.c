/* mpi_clocks star|chain|one-way
 *
 * Pairs of ranks play ping-pong in turn: rank 0 with each other rank, or each rank with the next.
 * Only quick round trips bound a clock tightly, and on a busy machine they are rare. So a pair goes
 * on until it has made enough of them, while the others sleep, and the passes are spread over the
 * run to bound the drift too. With "one-way", each pair has a single message instead.
 *
 * Half-way, rank 0 announces a turn of the clocks (see false_clock.c), and then the last rank waits
 * in a probe for a late message. The two leave the true times of that in the files truth.RANK. */
#include "support.h"

#include <mpi.h>
#include <sched.h>
#include <sys/syscall.h>

#define WORLD MPI_COMM_WORLD
#define TURN_AHEAD_NS 100000000LL
#define PATIENCE_NS 1000000000LL

enum { PASSES = 24, QUICK_TRIPS = 20, QUICK_NS = 5000, PAUSE_US = 30000, LATE_US = 100000 };
enum { PLAY, LATE }; /* tags */

static int rank, size;
static FILE *truth;

/* Straight from the kernel, past any preloaded clock. */
static long long true_ns(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void await(const char *stage, int number)
{
    char name[32];
    snprintf(name, sizeof name, "%s.%d", stage, number);
    await_file(name);
}

/* Two ranks that spin on one core make no quick trip, so the two of a pair take different ones. */
static void take_core(int which)
{
    static cpu_set_t allowed;
    if (!CPU_COUNT(&allowed))
        sched_getaffinity(0, sizeof allowed, &allowed);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && which-- == 0) {
            cpu_set_t one = {0};
            CPU_SET(core, &one);
            sched_setaffinity(0, sizeof one, &one);
        }
}

static void serve(int peer, int wanted)
{
    take_core(0);
    long long deadline = now_ns() + PATIENCE_NS;
    for (int more = 1, quick = 0; more;) {
        long long start = now_ns();
        more = quick < wanted && start < deadline;
        MPI_Send(&more, 1, MPI_INT, peer, PLAY, WORLD);
        if (more)
            MPI_Recv(NULL, 0, MPI_INT, peer, PLAY, WORLD, MPI_STATUS_IGNORE);
        quick += now_ns() - start < QUICK_NS;
    }
}

static void answer(int peer)
{
    take_core(1);
    for (int more = 1; more;) {
        MPI_Recv(&more, 1, MPI_INT, peer, PLAY, WORLD, MPI_STATUS_IGNORE);
        if (more)
            MPI_Send(NULL, 0, MPI_INT, peer, PLAY, WORLD);
    }
}

/* Rank 0 leaves it long before the others enter, which a clock must not be moved to prevent. */
static void reduce_nothing(void)
{
    int nothing = 0;
    if (rank > 0) {
        await("left", 0);
        usleep(LATE_US);
    }
    MPI_Allreduce(MPI_IN_PLACE, &nothing, 0, MPI_INT, MPI_SUM, WORLD);
    reach("left", rank);
}

static void announce_turn(void)
{
    char text[32];
    snprintf(text, sizeof text, "%lld", true_ns() + TURN_AHEAD_NS);
    CHECK(symlink(text, "turn") == 0);
}

/* The sender sleeps once the receiver is about to wait, and both note when they go on. */
static void be_late(int sender, int receiver)
{
    if (rank == receiver) {
        reach("waiting", 0);
        long long start = true_ns();
        MPI_Probe(sender, LATE, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_INT, sender, LATE, WORLD, MPI_STATUS_IGNORE);
        fprintf(truth, "waiting %lld\n", start);
    } else if (rank == sender) {
        await("waiting", 0);
        usleep(LATE_US);
        long long start = true_ns();
        MPI_Send(NULL, 0, MPI_INT, receiver, LATE, WORLD);
        fprintf(truth, "sending %lld\n", start);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    char name[32];
    snprintf(name, sizeof name, "truth.%d", rank);
    truth = fopen(name, "w");
    CHECK(truth != NULL);
    reduce_nothing();
    int games = PASSES * (size - 1);
    for (int game = 0; game < games; game++) {
        int guest = 1 + game % (size - 1), host = is_word(argv[1], "star") ? 0 : guest - 1;
        if (rank != host && rank != guest)
            continue;
        if (game > 0)
            await("played", game - 1);
        if (guest == 1)
            usleep(PAUSE_US);
        if (game == games / 2 && rank == 0)
            announce_turn();
        if (game == games - 1 - (size - 1))
            be_late(host, guest);
        if (rank == host) {
            serve(guest, is_word(argv[1], "one-way") ? 0 : QUICK_TRIPS);
        } else {
            answer(host);
            reach("played", game);
        }
    }
    await("played", games - 1);
    fclose(truth);
    return MPI_Finalize();
}
