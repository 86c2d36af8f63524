/* An index: adding, removing, reading, ids and filters, and what each refuses. */
#include "index_calls.h"

#include <stdlib.h>
#include <string.h>

/* Row i is i bits away from the empty query. */
static const uint8_t rows[] = {0x00, 0x01, 0x03, 0x07, 0x0F, 0x1F, 0x3F, 0x7F}, empty = 0;
static const char *const ids[] = {"a", "b", "", "b", "\xC3\xA9\t\n", "f", "b", "h"};

static bitmill_index *index_of(size_t count, const char *const *names) {
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, count, 8, {.host = rows}, .ids = names));
    return index;
}

/* The rows that a search can find, as a digit each, nearest first. */
static const char *found_in(const bitmill_index *index, const bitmill_filter *filter) {
    static char digits[11];
    bitmill_hit hits[10];
    uint64_t count = 0;
    assert_ok(SEARCH(index, BITMILL_HAMMING, 1, {&empty}, .k = COUNT_OF(hits), .counts = &count,
                     .hits = hits, .filter = filter));
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)('0' + hits[i].row);
    digits[count] = '\0';
    return digits;
}

TEST(every_metric_has_a_name) {
    assert_string_equal(bitmill_metric_name(BITMILL_HAMMING), "hamming");
    assert_string_equal(bitmill_metric_name(BITMILL_TANIMOTO), "tanimoto");
    assert_string_equal(bitmill_metric_name(BITMILL_DICE), "dice");
    assert_string_equal(bitmill_metric_name(BITMILL_TVERSKY), "tversky");
    assert_null(bitmill_metric_name(4));
    assert_null(bitmill_metric_name(1000));
}

TEST(an_index_describes_itself) {
    char metadata[] = "type=ECFP4";
    bitmill_index *index = NULL, *changed = NULL;
    assert_ok(CREATE(&index, 4, 13, {.host = rows}, .high_bit_first = true, .ids = ids,
                     .metadata = metadata, .metric = BITMILL_DICE));
    metadata[0] = '?';
    assert_ok(REMOVE(&changed, index, NUMBERS(3)));
    bitmill_index_destroy(index);
    bitmill_index_info info = info_of(changed);
    assert_int_equal(info.rows, 3);
    assert_int_equal(info.next_row, 4);
    assert_int_equal(info.row_bytes, 2);
    assert_int_equal(info.metric, BITMILL_DICE);
    assert_int_equal(info.element, BITMILL_ELEMENT_BIT);
    assert_int_equal(info.bits, 13);
    assert_true(info.dimensions == 0 && info.code_bits == 0 && info.streamed_rows == 0);
    assert_true(info.high_bit_first && info.has_ids);
    assert_string_equal(info.metadata, "type=ECFP4");
    assert_in_range(info.code_bytes, 6, bitmill_index_bytes(changed));
    bitmill_index_destroy(changed);

    index = index_of(1, NULL);
    assert_string_equal(info_of(index).metadata, "");
    assert_false(info_of(index).has_ids);
    bitmill_index_destroy(index);
}

TEST(changes_leave_the_old_index_as_it_was_and_any_may_go_first) {
    static const char *const due[] = {"0123", "012345", "135"};
    for (size_t first = 0; first < COUNT_OF(due); first++) {
        bitmill_index *indexes[COUNT_OF(due)] = {index_of(4, NULL)};
        assert_ok(ADD(&indexes[1], indexes[0], 2, {.host = rows + 4}));
        assert_ok(REMOVE(&indexes[2], indexes[1], NUMBERS(4, 0, 2, 4)));
        for (size_t gone = 0; gone < COUNT_OF(due); gone++) {
            for (size_t i = first + gone; i < first + COUNT_OF(due); i++)
                assert_string_equal(found_in(indexes[i % 3], NULL), due[i % 3]);
            bitmill_index_destroy(indexes[(first + gone) % 3]);
        }
    }
}

TEST(two_adds_to_one_index_do_not_meet) {
    bitmill_index *index = index_of(3, ids), *near = NULL, *far = NULL;
    assert_ok(ADD(&near, index, 1, {.host = rows}, .ids = &ids[5]));
    assert_ok(ADD(&far, index, 1, {.host = rows + 7}, .ids = &ids[7]));
    assert_string_equal(found_in(near, NULL), "0312");
    assert_string_equal(found_in(far, NULL), "0123");
    assert_string_equal(bitmill_index_id(near, 3), "f");
    assert_string_equal(bitmill_index_id(far, 3), "h");
    bitmill_index_destroy(index);
    bitmill_index_destroy(near);
    bitmill_index_destroy(far);
}

