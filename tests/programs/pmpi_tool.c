/* A site's own PMPI tool: it counts some calls, and at exit adds the counts to counts.RANK.
 *
 * With BOTH_NAMES it also defines the PMPI_ names and finds the real ones with dlsym, as Darshan
 * does in order to see Fortran's calls. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BOTH_NAMES
#define SECOND_NAME(name) __typeof__(MPI_##name) PMPI_##name __attribute__((alias("MPI_" #name)));
#define REAL(name) ((__typeof__(MPI_##name) *)dlsym(RTLD_NEXT, "PMPI_" #name))
#else
#define SECOND_NAME(name)
#define REAL(name) PMPI_##name
#endif

static void report(const char *call, int calls)
{
    if (!calls)
        return;
    char name[32];
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    snprintf(name, sizeof name, "counts.%s", rank ? rank : getenv("PMI_RANK"));
    FILE *file = fopen(name, "a");
    if (!file)
        abort();
    fprintf(file, "%s %d\n", call, calls);
    fclose(file);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come with their own */
#define COUNT(name, parameters, arguments)                                                         \
    static int calls_of_##name;                                                                    \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        calls_of_##name++;                                                                         \
        return REAL(name) arguments;                                                               \
    }                                                                                              \
    SECOND_NAME(name)                                                                              \
    __attribute__((destructor)) static void report_##name(void)                                    \
    {                                                                                              \
        report("MPI_" #name, calls_of_##name);                                                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
COUNT(Init, (int *argc, char ***argv), (argc, argv))
COUNT(Finalize, (void), ())
COUNT(Send, (const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm),
      (buf, count, type, dest, tag, comm))
COUNT(Recv, (void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status),
      (buf, count, type, source, tag, comm, status))
COUNT(Irecv, (void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request),
      (buf, count, type, source, tag, comm, request))
COUNT(Startall, (int count, MPI_Request requests[]), (count, requests))
COUNT(Wait, (MPI_Request *request, MPI_Status *status), (request, status))
COUNT(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses),
      (count, requests, statuses))
COUNT(Barrier, (MPI_Comm comm), (comm))
COUNT(Bcast, (void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm),
      (buf, count, type, root, comm))
COUNT(Allreduce, (const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm),
      (in, out, count, type, op, comm))
COUNT(Comm_dup, (MPI_Comm comm, MPI_Comm *copy), (comm, copy))
COUNT(Win_fence, (int mode, MPI_Win win), (mode, win))
COUNT(File_open, (MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file),
      (comm, name, mode, info, file))
COUNT(File_write_at_all, (MPI_File file, MPI_Offset offset, const void *buf, int count,
                          MPI_Datatype type, MPI_Status *status),
      (file, offset, buf, count, type, status))
