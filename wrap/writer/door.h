/* The writer's end of the socket over which processes send their memory; see wrap/collect/socket.h.
 * Any user of the host can connect to it. The writer's main thread only. */
#ifndef GT_WRITER_DOOR_H
#define GT_WRITER_DOOR_H

#include "wrap/writer/roster.h"

/* Takes in those that have come, without waiting, and in bounded time. Only the last time is
 * nobody left in the queue. */
void gt_door_admit(gt_roster *roster, bool is_last);

/* To be polled for reading; either may be -1. While it is busy, more may come without their showing
 * it. */
int gt_door_listener(void);
int gt_door_caller(void);
bool gt_door_is_busy(void);

#endif
