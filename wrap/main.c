/* gtwrap: runs a program and records it. */
#include "util/binary.h"
#include "util/file.h"
#include "util/message.h"
#include "util/options.h"
#include "wrap/plan_options.h"
#include "wrap/program.h"
#include "wrap/subset.h"
#include "wrap/supervise.h"
#include "wrap/variables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *output = "gtwrap-%h-%p", *force, *trace, *mpi_impl, *ranks, *variables;

static const gt_option options[] = {
    {"output", 'o', "PATTERN",
     "name of the trace (default gtwrap-%h-%p): %h host, %p the\n"
     "program's pid, %r rank, %j job id, %q{VAR} a variable, %% a\n"
     "percent sign; .h5 is added and folders are created",
     &output, false},
    {"force-overwrite", 'f', NULL, "replace an existing file instead of taking a free name", &force,
     false},
    {"trace", 't', "LIST", "what to record: any of cuda,nvtx,mpi (the default is all), or none",
     &trace, true},
    {"ranks", 0, "LIST",
     "record only these ranks, as in 0,8-15, or local:0 for the first\n"
     "on each host; the others run the program directly",
     &ranks, false},
    {"env-var", 'e', "A=B,C=D", "set variables for the program", &variables, true},
    {"mpi-impl", 0, "NAME",
     "openmpi or mpich: the ABI of an MPI library whose name gtwrap\n"
     "does not know",
     &mpi_impl, true},
    {0}};

static const gt_command command = {
    .name = "gtwrap",
    .usage = "[profile] [OPTIONS] PROGRAM [ARGUMENTS...]",
    .summary = "Runs PROGRAM and records its MPI, CUDA and NVTX activity, one trace per rank.\n"
               "Input, output, signals and exit status are the program's own.",
    .epilogue = "Examples:\n"
                "  mpirun -n 4 gtwrap -o run/%h-%p ./app\n"
                "  srun gtwrap profile -t cuda,mpi -f true -o run/%j/%r ./app\n",
    .tables = {options, gt_plan_options},
    .stops_at_operand = true};

static unsigned parse_collectors(const char *list)
{
    static const char *const names[] = {GT_COLLECTOR_NAMES, "none", NULL};
    unsigned collectors = 0;
    for (bool more = true; more;) {
        char word[64];
        size_t length = strcspn(list, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, list);
        int choice = gt_option_choice("--trace", word, names);
        collectors |= names[choice + 1] ? 1U << choice : 0;
        more = list[length] == ',';
        list += length + more;
    }
    return collectors;
}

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

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    if (argc > 1 && strcmp(argv[1], "profile") == 0)
        argc--, argv++;
    if (gt_options_parse(&command, argc, argv) == 0)
        gt_usage_error("no program to run; see gtwrap --help");
    static gt_launch launch;
    launch.program = argv;
    launch.pattern = output;
    launch.collectors = parse_collectors(trace ? trace : "cuda,nvtx,mpi");
    gt_plan_check(launch.collectors);
    launch.force = gt_option_is_on(force);
    static const char *const abis[] = {"openmpi", "mpich", NULL};
    launch.mpi_impl = mpi_impl ? abis[gt_option_choice("--mpi-impl", mpi_impl, abis)] : NULL;
    gt_variables_check(variables);
    launch.variables = variables;
    gt_program_refuse_launcher(argv);

    gt_identity who = gt_guess_identity(getpid());
    gt_expansion name;
    if (!gt_pattern_expand(output, who, &name))
        gt_usage_error("bad pattern in -o '%s': %s", output, name.error);
    char program[PATH_MAX];
    if (!gt_subset_choose(&launch, ranks, who) || !gt_program_find(&launch, program))
        gt_launch_directly(&launch);
    /* In any other program, the preloaded library looks for itself. */
    if (launch.collectors & GT_COLLECT_MPI && gt_binary_is_static(program) &&
        gt_binary_has_mpi(program))
        launch.mpi_note = GT_STATIC_MPI;
    /* A folder that is named after the program's pid has to wait for the program. */
    gt_expansion other;
    gt_pattern_expand(output, (gt_identity){0, who.rank, who.size}, &other);
    size_t same = 0;
    while (name.stem[same] && name.stem[same] == other.stem[same])
        same++;
    other.stem[same] = '\0';
    const char *slash = strrchr(name.stem, '/');
    if (strlen(slash ? slash + 1 : name.stem) + strlen(".h5") > NAME_MAX)
        give_up(&launch, who, name.stem, ENAMETOOLONG);
    if (!gt_prepare_folder_of(other.stem))
        give_up(&launch, who, name.stem, errno);
    if (!gt_launch_prepare(&launch))
        give_up(&launch, who, NULL, 0);
    if (launch.cuda_note && launch.is_first && (trace || access("/dev/nvidiactl", F_OK) == 0))
        gt_say("CUDA is not recorded: %s", launch.cuda_note);
    if (launch.mpi_note && launch.is_first)
        gt_say("MPI is not recorded: %s", launch.mpi_note);
    gt_supervise(&launch);
}
