/* mpi_hangs CASE: three ranks that hang for good, as soon as the file `go` exists. */
#include "support.h"

#include <mpi.h>
#include <signal.h>
#include <sys/time.h>

enum { RANKS = 3, TAG = 7, LARGE = 4 << 20 };

static int rank, next, previous;
static char large[LARGE];

static void receive(int source)
{
    MPI_Recv(NULL, 0, MPI_BYTE, source, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* So that the channels have a past, which must be counted right. */
static void warm_up(void)
{
    for (int i = 0; i < 3; i++) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, next, TAG, NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void nap(int number)
{
    (void)number;
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}

/* MPI spins while it waits, and dozens of ranks would starve the test. */
static void nap_when_busy(void)
{
    struct timeval period = {.tv_usec = 2000};
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = nap, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): these requests never complete */

/* Of the three requests, only the receive from the next rank cannot complete. */
static void wait_for_next(void)
{
    MPI_Request requests[3];
    MPI_Irecv(NULL, 0, MPI_BYTE, previous, TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(NULL, 0, MPI_BYTE, next, TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(NULL, 0, MPI_BYTE, next, TAG, MPI_COMM_WORLD, &requests[2]);
    if (rank == 0)
        MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    MPI_Status statuses[3];
    MPI_Waitall(3, requests, statuses);
}

/* Nobody receives the buffered message either, but that holds nothing up. */
static void send_both_ways(void)
{
    static char attached[LARGE + MPI_BSEND_OVERHEAD];
    MPI_Request requests[2];
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend_init(large, LARGE, MPI_BYTE, previous, TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Start(&requests[0]);
    MPI_Isend(large, LARGE, MPI_BYTE, next, TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

/* Rank 2 polls in two ways. */
static void spin_for_next(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank != 1)
        MPI_Irecv(NULL, 0, MPI_BYTE, next, TAG, MPI_COMM_WORLD, &request);
    for (int found = 0; !found;) {
        if (rank != 1)
            MPI_Test(&request, &found, MPI_STATUS_IGNORE);
        if (rank != 0)
            MPI_Iprobe(next, TAG + 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
}

/* Rank 0 is not stuck: it would send once its work is done. */
static void poll_between_work(void)
{
    for (int found = 0; rank == 0 && !found; usleep(20000))
        MPI_Iprobe(next, TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    receive(next);
}

static void wait_for_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Where rank 2 never comes. */
static void meet(const char *how, MPI_Comm pair, MPI_Win window)
{
    if (is_word(how, "barrier"))
        MPI_Barrier(MPI_COMM_WORLD);
    else if (is_word(how, "ibarrier"))
        wait_for_barrier();
    else if (is_word(how, "finalize"))
        MPI_Finalize();
    else if (is_word(how, "chain"))
        receive(next);
    else if (is_word(how, "pair") && rank == 0)
        MPI_Barrier(pair);
    else if (is_word(how, "fence"))
        MPI_Win_fence(0, window);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const char *how = argv[1];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Win window = MPI_WIN_NULL;
    if (is_word(how, "pair")) {
        MPI_Comm_split(MPI_COMM_WORLD, rank == 1, -rank, &pair);
        MPI_Comm_set_name(pair, "pair");
    }
    if (is_word(how, "fence"))
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(void *){NULL}, &window);
    warm_up();
    reach("ready", rank);
    await_file("../go");
    if (!is_word(how, "spin") && !(is_word(how, "work") && rank == 0))
        nap_when_busy();

    if (is_word(how, "recv"))
        receive(next);
    else if (is_word(how, "send") && rank == 2)
        send_both_ways();
    else if (is_word(how, "send"))
        MPI_Send(large, LARGE, MPI_BYTE, next, TAG, MPI_COMM_WORLD);
    else if (is_word(how, "wait"))
        wait_for_next();
    else if (is_word(how, "spin"))
        spin_for_next();
    else if (is_word(how, "work"))
        poll_between_work();
    else if (is_word(how, "mismatch") && rank == 0)
        MPI_Bcast(large, 1, MPI_BYTE, 0, MPI_COMM_WORLD);
    else if (is_word(how, "mismatch"))
        MPI_Barrier(MPI_COMM_WORLD);
    else if (rank != 2)
        meet(how, pair, window);
    pause();
}
