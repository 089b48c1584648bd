/* mpi_throws send|receive|jump: an error handler that throws or calls longjmp, between two rounds
 * of ten messages. */
#include "support.h"

#include <csetjmp>
#include <mpi.h>

static std::jmp_buf landing;
static bool jumps;

static void throw_error(MPI_Comm * /*comm*/, int *code, ...)
{
    if (jumps)
        std::longjmp(landing, 1);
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
    jumps = is_word(argv[1], "jump");
    try {
        if (setjmp(landing))
            puts("caught");
        else if (!is_word(argv[1], "receive"))
            MPI_Send(values, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
        else if (rank == 0)
            MPI_Send(values, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(values, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } catch (int) {
        puts("caught");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    send_ten(rank);
    return MPI_Finalize();
}
