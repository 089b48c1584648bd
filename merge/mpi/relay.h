/* Passes packets between this process's worker and the other MPI processes, without blocking. */
#ifndef GT_MERGE_MPI_RELAY_H
#define GT_MERGE_MPI_RELAY_H

#include "merge/team/wire.h"

#include <mpi.h>
#include <poll.h>

typedef struct gt_relay gt_relay;

enum { GT_TAG_PACKET };

/* Takes over the worker's socket, which may be -1. */
gt_relay *gt_relay_open(int wire);

/* Gives whether anything moved. */
bool gt_relay_pump(gt_relay *relay);

/* What it waits for from the worker. */
struct pollfd gt_relay_interest(const gt_relay *relay);

/* Sends a copy. It is sure to have been taken when the relay closes. */
void gt_relay_send(gt_relay *relay, int to, int tag, const void *data, size_t size);

/* False if no message with that tag has come. */
bool gt_relay_receive(int tag, gt_parcel *into);

/* With all processes: throws away what is still on its way, and frees the relay. */
void gt_relay_close(gt_relay *relay);

/* MPI's own waiting spins, on the core that the worker needs. So this sleeps: the longer, the more
 * `idle_turns` there have been, and at most until one of the sockets is ready. */
void gt_doze(struct pollfd *sockets, size_t count, unsigned idle_turns);

/* As MPI_Wait, but dozing. */
void gt_doze_until(MPI_Request *request);

#endif
