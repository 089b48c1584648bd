/* Joins a back end to the program's MPI library. */
#include "pmpi/abi.h"

#include "wrap/collect/collect.h"

_Static_assert(GT_NAMES_MPI + GT_ID_COUNT <= GT_NAMES_CUDA, "every call needs a number");

gt_mpi_symbols gt_mpi;

GT_EXPORT gt_backend_install gtwrap_backend_install;

const char *gtwrap_backend_install(const gt_library *library, gt_function wrappers[GT_ID_COUNT])
{
    const char *missing = NULL;
#define FIND(field, how, name)                                                                     \
    gt_mpi.field = library->how(name);                                                             \
    missing = gt_mpi.field ? missing : (name);
#define FIND_FUNCTION(name) FIND(name, find_function, "PMPI_" #name)
#define FIND_VARIABLE(name) FIND(name, find_variable, #name)
    GT_MPI_FUNCTIONS(FIND_FUNCTION)
    GT_MPI_VARIABLES(FIND_VARIABLE)
    if (missing)
        return missing;
    gt_mpi.Group_from_session_pset = library->find_function("PMPI_Group_from_session_pset");
    gt_mpi.library = library;

#define GT_CALL(name, ...) wrappers[GT_ID(name)] = (gt_function)GT_WRAPPER(name);
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"
    return NULL;
}
