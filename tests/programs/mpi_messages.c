/* Every point-to-point call, between two ranks. */
#include "ledger.h"

/* Open MPI completes a very short send at once; LONG ints are enough to need a Wait. */
enum { LONG = 100, HUGE = 20000, MANY = 40 };

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static int other, out[HUGE], in[MANY][HUGE];

static void post_receive(int slot, int tag, MPI_Request *request)
{
    CALL(Irecv, in[slot], HUGE, MPI_INT, other, tag, WORLD, request);
    did("recv_post", other, tag, 0);
}

/* Here a message's size follows from its tag. */
static void send_tag(int tag)
{
    CALL(Send, out, tag, MPI_INT, other, tag, WORLD);
    did("send", other, tag, 4 * tag);
}

static void finish(MPI_Request *request, const char *op, int tag)
{
    CALL(Wait, request, MPI_STATUS_IGNORE);
    if (op)
        did(op, other, tag, 4 * tag);
}

static void send_modes(void)
{
    const struct {
        const char *blocking, *immediate, *persistent;
        blocking_send *send;
        request_send *post, *prepare;
    } modes[] = {{"Send", "Isend", "Send_init", MPI_Send, MPI_Isend, MPI_Send_init},
                 {"Bsend", "Ibsend", "Bsend_init", MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
                 {"Ssend", "Issend", "Ssend_init", MPI_Ssend, MPI_Issend, MPI_Ssend_init},
                 {"Rsend", "Irsend", "Rsend_init", MPI_Rsend, MPI_Irsend, MPI_Rsend_init}};
    for (int m = 0; m < 4; m++) {
        int tag = LONG + m;
        bool is_buffered = modes[m].send == MPI_Bsend; /* no call sees such a message go */
        const char *ending = is_buffered ? NULL : "send_done";
        MPI_Request receives[4], send;
        for (int i = 0; i < 4; i++)
            post_receive(i, tag, &receives[i]);
        barrier();
        called(modes[m].blocking);
        modes[m].send(out, tag, MPI_INT, other, tag, WORLD);
        did(is_buffered ? "send_post" : "send", other, tag, 4 * tag);

        called(modes[m].immediate);
        modes[m].post(out, tag, MPI_INT, other, tag, WORLD, &send);
        did("send_post", other, tag, 4 * tag);
        finish(&send, ending, tag);

        called(modes[m].persistent);
        modes[m].prepare(out, tag, MPI_INT, other, tag, WORLD, &send);
        for (int i = 0; i < 2; i++) {
            CALL(Start, &send);
            did("send_post", other, tag, 4 * tag);
            finish(&send, ending, tag);
        }
        CALL(Wait, &send, MPI_STATUS_IGNORE); /* inactive */
        CALL(Request_free, &send);
        for (int i = 0; i < 4; i++)
            finish(&receives[i], "recv_done", tag);
    }
}

static void persistent_pairs(void)
{
    MPI_Request pair[2];
    CALL(Recv_init, in[0], HUGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &pair[0]);
    CALL(Send_init, out, 110, MPI_INT, other, 110, WORLD, &pair[1]);
    for (int i = 0; i < 3; i++) {
        CALL(Startall, 2, pair);
        did("recv_post", ANY, ANY, 0);
        did("send_post", other, 110, 440);
        CALL(Waitall, 2, pair, MPI_STATUSES_IGNORE);
        did("recv_done", other, 110, 440);
        did("send_done", other, 110, 440);
    }
    CALL(Request_free, &pair[0]);
    CALL(Request_free, &pair[1]);
}

/* Open MPI gives the request a new handle if its last message is still in the buffer. */
static void restart_before_delivery(void)
{
    MPI_Request send;
    CALL(Bsend_init, out, HUGE, MPI_INT, other, HUGE, WORLD, &send);
    for (int i = 0; i < 4; i++) {
        if (i % 2)
            CALL(Start, &send);
        else
            CALL(Startall, 1, &send);
        did("send_post", other, HUGE, 4 * HUGE);
        finish(&send, NULL, HUGE);
    }
    CALL(Request_free, &send);
    barrier();
    for (int i = 0; i < 4; i++) {
        CALL(Recv, in[0], HUGE, MPI_INT, other, HUGE, WORLD, MPI_STATUS_IGNORE);
        did("recv", other, HUGE, 4 * HUGE);
    }
}

static void exchanges(void)
{
    MPI_Status status;
    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 5, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    CALL(Sendrecv, out, 1 + rank, strided, other, 20 + rank, in[0], 9, strided, MPI_ANY_SOURCE,
         MPI_ANY_TAG, WORLD, &status);
    did("recv", other, 20 + other, 24 * (1 + other));
    did("send", other, 20 + rank, 24 * (1 + rank));
    CHECK(status.MPI_SOURCE == other && status.MPI_TAG == 20 + other);
    MPI_Type_free(&strided);

    CALL(Sendrecv_replace, in[0], 5, MPI_DOUBLE, other, 22, other, 22, WORLD, MPI_STATUS_IGNORE);
    did("recv", other, 22, 40);
    did("send", other, 22, 40);
    CALL(Sendrecv, out, 0, MPI_INT, 0, 23, in[0], 1, MPI_INT, 0, 23, MPI_COMM_SELF, &status);
    did("recv", rank, 23, 0);
    did("send", rank, 23, 0);
}

static void probes(void)
{
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    int flag = 0;
    for (int tag = 30; tag < 33; tag++)
        send_tag(tag);
    CALL(Probe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    did("probe", other, 30, 120);
    POLL(flag, Iprobe, other, 30, WORLD, &flag, &status);
    did("probe", other, 30, 120);
    CALL(Recv, in[0], HUGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    did("recv", other, 30, 120);

    CALL(Mprobe, other, MPI_ANY_TAG, WORLD, &message, &status);
    did("recv_post", other, 31, 0);
    CALL(Mrecv, in[0], HUGE, MPI_INT, &message, &status);
    did("recv_done", other, 31, 124);
    POLL(flag, Improbe, MPI_ANY_SOURCE, 32, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    did("recv_post", other, 32, 0);
    CALL(Imrecv, in[0], HUGE, MPI_INT, &message, &request);
    CALL(Wait, &request, &status);
    did("recv_done", other, 32, 128);
    CHECK(status.MPI_TAG == 32);
}

/* A cancelled receive takes no place in the order of its channel. */
static void cancels(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled = 0;
    post_receive(0, 40, &request);
    CALL(Cancel, &request);
    CALL(Wait, &request, &status);
    did("cancelled", other, 40, 0);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);

    post_receive(0, 40, &request);
    CALL(Cancel, &request);
    CALL(Request_free, &request);
    did("cancelled", other, 40, 0);
    barrier();

    /* Too late: it has its message. */
    post_receive(0, 40, &request);
    send_tag(40);
    CALL(Sendrecv_replace, in[1], 0, MPI_INT, other, 40, other, 40, WORLD, &status);
    did("recv", other, 40, 0);
    did("send", other, 40, 0);
    CALL(Cancel, &request);
    finish(&request, "recv_done", 40);
}

static void nobody(void)
{
    MPI_Request requests[3];
    CALL(Send, out, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD);
    CALL(Recv, in[0], 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
    CALL(Probe, MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
    CALL(Isend, out, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[0]);
    CALL(Irecv, in[0], 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[1]);
    CALL(Send_init, out, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[2]);
    CALL(Start, &requests[2]);
    CALL(Waitall, 3, requests, MPI_STATUSES_IGNORE);
    CALL(Request_free, &requests[2]);
    CALL(Sendrecv, out, 1, MPI_INT, rank ? MPI_PROC_NULL : 1, 1, in[0], 1, MPI_INT,
         rank ? 0 : MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
    did(rank ? "recv" : "send", other, 1, 4);
}

enum { WAIT, TEST, WAITANY, TESTANY, WAITALL, TESTALL, WAITSOME, TESTSOME, WAYS };

/* Completes some requests, of which `next` is the first left, and gives their number. */
static int complete(int way, int count, int next, MPI_Request *requests, int *indices,
                    MPI_Status *statuses)
{
    int flag = 0, done = way == WAITALL || way == TESTALL ? count : 1;
    for (int i = 0; i < done; i++)
        indices[i] = next + i;
    if (way == WAIT)
        CALL(Wait, &requests[next], statuses);
    else if (way == TEST)
        POLL(flag, Test, &requests[next], &flag, statuses);
    else if (way == WAITANY)
        CALL(Waitany, count, requests, indices, statuses);
    else if (way == TESTANY)
        POLL(flag, Testany, count, requests, indices, &flag, statuses);
    else if (way == WAITALL)
        CALL(Waitall, count, requests, statuses);
    else if (way == TESTALL)
        POLL(flag, Testall, count, requests, &flag, statuses);
    else if (way == WAITSOME)
        CALL(Waitsome, count, requests, &done, indices, statuses);
    else
        POLL(done, Testsome, count, requests, &done, indices, statuses);
    return done;
}

static void completions(int way, int count, bool wants_statuses)
{
    MPI_Request requests[MANY];
    MPI_Status statuses[MANY];
    int indices[MANY];
    for (int i = 0; i < count; i++)
        post_receive(i, 50 + i, &requests[i]);
    for (int i = count; i-- > 0;)
        send_tag(50 + i);
    for (int next = 0; next < count;) {
        int done = complete(way, count, next, requests, indices,
                            wants_statuses ? statuses : MPI_STATUSES_IGNORE);
        for (int i = 0; i < done; i++, next++) {
            did("recv_done", other, 50 + indices[i], 4 * (50 + indices[i]));
            CHECK(!wants_statuses || statuses[i].MPI_TAG == 50 + indices[i]);
        }
    }
    if (way == WAITANY || way == WAITALL || way == WAITSOME)
        complete(way, count, 0, requests, indices, MPI_STATUSES_IGNORE); /* all are null */
}

int main(void)
{
    static char buffer[1 << 20];
    open_ledger(2);
    other = 1 - rank;
    MPI_Buffer_attach(buffer, sizeof buffer);
    send_modes();
    persistent_pairs();
    restart_before_delivery();
    exchanges();
    probes();
    cancels();
    nobody();
    for (int way = 0; way < WAYS; way++)
        for (int variant = 0; variant < 4; variant++)
            completions(way, variant / 2 ? MANY : 3, variant % 2);
    return close_ledger();
}
