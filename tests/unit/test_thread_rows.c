/* What the writer knows of threads that come and go. The tests share one process, in order. */
#include "tests/unit/own_writer.h"

#include "util/file.h"

#include <dirent.h>
#include <pthread.h>

/* No kernel gives out such a number. */
enum { FIRST_ENDED = 1 << 23, ENDED = 70000 };

static gt_run run;
static gt_recording recording = {.run = &run};
static gt_process *process;

static pthread_barrier_t meeting;
static pthread_t worker;
static int32_t worker_tid;

static void *stay_in_call(void *unused)
{
    worker_tid = (int32_t)syscall(SYS_gettid);
    gt_thread_attach();
    gt_self.ring->open_start = gt_clock();
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

static void start_worker(void)
{
    assert_int_equal(pthread_create(&worker, NULL, stay_in_call, NULL), 0);
    pthread_barrier_wait(&meeting);
}

static void end_worker(void)
{
    pthread_barrier_wait(&meeting);
    pthread_join(worker, NULL);
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *all = opendir("/proc/self/fd");
    assert_non_null(all);
    while (readdir(all))
        count++;
    closedir(all);
    return count;
}

TEST(a_thread_is_met_while_its_first_call_lasts)
{
    assert_int_equal(gt_thread_row_of(process, getpid()), 0);
    start_worker();
    gt_process_look(process);
    gt_process_drain(process);
    assert_int_equal(gt_sink_rows(recording.sink, GT_TRACE_THREADS), 2);
}

TEST(ended_threads_are_forgotten_and_others_keep_their_rows)
{
    for (int32_t i = 0; i < ENDED; i++)
        assert_int_equal(gt_thread_row_of(process, FIRST_ENDED + i), 2 + i);
    assert_in_range(process->threads.count, 2, ENDED - 30000);
    assert_int_equal(gt_thread_row_of(process, getpid()), 0);
    assert_int_equal(gt_thread_row_of(process, worker_tid), 1);
    assert_int_equal(gt_thread_row_of(process, FIRST_ENDED + ENDED - 30000), 2 + ENDED - 30000);
    end_worker();
}

/* Or each stall would be recorded once for every program that the pid has run. A watched thread
 * takes two descriptors. */
TEST(threads_are_not_watched_after_an_exec)
{
    int watched = access("/proc/self/schedstat", R_OK) == 0 ? 2 : 0, before = count_descriptors();
    gt_process_note_exec(process);
    start_worker();
    gt_thread_row_of(process, worker_tid);
    assert_int_equal(count_descriptors(), before - 2 * watched);
    end_worker();
}

static int set_up(void **state)
{
    (void)state;
    char *path = gt_draft_path("thread_rows");
    gt_remove_on_exit(path);
    recording.sink = gt_sink_create_trace(path);
    free(path);
    assert_non_null(recording.sink);
    process = attach();
    gt_process_join(process, &recording);
    return pthread_barrier_init(&meeting, NULL, 2);
}

static int tear_down(void **state)
{
    (void)state;
    gt_process_detach(process);
    gt_capture_free(&recording.capture);
    return !gt_sink_close(recording.sink);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_met_while_its_first_call_lasts),
        cmocka_unit_test(ended_threads_are_forgotten_and_others_keep_their_rows),
        cmocka_unit_test(threads_are_not_watched_after_an_exec)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
