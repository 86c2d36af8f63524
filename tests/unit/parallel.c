/* Loops on the host's threads. */
#include "parallel.h"
#include "testing.h"

#include <stdatomic.h>

enum {
    COUNT = 1000
};

static void visit(void *visits, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        ((atomic_int *)visits)[i]++;
}

static void visit_all(void *visits, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        parallel_for(COUNT, 7, visit, visits);
}

static void assert_each_index_is_visited(void) {
    static const size_t grains[] = {0, 1, 33, COUNT, SIZE_MAX};
    atomic_int visits[COUNT + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(grains); i++)
        parallel_for(COUNT, grains[i], visit, visits);
    parallel_for(0, 1, visit, visits);
    parallel_for(100, 1, visit_all, visits);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(visits[i], COUNT_OF(grains) + 100);
    assert_int_equal(visits[COUNT], 0);
}

TEST(loops_run_and_nest_while_threads_come_and_go) {
    for (size_t turn = 0; turn < 20; turn++) {
        assert_each_index_is_visited();
        parallel_retain();
        assert_each_index_is_visited();
        parallel_release();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_run_and_nest_while_threads_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
