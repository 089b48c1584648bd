/* The solver in plain C, for machines without a GPU. */
#include "solver.h"

#include <stdlib.h>
#include <string.h>

struct solver {
    struct slab slab;
    struct halo halo;
    double *grid, *next;
    double *picture; /* made when first asked for */
};

static void *allocate_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        fail("cannot allocate the grid", "out of memory");
    return memory;
}

/* Rows -1 and `rows` are the frame, as are columns -1 and `columns` of the result. */
static double *row_of(double *grid, struct slab slab, int row)
{
    return grid + (size_t)(row + 1) * (slab.columns + 2) + 1;
}

struct solver *solver_create(struct slab slab, int local_rank, struct halo *halo)
{
    (void)local_rank;
    size_t cells = (size_t)(slab.rows + 2) * (slab.columns + 2);
    halo->send_up = allocate_zeroed(slab.columns, sizeof(double));
    halo->send_down = allocate_zeroed(slab.columns, sizeof(double));
    halo->recv_up = allocate_zeroed(slab.columns, sizeof(double));
    halo->recv_down = allocate_zeroed(slab.columns, sizeof(double));

    struct solver *solver = allocate_zeroed(1, sizeof *solver);
    solver->slab = slab;
    solver->halo = *halo;
    solver->grid = allocate_zeroed(cells, sizeof(double));
    solver->next = allocate_zeroed(cells, sizeof(double));
    return solver;
}

static double relax_row(struct solver *solver, int row)
{
    struct slab slab = solver->slab;
    const double *above = row_of(solver->grid, slab, row - 1);
    const double *here = row_of(solver->grid, slab, row);
    const double *below = row_of(solver->grid, slab, row + 1);
    double *next = row_of(solver->next, slab, row);
    double y = (slab.first_row + row + 1) * slab.spacing;
    double source = slab.spacing * slab.spacing * y;

    double sum = 0;
    for (int i = 0; i < slab.columns; i++) {
        next[i] = 0.25 * (above[i] + below[i] + here[i - 1] + here[i + 1] + source);
        double change = next[i] - here[i];
        sum += change * change;
    }
    return sum;
}

double solver_sweep(struct solver *solver)
{
    struct slab slab = solver->slab;
    double *grid = solver->grid, *next = solver->next;
    size_t row_bytes = slab.columns * sizeof(double);

    memcpy(row_of(grid, slab, -1), solver->halo.recv_up, row_bytes);
    memcpy(row_of(grid, slab, slab.rows), solver->halo.recv_down, row_bytes);
    double sum = 0;
    for (int row = 0; row < slab.rows; row++)
        sum += relax_row(solver, row);
    memcpy(solver->halo.send_up, row_of(next, slab, 0), row_bytes);
    memcpy(solver->halo.send_down, row_of(next, slab, slab.rows - 1), row_bytes);

    solver->grid = next;
    solver->next = grid;
    return sum;
}

const double *solver_picture(struct solver *solver)
{
    struct picture picture = picture_of(solver->slab);
    if (!picture.rows)
        return NULL;
    if (!solver->picture)
        solver->picture = allocate_zeroed((size_t)picture.rows * picture.columns, sizeof(double));
    double *to = solver->picture;
    for (int row = picture.first_row; row < solver->slab.rows; row += PICTURE_STRIDE)
        for (int i = 0; i < solver->slab.columns; i += PICTURE_STRIDE)
            *to++ = row_of(solver->grid, solver->slab, row)[i];
    return solver->picture;
}

void solver_destroy(struct solver *solver)
{
    free(solver->picture);
    free(solver->halo.send_up);
    free(solver->halo.send_down);
    free(solver->halo.recv_up);
    free(solver->halo.recv_down);
    free(solver->grid);
    free(solver->next);
    free(solver);
}
