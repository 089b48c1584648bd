/* The command line of gtmerge, which gtmerge-mpi shares. */
#ifndef GT_MERGE_COMMAND_H
#define GT_MERGE_COMMAND_H

/* Returns the exit status, or exits. The texts are for messages and --help. */
int gt_merge_command(const char *name, const char *summary, const char *examples, int argc,
                     char **argv);

#endif
