/* Every one-sided call, on two ranks. The windows number them the other way round. */
#include "ledger.h"

static int other, target, out[16], in[16];
static MPI_Comm reversed;

static void fence(MPI_Win window)
{
    CALL(Win_fence, 0, window);
    met();
}

static void accesses(MPI_Win window)
{
    MPI_Datatype pairs;
    MPI_Type_vector(2, 1, 3, MPI_INT, &pairs);
    MPI_Type_commit(&pairs);
    fence(window);
    CALL(Put, out, 1, pairs, target, 0, 2, MPI_INT, window);
    did("put", other, NOBODY, 8);
    MPI_Type_free(&pairs);
    CALL(Put, out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    CALL(Get, in, 3, MPI_INT, target, 2, 3, MPI_INT, window);
    did("get", other, NOBODY, 12);
    CALL(Accumulate, out, 4, MPI_INT, target, 5, 4, MPI_INT, MPI_SUM, window);
    did("put", other, NOBODY, 16);
    fence(window);
    CALL(Get_accumulate, out, 2, MPI_INT, in, 2, MPI_INT, target, 0, 2, MPI_INT, MPI_SUM, window);
    did("put", other, NOBODY, 8);
    did("get", other, NOBODY, 8);
    CALL(Get_accumulate, NULL, 0, MPI_DATATYPE_NULL, in + 2, 1, MPI_INT, target, 2, 1, MPI_INT,
         MPI_NO_OP, window);
    did("get", other, NOBODY, 4);
    CALL(Fetch_and_op, NULL, in + 3, MPI_INT, target, 3, MPI_NO_OP, window);
    did("get", other, NOBODY, 4);
    CALL(Compare_and_swap, out, out + 1, in + 4, MPI_INT, target, 4, window);
    did("put", other, NOBODY, 4);
    did("get", other, NOBODY, 4);
    CALL(Win_fence, MPI_MODE_NOSUCCEED, window);
    met();
}

static void passive(MPI_Win window)
{
    MPI_Request requests[4];
    CALL(Win_lock_all, 0, window);
    CALL(Rput, out, 1, MPI_INT, target, 0, 1, MPI_INT, window, &requests[0]);
    did("put", other, NOBODY, 4);
    CALL(Rget, in, 2, MPI_INT, target, 1, 2, MPI_INT, window, &requests[1]);
    did("get", other, NOBODY, 8);
    CALL(Raccumulate, out, 3, MPI_INT, target, 3, 3, MPI_INT, MPI_SUM, window, &requests[2]);
    did("put", other, NOBODY, 12);
    CALL(Rget_accumulate, out, 4, MPI_INT, in + 2, 4, MPI_INT, target, 6, 4, MPI_INT, MPI_SUM,
         window, &requests[3]);
    did("put", other, NOBODY, 16);
    did("get", other, NOBODY, 16);
    CALL(Waitall, 4, requests, (MPI_Status[4]){0});
    CALL(Win_flush, target, window);
    CALL(Win_flush_all, window);
    CALL(Win_flush_local, target, window);
    CALL(Win_flush_local_all, window);
    CALL(Win_sync, window);
    CALL(Win_unlock_all, window);
    CALL(Win_lock, MPI_LOCK_SHARED, target, 0, window);
    CALL(Win_unlock, target, window);
    barrier();
}

static void epochs(MPI_Win window)
{
    MPI_Group world, partner;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &other, &partner);
    for (int polls = 0, flag = 0; polls < 2; polls++) {
        CALL(Win_post, partner, 0, window);
        did("send_post", other, 0, 0);
        CALL(Win_start, partner, 0, window);
        did("probe", other, 0, 0);
        CALL(Win_complete, window);
        did("recv", other, 0, 0);
        did("send_post", other, 1, 0);
        if (polls)
            POLL(flag, Win_test, window, &flag);
        else
            CALL(Win_wait, window);
        did("recv", other, 1, 0);
    }
    MPI_Group_free(&partner);
    MPI_Group_free(&world);
}

static void release(MPI_Win *window)
{
    CALL(Win_free, window);
    met();
}

int main(void)
{
    static int exposed[16];
    MPI_Win window;
    MPI_Info info;
    void *base = NULL;
    open_ledger(2);
    other = 1 - rank;
    target = rank;
    CALL(Comm_split, WORLD, 0, -rank, &reversed);
    met();
    MPI_Info_create(&info);

    CALL(Win_allocate, sizeof exposed, sizeof(int), info, reversed, &base, &window);
    met();
    MPI_Win_set_name(window, "halo");
    CALL(Win_set_info, window, info);
    met();
    accesses(window);
    passive(window);
    epochs(window);
    release(&window);

    CALL(Win_create, exposed, sizeof exposed, sizeof(int), info, reversed, &window);
    met();
    fence(window);
    release(&window);
    CALL(Win_allocate_shared, sizeof exposed, sizeof(int), info, reversed, &base, &window);
    met();
    release(&window);
    CALL(Win_create_dynamic, info, reversed, &window);
    met();
    release(&window);
    MPI_Info_free(&info);
    CALL(Comm_free, &reversed);
    return close_ledger();
}
