/* Faults in building an index, and in the parts of a search that small cases do not reach. */
#include "cases.h"
#include "context.h"
#include "probes.h"
#include "search/brute_force.h"
#include "sweep.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 600,
    ROW_BYTES = 8,
    QUERIES = 2
};

static bitmill_context *context;
static uint8_t rows[ROWS][ROW_BYTES];

/* The step has no arguments to spare for these. */
static bitmill_index_args index_args;
static bitmill_search_args search_args;
static size_t lists_seen;
static bitmill_call call;

static bool check_list(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    (void)user;
    struct searched_rows on_host = {index_args};
    if (on_host.rows.input.buffer)
        on_host.rows.input = (bitmill_input){.host = rows};
    struct comparison comparison = {0};
    shim_pause(true);
    compare_search(&on_host, &search_args, query, (struct hit_list){count, hits}, &comparison);
    shim_pause(false);
    assert_false(comparison.failed);
    assert_int_equal(query, lists_seen++);
    return lists_seen < QUERIES;
}

static bitmill_status index_and_search(bitmill_error *error) {
    bitmill_index *index = NULL;
    lists_seen = 0;
    bitmill_status status = bitmill_index_create(context, &index_args, &index, NULL, error);
    assert_true((index != NULL) == (status == BITMILL_OK));
    search_args.index = index;
    if (index)
        status = bitmill_search(context, &search_args, &call, error);
    if (status == BITMILL_OK)
        assert_int_equal(lists_seen, QUERIES);
    bitmill_index_destroy(index);
    bitmill_context_trim(context);
    return status;
}

static int start_plainly(__attribute__((unused)) void **state) {
    call = (bitmill_call){sizeof call, .variant = "cpu"};
    random_bytes(&(struct random){1}, rows, sizeof rows);
    index_args = (bitmill_index_args){sizeof index_args, ROWS, (size_t)8 * ROW_BYTES,
                                      .input.host = rows, .row_bytes = ROW_BYTES};
    search_args = (bitmill_search_args){sizeof search_args,
                                        .query_count = QUERIES,
                                        .queries.host = rows,
                                        .query_bytes = ROW_BYTES,
                                        .k = 3,
                                        .on_hits = check_list};
    return 0;
}

TEST(rows_in_a_buffer_against_each_other) {
    cl_mem buffer = clCreateBuffer(context->opencl, CL_MEM_COPY_HOST_PTR, sizeof rows, rows, NULL);
    index_args.rows = 20;
    index_args.input = (bitmill_input){.buffer = buffer};
    search_args =
        (bitmill_search_args){sizeof search_args, .all_pairs = true, .k = 3, .on_hits = check_list};
    sweep_step(index_and_search);
    clReleaseMemObject(buffer);
}

TEST(the_strategies_for_small_work) {
    call.variant = "matrix-cpu";
    sweep_step(index_and_search);
    call.variant = "host";
    sweep_step(index_and_search);
    search_args.k = 0;
    search_args.cutoff = (bitmill_score){30, 1};
    sweep_step(index_and_search);
}

static bool count_line(void *user, uint64_t query, const void *scores) {
    (void)user;
    assert_int_equal(((const int32_t *)scores)[query], 0);
    assert_int_equal(query, lists_seen++);
    return true;
}

static bitmill_status score_all_pairs(bitmill_error *error) {
    bitmill_scores_args args = {sizeof args, search_args.index, .all_pairs = true,
                                .on_scores = count_line};
    lists_seen = 0;
    bitmill_status status = bitmill_scores(context, &args, NULL, error);
    assert_true(status != BITMILL_OK || lists_seen == ROWS);
    bitmill_context_trim(context);
    return status;
}

static void sweep_on_index(bitmill_status (*step)(bitmill_error *error)) {
    bitmill_index *index = NULL;
    assert_int_equal(bitmill_index_create(context, &index_args, &index, NULL, NULL), BITMILL_OK);
    search_args.index = index;
    sweep_step(step);
    bitmill_index_destroy(index);
}

