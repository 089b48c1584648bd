#include "snapshot.h"

#include "ranges.h"

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size); /* a thin slab may have no row of the picture */
    if (!memory)
        fail("cannot save a snapshot", "out of memory");
    return memory;
}

static void write_rows(const char *path, const double *values, int rows, int columns)
{
    nvtxRangePushA("write");
    FILE *file = fopen(path, "w");
    if (!file)
        fail(path, strerror(errno));
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            if (fprintf(file, "%.6e%c", *values++, column + 1 < columns ? ' ' : '\n') < 0)
                fail(path, strerror(errno));
    if (fclose(file))
        fail(path, strerror(errno));
    nvtxRangePop();
}

/* Returns the square of all ranks' rows on rank 0, which frees it, and NULL on the others. */
static double *gather_rows(const double *mine, int rows, int columns, int rank)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Datatype row;
    MPI_Type_contiguous(columns, MPI_DOUBLE, &row);
    MPI_Type_commit(&row);
    int *counts = allocate(ranks, sizeof *counts), *firsts = allocate(ranks, sizeof *firsts);
    double *all = rank == 0 ? allocate((size_t)columns * columns, sizeof *all) : NULL;

    nvtxRangePushA("gather");
    MPI_Gather(&rows, 1, MPI_INT, counts, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int r = 1; r < ranks; r++)
        firsts[r] = firsts[r - 1] + counts[r - 1];
    MPI_Gatherv(mine, rows, row, all, counts, firsts, row, 0, MPI_COMM_WORLD);
    nvtxRangePop();

    MPI_Type_free(&row);
    free(counts);
    free(firsts);
    return all;
}

void save_snapshot(struct solver *solver, struct slab slab, int step, enum writers writers)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct picture picture = picture_of(slab);
    const double *mine = solver_picture(solver);
    char path[64];

    if (writers == ALL_WRITERS) {
        snprintf(path, sizeof path, "snapshot-%d.%d.txt", step, rank);
        write_rows(path, mine, picture.rows, picture.columns);
        return;
    }
    double *all = gather_rows(mine, picture.rows, picture.columns, rank);
    if (all) {
        snprintf(path, sizeof path, "snapshot-%d.txt", step);
        write_rows(path, all, picture.columns, picture.columns);
    }
    free(all);
}
