/* Tells a signal sent to gtwrap alone from one sent to its group or to every process.
 *
 * The first kind must be passed on to the program; the second has reached it already. They look
 * the same, except that a bystander got the second kind too. The writer is that bystander.
 * Both sides keep all signals blocked. */
#ifndef GT_WRAP_WITNESS_H
#define GT_WRAP_WITNESS_H

#include <stdbool.h>

/* Answers questions on the socket until its other end is closed. */
void gt_witness_serve(int socket);

/* Whether the witness lately got `signo` too. Each arrival is told of once. */
bool gt_witness_saw(int socket, int signo);

#endif
