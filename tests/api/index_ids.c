/* Integer ids, upserts and lookups. */
#include "index_calls.h"

#define UPSERT(handle, index, ...)                                                                 \
    bitmill_index_upsert(context, index, SIZED(bitmill_rows, __VA_ARGS__), handle, NULL, &outcome)
#define LOOKUP(index, room, ...)                                                                   \
    bitmill_index_lookup(index, SIZED(bitmill_id_list, __VA_ARGS__), found, room, &found_count,    \
                         &outcome)

#define INTEGERS(...)                                                                              \
    .integer_ids = (const int64_t[]) {                                                             \
        __VA_ARGS__                                                                                \
    }
#define TEXTS(...)                                                                                 \
    .ids = (const char *[]) {                                                                      \
        __VA_ARGS__                                                                                \
    }

static const uint8_t bytes[] = {1, 2, 4, 8};
static uint64_t found[8];
static size_t found_count;

static void assert_found(const uint64_t *rows, size_t count) {
    assert_int_equal(found_count, count);
    assert_memory_equal(found, rows, count * sizeof *rows);
}

TEST(integer_ids_lead_to_rows_and_back) {
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, 3, 8, {.host = bytes}, INTEGERS(INT64_MAX, 0, 77)));
    assert_true(info_of(index).has_ids && info_of(index).has_integer_ids);
    assert_ok(LOOKUP(index, 8, .count = 3, INTEGERS(77, INT64_MAX, 0)));
    assert_found(NUMBERS(2, 0, 1));
    assert_ok(LOOKUP(index, 8, true, 3, TEXTS("077", "77", "+77")));
    assert_found(NUMBERS(2));
    assert_ok(LOOKUP(index, 8, true, 3, INTEGERS(-77, INT64_MIN, 0)));
    assert_found(NUMBERS(1));
    assert_rejected(LOOKUP(index, 8, .count = 2, INTEGERS(0, 5)), "no row has the id 5");
    assert_int_equal(found_count, 0);

    int64_t ids[4];
    assert_ok(bitmill_index_integer_ids(index, NUMBERS(2, 0, 3, UINT64_MAX), ids, &outcome));
    assert_memory_equal(ids, ((int64_t[]){77, INT64_MAX, -1, -1}), sizeof ids);
    assert_string_equal(bitmill_index_id(index, 0), "9223372036854775807");
    bitmill_index_destroy(index);
}

TEST(integer_ids_are_unique_and_in_range) {
    bitmill_index *index = NULL, *changed = NULL;
    assert_rejected(CREATE(&index, 3, 8, {.host = bytes}, INTEGERS(5, 6, 5)),
                    "ids[0] and ids[2] are both 5");
    assert_rejected(CREATE(&index, 2, 8, {.host = bytes}, INTEGERS(5, -6)), "ids[1] is '-6'");
    assert_rejected(CREATE(&index, 1, 8, {.host = bytes}, TEXTS("a"), INTEGERS(5)), "both set");
    assert_ok(CREATE(&index, 2, 8, {.host = bytes}, INTEGERS(5, 6)));
    assert_rejected(ADD(&changed, index, 2, {.host = bytes}, INTEGERS(7, 6)), "the id 6 already");
    assert_rejected(ADD(&changed, index, 1, {.host = bytes}, TEXTS("6")), "the id 6 already");
    assert_rejected(UPSERT(&changed, index, 2, {.host = bytes}, INTEGERS(7, 7)), "unique");
    const char *no_integers[] = {
        "", "a", "06", "6 ", "9223372036854775808", "18446744073709551622"};
    for (size_t i = 0; i < COUNT_OF(no_integers); i++)
        assert_rejected(ADD(&changed, index, 1, {.host = bytes}, .ids = no_integers + i),
                        "in plain digits");
    assert_null(changed);
    bitmill_index_destroy(index);
}

TEST(an_index_keeps_the_kind_of_its_first_ids) {
    bitmill_index *empty = NULL, *texts = NULL, *integers = NULL, *changed = NULL;
    assert_ok(CREATE(&empty, .bits = 8));
    assert_ok(LOOKUP(empty, 8, true, 1, INTEGERS(1)));
    assert_int_equal(found_count, 0);
    assert_ok(UPSERT(&texts, empty, 1, {.host = bytes}, TEXTS("1")));
    assert_ok(UPSERT(&integers, empty, 1, {.host = bytes}, INTEGERS(1)));
    assert_false(info_of(texts).has_integer_ids);
    assert_true(info_of(integers).has_integer_ids);
    assert_rejected(ADD(&changed, texts, 1, {.host = bytes}, INTEGERS(2)), "are strings");
    assert_rejected(LOOKUP(texts, 8, .count = 1, INTEGERS(1)), "are strings");
    assert_rejected(bitmill_index_integer_ids(texts, NUMBERS(0), (int64_t[1]){0}, &outcome),
                    "no integer ids");
    assert_rejected(ADD(&changed, integers, 1, {.host = bytes}), "all need one");
    assert_rejected(UPSERT(&changed, empty, 1, {.host = bytes}), "an upsert needs");
    bitmill_index_destroy(empty);
    bitmill_index_destroy(texts);
    bitmill_index_destroy(integers);
}

TEST(an_upsert_replaces_every_row_that_has_the_id) {
    bitmill_index *index = NULL, *changed = NULL;
    assert_ok(CREATE(&index, 4, 8, {.host = bytes}, TEXTS("a", "b", "a", "c")));
    assert_ok(UPSERT(&changed, index, 3, {.host = bytes}, TEXTS("a", "d", "a")));
    assert_ok(LOOKUP(changed, 8, .count = 4, TEXTS("a", "b", "c", "d")));
    assert_found(NUMBERS(4, 6, 1, 3, 5));
    assert_int_equal(info_of(changed).rows, 5);
    assert_ok(LOOKUP(index, 8, true, 2, TEXTS("d", "a")));
    assert_found(NUMBERS(0, 2));
    bitmill_index_destroy(index);
    bitmill_index_destroy(changed);
}

TEST(a_lookup_counts_the_rows_that_it_has_no_room_for) {
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, 3, 8, {.host = bytes}, TEXTS("a", "a", "a")));
    found[0] = found[1] = 99;
    assert_ok(LOOKUP(index, 1, .count = 1, TEXTS("a")));
    assert_int_equal(found_count, 3);
    assert_memory_equal(found, ((uint64_t[]){0, 99}), 2 * sizeof *found);
    assert_rejected(LOOKUP(index, 1, .count = 1), "ids is NULL");
    assert_rejected(LOOKUP(index, 1, .count = 1, TEXTS(NULL)), "ids[0] is NULL");
    assert_rejected(LOOKUP(NULL, 1, .count = 1, TEXTS("a")), "index is NULL");
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_ids_lead_to_rows_and_back),
        cmocka_unit_test(integer_ids_are_unique_and_in_range),
        cmocka_unit_test(an_index_keeps_the_kind_of_its_first_ids),
        cmocka_unit_test(an_upsert_replaces_every_row_that_has_the_id),
        cmocka_unit_test(a_lookup_counts_the_rows_that_it_has_no_room_for),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
