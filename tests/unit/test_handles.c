#include "pmpi/handles.h"
#include "tests/unit/unit.h"

#include <pthread.h>

enum { THREADS = 4, KEYS = 50000 };

typedef struct {
    gt_handle handle;
    atomic_int visits;
} node;

static gt_handles table;

/* Like pointers into a pool, and like MPICH's numbers. */
static uint64_t key_of(uint64_t i)
{
    return i % 2 ? UINT64_C(0x7f0000000000) + i * 896 : UINT64_C(0xffffffffac000000) + i;
}

static void *visit_all(void *unused)
{
    for (uint64_t i = 0; i < KEYS; i++)
        ((node *)gt_handles_add(&table, key_of(i), sizeof(node)))->visits++;
    return unused;
}

TEST(threads_that_add_one_key_get_one_node)
{
    pthread_t threads[THREADS];
    assert_null(gt_handles_find(&table, key_of(0)));
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, visit_all, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (uint64_t i = 0; i < KEYS; i++) {
        node *found = gt_handles_find(&table, key_of(i));
        assert_int_equal(found->handle.key, key_of(i));
        assert_int_equal(found->visits, THREADS);
        assert_null(gt_handles_find(&table, key_of(KEYS + i)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_that_add_one_key_get_one_node)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
