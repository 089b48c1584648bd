/* What the preloaded stubs and an MPI back end agree on. Needs no mpi.h. */
#ifndef GT_PMPI_BACKEND_H
#define GT_PMPI_BACKEND_H

#include "pmpi/rows.h"

#define GT_ID(name) GT_JOIN(GT_ID_, name)

typedef enum {
#define GT_CALL(name, ...) GT_ID(name),
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"
    GT_ID_COUNT
} gt_call_id;

/* How a call reached us. It leaves by the same door, so that another PMPI tool sees just what it
 * would see without us. */
typedef enum {
    GT_BY_MPI,
    GT_BY_PMPI,   /* as from most Fortran bindings, and from other tools */
    GT_BY_HANDLE, /* through dlsym on the library itself */
    GT_DOORS
} gt_door;

typedef void (*gt_function)(void);

typedef struct {
    /* The library's own function or variable of that name, or NULL. */
    void *(*find_function)(const char *name);
    void *(*find_variable)(const char *name);
    gt_function next[GT_DOORS][GT_ID_COUNT];
} gt_library;

/* A back end's one export. It fills in `wrappers` and returns NULL, or returns the name of a
 * symbol that it needs and the library lacks. */
typedef const char *gt_backend_install(const gt_library *library,
                                       gt_function wrappers[GT_ID_COUNT]);
#define GT_BACKEND_INSTALL "gtwrap_backend_install"

#endif
