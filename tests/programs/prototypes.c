/* Compiles only if each row of pmpi/calls.def has the parameters that an MPI 4.1 header gives it.
 */
#include "pmpi/rows.h"

#include <mpi.h>

#define MPI_Pcontrol has_variable_arguments

#define GT_BY_HAND(name, parameters) int name(GT_PARAMETERS parameters);
#define GT_CALL(name, kind, parameters, ...) GT_BY_HAND(name, parameters)
#include "pmpi/calls.def"