TEST(a_matrix_of_scores) {
    sweep_on_index(score_all_pairs);
}

static bitmill_status count_pairs(bitmill_error *error) {
    static uint64_t counts[ROWS];
    search_args.counts = memset(counts, 0xFF, sizeof counts);
    bitmill_status status = bitmill_search(context, &search_args, &call, error);
    assert_true(status != BITMILL_OK || (counts[0] >= 1 && counts[ROWS - 1] == 0));
    bitmill_context_trim(context);
    return status;
}

/* The device takes so few queries at a time that threads overlap the batches. */
TEST(unique_pairs_in_several_batches) {
    bitmill_device_info *device = &context->device.info, real = *device;
    device->max_allocation_bytes = 1300 * KIB;
    device->memory_bytes = 4 * GIB;
    search_args =
        (bitmill_search_args){sizeof search_args, .all_pairs = true, .unique_pairs = true, .k = 1};
    sweep_on_index(count_pairs);
    *device = real;
}

TEST(rows_that_stream_through_the_device) {
    index_args.may_stream = true;
    index_args.max_device_bytes = 22 * KIB; /* two segments stay, and the third streams */
    sweep_step(index_and_search);
}

TEST(more_hits_than_the_first_pass_has_room_for) {
    bitmill_device_info *device = &context->device.info, real = *device;
    device->max_allocation_bytes = 24 * KIB;
    search_args.k = 0;
    search_args.cutoff = (bitmill_score){8 * ROW_BYTES, 1};
    sweep_step(index_and_search);
    *device = real;
}

/* Rows far apart make an upload long enough to be staged. */
TEST(rows_sent_through_pinned_memory) {
    bitmill_device_info *device = &context->device.info, real = *device;
    device->unified_memory = false;
    index_args.rows = 10;
    index_args.row_bytes = MIB;
    void *spread = calloc(index_args.rows, index_args.row_bytes);
    assert_non_null(spread);
    random_bytes(&(struct random){2}, spread, index_args.rows * index_args.row_bytes);
    index_args.input.host = spread;
    sweep_step(index_and_search);
    free(spread);
    *device = real;
}

static bitmill_status search_into_buffer(bitmill_error *error) {
    bitmill_status status = bitmill_search(context, &search_args, &call, error);
    bitmill_context_trim(context);
    return status;
}

/* The device's small budget makes these few queries count as many. */
TEST(vectors_from_a_buffer_with_results_in_another) {
    bitmill_device_info *device = &context->device.info, real = *device;
    cl_mem queries = clCreateBuffer(context->opencl, CL_MEM_COPY_HOST_PTR, sizeof rows, rows, NULL);
    cl_mem results = clCreateBuffer(context->opencl, CL_MEM_READ_WRITE, 32 * KIB, NULL, NULL);
    bitmill_index *index = NULL;
    index_args = (bitmill_index_args){sizeof index_args,
                                      20,
                                      .input.host = rows,
                                      .metric = BITMILL_COSINE,
                                      .element = BITMILL_ELEMENT_INT8,
                                      .dimensions = ROW_BYTES};
    assert_int_equal(bitmill_index_create(context, &index_args, &index, NULL, NULL), BITMILL_OK);
    search_args = (bitmill_search_args){sizeof search_args,
                                        index,
                                        BITMILL_COSINE,
                                        .query_count = 40,
                                        .queries.buffer = queries,
                                        .query_bytes = 120,
                                        .k = 3,
                                        .query_element = BITMILL_ELEMENT_INT8,
                                        .rows_output.buffer = results,
                                        .scores_output = {.buffer = results, .offset = 16 * KIB}};
    device->max_allocation_bytes = 32 * KIB;
    sweep_step(search_into_buffer);
    *device = real;
    bitmill_index_destroy(index);
    clReleaseMemObject(queries);
    clReleaseMemObject(results);
}

enum {
    VECTORS = 20000,
    DIMENSIONS = 256,
    BATCH = 500
};
static float vectors[VECTORS][DIMENSIONS];