TEST(a_number_is_never_used_again) {
    bitmill_index *indexes[] = {index_of(0, NULL), NULL, NULL, NULL, NULL, NULL};
    assert_ok(ADD(&indexes[1], indexes[0], 3, {.host = rows}));
    assert_ok(REMOVE(&indexes[2], indexes[1], NUMBERS(0, 1, 2)));
    assert_string_equal(found_in(indexes[2], NULL), "");
    assert_ok(ADD(&indexes[3], indexes[2], 0));
    assert_ok(REMOVE(&indexes[4], indexes[3], NULL, 0));
    assert_ok(ADD(&indexes[5], indexes[4], 2, {.host = rows}));
    assert_string_equal(found_in(indexes[5], NULL), "34");
    for (uint64_t row = 0; row < 7; row++)
        assert_int_equal(bitmill_index_has_row(indexes[5], row), row == 3 || row == 4);
    assert_false(bitmill_index_has_row(indexes[5], BITMILL_NO_ROW));
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        bitmill_index_destroy(indexes[i]);
}

TEST(added_rows_are_copied_from_the_host_or_from_a_buffer) {
    uint8_t spaced[] = {0xFF, 0x3F, 0xFF, 0x00};
    cl_mem buffer = buffer_of(spaced, sizeof spaced);
    bitmill_index *index = index_of(2, NULL), *once = NULL, *twice = NULL;
    assert_ok(ADD(&once, index, 2, {spaced, NULL, 1}, 2));
    assert_ok(ADD(&twice, once, 2, {NULL, buffer, 1}, 2));
    memset(spaced, 0xAA, sizeof spaced);
    clReleaseMemObject(buffer);
    assert_string_equal(found_in(twice, NULL), "035124");
    bitmill_index_destroy(index);
    bitmill_index_destroy(once);
    bitmill_index_destroy(twice);
}

TEST(rows_read_back_as_given_without_their_ignored_bits) {
    const uint8_t given[] = {0x12, 0xFF, 0xEE, 0x34, 0xA5, 0xEE, 0x56, 0x5A};
    const uint8_t due[2][7] = {{0x56, 0x02, 0x12, 0x07, 0x56, 0x02, 0x99},
                               {0x56, 0x40, 0x12, 0xE0, 0x56, 0x40, 0x99}};
    for (size_t high = 0; high < 2; high++) {
        bitmill_index *index = NULL;
        uint8_t stored[7] = {[6] = 0x99};
        assert_ok(CREATE(&index, 3, 11, {.host = given}, 3, high));
        assert_ok(READ(stored, index, NUMBERS(2, 0, 2)));
        assert_memory_equal(stored, due[high], sizeof stored);
        assert_ok(READ(NULL, index, NULL, 0));
        bitmill_index_destroy(index);
    }
}

static void note_row(void *user, size_t place, uint64_t row) {
    char *end = strchr(user, '\0');
    memcpy(end, (char[]){(char)('A' + place), (char)('0' + row), '\0'}, 3);
}

TEST(ids_are_copied_and_stand_for_every_live_row_that_has_them) {
    char own[] = "f";
    bitmill_index *index = index_of(5, ids), *grown = NULL, *thinned = NULL;
    assert_ok(ADD(&grown, index, 2, {.host = rows + 5}, .ids = (const char *[]){own, "b"}));
    own[0] = '?';
    assert_ok(REMOVE(&thinned, grown, NUMBERS(0, 3)));
    bitmill_index_destroy(index);
    bitmill_index_destroy(grown);
    for (uint64_t row = 0; row < COUNT_OF(ids); row++)
        if (row == 0 || row == 3 || row == 7)
            assert_null(bitmill_index_id(thinned, row));
        else
            assert_string_equal(bitmill_index_id(thinned, row), ids[row]);

    char heard[32] = "";
    const char *wanted[] = {"f", "b", "", "a"};
    assert_ok(bitmill_index_find(thinned, wanted, 3, note_row, heard, &outcome));
    assert_string_equal(heard, "B1C2A5B6");
    heard[0] = '\0';
    assert_rejected(bitmill_index_find(thinned, wanted + 2, 2, note_row, heard, &outcome), "'a'");
    assert_string_equal(heard, "A2");

    heard[0] = '\0';
    assert_ok(
        bitmill_index_find(thinned, (const char *[]){"f", "f"}, 2, note_row, heard, &outcome));
    assert_contains(heard, "A5");
    assert_contains(heard, "B5");
    bitmill_index_destroy(thinned);
}

