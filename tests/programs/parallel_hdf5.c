/* Writes field.h5 with collective I/O, each rank its own columns, and reads its neighbour's. */
#include "support.h"

#include <hdf5.h>
#include <mpi.h>

enum { ROWS = 300, COLUMNS = 50 };

static int block[ROWS][COLUMNS];

static void select_block(hid_t space, int rank)
{
    hsize_t start[] = {0, (hsize_t)rank * COLUMNS}, extent[] = {ROWS, COLUMNS};
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    CHECK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL) >= 0);
    CHECK(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE) >= 0);
    hid_t file = H5Fcreate("field.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t whole = H5Screate_simple(2, (hsize_t[]){ROWS, (hsize_t)size * COLUMNS}, NULL);
    hid_t part = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL);
    hid_t field =
        H5Dcreate2(file, "field", H5T_NATIVE_INT, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);

    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            block[row][column] = (row * size + rank) * COLUMNS + column;
    select_block(whole, rank);
    CHECK(H5Dwrite(field, H5T_NATIVE_INT, part, whole, transfer, block) >= 0);
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0);

    int next = (rank + 1) % size;
    select_block(whole, next);
    CHECK(H5Dread(field, H5T_NATIVE_INT, part, whole, transfer, block) >= 0);
    CHECK(block[1][2] == (size + next) * COLUMNS + 2);

    CHECK(H5Dclose(field) >= 0 && H5Fclose(file) >= 0 && H5close() >= 0);
    MPI_Finalize();
    return 0;
}
