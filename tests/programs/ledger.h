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

/* Open MPI 5 has most of MPI 4, but calls itself 3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4 1
#endif

/* The tests build a program a second time with each call renamed to its large-count form. */
#ifdef LARGE_COUNTS
typedef MPI_Count count_t;
typedef MPI_Aint place_t;
#else
typedef int count_t;
typedef int place_t;
#endif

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

/* The members met, with no data of the program's. */
static inline void met(void)
{
    did("collective", NOBODY, NOBODY, 0);
}

/* Once `rank` is known. */
static inline void begin_ledger(const char *first_call)
{
    char name[32];
    snprintf(name, sizeof name, "ledger.%d", rank);
    ledger = fopen(name, "w");
    CHECK(ledger != NULL);
    setvbuf(ledger, NULL, _IOLBF, 0);
    called(first_call);
}

static inline void open_ledger(int ranks)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size == ranks);
    begin_ledger("Init");
}

static inline void finish_collective(MPI_Request *request)
{
    CALL(Wait, request, MPI_STATUS_IGNORE);
    did("collective_done", NOBODY, NOBODY, 0);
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
