/* The writer's memory of threads, where a program starts one for every task. */
#include "tests/unit/own_writer.h"

#include "util/file.h"

#include <pthread.h>

/* No kernel gives out such a number. */
enum { FIRST_ENDED = 1 << 23, ENDED = 70000 };

static pthread_barrier_t meeting;
static int32_t worker_tid;

static void *live_on(void *unused)
{
    worker_tid = (int32_t)syscall(SYS_gettid);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

TEST(ended_threads_are_forgotten_and_others_keep_their_rows)
{
    char *path = gt_draft_path("thread_rows");
    gt_remove_on_exit(path);
    gt_recording recording = {.run = &(gt_run){0}, .sink = gt_sink_create_trace(path)};
    assert_non_null(recording.sink);
    gt_process *process = attach();
    gt_process_join(process, &recording);
    pthread_t worker;
    pthread_barrier_init(&meeting, NULL, 2);
    assert_int_equal(pthread_create(&worker, NULL, live_on, NULL), 0);
    pthread_barrier_wait(&meeting);

    assert_int_equal(gt_process_thread(process, getpid()), 0);
    assert_int_equal(gt_process_thread(process, worker_tid), 1);
    for (int32_t i = 0; i < ENDED; i++)
        assert_int_equal(gt_process_thread(process, FIRST_ENDED + i), 2 + i);
    assert_in_range(process->threads.count, 2, ENDED - 30000);
    assert_int_equal(gt_process_thread(process, getpid()), 0);
    assert_int_equal(gt_process_thread(process, worker_tid), 1);
    assert_int_equal(gt_process_thread(process, FIRST_ENDED + ENDED - 30000), 2 + ENDED - 30000);

    pthread_barrier_wait(&meeting);
    pthread_join(worker, NULL);
    gt_process_detach(process);
    gt_capture_free(&recording.capture);
    assert_true(gt_sink_close(recording.sink));
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ended_threads_are_forgotten_and_others_keep_their_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
