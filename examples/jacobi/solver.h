/* What main.c needs from a solver. solver_cuda.cu and solver_host.c each provide it.
 *
 * The problem is Poisson's equation -(u_xx + u_yy) = y on the unit square, with u = 0 on the
 * border. Each rank owns a slab of whole rows, stored inside a frame one cell wide. The frame's
 * left and right sides are the border; its top and bottom hold copies of the neighbours' rows.
 */
#ifndef JACOBI_SOLVER_H
#define JACOBI_SOLVER_H

#ifdef __cplusplus
extern "C" {
#endif

struct slab {
    int columns;
    int rows;
    int first_row;  /* in the whole grid, counting from 0 */
    double spacing; /* between grid points */
};

/* Rows in transit between neighbours: host memory, `columns` values each, zero at first. */
struct halo {
    double *send_up, *send_down;
    double *recv_up, *recv_down;
};

/* A slab's part in a picture of every 16th row and column of the whole grid. */
enum { PICTURE_STRIDE = 16 };
struct picture {
    int columns;
    int rows;
    int first_row; /* in the slab */
};

static inline struct picture picture_of(struct slab slab)
{
    int first_row = (PICTURE_STRIDE - slab.first_row % PICTURE_STRIDE) % PICTURE_STRIDE;
    struct picture picture = {(slab.columns + PICTURE_STRIDE - 1) / PICTURE_STRIDE,
                              (slab.rows - first_row + PICTURE_STRIDE - 1) / PICTURE_STRIDE,
                              first_row};
    return picture;
}

struct solver;

/* Starts from u = 0 and points `halo` at buffers that the solver owns. `local_rank` is the rank
 * among those on this host, and picks the GPU. */
struct solver *solver_create(struct slab slab, int local_rank, struct halo *halo);

/* Takes in the received rows, does one Jacobi sweep and puts out the rows to send. Returns the sum
 * of the squared changes. No GPU work is left running. */
double solver_sweep(struct solver *solver);

/* The slab's picture, row by row, in host memory that the solver owns. */
const double *solver_picture(struct solver *solver);

void solver_destroy(struct solver *solver);

/* Provided by main.c: prints one line and aborts the job. */
__attribute__((noreturn)) void fail(const char *what, const char *why);

#ifdef __cplusplus
}
#endif

#endif
