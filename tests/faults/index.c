/* Faults in changing, filtering, reading, saving and loading an index. None may harm the index. */
#include "cases.h"
#include "search/brute_force.h"
#include "sweep.h"
#include "testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROWS = 600,
    ADDED = 300,     /* as many again were added before, so that the two are merged */
    SINGLE_ROWS = 8, /* enough to be merged on the host */
    ROW_BYTES = 32,
    K = 3
};

static bitmill_context *context;
static uint8_t rows[ROWS + ADDED][ROW_BYTES];
static const char *ids[ROWS + ADDED];
static uint64_t even_rows[ROWS / 2];
static char path[] = "index-XXXXXX";

/* The steps have no arguments to spare for these. */
static bitmill_index_args format;
static bitmill_index *subject;

/* Whether the index has these rows, as far as the hits of its last one show. No fault strikes. */
static void assert_holds(const bitmill_index *index, const bitmill_filter *filter,
                         struct searched_rows due) {
    size_t count = due.rows.rows;
    due.rows = format;
    due.rows.rows = count;
    bitmill_hit hits[K];
    bitmill_float_hit float_hits[K];
    bitmill_search_args args = {sizeof args,
                                index,
                                format.metric,
                                .query_count = 1,
                                .queries.host = rows[count - 1],
                                .query_bytes = ROW_BYTES,
                                .k = K,
                                .hits = format.bits ? hits : NULL,
                                .filter = filter,
                                .query_element = format.element,
                                .float_hits = format.bits ? NULL : float_hits};
    struct comparison comparison = {0};
    shim_pause(true);
    assert_int_equal(bitmill_search(context, &args, NULL, NULL), BITMILL_OK);
    compare_search(&due, &args, 0, (struct hit_list){K, args.hits, args.float_hits}, &comparison);
    bitmill_context_trim(context);
    shim_pause(false);
    assert_false(comparison.failed);
}

static bitmill_status finish(bitmill_status status, bitmill_index *made, struct searched_rows due) {
    assert_int_equal(made != NULL, status == BITMILL_OK);
    if (made)
        assert_holds(made, NULL, due);
    else
        assert_holds(subject, NULL, (struct searched_rows){.rows.rows = ROWS});
    bitmill_index_destroy(made);
    return status;
}

static bitmill_status add_rows(const bitmill_index *index, size_t first, bitmill_index **made,
                               bitmill_error *error) {
    bitmill_rows more = {sizeof more, ADDED, {.host = rows[first]}, .ids = ids + first};
    return bitmill_index_add(context, index, &more, made, NULL, error);
}

static bitmill_status add(bitmill_error *error) {
    bitmill_index *made = NULL;
    bitmill_status status = add_rows(subject, ROWS, &made, error);
    return finish(status, made, (struct searched_rows){.rows.rows = ROWS + ADDED});
}

static bitmill_status upsert(bitmill_error *error) {
    bool removed[ROWS + ADDED] = {false};
    for (size_t i = 0; i < COUNT_OF(even_rows); i++)
        removed[even_rows[i]] = true;
    bitmill_rows one = {sizeof one, 1, {.host = rows[ROWS]}, .ids = ids};
    bitmill_index *made = NULL;
    bitmill_status status = bitmill_index_upsert(context, subject, &one, &made, NULL, error);
    return finish(status, made, (struct searched_rows){.rows.rows = ROWS + 1, .removed = removed});
}

/* The changes are deferred, and so it is the search that works on the device. If that fails, the
 * next search must do the work again. */
static bitmill_status change_a_little_and_search(bitmill_error *error) {
    bool removed[ROWS + ADDED] = {[0] = true, [ROWS + SINGLE_ROWS - 1] = true};
    bitmill_index *index = NULL;
    bitmill_status status =
        bitmill_index_remove(context, subject, even_rows, 1, &index, NULL, error);
    for (size_t i = 0; i <= SINGLE_ROWS && status == BITMILL_OK; i++) {
        char id[] = {(char)('a' + smaller(i, SINGLE_ROWS - 1)), '\0'};
        bitmill_rows one = {sizeof one, 1, {.host = rows[ROWS + i]}, .ids = (const char *[]){id}};
        bitmill_index *old = index;
        status = (i < SINGLE_ROWS ? bitmill_index_add : bitmill_index_upsert)(context, old, &one,
                                                                              &index, NULL, error);
        bitmill_index_destroy(old);
    }
    if (status != BITMILL_OK)
        return finish(status, index, (struct searched_rows){0});
    bitmill_search_args nothing = {sizeof nothing, index, format.metric, .k = K,
                                   .query_element = format.element};
    status = bitmill_search(context, &nothing, NULL, error);
    finish(BITMILL_OK, index,
           (struct searched_rows){.rows.rows = ROWS + SINGLE_ROWS + 1, .removed = removed});
    return status;
}

static bitmill_status remove_half(bitmill_error *error) {
    size_t count = COUNT_OF(even_rows);
    bool removed[ROWS] = {false};
    for (size_t i = 0; i < count; i++)
        removed[even_rows[i]] = true;
    bitmill_index *made = NULL;
    bitmill_status status =
        bitmill_index_remove(context, subject, even_rows, count, &made, NULL, error);
    return finish(status, made, (struct searched_rows){.rows.rows = ROWS, .removed = removed});
}

