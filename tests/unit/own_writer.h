/* Makes a test both the recorded program and its writer. */
#ifndef GT_TESTS_OWN_WRITER_H
#define GT_TESTS_OWN_WRITER_H

#include "tests/unit/unit.h"

#include "wrap/collect/collect.h"
#include "wrap/collect/socket.h"
#include "wrap/writer/open_calls.h"
#include "wrap/writer/thread_rows.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static char socket_name[GT_SOCKET_NAME_SIZE];
static gt_tick_map ticks;

/* Before the collector's own constructor reads them. */
__attribute__((constructor(101))) static void set_variables(void)
{
    char text[16];
    snprintf(socket_name, sizeof socket_name, "gtwrap-test-%d-%lld", getpid(),
             (long long)gt_ticks(false));
    setenv(GT_ENV_SOCKET, socket_name, 1);
    snprintf(text, sizeof text, "%d", GT_COLLECT_MPI);
    setenv(GT_ENV_COLLECTORS, text, 1);
    unsetenv(GT_ENV_CYCLES);
}

/* The writer is moved onto the program's own mapping: ThreadSanitizer goes by addresses. */
static gt_process *attach(void)
{
    struct sockaddr_un address;
    socklen_t length = gt_socket_address(&address, socket_name);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, length), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_true(gt_collector_start(GT_COLLECT_MPI));
    gt_fd_message message;
    gt_fd_message_init(&message, -1);
    assert_int_equal(recvmsg(accept(listener, NULL, NULL), &message.header, 0), 1);
    gt_process *process = gt_process_attach(gt_fd_message_get(&message), getpid(), &(gt_run){0});
    assert_non_null(process);
    munmap(process->segment, GT_SEGMENT_SIZE);
    process->segment = gt_segment_get();
    process->ticks = &ticks;
    return process;
}

#endif