TEST(a_filter_serves_its_own_index_and_later_versions_and_may_outlive_them) {
    bitmill_index *index = index_of(6, NULL), *thinned = NULL, *grown = NULL;
    bitmill_filter *only = NULL, *except = NULL, *none = NULL, *all = NULL;
    assert_ok(FILTER(&only, index, false, NUMBERS(4, 1, 4)));
    assert_ok(FILTER(&except, index, true, NUMBERS(4, 1, 4)));
    assert_ok(FILTER(&none, index, false));
    assert_ok(FILTER(&all, index, true));
    assert_string_equal(found_in(index, only), "14");
    assert_string_equal(found_in(index, except), "0235");
    assert_string_equal(found_in(index, none), "");
    assert_string_equal(found_in(index, all), "012345");
    assert_string_equal(found_in(index, only), "14");

    uint64_t count = 0;
    assert_ok(REMOVE(&thinned, index, NUMBERS(0, 1)));
    assert_ok(ADD(&grown, thinned, 2, {.host = rows}));
    bitmill_index_destroy(index);
    bitmill_index_destroy(thinned);
    assert_string_equal(found_in(grown, only), "4");
    assert_string_equal(found_in(grown, except), "235");
    assert_string_equal(found_in(grown, all), "2345");
    bitmill_filter_destroy(all);
    bitmill_index_destroy(grown);

    /* A new index may well take the old one's address. */
    index = index_of(6, NULL);
    assert_rejected(SEARCH(index, 0, 1, {&empty}, .k = 1, .counts = &count, .filter = only),
                    "filter");
    bitmill_index_destroy(index);
    bitmill_filter_destroy(only);
    bitmill_filter_destroy(except);
    bitmill_filter_destroy(none);
    bitmill_filter_destroy(NULL);
}

TEST(a_mask_passes_no_row_beyond_its_end_or_outside_another_filter) {
    bitmill_index *index = index_of(8, NULL), *other = index_of(8, NULL);
    bitmill_filter *only = NULL, *except = NULL, *both = NULL, *refused = NULL;
    static const uint8_t mask = 0xE5;
    assert_ok(FILTER(&only, index, .count = 6, .mask = &mask));
    assert_ok(FILTER(&except, index, true, .count = 5, .mask = &mask));
    assert_ok(FILTER(&both, index, true, NUMBERS(2, 3), .within = only));
    assert_string_equal(found_in(index, only), "025");
    assert_string_equal(found_in(index, except), "134");
    assert_string_equal(found_in(index, both), "05");
    assert_rejected(FILTER(&refused, index, .count = 9, .mask = rows), "9 bits");
    assert_rejected(FILTER(&refused, index, false, NUMBERS(1), .mask = &mask), "rows and mask");
    assert_rejected(FILTER(&refused, other, .within = only), "another index");
    bitmill_filter_destroy(only);
    bitmill_filter_destroy(except);
    bitmill_filter_destroy(both);
    bitmill_index_destroy(index);
    bitmill_index_destroy(other);
}

TEST(each_query_may_have_its_own_filter) {
    bitmill_index *index = index_of(8, NULL);
    bitmill_filter *low = NULL, *high = NULL;
    assert_ok(FILTER(&low, index, false, NUMBERS(1)));
    assert_ok(FILTER(&high, index, false, NUMBERS(5, 6, 7)));
    const bitmill_filter *filters[] = {high, low, high};
    static const uint8_t queries[] = {0x00, 0x00, 0xFF};
    int64_t found[6];
    int32_t distances[6];
    assert_ok(SEARCH(index, 0, 3, {queries}, .k = 2, .hit_rows = found, .hit_scores = distances,
                     .filters = filters));
    assert_memory_equal(found, ((int64_t[]){5, 6, 1, -1, 7, 6}), sizeof found);
    assert_memory_equal(distances, ((int32_t[]){5, 6, 1, INT32_MAX, 1, 2}), sizeof distances);

    uint64_t counts[3];
    assert_rejected(
        SEARCH(index, 0, 3, {queries}, .k = 2, .counts = counts, .filter = low, .filters = filters),
        "filter and filters");
    filters[1] = NULL;
    assert_rejected(SEARCH(index, 0, 3, {queries}, .k = 2, .counts = counts, .filters = filters),
                    "filters[1]");
    bitmill_filter_destroy(low);
    bitmill_filter_destroy(high);
    bitmill_index_destroy(index);
}

enum {
    MANY = 40000,
    LONG_BYTES = 128
};