static bitmill_status filter_first(size_t count, bool except, bitmill_error *error) {
    bool filtered_out[ROWS];
    memset(filtered_out, !except, sizeof filtered_out);
    for (size_t i = 0; i < count; i++)
        filtered_out[even_rows[i]] = except;
    bitmill_filter_args args = {sizeof args, subject, except, even_rows, count};
    bitmill_filter *filter = NULL;
    bitmill_status status = bitmill_filter_create(context, &args, &filter, NULL, error);
    assert_int_equal(filter != NULL, status == BITMILL_OK);
    if (filter)
        assert_holds(subject, filter,
                     (struct searched_rows){.rows.rows = ROWS, .filtered_out = filtered_out});
    bitmill_filter_destroy(filter);
    bitmill_context_trim(context);
    return status;
}

static bitmill_status filter_in_few(bitmill_error *error) {
    return filter_first(10, false, error);
}

static bitmill_status filter_out_few(bitmill_error *error) {
    return filter_first(10, true, error);
}

static bitmill_status read_rows(bitmill_error *error) {
    static const uint64_t wanted[] = {ROWS - 1, 0, ROWS / 2};
    uint8_t stored[COUNT_OF(wanted)][ROW_BYTES];
    bitmill_status status =
        bitmill_index_read(context, subject, wanted, COUNT_OF(wanted), stored, NULL, error);
    for (size_t i = 0; status == BITMILL_OK && i < COUNT_OF(wanted); i++)
        assert_memory_equal(stored[i], rows[wanted[i]], ROW_BYTES);
    bitmill_context_trim(context);
    return status;
}

static void count_row(void *user, size_t place, uint64_t row) {
    assert_int_equal(place, row % 2);
    ++*(size_t *)user;
}

/* A read comes first, since a sweep needs faults of both kinds. */
static bitmill_status read_and_find(bitmill_error *error) {
    size_t found = 0;
    bitmill_status status = read_rows(error);
    if (status == BITMILL_OK)
        status = bitmill_index_find(subject, ids, 2, count_row, &found, error);
    assert_true(status != BITMILL_OK || found == ROWS);
    bitmill_id_list odd = {sizeof odd, .count = 1, .ids = ids + 1};
    if (status == BITMILL_OK)
        status = bitmill_index_lookup(subject, &odd, NULL, 0, &found, error);
    assert_true(status != BITMILL_OK || found == ROWS / 2);
    return status;
}

/* After a save that failed, the file of the last one must still load. */
static bitmill_status save_and_load(bitmill_error *error) {
    bitmill_index_load_args args = {sizeof args, path, .max_device_bytes = format.max_device_bytes};
    bitmill_index *made = NULL;
    bitmill_status saved = bitmill_index_save(context, subject, path, NULL, error);
    shim_pause(saved != BITMILL_OK);
    bitmill_status loaded = bitmill_index_load(context, &args, &made, NULL, saved ? NULL : error);
    shim_pause(false);
    assert_true(saved == BITMILL_OK || loaded == BITMILL_OK);
    finish(loaded, made, (struct searched_rows){.rows.rows = ROWS});
    return saved ? saved : loaded;
}

static void sweep_index(bitmill_index_args args) {
    format = args;
    format.struct_size = sizeof format;
    format.rows = ROWS - ADDED;
    format.input.host = rows;
    format.row_bytes = ROW_BYTES;
    format.ids = ids;
    bitmill_index *first = NULL;
    assert_int_equal(bitmill_index_create(context, &format, &first, NULL, NULL), BITMILL_OK);
    assert_int_equal(add_rows(first, ROWS - ADDED, &subject, NULL), BITMILL_OK);
    bitmill_index_destroy(first);
    /* The first search on the host leaves a copy of the rows in the index, which is no leak. */
    assert_holds(subject, NULL, (struct searched_rows){.rows.rows = ROWS});
    sweep_step(add);
    sweep_step(upsert);
    sweep_step(change_a_little_and_search);
    sweep_step(remove_half);
    sweep_step(filter_in_few);
    sweep_step(filter_out_few);
    sweep_step(read_and_find);
    sweep_step(save_and_load);
    bitmill_index_destroy(subject);
}

TEST(bits_on_the_device) {
    sweep_index((bitmill_index_args){.bits = 8 * (size_t)ROW_BYTES});
}

TEST(bits_that_partly_stream) {
    sweep_index((bitmill_index_args){
        .bits = 8 * (size_t)ROW_BYTES, .may_stream = true, .max_device_bytes = 22 * KIB});
}

TEST(vectors_on_the_device) {
    sweep_index((bitmill_index_args){
        .metric = BITMILL_COSINE, .element = BITMILL_ELEMENT_INT8, .dimensions = ROW_BYTES});
}

TEST(one_bit_codes_of_vectors_that_stay_on_the_host) {
    sweep_index((bitmill_index_args){.may_stream = true,
                                     .max_device_bytes = 22 * KIB,
                                     .metric = BITMILL_L2,
                                     .element = BITMILL_ELEMENT_UINT8,
                                     .dimensions = ROW_BYTES,
                                     .code_bits = 1});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_on_the_device),
        cmocka_unit_test(bits_that_partly_stream),
        cmocka_unit_test(vectors_on_the_device),
        cmocka_unit_test(one_bit_codes_of_vectors_that_stay_on_the_host),
    };
    random_bytes(&(struct random){1}, rows, sizeof rows);
    for (size_t row = 0; row < COUNT_OF(ids); row++)
        ids[row] = row % 2 ? "odd" : "even";
    for (size_t i = 0; i < COUNT_OF(even_rows); i++)
        even_rows[i] = 2 * i;
    close(mkstemp(path));
    context = open_context(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bitmill_context_destroy(context);
    unlink(path);
    return failures;
}
