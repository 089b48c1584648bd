/* Tells which ABI an MPI library has, and loads the back end for it. One thread at a time. */
#ifndef GT_PRELOAD_CHOOSE_H
#define GT_PRELOAD_CHOOSE_H

#include "pmpi/backend.h"

typedef struct {
    const char *title; /* of the ABI; NULL if the library cannot be recorded, for this reason: */
    char reason[1024];
} gt_choice;

/* Fills in `wrappers`, or leaves them NULL. `asked` is --mpi-impl, or empty. */
gt_choice gt_load_backend(const gt_library *library, const char *asked,
                          gt_function wrappers[GT_ID_COUNT]);

/* The same inside the program: starts the collector, or says why MPI is not recorded. */
void gt_choose_backend(const gt_library *library, gt_function wrappers[GT_ID_COUNT]);

#endif
