/* Python's list of its functions, which lies where anyone can write. */
#include "tests/unit/unit.h"

#include "wrap/writer/stacks/python_map.h"

#include <string.h>
#include <unistd.h>

static char *path;
static gt_python_map map;

static void append(const char *text, size_t times)
{
    FILE *file = fopen(path, "ae");
    assert_non_null(file);
    while (times--)
        fputs(text, file);
    fclose(file);
}

static int begin(void **state)
{
    (void)state;
    map = (gt_python_map){.pid = getpid()};
    unlink(path);
    append("1000 20 py::first:/a.py\n", 1);
    return 0;
}

static int end(void **state)
{
    (void)state;
    gt_python_map_free(&map);
    unlink(path);
    return 0;
}

TEST(a_line_counts_once_it_is_whole_and_a_long_one_is_passed_over)
{
    append("x", 100000);
    append("\n2000 20 py::sec", 1);
    assert_string_equal(gt_python_map_find(&map, 0x101f), "first:/a.py");
    assert_null(gt_python_map_find(&map, 0x2000));
    append("ond:/b.py\n", 1);
    assert_string_equal(gt_python_map_find(&map, 0x2000), "second:/b.py");
    gt_python_map_remove(getpid());
    assert_int_equal(access(path, F_OK), -1);
}

TEST(another_users_file_is_neither_read_nor_removed)
{
    if (chown(path, geteuid() + 1, (gid_t)-1) != 0) {
        print_message("only root can give a file away\n");
        skip();
    }
    assert_null(gt_python_map_find(&map, 0x1000));
    gt_python_map_remove(getpid());
    assert_int_equal(access(path, F_OK), 0);
}

int main(void)
{
    path = gt_format("/tmp/perf-%d.map", getpid());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            a_line_counts_once_it_is_whole_and_a_long_one_is_passed_over, begin, end),
        cmocka_unit_test_setup_teardown(another_users_file_is_neither_read_nor_removed, begin,
                                        end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
