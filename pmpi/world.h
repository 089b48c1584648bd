/* World ranks, whether MPI was started by MPI_Init or by sessions. Any thread may call. */
#ifndef GT_PMPI_WORLD_H
#define GT_PMPI_WORLD_H

#include "pmpi/abi.h"

#include <stdbool.h>

/* What can name the world's group, from when it began until just before it ends. */
void gt_world_began(void);
void gt_world_ended(void);
void gt_session_began(MPI_Session session);
void gt_session_ending(MPI_Session session);

/* This process's place; false if MPI does not tell. */
bool gt_world_place(int *rank, int *size);

typedef struct {
    int *ranks; /* to be freed; NULL if they could not be had */
    int count;
} gt_ranks;

/* A group's members as world ranks: GT_NOBODY for one of another launch. */
gt_ranks gt_world_ranks(MPI_Group group);

#endif
