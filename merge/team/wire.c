#include "merge/team/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { PART, LAST_PART, END_OF_EXCHANGE };
enum { PAYLOAD_BYTES = GT_PACKET_BYTES - sizeof(gt_packet) };

typedef struct {
    gt_parcel parcel;
    bool ends_exchange;
} letter;

struct gt_peer {
    gt_parcel arriving;
    GT_VECTOR(letter) waiting;
    size_t first; /* of those */
    bool is_in_exchange;
};

void gt_wire_widen(int outbox)
{
    setsockopt(outbox, SOL_SOCKET, SO_SNDBUF, &(int){16 * GT_PACKET_BYTES}, sizeof(int));
}

static struct gt_peer *peer_of(gt_team *team, size_t worker)
{
    if (!team->peers)
        team->peers = gt_alloc(team->size, sizeof *team->peers);
    return &team->peers[worker];
}

static letter take_letter(struct gt_peer *peer)
{
    letter next = peer->waiting.items[peer->first++];
    if (peer->first == peer->waiting.count)
        peer->first = peer->waiting.count = 0;
    return next;
}

static void hand_over(gt_team *team, size_t from)
{
    for (struct gt_peer *peer = peer_of(team, from); peer->is_in_exchange && peer->waiting.count;) {
        letter next = take_letter(peer);
        peer->is_in_exchange = !next.ends_exchange;
        team->unfinished -= next.ends_exchange;
        if (!next.ends_exchange)
            team->listener(team->context, from, &next.parcel);
        gt_parcel_clear(&next.parcel);
    }
}

static void accept_packet(gt_team *team, const gt_packet *packet, const void *data, size_t size)
{
    struct gt_peer *peer = peer_of(team, packet->from);
    gt_parcel_put(&peer->arriving, data, size);
    if (packet->kind == PART)
        return;
    gt_push(&peer->waiting, (letter){peer->arriving, packet->kind == END_OF_EXCHANGE});
    peer->arriving = (gt_parcel){0};
    hand_over(team, packet->from);
}

static _Noreturn void fail(void)
{
    gt_die("the merge's processes cannot reach each other: %s", strerror(errno));
}

static bool read_packet(gt_team *team, int flags)
{
    static struct {
        gt_packet packet;
        char payload[PAYLOAD_BYTES];
    } in;
    ssize_t size = recv(team->inbox, &in, sizeof in, flags);
    if (size == 0)
        errno = EPIPE;
    if (size > 0)
        accept_packet(team, &in.packet, in.payload, (size_t)size - sizeof in.packet);
    else if (errno != EAGAIN && errno != EINTR)
        fail();
    return size > 0;
}

void gt_team_listen(gt_team *team)
{
    while (team->size > 1 && read_packet(team, MSG_DONTWAIT))
        continue;
}

static void write_packet(gt_team *team, size_t to, uint32_t kind, void *data, size_t size)
{
    gt_packet packet = {(uint32_t)team->me, (uint32_t)to, kind, 0};
    if (to == team->me) {
        accept_packet(team, &packet, data, size);
        return;
    }
    int outbox = team->outboxes ? team->outboxes[to] : team->inbox;
    struct iovec parts[] = {{&packet, sizeof packet}, {data, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = GT_COUNT(parts)};
    while (sendmsg(outbox, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
        if (errno != EAGAIN && errno != EINTR)
            fail();
        poll((struct pollfd[]){{outbox, POLLOUT, 0}, {team->inbox, POLLIN, 0}}, 2, -1);
        gt_team_listen(team);
    }
}

void gt_team_send(gt_team *team, size_t to, gt_parcel *parcel)
{
    char *data = parcel->bytes.items;
    size_t left = parcel->bytes.count;
    for (; left > PAYLOAD_BYTES; left -= PAYLOAD_BYTES, data += PAYLOAD_BYTES)
        write_packet(team, to, PART, data, PAYLOAD_BYTES);
    write_packet(team, to, LAST_PART, data, left);
    parcel->bytes.count = parcel->taken = 0;
    if (team->unfinished)
        gt_team_listen(team);
}

gt_parcel gt_team_receive(gt_team *team, size_t from)
{
    struct gt_peer *peer = peer_of(team, from);
    while (!peer->waiting.count)
        read_packet(team, 0);
    return take_letter(peer).parcel;
}

void gt_team_begin_exchange(gt_team *team, gt_listener *listener, void *context)
{
    team->listener = listener;
    team->context = context;
    team->unfinished = team->size;
    for (size_t from = 0; from < team->size; from++) {
        peer_of(team, from)->is_in_exchange = true;
        hand_over(team, from);
    }
}

void gt_team_end_exchange(gt_team *team)
{
    for (size_t i = 1; i <= team->size; i++)
        write_packet(team, (team->me + i) % team->size, END_OF_EXCHANGE, NULL, 0);
    while (team->unfinished)
        read_packet(team, 0);
}

void gt_team_leave(gt_team *team)
{
    for (size_t i = 0; team->peers && i < team->size; i++)
        free(team->peers[i].waiting.items);
    free(team->peers);
    team->peers = NULL;
}
