/* Passes one number around a ring of ranks as fast as MPI allows: the worst case for a profiler,
 * since the program does nothing but call it. scripts/bench records this. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CALLS_PER_ROUND = 3 };

static long parse_rounds(int argc, char **argv)
{
    char *rest = NULL;
    long rounds = argc == 2 ? strtol(argv[1], &rest, 10) : 0;
    return rest && !*rest ? rounds : 0;
}

int main(int argc, char **argv)
{
    long rounds = parse_rounds(argc, argv);
    if (rounds <= 0) {
        fputs("usage: exchange ROUNDS\n", stderr);
        return 2;
    }
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = (rank + size - 1) % size, right = (rank + 1) % size;

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (long sent = 0, received = 0; sent < rounds; sent++) {
        MPI_Request requests[2];
        MPI_Irecv(&received, 1, MPI_LONG, left, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&sent, 1, MPI_LONG, right, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    double seconds = MPI_Wtime() - start;

    if (rank == 0)
        printf("%.1f ns per call\n", seconds * 1e9 / (double)rounds / CALLS_PER_ROUND);
    MPI_Finalize();
    return 0;
}
