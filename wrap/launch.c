#include "wrap/launch.h"

#include "util/message.h"
#include "util/ranks.h"
#include "wrap/cuda_options.h"
#include "wrap/host_options.h"
#include "wrap/kernel_options.h"
#include "wrap/meter_options.h"
#include "wrap/plan_options.h"
#include "wrap/variables.h"
#include "wrap/witness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

#define CORE_LIBRARY "libgtwrap.so"
#define MPI_LIBRARY "libgtwrap-mpi.so"
#define OSRT_LIBRARY "libgtwrap-osrt.so"
#define OPENMP_LIBRARY "libgtwrap-openmp.so"
#define TIMER_LIBRARY "libgtwrap-timer.so"
#define CUDA_LIBRARY "libgtwrap-cupti.so"

typedef struct {
    char text[PATH_MAX];
} path;

static path path_of(const gt_launch *launch, const char *file)
{
    path joined;
    snprintf(joined.text, sizeof joined.text, "%s/%s", launch->folder, file);
    return joined;
}

/* Found from our own place, so that an installed tree can be moved. */
static bool find_folder(gt_launch *launch)
{
    const char *from_prefix = "/lib/gtwrap";
    char *folder = launch->folder;
    if (readlink("/proc/self/exe", folder, sizeof launch->folder - 32) <= 0)
        return gt_fail("cannot tell where gtwrap is installed: /proc/self/exe: %s",
                       strerror(errno));
    for (int up = 0; up < 2 && strrchr(folder, '/'); up++)
        *strrchr(folder, '/') = '\0';
    memcpy(folder + strlen(folder), from_prefix, strlen(from_prefix) + 1);
    /* See preload(): LD_LIBRARY_PATH splits at semicolons too. */
    const char *split = strpbrk(folder, strchr(folder, ' ') ? ":;" : ":");
    if (split)
        return gt_fail("cannot preload from %s, which the loader would split at the '%c'; move "
                       "gtwrap to a path without one",
                       folder, *split);
    const char *needed[] = {CORE_LIBRARY, MPI_LIBRARY, GT_WRITER};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) {
        path file = path_of(launch, needed[i]);
        if (access(file.text, R_OK) != 0)
            return gt_fail("gtwrap is not fully installed: %s: %s", file.text, strerror(errno));
    }
    return true;
}

/* If the job runs with a standard descriptor closed, ours must not take its number. */
static int lift(int fd)
{
    if (fd < 0 || fd >= GT_FD_END)
        return fd;
    int lifted = fcntl(fd, F_DUPFD_CLOEXEC, GT_FD_END);
    close(fd);
    return lifted;
}

static bool make_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    ends[0] = lift(ends[0]);
    ends[1] = lift(ends[1]);
    return true;
}

