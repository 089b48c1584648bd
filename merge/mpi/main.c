/* gtmerge-mpi: gtmerge with one worker for each MPI process. Process 0 is the command. */
#include "merge/command.h"
#include "merge/mpi/crew.h"
#include "merge/mpi/spawn.h"
#include "util/file.h"
#include "util/host.h"
#include "util/text.h"

#include <mpi.h>
#include <signal.h>
#include <unistd.h>

#define NAME "gtmerge-mpi"

static int run_command(int argc, char **argv)
{
    return gt_merge_command(NAME,
                            "Merges as gtmerge does, with the work shared among the processes that "
                            "mpirun or srun starts.\n"
                            "All must see the traces; each needs room in its own $TMPDIR.",
                            "mpirun -n 64 gtmerge-mpi run -o job.h5\n"
                            "srun gtmerge-mpi run -o job.h5\n",
                            argc, argv);
}

static void finish(void)
{
    gt_mpi_dismiss();
    MPI_Finalize();
}

/* A launcher that has passed on Ctrl-C kills all processes once the first has ended, and process 0
 * must remove its draft before that. */
static void linger(int signo)
{
    sleep(1);
    signal(signo, SIG_DFL);
    raise(signo);
}

int main(int argc, char **argv)
{
    gt_message_init(NAME);
    gt_serve_if_spawned(argc, argv);
    /* Without a launcher MPI may not even start, and would have nothing to add. The build asks for
     * the manual page, perhaps in the shell of an srun. */
    if (gt_launcher_rank() < 0 || (argc == 2 && gt_begins_with(argv[1], "--help=")))
        return run_command(argc, argv);
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 1 && gt_launcher_size() > 1) {
        MPI_Finalize();
        if (gt_launcher_rank() > 0)
            return GT_EXIT_OK;
        gt_say("the processes do not find each other, so one does all the work; start it with the "
               "launcher of the MPI that it was built with");
        return run_command(argc, argv);
    }
    if (rank > 0) {
        gt_on_interrupt(linger);
        gt_mpi_obey();
        MPI_Finalize();
        return GT_EXIT_OK;
    }
    atexit(finish);
    gt_crew_choose(gt_crew_mpi);
    return run_command(argc, argv);
}
