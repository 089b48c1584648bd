/* What the preloaded stubs and an MPI back end agree on. Needs no mpi.h. */
#ifndef GT_PMPI_BACKEND_H
#define GT_PMPI_BACKEND_H

typedef enum {
#define GT_CALL(name, ...) GT_ID_##name,
#define GT_COLLECTIVE GT_CALL
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"
    GT_ID_COUNT
} gt_call_id;

typedef void (*gt_function)(void);

/* A back end's one export. `functions` comes holding the next definition of each call, and goes
 * back holding the wrappers. */
typedef void gt_backend_install(gt_function functions[GT_ID_COUNT]);
#define GT_BACKEND_INSTALL "gtwrap_backend_install"

#endif