bool gt_launch_prepare(gt_launch *launch)
{
    if (!find_folder(launch))
        return false;
    if (launch->collectors & GT_COLLECT_CUDA &&
        access(path_of(launch, CUDA_LIBRARY).text, R_OK) != 0)
        launch->cuda_note =
            "gtwrap was built without CUPTI; install the CUDA toolkit and rebuild it";
    launch->cycles = gt_host_trusts_cycles();
    launch->started = gt_read_clocks(launch->cycles);
    /* Another user who could guess the name could take it first. */
    unsigned long long secret = 0;
    if (getrandom(&secret, sizeof secret, 0) != sizeof secret)
        return gt_fail("cannot name a local socket for the writer: %s", strerror(errno));
    snprintf(launch->socket_name, sizeof launch->socket_name, "gtwrap-%016llx", secret);
    struct sockaddr_un address;
    socklen_t length = gt_socket_address(&address, launch->socket_name);
    launch->listener = lift(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (launch->listener < 0 || bind(launch->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(launch->listener, SOMAXCONN) != 0)
        return gt_fail("cannot open a local socket for the writer: %s", strerror(errno));
    return true;
}

static _Noreturn void exit_unstarted(const char *program, int error)
{
    bool searched = error == ENOENT && !strchr(program, '/');
    gt_say("cannot run %s: %s", program, searched ? "no such program on PATH" : strerror(error));
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

void gt_launch_directly(const gt_launch *launch)
{
    gt_variables_set(launch->variables);
    execvp(launch->program[0], launch->program);
    exit_unstarted(launch->program[0], errno);
}

static void set_number(const char *name, unsigned number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    setenv(name, text, 1);
}

/* An outer gtwrap may have left a value. */
static void set_shared_variables(const gt_launch *launch)
{
    set_number(GT_ENV_COLLECTORS, launch->collectors);
    gt_plan_export();
    gt_kernel_options_export();
    gt_meter_options_export();
    gt_variable_set_or_clear(GT_ENV_CYCLES, launch->cycles ? "1" : NULL);
    gt_variable_set_or_clear(GT_ENV_RANKS, launch->worker_ranks);
    gt_variable_set_or_clear(GT_ENV_FIRST, launch->is_first ? "1" : NULL);
}

/* Puts `item` before what a colon-separated variable already has. */
static void prepend(const char *name, const char *item)
{
    const char *before = getenv(name);
    char *joined = NULL;
    if (asprintf(&joined, "%s%s%s", item, before && *before ? ":" : "", before ? before : "") >= 0)
        setenv(name, joined, 1);
    free(joined);
}

/* LD_PRELOAD splits at spaces and has no quoting; LD_LIBRARY_PATH does not split there. */
static void preload(const gt_launch *launch, const char *library)
{
    prepend("LD_PRELOAD", strchr(launch->folder, ' ') ? library : path_of(launch, library).text);
}

static void set_program_variables(const gt_launch *launch)
{
    gt_variables_set(launch->variables);
    set_shared_variables(launch);
    gt_libraries_export(launch->collectors);
    gt_host_options_export(gt_plan_chosen());
    setenv(GT_ENV_SOCKET, launch->socket_name, 1);
    if (launch->mpi_impl)
        setenv(GT_ENV_MPI_IMPL, launch->mpi_impl, 1);
    if (launch->collectors & GT_COLLECT_NVTX)
        setenv("NVTX_INJECTION64_PATH", path_of(launch, CORE_LIBRARY).text, 1);
    if (launch->collectors & GT_COLLECT_CUDA && !launch->cuda_note)
        setenv("CUDA_INJECTION64_PATH", path_of(launch, CUDA_LIBRARY).text, 1);
    if (!launch->collectors)
        return;
    if (strchr(launch->folder, ' '))
        prepend("LD_LIBRARY_PATH", launch->folder);
    preload(launch, CORE_LIBRARY);
    if (gt_plan_chosen()->has_timers)
        preload(launch, TIMER_LIBRARY);
    if (launch->collectors & GT_COLLECT_OPENMP)
        preload(launch, OPENMP_LIBRARY);
    if (launch->collectors & GT_COLLECT_OSRT)
        preload(launch, OSRT_LIBRARY);
    if (launch->collectors & GT_COLLECT_MPI)
        preload(launch, MPI_LIBRARY);
    /* AddressSanitizer otherwise aborts a program in which it is not the first library. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static bool await_gate(int socket)
{
    char go = 0;
    return recv(socket, &go, 1, 0) == 1;
}

pid_t gt_launch_program(const gt_launch *launch, int *gate)
{
    int report[2];
    pid_t supervisor = getpid(), pid = make_pair(report) ? fork() : -1;
    if (pid < 0)
        exit_unstarted(launch->program[0], errno);
    if (pid == 0) {
        /* SIGKILL cannot be passed on, yet whoever sends it to gtwrap means the program. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != supervisor || !await_gate(report[1]))
            raise(SIGKILL);
        set_program_variables(launch);
        if (launch->program_ignores_children)
            signal(SIGCHLD, SIG_IGN);
        sigprocmask(SIG_SETMASK, &launch->program_mask, NULL);
        execvp(launch->program[0], launch->program);
        int error = errno;
        send(report[1], &error, sizeof error, MSG_NOSIGNAL);
        _exit(EXIT_NOT_FOUND);
    }
    close(report[1]);
    *gate = report[0];
    return pid;
}

void gt_launch_release(const gt_launch *launch, int gate, int control, pid_t program, pid_t writer)
{
    int error = 0;
    send(gate, "", 1, MSG_NOSIGNAL);
    if (recv(gate, &error, sizeof error, 0) == sizeof error) {
        shutdown(control, SHUT_RDWR);
        waitpid(program, NULL, 0);
        if (writer > 0)
            waitpid(writer, NULL, 0);
        exit_unstarted(launch->program[0], error);
    }
    close(gate);
    send(control, "", 1, MSG_NOSIGNAL);
}

static bool is_among(int fd, const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] == fd)
            return true;
    return false;
}

void gt_release_descriptors(const int *kept, size_t count)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && nothing >= 0; fd++)
        if ((fd != STDERR_FILENO && !is_among(fd, kept, count)) || fcntl(fd, F_GETFD) < 0)
            dup2(nothing, fd);
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files)
        return;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(open_files) && !is_among(fd, kept, count))
            close(fd);
    }
    closedir(open_files);
}

/* Hydra, MPICH's launcher, kills each rank's process group the moment one rank dies or aborts. */
bool gt_writer_leaves_group(void)
{
    return getenv("PMI_FD") || getenv("PMI_PORT");
}

/* Its command line has the program's words but not "gtwrap", so that `pkill -f` hits the writer
 * just when it hits the program: see witness.h. */
static _Noreturn void become_writer(const gt_launch *launch, pid_t program, int control,
                                    int witness)
{
    if (gt_writer_leaves_group())
        setpgid(0, 0);
    dup2(launch->listener, GT_FD_LISTEN);
    dup2(control, GT_FD_CONTROL);
    dup2(witness, GT_FD_WITNESS);
    gt_release_descriptors((int[]){GT_FD_LISTEN, GT_FD_CONTROL, GT_FD_WITNESS, STDOUT_FILENO},
                           gt_plan_chosen()->has_stats ? 4 : 3);
    if (!await_gate(GT_FD_CONTROL))
        _exit(GT_EXIT_FAULT);
    set_shared_variables(launch);
    gt_variable_set_or_clear(GT_ENV_SUBSET, launch->subset);
    gt_variable_set_or_clear("CUDA_VISIBLE_DEVICES",
                             gt_variables_get(launch->variables, "CUDA_VISIBLE_DEVICES"));
    gt_variable_set_or_clear(GT_ENV_PERF_NOTE, gt_host_perf_note());
    setenv(GT_ENV_OUTPUT, launch->pattern, 1);
    setenv(GT_ENV_CUDA_NOTE, launch->cuda_note ? launch->cuda_note : "", 1);
    setenv(GT_ENV_MPI_NOTE, launch->mpi_note ? launch->mpi_note : "", 1);

    const int64_t numbers[] = {program, launch->started.ticks, launch->started.ns, launch->force};
    enum { NUMBERS = sizeof numbers / sizeof *numbers };
    char texts[NUMBERS][24];
    size_t words = 0;
    while (launch->program[words])
        words++;
    char **argv = calloc(1 + NUMBERS + words + 1, sizeof *argv);
    if (argv) {
        argv[0] = GT_WRITER;
        for (size_t i = 0; i < NUMBERS; i++) {
            snprintf(texts[i], sizeof texts[i], "%lld", (long long)numbers[i]);
            argv[1 + i] = texts[i];
        }
        memcpy(argv + 1 + NUMBERS, launch->program, words * sizeof *argv);
        execv(path_of(launch, GT_WRITER).text, argv);
    }
    _exit(EXIT_NOT_FOUND);
}

pid_t gt_launch_writer(const gt_launch *launch, pid_t program, int *control, int *witness)
{
    int controls[2], witnesses[2];
    if (!make_pair(controls) || !make_pair(witnesses))
        return -1;
    pid_t pid = fork();
    if (pid == 0)
        become_writer(launch, program, controls[1], witnesses[1]);
    close(controls[1]);
    close(witnesses[1]);
    *control = controls[0];
    *witness = witnesses[0];
    return pid;
}

/* What came before was perhaps for the group, and must not be taken for more. */
static void leave_group(gt_standing standing)
{
    if ((standing == GT_OWN_SESSION ? setsid() : setpgid(0, 0)) < 0)
        _exit(GT_EXIT_FAULT);
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
}

pid_t gt_launch_witness(int *witness, gt_standing standing)
{
    int ends[2];
    if (!make_pair(ends))
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        if (standing != GT_IN_GROUP)
            leave_group(standing);
        prctl(PR_SET_NAME, "gtwitness");
        memset(program_invocation_name, ' ', strlen(program_invocation_name)); /* as the writer */
        gt_release_descriptors(&ends[1], 1);
        close(STDERR_FILENO);
        gt_witness_serve(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    *witness = ends[0];
    return pid;
}
