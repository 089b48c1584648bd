/* Looking at requests, and the calls of MPI 4 and 4.1 where the library has them, on two ranks. */
#include "ledger.h"

static int other, out[64], in[2][64];

static void post(int tag, MPI_Request *request)
{
    CALL(Irecv, in[0], 64, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, request);
    did("recv_post", ANY, tag, 0);
    CALL(Send, out, tag, MPI_INT, other, tag, WORLD);
    did("send", other, tag, 4 * tag);
}

/* The call that finds a request complete ends it, and the Wait after that has nothing left. */
static void seen(int tag, MPI_Request *request)
{
    MPI_Status status;
    did("recv_done", other, tag, 4 * tag);
    CALL(Wait, request, &status);
    CHECK(status.MPI_TAG == tag);
}

static void looks(void)
{
    MPI_Request request;
    int flag = 0;
    post(1, &request);
    POLL(flag, Request_get_status, request, &flag, MPI_STATUS_IGNORE);
    seen(1, &request);
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    int index = 0;
    MPI_Status status;
    post(2, &request);
    POLL(flag, Request_get_status_all, 1, &request, &flag, &status);
    seen(2, &request);
    post(3, &request);
    POLL(flag, Request_get_status_any, 1, &request, &index, &flag, &status);
    seen(3, &request);
    post(4, &request);
    POLL(flag, Request_get_status_some, 1, &request, &flag, &index, &status);
    seen(4, &request);
#endif
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
#define BUFFERED(attach, flush, iflush, detach, ...)                                               \
    do {                                                                                           \
        MPI_##attach(__VA_ARGS__ __VA_OPT__(, ) room, sizeof room);                                \
        CALL(flush, __VA_ARGS__);                                                                  \
        CALL(iflush, __VA_ARGS__ __VA_OPT__(, ) & request);                                        \
        CALL(Wait, &request, MPI_STATUS_IGNORE);                                                   \
        CALL(detach, __VA_ARGS__ __VA_OPT__(, ) & address, &length);                               \
    } while (0)

static void buffers(void)
{
    static char room[1024];
    void *address = NULL;
    count_t length = 0;
    MPI_Request request;
    MPI_Session session;
    CALL(Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    BUFFERED(Buffer_attach, Buffer_flush, Buffer_iflush, Buffer_detach);
    BUFFERED(Comm_attach_buffer, Comm_flush_buffer, Comm_iflush_buffer, Comm_detach_buffer, WORLD);
    BUFFERED(Session_attach_buffer, Session_flush_buffer, Session_iflush_buffer,
             Session_detach_buffer, session);
    CALL(Session_finalize, &session);
}
#endif

#ifdef HAS_MPI_4
static void exchanged(int tag, int sent, int received, MPI_Request *request)
{
    did("send_post", other, tag, sent);
    did("recv_post", other, tag, 0);
    CALL(Wait, request, MPI_STATUS_IGNORE);
    did("recv_done", other, tag, received);
    did("send_done", NOBODY, NOBODY, 0);
}

static void exchanges(void)
{
    MPI_Request request;
#ifdef OPEN_MPI
    const bool tells = true;
#else
    const bool tells = false; /* what an exchange received */
#endif
    CALL(Isendrecv, out, 5 + rank, MPI_INT, other, 5, in[0], 64, MPI_INT, other, 5, WORLD,
         &request);
    exchanged(5, 20 + 4 * rank, tells ? 20 + 4 * other : UNKNOWN, &request);
    CALL(Isendrecv_replace, in[0], 7, MPI_INT, other, 6, other, 6, WORLD, &request);
    exchanged(6, 28, tells ? 28 : UNKNOWN, &request);
}

/* Two pairs on one tag go by the order of their making, whichever starts first. */
static void partitions(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        if (rank == 0)
            CALL(Psend_init, out, 4, 2 + i, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &requests[i]);
        else
            CALL(Precv_init, in[i], 4, 2 + i, MPI_INT, 0, 7, WORLD, MPI_INFO_NULL, &requests[i]);
    for (int round = 0, flag = 0; round < 2; round++) {
        for (int i = 0; i < 2 && rank == 0; i++) {
            CALL(Start, &requests[i]);
            CALL(Pready, 3, requests[i]);
            CALL(Pready_list, 1, (int[]){2}, requests[i]);
            CALL(Pready_range, 0, 1, requests[i]);
            did("send_post", 1, 7, 16 * (2 + i));
        }
        for (int i = 2; i-- > 0 && rank == 1;) {
            CALL(Start, &requests[i]);
            did("recv_post", 0, 7, 0);
        }
        if (rank == 1)
            POLL(flag, Parrived, requests[0], 3, &flag);
        CALL(Waitall, 2, requests, (MPI_Status[2]){0});
        for (int i = 0; i < 2; i++)
            did(rank ? "recv_done" : "send_done", other, 7, 16 * (2 + i));
    }
    for (int i = 0; i < 2; i++)
        CALL(Request_free, &requests[i]);
}

#ifdef OPEN_MPI /* MPICH crashes on this */
static void partitions_for_nobody(void)
{
    MPI_Request requests[2];
    CALL(Psend_init, out, 2, 4, MPI_INT, MPI_PROC_NULL, 8, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(Precv_init, in, 2, 4, MPI_INT, MPI_PROC_NULL, 8, WORLD, MPI_INFO_NULL, &requests[1]);
    CALL(Startall, 2, requests);
    CALL(Pready_range, 0, 1, requests[0]);
    CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
}
#endif

static void duplicate(void)
{
    MPI_Comm made;
    MPI_Request request;
    CALL(Comm_idup_with_info, WORLD, MPI_INFO_NULL, &made, &request);
    met();
    finish_collective(&request);
    CALL(Barrier, made);
    did("barrier", NOBODY, NOBODY, 0);
    CALL(Comm_free, &made);
}
#endif

int main(void)
{
    open_ledger(2);
    other = 1 - rank;
    looks();
#ifdef HAS_MPI_4
    exchanges();
    partitions();
#ifdef OPEN_MPI
    partitions_for_nobody();
#endif
    duplicate();
#endif
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    buffers();
#endif
    return close_ledger();
}
