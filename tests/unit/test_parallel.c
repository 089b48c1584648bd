#include "tests/unit/unit.h"

#include "util/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pthread_t caller;
    size_t taken, most_in_flight;
    atomic_size_t begun, on_caller, dirty, nested_workers, at_work;
} books;

static void square(void *context, size_t item, void *result)
{
    books *seen = context;
    seen->begun++;
    seen->on_caller += pthread_equal(pthread_self(), seen->caller) != 0;
    seen->dirty += *(size_t *)result != 0;
    seen->nested_workers += gt_parallel_workers();
    seen->at_work += gt_parallel_at_work();
    if (item % 97 == 0)
        usleep(500);
    *(size_t *)result = item * item;
}

static void check_square(void *context, size_t item, void *result)
{
    books *seen = context;
    assert_true(pthread_equal(pthread_self(), seen->caller));
    assert_int_equal(item, seen->taken);
    assert_int_equal(*(size_t *)result, item * item);
    size_t in_flight = seen->begun - seen->taken++;
    seen->most_in_flight = in_flight > seen->most_in_flight ? in_flight : seen->most_in_flight;
}

TEST(results_come_in_order_and_few_at_a_time)
{
    enum { ITEMS = 1000 };
    static const char *const counts[] = {"1", "2", "5", "200"};
    static const size_t workers[] = {1, 2, 5, GT_MOST_THREADS};
    for (size_t i = 0; i < GT_COUNT(counts); i++) {
        setenv("GTWRAP_THREADS", counts[i], 1);
        books seen = {.caller = pthread_self()};
        gt_parallel_run(&(gt_parallel){ITEMS, square, check_square, &seen, sizeof(size_t), 0});
        assert_int_equal(seen.taken, ITEMS);
        assert_int_equal(seen.dirty, 0);
        assert_int_equal(seen.nested_workers, ITEMS);
        assert_int_equal(seen.on_caller, workers[i] == 1 ? ITEMS : 0);
        assert_in_range(seen.most_in_flight, 1, 2 * workers[i]);
        assert_int_equal(gt_parallel_workers(), workers[i]);
        assert_int_equal(seen.at_work, ITEMS * workers[i]);
        assert_int_equal(gt_parallel_at_work(), 1);
    }
    gt_parallel_limit(3);
    assert_int_equal(gt_parallel_workers(), 3);
    gt_parallel_limit(1000);
    assert_int_equal(gt_parallel_workers(), GT_MOST_THREADS);
}

static void fail_together(void *context, size_t item, void *result)
{
    (void)item, (void)result;
    pthread_barrier_wait(context);
    gt_die("damaged");
}

TEST(workers_that_all_fail_give_one_line)
{
    enum { WORKERS = 5 };
    setenv("GTWRAP_THREADS", "5", 1);
    int ends[2], status = 0;
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    if (fork() == 0) {
        pthread_barrier_t all_at_work;
        pthread_barrier_init(&all_at_work, NULL, WORKERS);
        dup2(ends[1], STDERR_FILENO);
        gt_parallel_run(&(gt_parallel){WORKERS, fail_together, .context = &all_at_work});
        _exit(0);
    }
    close(ends[1]);
    wait(&status);
    char said[256] = "";
    assert_true(read(ends[0], said, sizeof said - 1) > 0);
    assert_string_equal(said, "gtwrap: damaged\n");
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == GT_EXIT_FAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_come_in_order_and_few_at_a_time),
                                       cmocka_unit_test(workers_that_all_fail_give_one_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
