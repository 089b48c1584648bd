/* Carries parcels between the workers of a team, in order from each to each.
 *
 * A worker reads packets from one socket, and writes them to that of the addressee or to a relay.
 * While it cannot write, it reads, so no two wait for each other. A worker whose partner has died
 * waits until it is ended; see crew.h. */
#ifndef GT_MERGE_TEAM_WIRE_H
#define GT_MERGE_TEAM_WIRE_H

#include "merge/team/parcel.h"

enum { GT_PACKET_BYTES = 64 << 10 };

/* How a packet begins. */
typedef struct {
    uint32_t from, to;
    uint32_t kind, unused;
} gt_packet;

/* It may empty the parcel or take its bytes over, but must not send. */
typedef void gt_listener(void *context, size_t from, gt_parcel *parcel);

typedef struct {
    size_t me, size;
    int inbox;
    const int *outboxes; /* for each worker; if NULL, all goes through `inbox` to a relay */
    /* The rest starts as zero. */
    struct gt_peer *peers;
    gt_listener *listener;
    void *context;
    size_t unfinished; /* workers that may yet send in this exchange */
} gt_team;

/* Lets more packets wait in a socket, as far as the kernel allows. */
void gt_wire_widen(int outbox);

/* Empties the parcel, but leaves it its room. */
void gt_team_send(gt_team *team, size_t to, gt_parcel *parcel);

/* Outside an exchange. The caller clears it. */
gt_parcel gt_team_receive(gt_team *team, size_t from);

/* An exchange: all begin it, send what they like, and end it, by when the listener has been given
 * all that was for this worker. One that is long in sending nothing listens now and then. */
void gt_team_begin_exchange(gt_team *team, gt_listener *listener, void *context);
void gt_team_listen(gt_team *team);
void gt_team_end_exchange(gt_team *team);

void gt_team_leave(gt_team *team);

#endif
