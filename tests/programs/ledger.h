/* A program's own account of its MPI calls, in the file ledger.RANK, which its trace must equal.
 *
 * Each call has a line with its name, followed by a line for each thing that it did. */
#ifndef GT_TESTS_LEDGER_H
#define GT_TESTS_LEDGER_H

#include "support.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define CALL(name, ...) (called(#name), MPI_##name(__VA_ARGS__))

/* Only the poll that succeeds is a call of its own. */
#define POLL(done, name, ...)                                                                      \
    do {                                                                                           \
        do                                                                                         \
            MPI_##name(__VA_ARGS__);                                                               \
        while (!(done));                                                                           \
        called(#name);                                                                             \
    } while (0)

enum { ANY = -1, NOBODY = -2, UNKNOWN = -1 };

static int rank, size;
static FILE *ledger;

static inline void called(const char *name)
{
    fprintf(ledger, "MPI_%s\n", name);
}

static inline void did(const char *op, int peer, int tag, int bytes)
{
    fprintf(ledger, "  %s peer %d tag %d bytes %d\n", op, peer, tag, bytes);
}

static inline void open_ledger(int ranks)
{
    char name[32];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size == ranks);
    snprintf(name, sizeof name, "ledger.%d", rank);
    ledger = fopen(name, "w");
    CHECK(ledger != NULL);
    called("Init");
}

static inline void barrier(void)
{
    CALL(Barrier, WORLD);
    did("barrier", NOBODY, NOBODY, 0);
}

static inline int close_ledger(void)
{
    called("Finalize");
    MPI_Finalize();
    return fclose(ledger);
}

#endif
