#include "merge/mpi/relay.h"

#include "util/number.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Sends are synchronous, so that no more than this many of a worker's packets lie in MPI. */
enum { MOST_IN_FLIGHT = 16 };

#define SHORTEST_DOZE (20 * GT_US)
#define LONGEST_DOZE (2 * GT_MS)

typedef struct {
    MPI_Request request;
    void *data;
} sending;

struct gt_relay {
    int wire;
    bool has_hung_up;
    GT_VECTOR(sending) sends;
    gt_parcel arrived; /* a packet for which the worker has no room yet */
    gt_packet *leaving;
};

gt_relay *gt_relay_open(int wire)
{
    gt_relay *relay = gt_alloc(1, sizeof *relay);
    *relay = (gt_relay){wire, wire < 0, .leaving = gt_alloc(GT_PACKET_BYTES, 1)};
    return relay;
}

void gt_relay_send(gt_relay *relay, int to, int tag, const void *data, size_t size)
{
    gt_push(&relay->sends, (sending){.data = memcpy(gt_resize(NULL, size, 1), data, size)});
    sending *last = &relay->sends.items[relay->sends.count - 1];
    MPI_Issend(last->data, (int)size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &last->request);
}

bool gt_relay_receive(int tag, gt_parcel *into)
{
    int has_come = 0, size = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &has_come, &status);
    if (!has_come)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    gt_reserve(&into->bytes, (size_t)size);
    into->bytes.count = (size_t)size;
    MPI_Recv(into->bytes.items, size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return true;
}

static bool finish_sends(gt_relay *relay)
{
    size_t kept = 0, count = relay->sends.count;
    for (size_t i = 0; i < count; i++) {
        int is_done = 0;
        MPI_Test(&relay->sends.items[i].request, &is_done, MPI_STATUS_IGNORE);
        if (is_done)
            free(relay->sends.items[i].data);
        else
            relay->sends.items[kept++] = relay->sends.items[i];
    }
    relay->sends.count = kept;
    return kept < count;
}

static bool takes_more(const gt_relay *relay)
{
    return !relay->has_hung_up && relay->sends.count < MOST_IN_FLIGHT;
}

static bool pass_out(gt_relay *relay)
{
    if (!takes_more(relay))
        return false;
    ssize_t size = recv(relay->wire, relay->leaving, GT_PACKET_BYTES, MSG_DONTWAIT);
    relay->has_hung_up = size == 0;
    if (size > 0)
        gt_relay_send(relay, (int)relay->leaving->to, GT_TAG_PACKET, relay->leaving, (size_t)size);
    return size > 0;
}

/* What is for a worker that has gone is dropped. */
static bool pass_in(gt_relay *relay)
{
    gt_parcel *packet = &relay->arrived;
    if (!packet->bytes.count && !gt_relay_receive(GT_TAG_PACKET, packet))
        return false;
    ssize_t size =
        send(relay->wire, packet->bytes.items, packet->bytes.count, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno != EPIPE && errno != ECONNRESET && errno != EBADF)
        return false;
    packet->bytes.count = 0;
    return true;
}

bool gt_relay_pump(gt_relay *relay)
{
    bool has_moved = finish_sends(relay);
    for (int i = 0; i < MOST_IN_FLIGHT && pass_out(relay); i++)
        has_moved = true;
    for (int i = 0; i < MOST_IN_FLIGHT && pass_in(relay); i++)
        has_moved = true;
    return has_moved;
}

struct pollfd gt_relay_interest(const gt_relay *relay)
{
    short events =
        (short)((takes_more(relay) ? POLLIN : 0) | (relay->arrived.bytes.count ? POLLOUT : 0));
    return (struct pollfd){events ? relay->wire : -1, events, 0};
}

void gt_doze(struct pollfd *sockets, size_t count, unsigned idle_turns)
{
    int64_t ns = gt_min(SHORTEST_DOZE * (1 + idle_turns / 4), LONGEST_DOZE);
    ppoll(sockets, count, &(struct timespec){0, ns}, NULL);
}

void gt_doze_until(MPI_Request *request)
{
    int is_done = 0;
    for (unsigned turns = 0; !MPI_Test(request, &is_done, MPI_STATUS_IGNORE) && !is_done; turns++)
        gt_doze(NULL, 0, turns);
}

/* A process enters the first barrier once all that it sent has been taken. After the second, nobody
 * throws away what belongs to the next task. */
void gt_relay_close(gt_relay *relay)
{
    close(relay->wire);
    MPI_Request barrier = MPI_REQUEST_NULL;
    int is_quiet = 0;
    for (unsigned turns = 0; !is_quiet; turns++) {
        finish_sends(relay);
        while (gt_relay_receive(MPI_ANY_TAG, &relay->arrived))
            continue;
        if (barrier != MPI_REQUEST_NULL)
            MPI_Test(&barrier, &is_quiet, MPI_STATUS_IGNORE);
        else if (!relay->sends.count)
            MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
        gt_doze(NULL, 0, turns);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    gt_doze_until(&barrier);
    gt_parcel_clear(&relay->arrived);
    free(relay->sends.items);
    free(relay->leaving);
    free(relay);
}
