#include "wrap/program.h"

#include "util/options.h"
#include "wrap/variables.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

static bool search(const char *folders, const char *program, char path[PATH_MAX])
{
    for (const char *folder = folders;; folder++) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", program);
        if (is_executable(path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

bool gt_program_find(const gt_launch *launch, char path[PATH_MAX])
{
    const char *program = launch->program[0];
    snprintf(path, PATH_MAX, "%s", program);
    if (strchr(program, '/'))
        return is_executable(program);
    char *folders = gt_variables_get(launch->variables, "PATH");
    bool found = !folders || search(folders, program, path);
    free(folders);
    return found;
}

static bool is_one_of(const char *path, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, basename(path), 0) == 0)
            return true;
    return false;
}

/* Passes over commands that only run another, with their options, numbers and variables. */
static char **past_prefixes(char **words)
{
    static const char *const prefixes[] = {"env",     "nice", "nohup",   "numactl", "stdbuf",
                                           "taskset", "time", "timeout", NULL};
    while (is_one_of(words[0], prefixes) && words[1]) {
        do
            words++;
        while (words[1] &&
               (**words == '-' || isdigit((unsigned char)**words) || strchr(*words, '=')));
    }
    return words;
}

bool gt_program_has_workers(char **words)
{
    static const char *const commands[] = {"torchrun", "deepspeed", "accelerate", NULL};
    static const char *const modules[] = {"torch.distributed.run", "torch.distributed.launch",
                                          "accelerate.commands.launch", NULL};
    if (is_one_of(*past_prefixes(words), commands))
        return true;
    /* Any word, for the sake of `apptainer exec IMAGE torchrun`, but not an option's value. */
    for (; words[1]; words++)
        if (strcmp(words[0], "-m") == 0
                ? is_one_of(words[1], modules)
                : *words[0] != '-' && !strcmp(basename(words[1]), "torchrun"))
            return true;
    return false;
}

void gt_program_refuse_launcher(char **words)
{
    static const char *const launchers[] = {
        "mpirun",  "mpirun[.-]*", "mpirun_rsh", "mpiexec", "mpiexec[.-]*", "mpiexec_mpt", "orterun",
        "prterun", "srun",        "aprun",      "jsrun",   "lrun",         "ibrun",       NULL};
    const char *program = *past_prefixes(words);
    if (is_one_of(program, launchers))
        gt_usage_error("gtwrap goes after %s, or it would miss the ranks on other hosts; write: "
                       "%s [ITS OPTIONS] gtwrap [OPTIONS] PROGRAM",
                       basename(program), basename(program));
}
