/* Starts the supervisor's children. They expect all signals to be blocked. */
#ifndef GT_WRAP_LAUNCH_H
#define GT_WRAP_LAUNCH_H

#include "wrap/collect/socket.h"
#include "wrap/protocol.h"

#include <signal.h>
#include <sys/types.h>

#define GT_WRITER "gtwriter"

typedef struct {
    char **program;
    const char *pattern;
    const char *variables;    /* as -e has them, or NULL */
    const char *worker_ranks; /* --ranks if the program's workers are to obey it, else NULL */
    const char *subset;       /* --ranks, or NULL */
    bool is_first;            /* of the recorded ranks, and so says what is true of all */
    unsigned collectors;
    bool names_collectors; /* -t was given */
    bool force;
    const char *cuda_note;      /* NULL if CUDA can be recorded */
    const char *mpi_note;       /* NULL unless it is known that MPI cannot */
    const char *mpi_impl;       /* NULL if it is to be recognised */
    char folder[PATH_MAX - 64]; /* of our libraries and the writer */
    char socket_name[GT_SOCKET_NAME_SIZE];
    int listener;
    bool cycles;
    gt_reading started;
    sigset_t program_mask;
    bool program_ignores_children;
} gt_launch;

/* Finds our files and opens the socket; false after one line. */
bool gt_launch_prepare(gt_launch *launch);

/* Becomes the program, unrecorded. If it cannot be run, exits as a shell would. */
_Noreturn void gt_launch_directly(const gt_launch *launch);

/* The program and the writer wait until both exist, so that the writer witnesses even the
 * program's first signal, and a program that cannot be run leaves no trace. Releasing them then
 * exits as a shell would. */
pid_t gt_launch_program(const gt_launch *launch, int *gate);
void gt_launch_release(const gt_launch *launch, int gate, int control, pid_t program, pid_t writer);

typedef enum { GT_IN_GROUP, GT_OWN_GROUP, GT_OWN_SESSION } gt_standing;

/* These give the supervisor's ends of the sockets. They return -1 on failure. */
pid_t gt_launch_writer(const gt_launch *launch, pid_t program, int *control, int *witness);
pid_t gt_launch_witness(int *witness, gt_standing standing);

/* Lets go of the job's input and output, so that their other ends see the program close them. */
void gt_release_descriptors(const int *kept, size_t count);

/* Such a writer misses the group's signals, and so cannot be their witness. */
bool gt_writer_leaves_group(void);

#endif
