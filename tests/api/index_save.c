/* Saving an index from a device, and loading one. */
#include "index_files.h"
#include "on_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bitmill_index *load(size_t max_device_bytes) {
    bitmill_index_load_args args = {sizeof args, INDEX_PATH, .max_device_bytes = max_device_bytes};
    bitmill_index *index = NULL;
    assert_ok(bitmill_index_load(context, &args, &index, NULL, &outcome));
    return index;
}

static bitmill_index_info describe(const bitmill_index *index) {
    bitmill_index_info info = {.struct_size = sizeof info};
    assert_ok(bitmill_index_describe(index, &info, &outcome));
    return info;
}

/* The row is its own nearest neighbour, under its own id, if and only if it is live. */
static void assert_row(const bitmill_index *index, uint64_t row, bool is_live) {
    struct keyed_rows query = keyed_rows(row, 1);
    bitmill_hit hit;
    bitmill_search_args args = {
        sizeof args, index, .query_count = 1, .queries = query.rows.input, .k = 1, .hits = &hit};
    assert_ok(bitmill_search(context, &args, NULL, &outcome));
    assert_int_equal(hit.row == row && hit.score.numerator == 0, is_live);
    if (is_live)
        assert_string_equal(bitmill_index_id(index, row), query.ids[0]);
    keyed_rows_free(&query);
}

/* A block with gaps, one without, and removals from both. Live: not 3 n below 3000, 1 or 5001. */
static void create_changed_file(void) {
    assert_ok(create_keyed(5000, NULL, &outcome));
    assert_ok(remove_range(0, 1000, 3, NULL, &outcome));
    assert_ok(bitmill_index_file_compact(INDEX_PATH, NULL, &outcome));
    assert_ok(add_keyed(5000, 300, NULL, &outcome));
    assert_ok(remove_range(1, 2, 5000, NULL, &outcome));
}

static void assert_changed_index(const bitmill_index *index) {
    const uint64_t live[] = {2, 2999, 3000, 4999, 5000, 5299}, gone[] = {0, 1, 2997, 5001, 5300};
    for (size_t i = 0; i < COUNT_OF(live); i++)
        assert_row(index, live[i], true);
    for (size_t i = 0; i < COUNT_OF(gone); i++)
        assert_row(index, gone[i], false);
    assert_true(describe(index).rows == 4298 && describe(index).next_row == 5300);
    assert_string_equal(describe(index).metadata, "keyed");
}

TEST(saving_and_loading_keep_rows_numbers_and_ids) {
    const size_t limits[] = {0, 256 * KIB};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        create_changed_file();
        struct contents before = present_contents();
        bitmill_index *index = load(limits[i]);
        assert_int_equal(describe(index).streamed_rows > 0, limits[i] > 0);

        /* Over the very file that it streams from, which then goes. */
        assert_ok(bitmill_index_save(context, index, INDEX_PATH, NULL, &outcome));
        assert_true(same_contents(present_contents(), before));
        bitmill_index *again = load(0);
        unlink(INDEX_PATH);
        assert_changed_index(index);
        assert_changed_index(again);
        bitmill_index_destroy(index);
        bitmill_index_destroy(again);
    }
}

TEST(a_loaded_index_grows_and_outlives_its_file_and_its_parent) {
    create_changed_file();
    bitmill_index_file *file = NULL;
    bitmill_index *index = NULL, *grown = NULL;
    assert_ok(open_index(&file, &outcome));
    bitmill_index_load_args args = {sizeof args, .file = file, .max_device_bytes = 1};
    assert_ok(bitmill_index_load(context, &args, &index, NULL, &outcome));
    bitmill_index_file_close(file);
    struct keyed_rows more = keyed_rows(5300, 3);
    assert_ok(bitmill_index_add(context, index, &more.rows, &grown, NULL, &outcome));
    bitmill_index_destroy(index);
    keyed_rows_free(&more);
    assert_row(grown, 2, true);
    assert_ok(bitmill_index_save(context, grown, INDEX_PATH, NULL, &outcome));
    struct contents contents = present_contents();
    assert_true(contents.rows == 4301 && contents.renumbered == 0);
    bitmill_index_destroy(grown);
}

TEST(an_emptied_index_keeps_its_next_number) {
    assert_ok(create_keyed(4, NULL, &outcome));
    assert_ok(remove_range(0, 4, 1, NULL, &outcome));
    bitmill_index *index = load(0);
    assert_ok(bitmill_index_save(context, index, INDEX_PATH, NULL, &outcome));
    bitmill_index_destroy(index);
    assert_ok(add_keyed(4, 1, NULL, &outcome));
    assert_true(present_contents().rows == 1 && present_contents().renumbered == 0);
}

