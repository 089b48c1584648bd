/* Makes one collective call as a blocking, a non-blocking and a persistent one. */
#ifndef GT_TESTS_FORMS_H
#define GT_TESTS_FORMS_H

#include "ledger.h"

#ifdef HAS_MPI_4
#define PREPARE(name, ...) CALL(name##_init, __VA_ARGS__)
#else
#include <mpi-ext.h>
#define PREPARE(name, ...) (fputs("MPIX_" #name "_init\n", ledger), MPIX_##name##_init(__VA_ARGS__))
#endif

/* MPICH 4.0 fails when a scatter is started again. */
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
enum { STARTS = 1 };
#else
enum { STARTS = 2 };
#endif

static inline void use_up(MPI_Request *request, const char *op, int root, int tag, int bytes)
{
    met();
    for (int i = 0; i < STARTS; i++) {
        CALL(Start, request);
        did(op, root, tag, bytes);
        finish_collective(request);
    }
    CALL(Request_free, request);
}

#define FORMS(name, immediate, op, root, tag, bytes, ...)                                          \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        CALL(name, __VA_ARGS__);                                                                   \
        did(op, root, tag, bytes);                                                                 \
        CALL(immediate, __VA_ARGS__, &request);                                                    \
        did(op, root, tag, bytes);                                                                 \
        finish_collective(&request);                                                               \
        PREPARE(name, __VA_ARGS__, MPI_INFO_NULL, &request);                                       \
        use_up(&request, op, root, tag, bytes);                                                    \
    } while (0)

#endif
