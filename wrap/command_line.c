#include "wrap/command_line.h"

#include "wrap/command_file.h"
#include "wrap/cuda_options.h"
#include "wrap/host_options.h"
#include "wrap/kernel_options.h"
#include "wrap/meter_options.h"
#include "wrap/nsys.h"
#include "wrap/plan_options.h"
#include "wrap/program.h"
#include "wrap/variables.h"

#include <stdio.h>
#include <string.h>

static const char *output = "gtwrap-%h-%p", *force, *trace, *mpi_impl, *ranks, *variables;
static const char *command_file, *check;

static const char *const traced[] = {GT_TRACED_NAMES, "none", GT_LIBRARY_NAMES, NULL};
static const char *const abis[] = {"openmpi", "mpich", NULL};

static const gt_option options[] = {
    {"output", 'o', "PATTERN",
     "name of the trace (default gtwrap-%h-%p): %h host, %p the "
     "program's pid, %r rank, %j job id, %n the first free number, "
     "%q{VAR} a variable, %% a percent sign; .h5 is added and "
     "folders are created",
     .value = &output},
    {"force-overwrite", 'f', NULL, "replace an existing file instead of taking a free name",
     .value = &force},
    {"trace", 't', "LIST",
     "what to record: any of cuda,nvtx,mpi (the default), or none; "
     "osrt for I/O, sleeps, polls and locks; openmp; and the calls of "
     "cublas, cudnn, cusolver, cusparse, nccl or nvshmem",
     .value = &trace, .is_list = true, .offers = traced},
    {"ranks", 0, "LIST",
     "record only these ranks, as in 0,8-15, or local:0 for the first "
     "on each host; the others run the program directly",
     .value = &ranks, .is_list = true},
    {"env-var", 'e', "A=B,C=D", "set variables for the program", .value = &variables,
     .is_list = true},
    {"mpi-impl", 0, "NAME",
     "openmpi or mpich: the ABI of an MPI library whose name gtwrap "
     "does not know",
     .value = &mpi_impl, .offers = abis},
    {"command-file", 0, "FILE", "read options from FILE; the command line overrides them",
     .value = &command_file},
    {"check", 0, NULL,
     "say what would be recorded on this host, and how to mend the "
     "rest; PROGRAM may be left out, and is not run",
     .value = &check},
    {0}};

static void check_value(const gt_option *option, const char *value)
{
    if (option->value == &variables)
        gt_variables_check(value);
    if (option->value == &command_file && command_file)
        gt_usage_error("there can be only one --command-file; join the two");
}

static gt_command command = {
    .name = "gtwrap",
    .usage = "[profile] [OPTIONS] PROGRAM [ARGUMENTS...]",
    .summary =
        "Runs PROGRAM and records its MPI, CUDA and NVTX activity, one trace per rank.\n"
        "Input, output, signals and exit status are the program's own.\n"
        "Other flags of `nsys profile` are accepted; a warning names those that are ignored.",
    .statuses = "the program's; 1 if gtwrap cannot start or --check fails, 2 for bad usage,\n"
                "126 if PROGRAM cannot be run, and 127 if it is missing.",
    .examples = "mpirun -n 4 gtwrap -o run/%h-%p ./app\n"
                "srun gtwrap profile -t cuda,mpi -f true -o run/%j/%r ./app\n"
                "srun -N 2 gtwrap --check ./app\n",
    .verb = "profile",
    .tables = {options, gt_cuda_options, gt_kernel_options, gt_host_options, gt_meter_options,
               gt_plan_options},
    .stops_at_operand = true,
    .takes_prefixes = true,
    .check = check_value};

static unsigned parse_collectors(const char *list)
{
    unsigned collectors = 0;
    for (bool more = true; more;) {
        char word[64];
        size_t length = strcspn(list, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, list);
        /* Nsight Systems has two ways to get the same records. */
        if (gt_option_is_among(word, "cuda-hw|cuda-sw"))
            word[strlen("cuda")] = '\0';
        if (!gt_library_take(word) && !gt_nsys_take_trace(word)) {
            int choice = gt_option_choice("--trace", word, traced);
            collectors |= strcmp(word, "none") == 0 ? 0 : 1U << choice;
        }
        more = list[length] == ',';
        list += length + more;
    }
    return collectors;
}

bool gt_command_line_read(int argc, char **argv, gt_launch *launch)
{
    command.tables[6] = gt_nsys_options();
    gt_nsys_refuse_verb(argv[1]);
    int words = gt_options_parse(&command, argc, argv);
    if (command_file)
        gt_command_file_read(&command, command_file);
    gt_meter_options_help();
    if (words)
        gt_program_refuse_launcher(argv);
    else if (!gt_option_is_on(check))
        gt_usage_error("no program to run; see gtwrap --help");
    gt_nsys_refuse_flags();
    launch->program = argv;
    launch->variables = variables;
    launch->pattern = output;
    launch->collectors = parse_collectors(trace ? trace : "cuda,nvtx,mpi");
    launch->names_collectors = trace != NULL;
    launch->collectors |= gt_host_options_collectors();
    gt_plan_check(launch->collectors);
    /* A library's calls are NVTX ranges, and of little use without its kernels. */
    launch->collectors |= *gt_library_domains() ? GT_COLLECT_CUDA | GT_COLLECT_NVTX : 0;
    launch->collectors |= gt_kernel_options_check(launch->collectors);
    launch->collectors |= gt_meter_options_check();
    launch->force = gt_option_is_on(force);
    launch->mpi_impl = mpi_impl ? abis[gt_option_choice("--mpi-impl", mpi_impl, abis)] : NULL;
    launch->subset = ranks;
    return gt_option_is_on(check);
}
