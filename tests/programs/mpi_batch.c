/* A job for a batch system: all ranks wait for the last, and then it ends as its argument says.
 *
 *   NUMBER     with that exit status
 *   hang       never: rank 0 is in MPI_Recv and the others in MPI_Barrier; each leaves hung.RANK
 *   stubborn   the same, ignoring SIGTERM
 *
 * Rank 0 prints any further arguments, and each rank leaves the time it arrived in entered.RANK. */
#include "support.h"

#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <sys/time.h>

enum { DELAY_US = 600000 };

static void plant_wait(int rank, int size)
{
    /* The barriers also bound the clocks, before and after. */
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        usleep(DELAY_US);
    /* Nodes of the test cluster differ in every clock but this one. */
    struct timespec entered;
    int sum = 0;
    clock_gettime(CLOCK_REALTIME, &entered);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == size * (size - 1) / 2);
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_WORLD);

    char name[32];
    snprintf(name, sizeof name, "entered.%d", rank);
    FILE *file = fopen(name, "w");
    CHECK(file != NULL);
    fprintf(file, "%lld", entered.tv_sec * 1000000000LL + entered.tv_nsec);
    fclose(file);
}

static char hung_name[32];

static void doze(int signo)
{
    (void)signo;
    close(open(hung_name, O_WRONLY | O_CREAT, 0666));
    for (;;)
        pause();
}

/* MPI spins while it waits. After a while of that, the rank goes to sleep inside the call. */
static void hang(int rank)
{
    snprintf(hung_name, sizeof hung_name, "hung.%d", rank);
    signal(SIGPROF, doze);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank = 0, size = 0;
    CHECK(argc > 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool is_stubborn = is_word(argv[1], "stubborn");
    if (is_stubborn)
        signal(SIGTERM, SIG_IGN);
    for (int i = 2; i < argc && rank == 0; i++)
        printf("argument <%s>\n", argv[i]);
    fflush(stdout);
    plant_wait(rank, size);
    if (is_stubborn || is_word(argv[1], "hang"))
        hang(rank);
    MPI_Finalize();
    return (int)strtol(argv[1], NULL, 10);
}
