/* mpi_deaths ENDING: two ranks pass numbered messages back and forth, and at once rank 0 ends by
 * segv, abort, term or kill while rank 1 waits for one more. With any other word both finalise. */
#include "support.h"

#include <mpi.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { ROUNDS = 100 };

static void die(const char *ending)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (is_word(ending, "segv"))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    if (is_word(ending, "abort")) {
        MPI_Abort(MPI_COMM_WORLD, 7);
        pause(); /* in MPICH 4 it can return before the launcher strikes */
    }
    if (is_word(ending, "term") || is_word(ending, "kill"))
        raise(is_word(ending, "term") ? SIGTERM : SIGKILL);
}

int main(int argc, char **argv)
{
    int rank = 0;
    CHECK(argc == 2);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int tag = 0; tag <= 2 * ROUNDS; tag++) {
        if (rank == 0 && tag == 2 * ROUNDS)
            die(argv[1]);
        if (tag % 2 == rank)
            MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD);
        else
            MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
