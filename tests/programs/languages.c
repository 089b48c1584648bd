/* A wide sample of MPI 3.1 on two ranks. languages.F90 and languages.py make the same calls, and
 * tests/recording/test_languages.py says what they add up to.
 *
 * Where MPI allows, rank 1 sends one integer more than rank 0, and receives are given more room
 * than they need. */
#include "support.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define INT MPI_INT
#define IGNORE MPI_STATUS_IGNORE

enum { ROOM = 100 };

static int me, other, out[ROOM], in[ROOM], flag;
static MPI_Request requests[2];
static MPI_Comm copy, later, reversed, line;

static void post_receive(int tag)
{
    MPI_Irecv(in, ROOM, INT, other, tag, WORLD, &requests[0]);
}

static void blocking_sends(void)
{
    MPI_Status status;
    int place, count;
    post_receive(1);
    MPI_Barrier(WORLD);
    MPI_Rsend(out, 1 + me, INT, other, 1, WORLD);
    MPI_Wait(&requests[0], &status);
    MPI_Get_count(&status, INT, &count);
    CHECK(status.MPI_SOURCE == other && status.MPI_TAG == 1 && count == 1 + other);

    MPI_Irecv(in, ROOM, INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Send(out, 3 + me, INT, other, 2, WORLD);
    MPI_Wait(&requests[0], IGNORE);

    MPI_Irecv(in, ROOM, INT, other, 3, WORLD, &requests[1]);
    MPI_Ssend(out, 5 + me, INT, other, 3, WORLD);
    MPI_Waitany(2, requests, &place, IGNORE);
    CHECK(place == 1);

    MPI_Bsend(out, 7 + me, INT, other, 4, WORLD);
    MPI_Recv(in, ROOM, INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
}

static void posted_sends(void)
{
    MPI_Message message;
    int places[2], count;
    MPI_Isend(out, 9 + me, INT, other, 5, WORLD, &requests[1]);
    MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, IGNORE);
    MPI_Recv(in, ROOM, INT, other, 5, WORLD, IGNORE);
    MPI_Wait(&requests[1], IGNORE);

    MPI_Issend(out, 11 + me, INT, other, 6, WORLD, &requests[1]);
    MPI_Mprobe(other, MPI_ANY_TAG, WORLD, &message, IGNORE);
    MPI_Mrecv(in, ROOM, INT, &message, IGNORE);
    MPI_Wait(&requests[1], IGNORE);

    MPI_Ibsend(out, 13 + me, INT, other, 7, WORLD, &requests[1]);
    for (flag = 0; !flag;)
        MPI_Improbe(other, 7, WORLD, &flag, &message, IGNORE);
    MPI_Imrecv(in, ROOM, INT, &message, &requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    post_receive(8);
    MPI_Barrier(WORLD);
    MPI_Irsend(out, 15 + me, INT, other, 8, WORLD, &requests[1]);
    MPI_Wait(&requests[1], IGNORE);
    MPI_Waitsome(2, requests, &count, places, MPI_STATUSES_IGNORE);
    CHECK(count == 1 && places[0] == 0);
}

static void exchanges(void)
{
    MPI_Sendrecv(out, 17 + me, INT, other, 9, in, ROOM, INT, other, 9, WORLD, IGNORE);
    MPI_Sendrecv_replace(in, 19, INT, other, 10, other, 10, WORLD, IGNORE);
    CHECK(in[1] == out[1]);

    MPI_Recv_init(in, ROOM, INT, other, 11, WORLD, &requests[0]);
    MPI_Send_init(out, 21 + me, INT, other, 11, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void odd_messages(void)
{
    /* Twelve integers, which end in the middle of the receiver's third element. */
    MPI_Datatype pairs, five;
    MPI_Type_vector(3, 2, 4, INT, &pairs);
    MPI_Type_contiguous(5, INT, &five);
    MPI_Type_commit(&pairs);
    MPI_Type_commit(&five);
    MPI_Irecv(in, 10, five, other, 12, WORLD, &requests[0]);
    MPI_Isend(out, 2, pairs, other, 12, WORLD, &requests[1]);
    MPI_Type_free(&pairs);
    MPI_Type_free(&five);
    for (flag = 0; !flag;)
        MPI_Test(&requests[0], &flag, IGNORE);
    MPI_Wait(&requests[1], IGNORE);
    CHECK(in[2] == 1000 * other + 4);

    /* With mpi_f08, this is sent from a strided section. */
    post_receive(13);
    MPI_Send(out, 23, INT, other, 13, WORLD);
    for (flag = 0; !flag;)
        MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);

    MPI_Send(out, 50, INT, MPI_PROC_NULL, 14, WORLD);
    MPI_Recv(in, ROOM, INT, MPI_PROC_NULL, 14, WORLD, IGNORE);

    post_receive(15);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], IGNORE);
}

static void communicators(void)
{
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_idup(WORLD, &later, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
    MPI_Comm_split(WORLD, 0, other, &reversed);
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    MPI_Comm_set_name(copy, "copy");
    MPI_Comm_set_name(later, "later");
    MPI_Comm_set_name(reversed, "reversed");
    MPI_Comm_set_name(line, "line");
    MPI_Sendrecv(out, 25 + me, INT, other, 16, in, ROOM, INT, other, 16, later, IGNORE);
    MPI_Sendrecv(out, 27 + me, INT, me, 17, in, ROOM, INT, me, 17, reversed, IGNORE);
}

static void collectives(void)
{
    int places[] = {0, 50};
    MPI_Bcast(in, 2, INT, 0, copy);
    MPI_Reduce(out, in, 3, INT, MPI_SUM, 1, copy);
    in[0] = 1 + me;
    MPI_Allreduce(MPI_IN_PLACE, in, 4, INT, MPI_SUM, copy);
    CHECK(in[0] == 3);
    if (me == 0)
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 5, INT, 0, copy);
    else
        MPI_Gather(out, 5, INT, in, 0, MPI_DATATYPE_NULL, 0, copy);
    MPI_Gatherv(out, 6 + me, INT, in, (int[]){6, 7}, places, INT, 1, copy);
    MPI_Scatter(out, 8, INT, in, 8, INT, 1, copy);
    MPI_Scatterv(out, (int[]){9, 10}, places, INT, in, 9 + me, INT, 0, copy);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 11, INT, copy);
    MPI_Allgatherv(out, 12 + me, INT, in, (int[]){12, 13}, places, INT, copy);
    MPI_Alltoall(out, 14, INT, in, 14, INT, copy);
    MPI_Alltoallv(out, (int[]){1 + me, 3 + me}, places, INT, in, (int[]){1 + 2 * me, 2 + 2 * me},
                  places, INT, copy);
    MPI_Alltoallw(out, (int[]){5, 5}, (int[]){0, 200}, (MPI_Datatype[]){INT, MPI_DOUBLE}, in,
                  (int[]){5, 5}, (int[]){0, 200},
                  (MPI_Datatype[]){me ? MPI_DOUBLE : INT, me ? MPI_DOUBLE : INT}, copy);
    MPI_Reduce_scatter_block(out, in, 15, INT, MPI_SUM, copy);
    MPI_Scan(out, in, 16, INT, MPI_SUM, copy);

    MPI_Ibarrier(reversed, &requests[0]);
    MPI_Ibcast(in, 17, INT, 0, reversed, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, in, 18, INT, MPI_MAX, reversed, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
    MPI_Ialltoall(out, 19, INT, in, 19, INT, reversed, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);

    /* Of each rank's two neighbours on the line, one is MPI_PROC_NULL. */
    MPI_Neighbor_allgather(out, 20, INT, in, 20, INT, line);
    MPI_Neighbor_alltoall(out, 21, INT, in, 21, INT, line);
    MPI_Ineighbor_alltoall(out, 22, INT, in, 22, INT, line, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
}

static void one_sided(void)
{
    int *exposed;
    MPI_Win window;
    /* Not MPI_Win_create: with MPICH 4.0 over UCX, a Put can miss an unaligned window. */
    MPI_Win_allocate(sizeof in, sizeof(int), MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 23 + me, INT, other, 0, 23 + me, INT, window);
    MPI_Win_fence(0, window);
    MPI_Get(in, 25 + me, INT, other, 0, 25 + me, INT, window);
    MPI_Win_fence(0, window);
    CHECK(in[1] == out[1]);
    MPI_Win_free(&window);
}

/* Each rank has 400 bytes of the file; rank 1's last write ends at byte 400 + 280 + 4 * 28. */
static void files(void)
{
    MPI_File file;
    MPI_Offset own = me ? 400 : 0;
    MPI_File_open(WORLD, "data.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, own, out, 31 + me, INT, IGNORE);
    MPI_File_write_at_all(file, own + 140, out, 33 + me, INT, IGNORE);
    MPI_File_iwrite_at(file, own + 280, out, 27 + me, INT, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(WORLD);

    MPI_File_open(WORLD, "data.bin", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_read_at_all(file, 400 - own, in, 35 + me, INT, IGNORE);
    CHECK(in[1] == 1000 * other + 1);
    MPI_File_read_at(file, 680, in, ROOM, INT, IGNORE);
    MPI_File_iread_at(file, own, in, 37 + me, INT, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    static char attached[4000];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &me);
    other = 1 - me;
    for (int i = 0; i < ROOM; i++)
        out[i] = 1000 * me + i;
    MPI_Buffer_attach(attached, sizeof attached);
    blocking_sends();
    posted_sends();
    exchanges();
    odd_messages();
    communicators();
    collectives();
    one_sided();
    files();
    MPI_Comm_free(&copy);
    MPI_Comm_free(&later);
    MPI_Comm_free(&reversed);
    MPI_Comm_free(&line);
    MPI_Finalize();
    if (me == 0)
        puts("done");
    return 0;
}
