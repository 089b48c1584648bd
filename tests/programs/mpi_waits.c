/* mpi_waits SCENE: rank 0 waits for the last rank, which is late. They print their own timers as
 * lines of a name and a number: `entered` and `arrived` are the two ends of the wait. */
#include "support.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

enum { DELAY_US = 300000, POLLS = 10000000, WORK_NS = 200000, PIECES = 2500 };

static int rank, size;
enum { MEGABYTE = 1 << 20 };
static char data[4 * MEGABYTE]; /* too large to be sent before its receiver takes part */

static void note(const char *name, long long number)
{
    printf("%s %lld\n", name, number);
}

static long long turn;

/* Called just before the call that waits, and the call that it waits for. */
static void take_turn(void)
{
    if (rank == 0) {
        reach("waiting", 0);
    } else if (rank == size - 1) {
        await_file("waiting.0");
        usleep(DELAY_US);
    }
    turn = now_ns();
}

static void send_large(int to)
{
    MPI_Send(data, sizeof data, MPI_BYTE, to, 0, WORLD);
}

static void receive_large(int from)
{
    MPI_Recv(data, sizeof data, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
}

static void late_sender(void)
{
    take_turn();
    (rank ? send_large : receive_large)(1 - rank);
}

static void late_receiver(void)
{
    take_turn();
    (rank ? receive_large : send_large)(1 - rank);
}

static void probe(void)
{
    take_turn();
    if (rank == 0)
        MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
    (rank ? send_large : receive_large)(1 - rank);
}

static void matched_probe(void)
{
    MPI_Message message;
    take_turn();
    if (rank == 1) {
        send_large(0);
        return;
    }
    MPI_Mprobe(1, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(data, sizeof data, MPI_BYTE, &message, MPI_STATUS_IGNORE);
}

static void last_of_two_senders(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2 && rank == 0; i++)
        MPI_Irecv(data + i, 1, MPI_BYTE, 2 - i, 0, WORLD, &requests[i]);
    take_turn();
    if (rank == 0)
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    else
        MPI_Send(data, 1, MPI_BYTE, 0, 0, WORLD);
}

static void request_for_late_receiver(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(data, sizeof data, MPI_BYTE, 1, 0, WORLD, &request);
    take_turn();
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        receive_large(0);
}

/* Between its polls, rank 0 receives other messages, which have long been there. */
static void polls(bool probes)
{
    enum { OTHERS = 20 };
    MPI_Request request = MPI_REQUEST_NULL;
    for (int i = 0; i < OTHERS && rank == 1; i++)
        MPI_Send(data, 1, MPI_BYTE, 0, 1, WORLD);
    if (rank == 0 && !probes)
        MPI_Irecv(data + 1, 1, MPI_BYTE, 1, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    take_turn();
    if (rank == 1)
        MPI_Send(data, 1, MPI_BYTE, 0, 0, WORLD);
    for (int done = rank, others = 0; !done;) {
        if (others < OTHERS && now_ns() - turn > others * 1000LL * DELAY_US / OTHERS)
            others += MPI_Recv(data, 1, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS;
        if (probes)
            MPI_Iprobe(1, 0, WORLD, &done, MPI_STATUS_IGNORE);
        else
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

static void tests_among_others(void)
{
    polls(false);
}

static void probes_among_others(void)
{
    polls(true);
}

static void allreduce(void)
{
    take_turn();
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_BYTE, MPI_BOR, WORLD);
}

static void broadcast(void)
{
    take_turn();
    MPI_Bcast(data, sizeof data, MPI_BYTE, 0, WORLD);
}

/* Rank 0 comes last in the scan. */
static void scan(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    take_turn();
    MPI_Scan(MPI_IN_PLACE, data, 1, MPI_BYTE, MPI_BOR, reversed);
}

static void late_posting(void)
{
    MPI_Request request;
    if (rank > 0)
        take_turn();
    MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_BYTE, MPI_BOR, WORLD, &request);
    if (rank == 0)
        take_turn();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Rank 1, which is nobody's neighbour, enters at about the same time as the late rank. */
static void neighbours(void)
{
    MPI_Comm comm;
    int other = 2 - rank, degree = rank != 1;
    MPI_Dist_graph_create_adjacent(WORLD, degree, &other, &degree, degree, &other, &degree,
                                   MPI_INFO_NULL, 0, &comm);
    if (rank == 1)
        await_file("coming.2");
    take_turn();
    reach("coming", rank);
    MPI_Neighbor_alltoall(data, MEGABYTE, MPI_BYTE, data + MEGABYTE, MEGABYTE, MPI_BYTE, comm);
}

static MPI_Win open_window(void)
{
    MPI_Win window;
    void *base = NULL;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
    return window;
}

static void fence(void)
{
    MPI_Win window = open_window();
    MPI_Win_fence(0, window);
    MPI_Put(data, 1, MPI_BYTE, 1 - rank, 0, 1, MPI_BYTE, window);
    take_turn();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_free(&window);
}

static void epoch(void)
{
    MPI_Win window = open_window();
    MPI_Group world, other;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &other);
    (rank ? MPI_Win_start : MPI_Win_post)(other, 0, window);
    take_turn();
    (rank ? MPI_Win_complete : MPI_Win_wait)(window);
    MPI_Win_free(&window);
}

static void open_file(void)
{
    MPI_File file;
    take_turn();
    MPI_File_open(WORLD, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
}

/* The late rank posts first, as it would otherwise fetch the other's message while it posts. */
static void post_in_turn(void (*post)(MPI_Request *requests), int count)
{
    MPI_Request requests[2];
    MPI_Barrier(WORLD);
    if (rank == 0)
        await_file("posted.1");
    post(requests);
    reach("posted", rank);
    take_turn();
    MPI_Waitall(count, requests, (MPI_Status[2]){0});
}

static void post_halo(MPI_Request *requests)
{
    MPI_Irecv(data, MEGABYTE, MPI_BYTE, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(data + MEGABYTE, MEGABYTE, MPI_BYTE, 1 - rank, 0, WORLD, &requests[1]);
}

static void post_broadcast(MPI_Request *requests)
{
    MPI_Ibcast(data, sizeof data, MPI_BYTE, 0, WORLD, requests);
}

static void halo(void)
{
    post_in_turn(post_halo, 2);
}

static void stalled_broadcast(void)
{
    post_in_turn(post_broadcast, 1);
}

/* The send returns at once, but the message stays in its buffer until the sender is back in MPI. */
static void buffered(void)
{
    static char attached[sizeof data + MPI_BSEND_OVERHEAD];
    MPI_Buffer_attach(attached, sizeof attached);
    if (rank == 1) {
        MPI_Bsend(data, sizeof data, MPI_BYTE, 0, 0, WORLD);
        reach("posted", 1);
    }
    await_file("posted.1");
    take_turn();
    if (rank == 0)
        receive_large(1);
    MPI_Barrier(WORLD);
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
        if (++rounds == (works ? PIECES : mixes ? POLLS / 3 + 1 : POLLS))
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
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(late_sender),
                  SCENE(late_receiver),
                  SCENE(probe),
                  SCENE(matched_probe),
                  SCENE(last_of_two_senders),
                  SCENE(request_for_late_receiver),
                  SCENE(tests_among_others),
                  SCENE(probes_among_others),
                  SCENE(allreduce),
                  SCENE(broadcast),
                  SCENE(scan),
                  SCENE(late_posting),
                  SCENE(neighbours),
                  SCENE(fence),
                  SCENE(epoch),
                  SCENE(open_file),
                  SCENE(halo),
                  SCENE(buffered),
                  SCENE(stalled_broadcast)};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (is_word(argv[1], scenes[i].name))
            scenes[i].play();
    if (!turn)
        turn = poll_for_message(argv[1]);
    if (rank == 0 || rank == size - 1)
        note(rank ? "arrived" : "entered", turn);
    return MPI_Finalize();
}
