/* Tells which ABI an MPI library has, and loads the back end for it. One thread at a time. */
#ifndef GT_PRELOAD_CHOOSE_H
#define GT_PRELOAD_CHOOSE_H

#include "pmpi/backend.h"

/* Fills in `wrappers`; or leaves them NULL, and says why MPI is not recorded. */
void gt_choose_backend(const gt_library *library, gt_function wrappers[GT_ID_COUNT]);

#endif
