/* How new rows are divided among devices. */
#include "index/devices.h"
#include "testing.h"

#define AMPLE .room = SIZE_MAX, .code_room = SIZE_MAX

TEST(rows_go_by_speed) {
    struct portion portions[] = {{.speed = 1, AMPLE}, {.speed = 0, AMPLE}, {.speed = 3, AMPLE}};
    apportion(portions, 3, 0, 4000);
    assert_int_equal(portions[0].added, 1000);
    assert_int_equal(portions[1].added, 0);
    assert_int_equal(portions[2].added, 3000);
}

TEST(room_comes_before_speed) {
    const size_t cases[][3] = {
        {300, 100, 200},   /* all of each row fits */
        {700, 400, 300},   /* then the faster keeps only codes */
        {1500, 400, 1100}, /* and nothing streams while there is room for codes */
        {16000, 14400, 1600},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct portion portions[] = {{.speed = 9, .room = 100, .code_room = 400},
                                     {.speed = 1, .room = 300, .code_room = 1200}};
        apportion(portions, 2, 0, cases[i][0]);
        assert_in_range(portions[0].added, cases[i][1] - 4, cases[i][1] + 4);
        assert_int_equal(portions[0].added + portions[1].added, cases[i][0]);
    }
}

TEST(small_adds_keep_the_balance_and_seldom_change_the_device) {
    struct portion portions[] = {{.speed = 1, .held = 5000, AMPLE},
                                 {.speed = 1, .held = 5000, AMPLE}};
    size_t last = 1, changes = 0;
    for (size_t rows = 10010; rows <= 100000; rows += 10) {
        apportion(portions, 2, last, 10);
        if (portions[1 - last].added > 0) {
            last = 1 - last;
            changes++;
        }
        for (size_t i = 0; i < 2; i++) {
            portions[i].held += portions[i].added;
            portions[i].added = 0;
            assert_in_range(portions[i].held, 0, rows * 9 / 16);
        }
        assert_int_equal(portions[0].held + portions[1].held, rows);
    }
    assert_in_range(changes, 8, 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_go_by_speed),
        cmocka_unit_test(room_comes_before_speed),
        cmocka_unit_test(small_adds_keep_the_balance_and_seldom_change_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
