/* An index's offset: it is kept everywhere, and no caller can overlook it. */
#include "index_files.h"
#include "on_device.h"

#include <math.h>

static const double offset[] = {1.7e9 + 0.25, -3}, other_offset[] = {1.7e9, -3};
static const float rows[] = {0, 1, 2, 3};

static bitmill_index_args args_with(const double *subtracted, size_t count) {
    return (bitmill_index_args){.struct_size = sizeof(bitmill_index_args),
                                .rows = count,
                                .input.host = rows,
                                .metric = BITMILL_L2,
                                .element = BITMILL_ELEMENT_FLOAT32,
                                .dimensions = 2,
                                .offset = subtracted};
}

static bitmill_rows batch_with(const double *subtracted) {
    return (bitmill_rows){sizeof(bitmill_rows), 2, {.host = rows}, .offset = subtracted};
}

static bitmill_index *create(const double *subtracted, size_t count) {
    bitmill_index_args args = args_with(subtracted, count);
    bitmill_index *index = NULL;
    assert_ok(bitmill_index_create(context, &args, &index, NULL, &outcome));
    return index;
}

static void create_file(const double *subtracted, size_t count) {
    bitmill_index_args index = args_with(subtracted, count);
    bitmill_index_file_create_args args = {sizeof args, INDEX_PATH, &index};
    assert_ok(bitmill_index_file_create(&args, NULL, &outcome));
}

static bitmill_status add_to_file(const double *subtracted) {
    bitmill_rows batch = batch_with(subtracted);
    bitmill_index_file_add_args args = {sizeof args,
                                        INDEX_PATH,
                                        BITMILL_ELEMENT_FLOAT32,
                                        .dimensions = 2,
                                        .batches = (const bitmill_rows *[]){&batch},
                                        .batch_count = 1};
    return bitmill_index_file_add(&args, NULL, &outcome);
}

static void assert_offset_and_destroy(bitmill_index *index, uint64_t row_count) {
    bitmill_index_info info = {.struct_size = sizeof info};
    assert_ok(bitmill_index_describe(index, &info, &outcome));
    assert_int_equal(info.rows, row_count);
    assert_non_null(info.offset);
    assert_memory_equal(info.offset, offset, sizeof offset);
    bitmill_index_destroy(index);
}

static bitmill_index *load(void) {
    bitmill_index_load_args args = {sizeof args, INDEX_PATH, .applies_offset = 1};
    bitmill_index *index = NULL;
    assert_ok(bitmill_index_load(context, &args, &index, NULL, &outcome));
    return index;
}

TEST(the_offset_survives_saving_adding_removing_and_compacting) {
    bitmill_index *index = create(offset, 2);
    assert_ok(bitmill_index_save(context, index, INDEX_PATH, NULL, &outcome));
    assert_offset_and_destroy(index, 2);
    assert_ok(add_to_file(offset));
    assert_ok(remove_range(0, 4, 1, NULL, &outcome));
    assert_ok(bitmill_index_file_compact(INDEX_PATH, NULL, &outcome));
    assert_offset_and_destroy(load(), 0);
}

TEST(a_caller_who_does_not_know_of_offsets_cannot_open_the_file) {
    create_file(offset, 2);
    bitmill_index_load_args args = {sizeof args, INDEX_PATH};
    bitmill_index *index = NULL;
    bitmill_index_file *file = NULL;
    assert_fails(bitmill_index_load(context, &args, &index, NULL, &outcome), BITMILL_UNSUPPORTED,
                 "applies_offset");
    assert_fails(open_index(&file, &outcome), BITMILL_UNSUPPORTED, "applies_offset");
    assert_true(!index && !file);
}

TEST(new_rows_must_have_the_offset_of_the_index) {
    const double *const pairs[][2] = {{offset, NULL}, {offset, other_offset}, {NULL, offset}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        bitmill_index *index = create(pairs[i][0], 2), *grown = NULL;
        bitmill_rows batch = batch_with(pairs[i][1]);
        assert_fails(bitmill_index_add(context, index, &batch, &grown, NULL, &outcome),
                     BITMILL_INVALID_ARGUMENT, "same offset");
        bitmill_index_destroy(index);
        create_file(pairs[i][0], 2);
        assert_fails(add_to_file(pairs[i][1]), BITMILL_INVALID_ARGUMENT, "same offset");
    }
}

TEST(an_index_that_never_had_rows_takes_the_offset_of_its_first) {
    bitmill_index *empty = create(NULL, 0), *grown = NULL;
    bitmill_rows batch = batch_with(offset);
    assert_ok(bitmill_index_add(context, empty, &batch, &grown, NULL, &outcome));
    bitmill_index_destroy(empty);
    assert_offset_and_destroy(grown, 2);
    create_file(NULL, 0);
    assert_ok(add_to_file(offset));
    assert_offset_and_destroy(load(), 2);
}

TEST(an_offset_must_be_finite_and_is_only_for_l2) {
    bitmill_index *index = NULL;
    bitmill_index_args args = args_with((const double[]){0, NAN}, 2);
    assert_fails(bitmill_index_create(context, &args, &index, NULL, &outcome),
                 BITMILL_INVALID_ARGUMENT, "offset[1]");
    args.offset = offset;
    args.metric = BITMILL_DOT;
    assert_fails(bitmill_index_create(context, &args, &index, NULL, &outcome),
                 BITMILL_INVALID_ARGUMENT, "under l2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(the_offset_survives_saving_adding_removing_and_compacting),
        FILE_TEST(a_caller_who_does_not_know_of_offsets_cannot_open_the_file),
        FILE_TEST(new_rows_must_have_the_offset_of_the_index),
        FILE_TEST(an_index_that_never_had_rows_takes_the_offset_of_its_first),
        FILE_TEST(an_offset_must_be_finite_and_is_only_for_l2),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