TEST(loading_makes_up_for_a_skipped_checksum) {
    assert_ok(create_keyed(100, NULL, &outcome));
    FILE *stream = fopen(INDEX_PATH, "r+b");
    fseek(stream, 5000, SEEK_SET);
    fputs("damage", stream);
    fclose(stream);
    bitmill_index_file_open_args unchecked = {sizeof unchecked, true, INDEX_PATH};
    bitmill_index_file *file = NULL;
    assert_ok(bitmill_index_file_open(&unchecked, &file, NULL, &outcome));
    bitmill_index_load_args args = {sizeof args, INDEX_PATH, file};
    bitmill_index *index = NULL;
    assert_rejected(bitmill_index_load(context, &args, &index, NULL, &outcome), "both set");
    args.path = NULL;
    assert_fails(bitmill_index_load(context, &args, &index, NULL, &outcome), BITMILL_BAD_FILE,
                 "index.bmx: is damaged");
    assert_null(index);
    bitmill_index_file_close(file);
}

enum {
    VECTORS = 400,
    DIMENSIONS = 70,
    ASKED = 20
};

/* With one candidate, each hit is the estimate's own favourite. */
static void best_guesses(const bitmill_index *index, const int8_t *queries,
                         bitmill_float_hit hits[ASKED]) {
    bitmill_search_args args = {sizeof args,
                                index,
                                BITMILL_L2,
                                ASKED,
                                {.host = queries},
                                .k = 1,
                                .query_element = BITMILL_ELEMENT_INT8,
                                .float_hits = hits,
                                .candidates = 1};
    assert_ok(bitmill_search(context, &args, NULL, &outcome));
}

TEST(one_bit_codes_keep_their_centre_through_a_file) {
    int8_t *rows = noise((size_t)VECTORS * DIMENSIONS, 1);
    int8_t *queries = noise((size_t)ASKED * DIMENSIONS, 2);
    bitmill_index_args args = {sizeof args,
                               3,
                               .input.host = rows,
                               .metric = BITMILL_L2,
                               .element = BITMILL_ELEMENT_INT8,
                               .dimensions = DIMENSIONS,
                               .code_bits = 1};
    bitmill_rows rest = {sizeof rest, VECTORS - 3, {rows, .offset = 3 * (size_t)DIMENSIONS}};
    bitmill_index *first = NULL, *grown = NULL;
    assert_ok(bitmill_index_create(context, &args, &first, NULL, &outcome));
    assert_ok(bitmill_index_add(context, first, &rest, &grown, NULL, &outcome));
    assert_ok(bitmill_index_save(context, grown, INDEX_PATH, NULL, &outcome));
    bitmill_index *loaded = load(0);
    bitmill_float_hit before[ASKED], after[ASKED];
    best_guesses(grown, queries, before);
    best_guesses(loaded, queries, after);
    assert_memory_equal(before, after, sizeof before);
    bitmill_index_destroy(first);
    bitmill_index_destroy(grown);
    bitmill_index_destroy(loaded);
    free(rows);
    free(queries);
}

static bool cancel(void *user, double fraction) {
    (void)user, (void)fraction;
    return false;
}

TEST(a_cancelled_save_or_load_leaves_all_as_it_was) {
    create_changed_file();
    bitmill_index *index = load(0), *other = NULL;
    bitmill_call call = {sizeof call, .on_progress = cancel};
    bitmill_index_load_args args = {sizeof args, INDEX_PATH};
    assert_fails(bitmill_index_load(context, &args, &other, &call, &outcome), BITMILL_CANCELLED,
                 "");
    assert_fails(bitmill_index_save(context, index, "b.bmx", &call, &outcome), BITMILL_CANCELLED,
                 "");
    assert_fails(bitmill_index_save(context, index, "no/b.bmx", NULL, &outcome), BITMILL_IO_FAILED,
                 "no/b.bmx: cannot be written: No such file");
    assert_true(!other && files_in_folder() == 1);
    assert_row(index, 2, true);
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(saving_and_loading_keep_rows_numbers_and_ids),
        FILE_TEST(a_loaded_index_grows_and_outlives_its_file_and_its_parent),
        FILE_TEST(an_emptied_index_keeps_its_next_number),
        FILE_TEST(loading_makes_up_for_a_skipped_checksum),
        FILE_TEST(one_bit_codes_keep_their_centre_through_a_file),
        FILE_TEST(a_cancelled_save_or_load_leaves_all_as_it_was),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
