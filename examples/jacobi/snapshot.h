/* Saves a coarse picture of the grid as text, with a line for each row. */
#ifndef JACOBI_SNAPSHOT_H
#define JACOBI_SNAPSHOT_H

#include "solver.h"

enum writers {
    ONE_WRITER, /* rank 0 gathers the picture and writes snapshot-STEP.txt */
    ALL_WRITERS /* each rank writes its rows of it to snapshot-STEP.RANK.txt */
};

/* All ranks call it together. */
void save_snapshot(struct solver *solver, struct slab slab, int step, enum writers writers);

#endif
