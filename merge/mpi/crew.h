/* A crew of one worker for each process of MPI_COMM_WORLD. Process 0 gives the tasks. */
#ifndef GT_MERGE_MPI_CREW_H
#define GT_MERGE_MPI_CREW_H

#include "merge/team/crew.h"

/* In process 0. */
gt_crew gt_crew_mpi;
void gt_mpi_dismiss(void);

/* In the others, until they are dismissed. */
void gt_mpi_obey(void);

#endif
