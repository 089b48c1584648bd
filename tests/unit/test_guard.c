/* A fault within HDF5 is put down to the file that it was reading, and no other fault is. */
#include "tests/unit/unit.h"

#include "trace/source.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void (*fault)(void);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
int64_t __wrap_H5Fopen(void)
{
    if (fault)
        fault();
    return -1;
}

static void crash(void)
{
    raise(SIGSEGV);
}

static void recurse(void)
{
    void (*volatile again)(void) = recurse;
    again();
    again();
}

static void open_a_file(void)
{
    gt_source_open("/proc/self/exe");
}

static void crash_afterwards(void)
{
    gt_message_mute(true);
    open_a_file();
    abort();
}

/* Returns the child's status. */
static int run_in_child(void (*step)(void), char said[static 200])
{
    int ends[2], status = 0;
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDERR_FILENO);
        step();
        _exit(0);
    }
    close(ends[1]);
    waitpid(child, &status, 0);
    said[gt_max(read(ends[0], said, 199), 0)] = '\0';
    close(ends[0]);
    return status;
}

TEST(a_fault_in_hdf5_ends_in_one_line)
{
    void (*const faults[])(void) = {crash, abort, recurse};
    for (size_t i = 0; i < GT_COUNT(faults); i++) {
        char said[200];
        fault = faults[i];
        assert_int_equal(run_in_child(open_a_file, said), W_EXITCODE(GT_EXIT_FAULT, 0));
        assert_string_equal(said, "gtwrap: /proc/self/exe is damaged: HDF5 crashes on it\n");
    }
}

TEST(a_fault_elsewhere_is_not_hidden)
{
    char said[200];
    fault = NULL;
    assert_int_equal(WTERMSIG(run_in_child(crash_afterwards, said)), SIGABRT);
    assert_string_equal(said, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fault_in_hdf5_ends_in_one_line),
                                       cmocka_unit_test(a_fault_elsewhere_is_not_hidden)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
