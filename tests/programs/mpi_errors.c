/* Calls that fail under MPI_ERRORS_RETURN, on two ranks. Rank 0 prints what each returned. */
#include "ledger.h"

#define FAIL(name, ...) report(#name, CALL(name, __VA_ARGS__))

static int other, out[8], in[2][8];

static void report(const char *name, int code)
{
    int class = 0;
    MPI_Error_class(code, &class);
    CHECK(class != MPI_SUCCESS);
    if (rank == 0)
        printf("%s: class %d\n", name, class);
}

static void bad_arguments(void)
{
    MPI_Request request;
    MPI_Comm comm = MPI_COMM_NULL;
    int flag = 0;
    FAIL(Send, out, 1, MPI_INT, 99, 0, WORLD);
    FAIL(Send, out, 1, MPI_DATATYPE_NULL, other, 0, WORLD);
    FAIL(Send, out, 1, MPI_INT, other, 0, MPI_COMM_NULL);
    FAIL(Isend, out, -1, MPI_INT, other, 0, WORLD, &request);
    FAIL(Recv, in, 1, MPI_INT, other, -7, WORLD, MPI_STATUS_IGNORE);
    FAIL(Iprobe, 99, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    FAIL(Bcast, out, 1, MPI_INT, 99, WORLD);
    FAIL(Allreduce, out, in, 1, MPI_INT, MPI_OP_NULL, WORLD);
    FAIL(Comm_dup, MPI_COMM_NULL, &comm);
    FAIL(Comm_free, &comm);
    FAIL(Wait, NULL, MPI_STATUS_IGNORE);
    FAIL(Waitall, 2, NULL, MPI_STATUSES_IGNORE);
    FAIL(Startall, 2, NULL);
    request = MPI_REQUEST_NULL;
    FAIL(Test, &request, NULL, MPI_STATUS_IGNORE);
    FAIL(Start, &request);
    FAIL(Request_free, &request);
}

static void send_eight(void)
{
    CALL(Send, out, 8, MPI_INT, other, 1, WORLD);
    did("send", other, 1, 32);
}

static void post(int slot, int room, MPI_Request *request)
{
    CALL(Irecv, in[slot], room, MPI_INT, other, 1, WORLD, request);
    did("recv_post", other, 1, 0);
}

/* A receive that is too small fails, but has taken its message. */
static void truncations(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    send_eight();
    FAIL(Recv, in, 2, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE);
    did("recv", other, 1, UNKNOWN);
    send_eight();
    post(0, 2, requests);
    FAIL(Wait, requests, MPI_STATUS_IGNORE);
    did("recv_done", other, 1, UNKNOWN);
    for (int wants_statuses = 0; wants_statuses < 2; wants_statuses++) {
        post(0, 8, &requests[0]);
        post(1, 2, &requests[1]);
        send_eight();
        send_eight();
        FAIL(Waitall, 2, requests, wants_statuses ? statuses : MPI_STATUSES_IGNORE);
        did("recv_done", other, 1, 32);
        did("recv_done", other, 1, UNKNOWN);
    }
    send_eight();
    CALL(Recv, in, 8, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE);
    did("recv", other, 1, 32);
}

static void persistent_truncation(void)
{
    MPI_Request request;
    CALL(Recv_init, in, 2, MPI_INT, other, 1, WORLD, &request);
    CALL(Start, &request);
    did("recv_post", other, 1, 0);
    send_eight();
    barrier();
    FAIL(Waitall, 1, &request, MPI_STATUSES_IGNORE);
    did("recv_done", other, 1, UNKNOWN);
}

static int refuse_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keeps)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy, (void)keeps;
    return 1000;
}

/* Asking MPI about this code would be a fatal error. */
static void code_of_a_callback(void)
{
    MPI_Comm comm, copy;
    int key = 0;
    CALL(Comm_dup, MPI_COMM_SELF, &comm);
    met();
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    CHECK(CALL(Comm_dup, comm, &copy) != MPI_SUCCESS);
    met();
}

int main(void)
{
    open_ledger(2);
    other = 1 - rank;
    code_of_a_callback();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    bad_arguments();
    truncations();
    persistent_truncation();
    barrier();
    return close_ledger();
}
