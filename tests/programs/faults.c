/* MPI programs with one planted fault each, and healthy ones: faults CASE CULPRIT DELAY_US STEPS.
 * Work is sleep, so that more ranks than cores keep their times. With no delay the fault is gone.
 * Each rank prints its loop's time and how much of that was planted. */
#include "support.h"

#include <mpi.h>
#include <nvtx3/nvToolsExt.h>

enum { WORK_US = 40000, LARGE = 1 << 17 };

static int rank, ranks, culprit, step;
static long long delay_us, planted_ns;
static char outgoing[2][LARGE], incoming[2][LARGE];

static long long work(const char *range, long long us)
{
    long long start = now_ns();
    nvtxRangePushA(range);
    if (us)
        usleep((useconds_t)us);
    nvtxRangePop();
    return now_ns() - start;
}

static void delay(int who, const char *range)
{
    if (rank == who % ranks)
        planted_ns += work(range, delay_us);
}

static void reduce(void)
{
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void exchange_halo(void)
{
    MPI_Request requests[4];
    for (int side = 0; side < 2; side++) {
        int peer = (rank + (side ? 1 : ranks - 1)) % ranks;
        MPI_Irecv(incoming[side], 64, MPI_CHAR, peer, side, MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(outgoing[side], 64, MPI_CHAR, peer, !side, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void send_to(int peer, int bytes)
{
    if (peer < ranks)
        MPI_Send(outgoing, bytes, MPI_CHAR, peer, 0, MPI_COMM_WORLD);
}

static void receive_from(int peer, int bytes)
{
    if (peer >= 0)
        MPI_Recv(incoming, bytes, MPI_CHAR, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void checkpoint(void)
{
    delay(culprit, "checkpoint");
    work("solve", WORK_US);
    reduce();
}

/* The same range on all ranks, and only neighbours meet. */
static void imbalance(void)
{
    long long spent_ns = work("solve", WORK_US + (rank == culprit ? delay_us : 0));
    planted_ns += rank == culprit ? spent_ns - WORK_US * 1000LL : 0;
    exchange_halo();
}

static void moving(void)
{
    work("solve", WORK_US);
    delay(culprit + step, "refine");
    reduce();
}

static void late_sender(void)
{
    int receiver = (culprit + 1) % ranks;
    work("solve", WORK_US);
    delay(culprit, "pack");
    if (rank == culprit)
        send_to(receiver, 64);
    if (rank == receiver)
        receive_from(culprit, 64);
    reduce();
}

static void late_receiver(void)
{
    int sender = (culprit + 1) % ranks;
    work("solve", WORK_US);
    delay(culprit, "unpack");
    if (rank == sender)
        send_to(culprit, LARGE);
    if (rank == culprit)
        receive_from(sender, LARGE);
    reduce();
}

/* Each rank begins only when the one before it has done. The first would work in any case. */
static void serialised(void)
{
    receive_from(rank - 1, 64);
    long long spent_ns = work("sweep", delay_us);
    planted_ns += rank ? spent_ns : 0;
    send_to(rank + 1, 64);
    reduce();
}

/* Rank 3 waits for 2, 2 for 1, and 1 for 0. */
static void chain(void)
{
    work("solve", WORK_US);
    delay(0, "read");
    receive_from(rank - 1, 64);
    send_to(rank + 1, 64);
}

/* Without the culprit's checkpoint, the next rank's shorter logging holds all up. */
static void two_slow(void)
{
    if (rank == (culprit + 1) % ranks)
        work("log", WORK_US);
    checkpoint();
}

static void healthy_reduce(void)
{
    work("solve", delay_us);
    reduce();
}

static void healthy_halo(void)
{
    work("solve", delay_us);
    exchange_halo();
}

static void healthy_overlap(void)
{
    double sum = 1;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    work("solve", delay_us);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Iallreduce */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    void (*step)(void);
} cases[] = {CASE(checkpoint),     CASE(imbalance),    CASE(moving),         CASE(late_sender),
             CASE(late_receiver),  CASE(serialised),   CASE(chain),          CASE(two_slow),
             CASE(healthy_reduce), CASE(healthy_halo), CASE(healthy_overlap)};

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    size_t chosen = 0;
    while (!is_word(argv[1], cases[chosen].name))
        CHECK(++chosen < sizeof cases / sizeof *cases);
    culprit = (int)strtol(argv[2], NULL, 10);
    delay_us = strtol(argv[3], NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    long long start = now_ns();
    for (step = 0; step < strtol(argv[4], NULL, 10); step++) {
        nvtxRangePushA("step");
        cases[chosen].step();
        nvtxRangePop();
    }
    printf("rank %d loop_ns %lld planted_ns %lld\n", rank, now_ns() - start, planted_ns);
    return MPI_Finalize();
}