static void draw_vectors(void) {
    struct random random = {2};
    for (size_t row = 0; row < VECTORS; row++)
        for (size_t i = 0; i < DIMENSIONS; i++)
            vectors[row][i] = random_float(&random) / (float)(i + 8);
    index_args = (bitmill_index_args){sizeof index_args,       VECTORS,
                                      .input.host = vectors,   .row_bytes = sizeof *vectors,
                                      .metric = BITMILL_L2,    .element = BITMILL_ELEMENT_FLOAT32,
                                      .dimensions = DIMENSIONS};
}

/* Each query is a row, and must find itself. */
static bitmill_status find_own_rows(const bitmill_index *index, size_t count,
                                    bitmill_error *error) {
    static bitmill_float_hit hits[BATCH];
    bitmill_search_args args = {sizeof args,
                                index,
                                BITMILL_L2,
                                .query_count = count,
                                .queries.host = vectors,
                                .query_bytes = sizeof *vectors,
                                .k = 1,
                                .float_hits = hits};
    memset(hits, 0, sizeof hits);
    bitmill_status status = bitmill_search(context, &args, &call, error);
    for (size_t query = 0; status == BITMILL_OK && query < count; query++)
        assert_int_equal(hits[query].row, query);
    return status;
}

static bitmill_status index_and_scan_heads(bitmill_error *error) {
    bitmill_index *index = NULL;
    shim_pause(true);
    assert_int_equal(bitmill_index_create(context, &index_args, &index, NULL, NULL), BITMILL_OK);
    shim_pause(false);
    always_use_heads(index);
    bitmill_status status = find_own_rows(index, QUERIES, error);
    bitmill_index_destroy(index);
    bitmill_context_trim(context);
    return status;
}

TEST(making_and_scanning_heads) {
    draw_vectors();
    call.variant = "matrix-cpu";
    index_args.rows = 40;
    index_args.dimensions = 64;
    sweep_step(index_and_scan_heads);
}

/* The searches that fail count towards the heads too, so one of them soon starts to make those. */
TEST(a_search_does_without_heads_for_which_it_has_no_memory) {
    bitmill_index *index = NULL;
    draw_vectors();
    assert_int_equal(bitmill_index_create(context, &index_args, &index, NULL, NULL), BITMILL_OK);
    size_t bytes = bitmill_index_bytes(index);
    bitmill_status status = BITMILL_OUT_OF_MEMORY;
    for (size_t turn = 0; status == BITMILL_OUT_OF_MEMORY && turn < 10000; turn++) {
        shim_arm(MEMORY_FAULT, 1 + turn % 4);
        status = find_own_rows(index, BATCH, NULL);
        assert_non_null(shim_disarm().failed);
    }
    assert_int_equal(status, BITMILL_OK);
    assert_int_equal(bitmill_index_bytes(index), bytes);
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(rows_in_a_buffer_against_each_other, start_plainly),
        cmocka_unit_test_setup(the_strategies_for_small_work, start_plainly),
        cmocka_unit_test_setup(a_matrix_of_scores, start_plainly),
        cmocka_unit_test_setup(unique_pairs_in_several_batches, start_plainly),
        cmocka_unit_test_setup(rows_that_stream_through_the_device, start_plainly),
        cmocka_unit_test_setup(more_hits_than_the_first_pass_has_room_for, start_plainly),
        cmocka_unit_test_setup(rows_sent_through_pinned_memory, start_plainly),
        cmocka_unit_test_setup(vectors_from_a_buffer_with_results_in_another, start_plainly),
        cmocka_unit_test_setup(making_and_scanning_heads, start_plainly),
        cmocka_unit_test_setup(a_search_does_without_heads_for_which_it_has_no_memory,
                               start_plainly),
    };
    setenv("BITMILL_SELF_TEST", "off",
           1); /* whose rows exceed the tiny allocations of some tests */
    context = open_context(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bitmill_context_destroy(context);
    return failures;
}
