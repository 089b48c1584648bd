/* Keeps its writer busy, and prints from when to when, and then each time in between for which it
 * did not run. Before and after that it sleeps until SIGUSR1. */
#include "support.h"

#include <mpi.h>
#include <signal.h>

enum { NOTABLE_NS = 15000, MOST_ABSENCES = 1 << 20, ROUNDS = 100000 };

static long long absences[MOST_ABSENCES][2], last_ns;
static int count;

static void look_at_clock(void)
{
    long long time_ns = now_ns();
    if (time_ns - last_ns >= NOTABLE_NS && count < MOST_ABSENCES) {
        absences[count][0] = last_ns;
        absences[count++][1] = time_ns;
    }
    last_ns = time_ns;
}

int main(int argc, char **argv)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wake, NULL);
    MPI_Init(&argc, &argv);
    reach("ready", 0);
    sigwaitinfo(&wake, NULL);
    last_ns = now_ns();
    printf("%lld\n", last_ns);
    for (int sent = 0, received = 0; sent < ROUNDS; sent++) {
        MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
        for (long long until_ns = last_ns + 1000; last_ns < until_ns;)
            look_at_clock();
    }
    printf("%lld\n", last_ns);
    for (int i = 0; i < count; i++)
        printf("%lld %lld\n", absences[i][0], absences[i][1]);
    reach("done", 0);
    sigwaitinfo(&wake, NULL);
    MPI_Finalize();
    return 0;
}
