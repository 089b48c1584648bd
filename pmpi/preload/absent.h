/* Takes back the stubs of the calls that the program's MPI lacks.
 *
 * Programs test for MPI, or for its newer calls, with weak symbols: mpi4py's wheels use
 * MPI_Send_c if it is there. The loader binds those to our stubs before we know what is behind
 * them. Where memory cannot be made writable, a stub stays, and returns an error. */
#ifndef GT_PRELOAD_ABSENT_H
#define GT_PRELOAD_ABSENT_H

#include "pmpi/backend.h"

#include <stdbool.h>

/* In the objects that were loaded since the last time, clears each weak reference to a stub that
 * the loader would have left empty without us. Any thread may call. */
void gt_unbind_absent(bool is_start_up);

/* Keeps later objects and lookups from finding the stubs whose `next` is NULL. */
void gt_hide_absent(const gt_library *library);

#endif