/* Takes the place of `*index`. */
static void remove_where(bitmill_index **index, uint64_t period, uint64_t phase) {
    static uint64_t numbers[MANY];
    size_t count = 0;
    for (uint64_t row = phase; row < MANY; row += period)
        numbers[count++] = row;
    bitmill_index *old = *index;
    assert_ok(REMOVE(index, old, numbers, count));
    bitmill_index_destroy(old);
}

TEST(removed_rows_give_their_memory_back) {
    uint8_t *many = noise((size_t)MANY * LONG_BYTES, 1);
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, MANY, 8 * (size_t)LONG_BYTES, {.host = many}));
    size_t full = bitmill_index_bytes(index);
    for (uint64_t phase = 0; phase < 9; phase++)
        remove_where(&index, 10, phase);
    assert_in_range(bitmill_index_bytes(index), full / 10, full / 5);
    remove_where(&index, 10, 9);
    assert_in_range(bitmill_index_bytes(index), 0, full / 100);
    bitmill_index_destroy(index);
    free(many);
}

TEST(small_adds_are_merged_and_stay_within_the_allowance) {
    const size_t adds = 200, size = 20, bytes = adds * size * LONG_BYTES;
    uint8_t *many = noise(bytes, 2);
    for (size_t allowance = 0; allowance <= bytes / 2; allowance += bytes / 2) {
        bitmill_index *index = NULL;
        assert_ok(CREATE(&index, 0, 8 * (size_t)LONG_BYTES, .max_device_bytes = allowance));
        for (size_t i = 0; i < adds; i++) {
            bitmill_index *old = index;
            assert_ok(ADD(&index, old, size, {many, NULL, i * size * LONG_BYTES}));
            bitmill_index_destroy(old);
        }
        assert_int_equal(bitmill_index_bytes(index), 0); /* the first search places the rows */
        assert_ok(SEARCH(index, BITMILL_HAMMING, 1, {many}, .k = 1, .hits = &(bitmill_hit){0}));
        assert_in_range(bitmill_index_bytes(index), 1, allowance ? allowance : 3 * bytes / 2);
        assert_int_equal(info_of(index).streamed_rows >= adds * size / 2, allowance != 0);
        bitmill_index_destroy(index);
    }
    free(many);
}

TEST(a_row_that_the_index_lacks_is_named_and_changes_nothing) {
    bitmill_index *whole = index_of(6, NULL), *index = NULL;
    assert_ok(REMOVE(&index, whole, NUMBERS(4)));
    static const struct {
        uint64_t row;
        const char *text;
    } lacking[] = {{4, "4"}, {6, "6"}, {(1ULL << 32) + 1, "4294967297"}};
    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        uint64_t list[] = {1, lacking[i].row};
        bitmill_index *changed = whole;
        bitmill_filter *filter = (bitmill_filter *)whole;
        uint8_t stored[2];
        assert_rejected(REMOVE(&changed, index, list, 2), lacking[i].text);
        assert_contains(outcome.message, "rows[1]");
        assert_null(changed);
        assert_rejected(READ(stored, index, list, 2), lacking[i].text);
        if (lacking[i].row == 4)
            continue; /* a filter may name a removed row */
        assert_rejected(FILTER(&filter, index, i % 2, list, 2), lacking[i].text);
        assert_null(filter);
    }
    assert_string_equal(found_in(index, NULL), "01235");
    bitmill_index_destroy(whole);
    bitmill_index_destroy(index);
}

