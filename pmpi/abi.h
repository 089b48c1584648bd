/* mpi.h, for a back end that is linked to no MPI: include this instead.
 *
 * The library's own functions are in gt_mpi, where no other tool sees us call them. */
#ifndef GT_PMPI_ABI_H
#define GT_PMPI_ABI_H

#include "pmpi/backend.h"

#include <mpi.h>
#include <stdint.h>

#ifdef OPEN_MPI
/* Its predefined handles are addresses of variables. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) ((type)gt_mpi.variable)
#define GT_MPI_VARIABLES(X)                                                                        \
    X(ompi_mpi_comm_world)                                                                         \
    X(ompi_mpi_comm_self)                                                                          \
    X(ompi_mpi_comm_null)                                                                          \
    X(ompi_request_null)                                                                           \
    X(ompi_mpi_datatype_null)                                                                      \
    X(ompi_mpi_byte)                                                                               \
    X(ompi_mpi_op_no_op)
#else
#define GT_MPI_VARIABLES(X)
#endif

/* The program's library may be newer than our mpi.h. In both ABIs all handles but files are alike.
 */
#ifndef MPI_SESSION_NULL
typedef MPI_Info MPI_Session;
#endif

/* clang-format off */
#define GT_MPI_FUNCTIONS(X) \
    X(Cart_shift) X(Cartdim_get) X(Comm_group) X(Comm_rank) X(Comm_remote_group) \
    X(Comm_test_inter) X(Dist_graph_neighbors) X(Dist_graph_neighbors_count) X(Error_class) \
    X(Get_elements_x) X(Graph_neighbors) X(Graph_neighbors_count) X(Group_free) X(Group_rank) \
    X(Group_size) X(Group_translate_ranks) X(Isend) X(Query_thread) X(Request_get_status) \
    X(Test_cancelled) X(Topo_test) X(Type_size_x) X(Wait)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations */
#define GT_MPI_FUNCTION(name) __typeof__(PMPI_##name) *name;
#define GT_MPI_VARIABLE(name) void *name;
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct {
    GT_MPI_FUNCTIONS(GT_MPI_FUNCTION)
    GT_MPI_VARIABLES(GT_MPI_VARIABLE)
    /* NULL before MPI 4. */
    int (*Group_from_session_pset)(MPI_Session session, const char *name, MPI_Group *group);
    const gt_library *library;
} gt_mpi_symbols;

extern gt_mpi_symbols gt_mpi;

#define GT_WRAPPER(name) GT_JOIN(gt_wrap_, name)

#define GT_BY_HAND(name, parameters) int GT_WRAPPER(name)(GT_PARAMETERS parameters);
#define GT_CALL(name, kind, parameters, ...) GT_BY_HAND(name, parameters)
#include "pmpi/calls.def"

/* A handle, as a key. */
#define GT_KEY(handle) ((uint64_t)(uintptr_t)(handle))

#endif
