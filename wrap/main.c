/* gtwrap: runs a program and records it. */
#include "util/binary.h"
#include "util/file.h"
#include "util/message.h"
#include "util/options.h"
#include "util/outfile.h"
#include "wrap/check/check.h"
#include "wrap/command_line.h"
#include "wrap/host_options.h"
#include "wrap/nsys.h"
#include "wrap/plan_options.h"
#include "wrap/program.h"
#include "wrap/subset.h"
#include "wrap/supervise.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Alone, we refuse to start. In a parallel job that would abort the other ranks, or leave them
 * waiting in MPI_Init, and a batch job would have queued for nothing, so there the program runs. */
static _Noreturn void give_up(const gt_launch *launch, gt_identity who, const char *path, int error)
{
    bool must_run = gt_has_peers(who) || *gt_batch_job();
    if (path && must_run)
        gt_say("cannot write %s.h5: %s; rank %d runs unrecorded", path, strerror(error),
               who.rank < 0 ? 0 : who.rank);
    else if (path)
        gt_say("cannot write %s.h5: %s", path, strerror(error));
    if (must_run)
        gt_launch_directly(launch);
    exit(GT_EXIT_FAULT);
}

static void prepare_folder(const gt_launch *launch, gt_identity who, const char *stem)
{
    /* Or root would find a trace called /dev/null.h5. */
    if (gt_is_stream(stem)) {
        gt_say("cannot record to %s, which is a pipe or a device; give -o the name of a file",
               stem);
        give_up(launch, who, NULL, 0);
    }
    /* A folder that is named after the program's pid has to wait for the program. */
    gt_expansion other;
    gt_pattern_expand(launch->pattern, (gt_identity){0, who.rank, who.size}, &other);
    size_t same = 0;
    while (stem[same] && stem[same] == other.stem[same])
        same++;
    other.stem[same] = '\0';
    if (strlen(basename(stem)) + strlen(".h5") > NAME_MAX)
        give_up(launch, who, stem, ENAMETOOLONG);
    if (!gt_prepare_folder_of(other.stem))
        give_up(launch, who, stem, errno);
}

int main(int argc, char **argv)
{
    gt_message_init("gtwrap");
    static gt_launch launch;
    bool is_check = gt_command_line_read(argc, argv, &launch);
    const char *output = launch.pattern;
    gt_identity who = gt_guess_identity(getpid());
    bool is_chosen = gt_subset_choose(&launch, who);
    if (!is_chosen && is_check)
        return GT_EXIT_OK;
    launch.pattern = is_chosen ? gt_pattern_number(output, who) : output;
    gt_expansion name;
    if (!gt_pattern_expand(launch.pattern, who, &name))
        gt_usage_error("bad pattern in -o '%s': %s", output, name.error);
    if (launch.is_first)
        gt_nsys_warn(gt_has_peers(who) && !(launch.collectors & GT_COLLECT_MPI));
    if (is_check)
        return gt_check(&launch, who, name.stem);

    char program[PATH_MAX];
    if (!is_chosen || !gt_program_find(&launch, program))
        gt_launch_directly(&launch);
    /* In any other program, the preloaded library looks for itself. */
    if (launch.collectors & GT_COLLECT_MPI && gt_binary_is_static(program) &&
        gt_binary_has_mpi(program))
        launch.mpi_note = GT_STATIC_MPI;
    prepare_folder(&launch, who, name.stem);
    if (!gt_launch_prepare(&launch))
        give_up(&launch, who, NULL, 0);
    if (launch.cuda_note && launch.is_first &&
        (launch.names_collectors || access("/dev/nvidiactl", F_OK) == 0))
        gt_say("CUDA is not recorded: %s", launch.cuda_note);
    if (launch.mpi_note && launch.is_first)
        gt_say("MPI is not recorded: %s", launch.mpi_note);
    char *shortfall = gt_host_shortfall(gt_plan_chosen(), launch.collectors);
    if (shortfall && launch.is_first)
        gt_say("%s", shortfall);
    free(shortfall);
    gt_supervise(&launch);
}
