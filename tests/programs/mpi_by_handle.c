/* mpi_by_handle LIBRARY: loads MPI late and privately, and calls it only through dlsym on that
 * handle, as ctypes does. Two ranks exchange 12 bytes. Then it prints which newer calls it finds.
 */
#include "support.h"

#include <dlfcn.h>
#include <mpi.h>

static void *library;

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) ((type)dlsym(library, #variable))
#endif

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(library != NULL);
    int rank = 0, numbers[3] = {0};
    FIND(MPI_Init)(NULL, NULL);
    FIND(MPI_Comm_rank)(MPI_COMM_WORLD, &rank);
    FIND(PMPI_Sendrecv_replace)
    (numbers, 3, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(dlerror() == NULL);
    if (rank == 0)
        printf("%d %d\n", dlsym(library, "MPI_Send_c") != NULL,
               dlsym(library, "MPI_Pready") != NULL);
    return FIND(MPI_Finalize)();
}
