/* Every way to make a communicator, on four ranks. Each gets a message with a tag of its own, and
 * the file comms.RANK says for each tag who the peers are, as learnt from the peers themselves. */
#include "ledger.h"

#define MAKE(name, ...) (CALL(name, __VA_ARGS__), did("collective", NOBODY, NOBODY, 0))

static FILE *comms;
static int tag;

static void use(MPI_Comm comm)
{
    tag++;
    if (comm == MPI_COMM_NULL)
        return;
    int is_inter = 0, me = 0, count = 0, peers[4], got = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &me);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &count);
    CALL(Allgather, &rank, 1, MPI_INT, peers, 1, MPI_INT, comm);
    did(is_inter ? "collective" : "to_all", NOBODY, NOBODY, 4);
    fprintf(comms, "%d %d %d", tag, is_inter, me);
    for (int i = 0; i < count; i++)
        fprintf(comms, " %d", peers[i]);
    fputc('\n', comms);

    int next = (me + 1) % count;
    CALL(Sendrecv, &rank, 1, MPI_INT, next, tag, &got, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm,
         MPI_STATUS_IGNORE);
    did("recv", got, tag, 4);
    did("send", peers[next], tag, 4);
    if (!is_inter) {
        CALL(Bcast, &got, 1, MPI_INT, count - 1, comm);
        did("from_root", peers[count - 1], NOBODY, 4);
    }
}

/* The next communicator is then likely to get the same handle. */
static void use_up(MPI_Comm *comm)
{
    use(*comm);
    if (*comm != MPI_COMM_NULL)
        CALL(Comm_free, comm);
}

static void subsets(void)
{
    MPI_Comm made;
    MPI_Group world, three;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &three);
    for (int again = 0; again < 2; again++) {
        MAKE(Comm_dup, WORLD, &made);
        use_up(&made);
        MAKE(Comm_split, WORLD, rank, 0, &made);
        use_up(&made);
        made = MPI_COMM_NULL;
        if (rank != 1)
            MAKE(Comm_create_group, WORLD, three, 5, &made);
        use_up(&made);
    }
    MAKE(Comm_create, WORLD, three, &made);
    use_up(&made);
    MAKE(Comm_split, WORLD, rank == 2 ? MPI_UNDEFINED : 0, -rank, &made);
    use_up(&made);
    MAKE(Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
    use_up(&made);
    MPI_Info info;
    MPI_Info_create(&info);
    MAKE(Comm_dup_with_info, WORLD, info, &made);
    use(made);
    CALL(Comm_set_info, made, info);
    met();
    CALL(Comm_disconnect, &made);
    met();
    MPI_Request request;
    CALL(Comm_idup, WORLD, &made, &request);
    met();
    finish_collective(&request);
    MPI_Comm_set_name(made, "first name");
    MPI_Comm_set_name(made, "=late, \"dup\"");
    use_up(&made);
    MPI_Info_free(&info);
    MPI_Group_free(&three);
    MPI_Group_free(&world);
}

static void topologies(void)
{
    MPI_Comm grid, made;
    int next = (rank + 1) % 4, before = (rank + 3) % 4, one = 1;
    MAKE(Cart_create, WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
    MAKE(Cart_sub, grid, (int[]){1, 0}, &made);
    use_up(&grid);
    use_up(&made);
    MAKE(Graph_create, WORLD, 4, (int[]){1, 2, 3, 4}, (int[]){1, 0, 3, 2}, 0, &made);
    use_up(&made);
    MAKE(Dist_graph_create, WORLD, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &made);
    use_up(&made);
    MAKE(Dist_graph_create_adjacent, WORLD, 1, &before, &one, 1, &next, &one, MPI_INFO_NULL, 0,
         &made);
    use_up(&made);
}

static void between_groups(void)
{
    MPI_Comm half, inter, made;
    MAKE(Comm_split, WORLD, rank % 2, -rank, &half);
    for (int again = 0; again < 2; again++) {
        MAKE(Intercomm_create, half, 0, WORLD, 3 - rank % 2, 77, &inter);
        int root = rank % 2 ? 0 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, in[2];
        CALL(Gather, &rank, 1, rank % 2 ? MPI_INT : MPI_DATATYPE_NULL, in, 1, MPI_INT, root, inter);
        did("collective", NOBODY, NOBODY, rank % 2 ? 4 : 0);
        MAKE(Comm_dup, inter, &made);
        use_up(&made);
        MAKE(Intercomm_merge, inter, rank % 2, &made);
        use_up(&made);
        use_up(&inter);
    }
    use_up(&half);
}

/* A request outlives the handle of its communicator. */
static void freed_in_flight(void)
{
    MPI_Comm reversed;
    MPI_Request request;
    int got = 0;
    MAKE(Comm_split, WORLD, 0, -rank, &reversed);
    CALL(Irecv, &got, 1, MPI_INT, MPI_ANY_SOURCE, 999, reversed, &request);
    did("recv_post", ANY, 999, 0);
    CALL(Send, &rank, 1, MPI_INT, rank, 999, reversed);
    did("send", 3 - rank, 999, 4);
    CALL(Comm_free, &reversed);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    did("recv_done", got, 999, 4);
}

int main(void)
{
    char name[32];
    open_ledger(4);
    snprintf(name, sizeof name, "comms.%d", rank);
    comms = fopen(name, "w");
    CHECK(comms != NULL);
    use(WORLD);
    use(MPI_COMM_SELF);
    subsets();
    topologies();
    between_groups();
    freed_in_flight();
    fclose(comms);
    return close_ledger();
}
