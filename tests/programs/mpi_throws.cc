/* mpi_throws send|receive: an error handler that throws, between two rounds of ten messages. */
#include "support.h"

#include <mpi.h>

static void throw_error(MPI_Comm * /*comm*/, int *code, ...)
{
    throw int(*code);
}

static void send_ten(int rank)
{
    int value = 0;
    for (int i = 0; i < 10; i++)
        if (rank == 0)
            MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank = 0, values[2] = {0};
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    send_ten(rank);
    try {
        if (is_word(argv[1], "send"))
            MPI_Send(values, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
        else if (rank == 0)
            MPI_Send(values, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(values, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } catch (int) {
        puts("caught");
    }
    send_ten(rank);
    return MPI_Finalize();
}