TEST(bad_arguments_are_named_with_their_values) {
    bitmill_index *plain = index_of(2, NULL), *named = index_of(2, ids), *made = NULL;
    bitmill_filter *filter = NULL;
    const char *holed[] = {"a", NULL};
    assert_rejected(CREATE(&made, 2, 8, {.host = rows}, .ids = holed), "ids[1] is NULL");
    assert_rejected(CREATE(&made, 2, 8, {.host = rows}, .metric = 9), "metric is 9");
    assert_rejected(CREATE(&made, 2, 8, {.host = rows}, .element = 9), "element is 9");
    assert_rejected(CREATE(&made, 2, 8, {.host = rows}, .dimensions = 3), "dimensions");
    assert_rejected(CREATE(&made, 2, 8, {.host = rows}, .code_bits = 1), "code_bits");

    assert_rejected(ADD(&made, NULL, 1, {.host = rows}), "index is NULL");
    assert_rejected(ADD(NULL, plain, 1, {.host = rows}), "changed is NULL");
    assert_rejected(ADD(&made, plain, 3), "needs 3 bytes");
    assert_rejected(ADD(&made, plain, 1, {.host = rows}, .ids = ids), "ids");
    assert_rejected(ADD(&made, named, 1, {.host = rows}), "ids");
    assert_rejected(ADD(&made, named, 2, {.host = rows}, .ids = holed), "ids[1] is NULL");
    assert_rejected(bitmill_index_add(context, plain, NULL, &made, NULL, &outcome), "NULL");
    assert_rejected(bitmill_index_add(context, plain, &(bitmill_rows){0}, &made, NULL, &outcome),
                    "struct_size is 0");

    assert_rejected(REMOVE(&made, NULL, NUMBERS(0)), "index is NULL");
    assert_rejected(REMOVE(NULL, plain, NUMBERS(0)), "changed is NULL");
    assert_rejected(REMOVE(&made, plain, NULL, 1), "rows is NULL");
    assert_rejected(READ(NULL, plain, NUMBERS(0)), "output is NULL");
    assert_rejected(FILTER(&filter, NULL), "index is NULL");
    assert_rejected(FILTER(NULL, plain), "filter is NULL");
    assert_rejected(FILTER(&filter, plain, .count = 1), "rows is NULL");

    assert_rejected(bitmill_index_describe(NULL, SIZED(bitmill_index_info, 0), &outcome),
                    "index is NULL");
    assert_rejected(bitmill_index_describe(plain, &(bitmill_index_info){0}, &outcome),
                    "struct_size is 0");
    assert_rejected(bitmill_index_find(plain, ids, 1, note_row, NULL, &outcome), "ids");
    assert_rejected(bitmill_index_find(named, ids, 1, NULL, NULL, &outcome), "on_row is NULL");
    assert_rejected(bitmill_index_find(named, holed + 1, 1, note_row, NULL, &outcome), "NULL");
    assert_null(bitmill_index_id(plain, 0));

    bitmill_call named_variant = {sizeof named_variant, "portable"};
    assert_rejected(
        bitmill_index_remove(context, plain, NUMBERS(0), &made, &named_variant, &outcome),
        "variant");
    assert_true(made == NULL && filter == NULL);
    bitmill_index_destroy(plain);
    bitmill_index_destroy(named);
}

TEST(changes_need_the_indexs_own_context_which_may_go_first) {
    bitmill_context *other = NULL;
    bitmill_index *index = NULL, *changed = NULL;
    bitmill_filter *filter = NULL;
    uint8_t stored = 0;
    assert_ok(bitmill_context_create(NULL, &other, &outcome));
    assert_ok(bitmill_index_create(other, SIZED(bitmill_index_args, 4, 8, {rows}, .ids = ids),
                                   &index, NULL, &outcome));
    assert_rejected(ADD(&changed, index, 1, {.host = rows}, .ids = ids), "another context");
    assert_rejected(REMOVE(&changed, index, NUMBERS(0)), "another context");
    assert_rejected(READ(&stored, index, NUMBERS(0)), "another context");
    assert_rejected(FILTER(&filter, index), "another context");
    assert_ok(bitmill_filter_create(other, SIZED(bitmill_filter_args, index, false, NUMBERS(1)),
                                    &filter, NULL, &outcome));
    bitmill_context_destroy(other);
    assert_string_equal(bitmill_index_id(index, 1), "b");
    bitmill_index_destroy(index);
    bitmill_filter_destroy(filter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_metric_has_a_name),
        cmocka_unit_test(an_index_describes_itself),
        cmocka_unit_test(changes_leave_the_old_index_as_it_was_and_any_may_go_first),
        cmocka_unit_test(two_adds_to_one_index_do_not_meet),
        cmocka_unit_test(a_number_is_never_used_again),
        cmocka_unit_test(added_rows_are_copied_from_the_host_or_from_a_buffer),
        cmocka_unit_test(rows_read_back_as_given_without_their_ignored_bits),
        cmocka_unit_test(ids_are_copied_and_stand_for_every_live_row_that_has_them),
        cmocka_unit_test(a_filter_serves_its_own_index_and_later_versions_and_may_outlive_them),
        cmocka_unit_test(a_mask_passes_no_row_beyond_its_end_or_outside_another_filter),
        cmocka_unit_test(each_query_may_have_its_own_filter),
        cmocka_unit_test(removed_rows_give_their_memory_back),
        cmocka_unit_test(small_adds_are_merged_and_stay_within_the_allowance),
        cmocka_unit_test(a_row_that_the_index_lacks_is_named_and_changes_nothing),
        cmocka_unit_test(bad_arguments_are_named_with_their_values),
        cmocka_unit_test(changes_need_the_indexs_own_context_which_may_go_first),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
