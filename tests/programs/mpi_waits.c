/* mpi_waits SCENE: rank 0 waits for the last rank, which is late. They print their own timers as
 * lines of a name and a number: `entered` and `arrived` are the two ends of the wait. */
#include "support.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

enum { DELAY_US = 500000, POLLS = 3000000, WORK_NS = 200000, PIECES = 2500 };

static int rank, size;
static char data[4 << 20]; /* too large to be sent before its receiver takes part */

static void note(const char *name, long long number)
{
    printf("%s %lld\n", name, number);
}

/* Called just before the call that waits, and the call that it waits for. */
static long long take_turn(void)
{
    if (rank == 0) {
        reach("waiting", 0);
    } else if (rank == size - 1) {
        await_file("waiting.0");
        usleep(DELAY_US);
    }
    return now_ns();
}

static long long late_message(int sender)
{
    long long time = take_turn();
    if (rank == sender)
        MPI_Send(data, sizeof data, MPI_BYTE, 1 - rank, 0, WORLD);
    else
        MPI_Recv(data, sizeof data, MPI_BYTE, sender, 0, WORLD, MPI_STATUS_IGNORE);
    return time;
}

static long long late_member(void)
{
    long long time = take_turn();
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_BYTE, MPI_BOR, WORLD);
    return time;
}

static long long late_progress(void)
{
    MPI_Request request;
    if (rank == 0) {
        await_file("posted.1");
        MPI_Isend(data, sizeof data, MPI_BYTE, 1, 0, WORLD, &request);
    } else {
        MPI_Irecv(data, sizeof data, MPI_BYTE, 0, 0, WORLD, &request);
        reach("posted", 1);
    }
    long long time = take_turn();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return time;
}

static long long work(void)
{
    long long start = now_ns(), now = start;
    while (now - start < WORK_NS)
        now = now_ns();
    return now - start;
}

/* The message is sent only once rank 0 has failed to find it often enough. */
static long long poll_for_message(const char *scene)
{
    if (rank == 1) {
        await_file("polled.0");
        long long time = now_ns();
        MPI_Send(data, 1, MPI_BYTE, 0, 0, WORLD);
        return time;
    }
    bool works = is_word(scene, "work_between_polls"), mixes = is_word(scene, "mixed_polls");
    MPI_Request request, finished = MPI_REQUEST_NULL;
    MPI_Irecv(data, 1, MPI_BYTE, 1, 0, WORLD, &request);
    long long polls = 0, worked = 0, time = now_ns();
    for (int done = 0, flag = 0, rounds = 0; !done; polls++) {
        if (++rounds == (works ? PIECES : mixes ? POLLS / 3 : POLLS))
            reach("polled", 0);
        if (works)
            worked += work();
        if (mixes) {
            MPI_Iprobe(1, 1, WORLD, &flag, MPI_STATUS_IGNORE);
            MPI_Test(&finished, &flag, MPI_STATUS_IGNORE);
            polls += 2;
        }
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    note("polling", now_ns() - time);
    note("polls", polls);
    note("worked", worked);
    return time;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    long long time = is_word(argv[1], "late_sender")     ? late_message(1)
                     : is_word(argv[1], "late_receiver") ? late_message(0)
                     : is_word(argv[1], "collective")    ? late_member()
                     : is_word(argv[1], "late_progress") ? late_progress()
                                                         : poll_for_message(argv[1]);
    if (rank == 0 || rank == size - 1)
        note(rank ? "arrived" : "entered", time);
    return MPI_Finalize();
}
