/* Search among vectors: scores worked by hand, stored rows, memory, and what is refused. `bitmill
 * check` covers the bound. */
#include "index_calls.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const float rows[5][2] = {{3, 4}, {-2, 0}, {0, 0}, {6, 8}, {0, 1}}, query[2] = {3, 4};

#define FLOATS(length) .element = BITMILL_ELEMENT_FLOAT32, .dimensions = (length)
#define QUERY .query_count = 1, .queries.host = query

static bitmill_index *small_index(bitmill_metric metric, size_t code_bits) {
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, COUNT_OF(rows), .input.host = rows, .metric = metric, FLOATS(2),
                     .code_bits = code_bits));
    return index;
}

static void assert_hits(bitmill_index *index, const bitmill_float_hit due[6]) {
    bitmill_float_hit hits[6];
    assert_ok(SEARCH(index, info_of(index).metric, QUERY, .k = 6, .float_hits = hits));
    assert_memory_equal(hits, due, sizeof hits);
    bitmill_index_destroy(index);
}

static const bitmill_float_hit by_dot[] = {{3, 50}, {0, 25}, {4, 4},
                                           {2, 0},  {1, -6}, {BITMILL_NO_ROW, -INFINITY}};

TEST(each_metric_gives_its_scores_and_its_padding) {
    assert_string_equal(bitmill_metric_name(BITMILL_COSINE), "cosine");
    assert_string_equal(bitmill_metric_name(BITMILL_DOT), "dot");
    assert_string_equal(bitmill_metric_name(BITMILL_L2), "l2");
    assert_hits(small_index(BITMILL_DOT, 0), by_dot);
    assert_hits(small_index(BITMILL_L2, 0),
                (bitmill_float_hit[]){
                    {0, 0}, {4, 18}, {2, 25}, {3, 25}, {1, 41}, {BITMILL_NO_ROW, INFINITY}});

    bitmill_index *index = small_index(BITMILL_COSINE, 0);
    const bitmill_float_hit due[] = {{0, 1}, {3, 1}, {4, 0.8F}, {2, 0}, {1, -0.6F}};
    bitmill_float_hit hits[5];
    assert_ok(SEARCH(index, BITMILL_COSINE, QUERY, .k = 5, .float_hits = hits));
    for (size_t i = 0; i < COUNT_OF(hits); i++) {
        assert_int_equal(hits[i].row, due[i].row);
        assert_true(fabsf(hits[i].score - due[i].score) <= (i == 2 || i == 4 ? 3e-7F : 0));
    }
    bitmill_index_destroy(index);
}

/* 2^24 + 1 rounds to 2^24, so a 1 counts only if the large terms cancel before it joins. */
TEST(the_order_of_summation_is_the_documented_one) {
    const float big = 0x1p24F, ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    const float terms[3][9] = {
        {big, 1, 1, 1, 1, [8] = -big}, {big, 1, 1, 1, -big}, {big, 1, -big, 1, 1}};
    bitmill_index *index = NULL;
    bitmill_float_hit hits[3];
    assert_ok(CREATE(&index, 3, .input.host = terms, .metric = BITMILL_DOT, FLOATS(9)));
    assert_ok(SEARCH(index, BITMILL_DOT, 1, {ones}, .k = 3, .float_hits = hits));
    assert_memory_equal(hits, ((bitmill_float_hit[]){{0, 4}, {1, 3}, {2, 2}}), sizeof hits);
    bitmill_index_destroy(index);
}

static bool stop_at_once(void *user, uint64_t number, const bitmill_float_hit *hits, size_t count) {
    assert_int_equal(number, 0);
    assert_int_equal(count, 3);
    assert_memory_equal(hits, by_dot, count * sizeof *hits);
    ++*(size_t *)user;
    return false;
}

TEST(the_callback_gets_float_hits_and_may_end_the_search) {
    bitmill_index *index = small_index(BITMILL_DOT, 0);
    size_t calls = 0;
    assert_ok(SEARCH(index, BITMILL_DOT, 5, {rows}, .user = &calls, .float_cutoff = &(float){4},
                     .on_float_hits = stop_at_once));
    assert_int_equal(calls, 1);
    assert_hits(index, by_dot);
}

TEST(rows_of_every_element_read_back_as_given_from_any_address) {
    static const struct {
        bitmill_element element;
        size_t bytes;
    } kinds[] = {{BITMILL_ELEMENT_FLOAT32, 12},
                 {BITMILL_ELEMENT_FLOAT16, 6},
                 {BITMILL_ELEMENT_INT8, 3},
                 {BITMILL_ELEMENT_UINT8, 3}};
    uint8_t given[1 + 3 * 13];
    for (size_t i = 0; i < sizeof given; i++)
        given[i] = (uint8_t)(37 * i & 0xBF); /* no exponent is all ones */
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t bytes = kinds[i].bytes;
        bitmill_index *index = NULL, *grown = NULL;
        uint8_t stored[2 * 12];
        assert_ok(CREATE(&index, 2, 0, {given, NULL, 1}, 13, .metric = BITMILL_COSINE,
                         .element = kinds[i].element, .dimensions = 3));
        assert_ok(ADD(&grown, index, 1, {given, NULL, 27}));
        assert_ok(READ(stored, grown, NUMBERS(2, 1)));
        assert_memory_equal(stored, given + 27, bytes);
        assert_memory_equal(stored + bytes, given + 14, bytes);

        bitmill_index_info info = info_of(grown);
        assert_int_equal(info.element, kinds[i].element);
        assert_int_equal(info.row_bytes, bytes);
        assert_true(info.bits == 0 && info.dimensions == 3 && info.code_bits == 8);
        bitmill_index_destroy(index);
        bitmill_index_destroy(grown);
    }
}

TEST(rows_may_come_from_a_buffer) {
    cl_mem buffer = buffer_of(rows, sizeof rows);
    bitmill_index *index = NULL, *grown = NULL;
    assert_ok(CREATE(&index, 3, .input.buffer = buffer, .metric = BITMILL_DOT, FLOATS(2)));
    assert_ok(ADD(&grown, index, 2, {NULL, buffer, 3 * sizeof *rows}));
    clReleaseMemObject(buffer);
    bitmill_index_destroy(index);
    assert_hits(grown, by_dot);
}

enum {
    MANY = 8 * 256,
    WIDE = 256 /* which no quantiser pads */
};

/* Whole numbers from -128 to 127, for the caller to free. */
static float *many_rows(void) {
    int8_t *bytes = noise((size_t)MANY * WIDE, 1);
    float *many = noise(sizeof *many * MANY * WIDE, 1);
    for (size_t i = 0; i < (size_t)MANY * WIDE; i++)
        many[i] = bytes[i];
    free(bytes);
    return many;
}

TEST(codes_are_small_and_stay_on_the_device_where_the_floats_do_not) {
    float *many = many_rows();
    const size_t allowance = 2 * (size_t)MANY * WIDE;
    for (size_t code_bits = 1; code_bits <= 8; code_bits += 7) {
        bitmill_index *index = NULL;
        bitmill_float_hit hit;
        assert_ok(CREATE(&index, MANY, .input.host = many, .may_stream = true, allowance,
                         .metric = BITMILL_L2, FLOATS(WIDE), .code_bits = code_bits));
        bitmill_index_info info = info_of(index);
        size_t bare = WIDE * code_bits / 8, overhead = code_bits == 1 ? 24 : 16;
        assert_in_range(info.code_bytes, MANY * bare, MANY * (bare + overhead));
        assert_in_range(bitmill_index_bytes(index), info.code_bytes, allowance);
        assert_int_equal(info.streamed_rows, 0);
        assert_ok(SEARCH(index, BITMILL_L2, 1, {many + (size_t)(MANY - 1) * WIDE}, .k = 1,
                         .float_hits = &hit));
        assert_true(hit.row == MANY - 1 && hit.score == 0);
        bitmill_index_destroy(index);
    }
    free(many);
}

/* With no candidate to spare, any change of the centre or the rotation changes the hits. */
TEST(one_bit_hits_survive_saving_and_do_not_depend_on_where_the_rows_lie) {
    float *many = many_rows();
    bitmill_index *first = NULL, *indexes[3] = {NULL};
    assert_ok(CREATE(&first, MANY / 2, .input.host = many, .metric = BITMILL_COSINE, FLOATS(WIDE),
                     .code_bits = 1));
    assert_ok(ADD(&indexes[0], first, MANY / 2, {many + (size_t)MANY / 2 * WIDE}));
    char path[] = "index-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    assert_ok(bitmill_index_save(context, indexes[0], path, NULL, &outcome));
    for (size_t i = 1; i < COUNT_OF(indexes); i++) {
        bitmill_index_load_args args = {sizeof args, path,
                                        .max_device_bytes = i == 1 ? 0 : 32 * KIB};
        assert_ok(bitmill_index_load(context, &args, &indexes[i], NULL, &outcome));
    }
    assert_int_equal(unlink(path), 0);

    bitmill_float_hit hits[COUNT_OF(indexes)][8 * 10];
    for (size_t i = 0; i < COUNT_OF(indexes); i++) {
        assert_ok(SEARCH(indexes[i], BITMILL_COSINE, 8, {many}, .k = 10, .float_hits = hits[i],
                         .candidates = 10));
        assert_memory_equal(hits[i], hits[0], sizeof *hits);
        bitmill_index_destroy(indexes[i]);
    }
    bitmill_index_destroy(first);
    free(many);
}

static void assert_placed(bitmill_status status) {
    assert_rejected(status, "row 2");
    assert_contains(outcome.message, "column 1");
}

/* The device writes its results to the buffer itself, and the host sends those that it found. */
TEST(results_may_go_to_buffers) {
    enum {
        K = 5,
        MOST = 4 * MANY
    };
    static float queries[MOST][2], due_scores[MOST][K], scores[MOST][K];
    static int64_t due_rows[MOST][K], found[MOST + 1][K];
    for (size_t i = 0; i < MOST; i++) {
        queries[i][0] = (float)(i % 19) - 9;
        queries[i][1] = (float)(i % 23) - 11;
    }
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, 500, .input.host = queries, .metric = BITMILL_L2, FLOATS(2)));
    bitmill_search_args args = {sizeof args, index, BITMILL_L2, MOST, {queries}, .k = K};
    args.hit_rows = *due_rows;
    args.hit_scores = due_scores;
    bitmill_call call = {sizeof call, .variant = "portable"};
    assert_ok(bitmill_search(context, &args, &call, &outcome));

    cl_mem buffer = buffer_of(found, sizeof found);
    args.rows_output = (bitmill_output){.buffer = buffer, .offset = sizeof *found};
    assert_rejected(bitmill_search(context, &args, &call, &outcome), "not beside them");
    args.hit_rows = args.hit_scores = NULL;
    assert_rejected(bitmill_search(context, &args, &call, &outcome), "scores_output needs");
    args.scores_output.host = scores;
    for (size_t count = 2; count <= MOST; count *= MOST / 2) {
        args.query_count = count;
        call.variant = count < MOST ? "host" : "portable";
        assert_ok(bitmill_search(context, &args, &call, &outcome));
        read_buffer(buffer, sizeof found, found);
        assert_memory_equal(found[1], due_rows, count * sizeof *found);
        assert_memory_equal(scores, due_scores, count * sizeof *scores);
    }
    args.k++;
    assert_rejected(bitmill_search(context, &args, &call, &outcome), "rows_output needs");
    clReleaseMemObject(buffer);
    bitmill_index_destroy(index);
}

TEST(many_vectors_in_a_buffer_are_refused_by_the_first_bad_value) {
    float(*given)[2] = calloc(16 * (size_t)MANY, sizeof *given);
    uint64_t *counts = calloc(16 * (size_t)MANY, sizeof *counts);
    assert_true(given && counts);
    given[20000][1] = given[20001][0] = given[30000][0] = NAN;
    cl_mem buffer = buffer_of(given, sizeof *given * 16 * MANY);
    bitmill_index *index = small_index(BITMILL_DOT, 0), *made = NULL;
    assert_rejected(ADD(&made, index, 16 * (size_t)MANY, {NULL, buffer}),
                    "input has a NaN in row 20000, column 1");
    assert_rejected(SEARCH(index, BITMILL_DOT, 30001, {NULL, buffer}, .k = 1, .counts = counts),
                    "queries has a NaN in row 20000, column 1");
    assert_int_equal(counts[0], 0);
    assert_hits(index, by_dot);
    clReleaseMemObject(buffer);
    free(given);
    free(counts);
}

TEST(a_value_without_a_score_is_refused_by_its_place_and_changes_nothing) {
    const float bad[] = {NAN, INFINITY, -INFINITY, -nextafterf(0x1p55F, INFINITY)};
    bitmill_index *index = small_index(BITMILL_DOT, 0), *made = NULL;
    float given[4][2] = {{0}};
    uint64_t counts[4];
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        given[2][1] = given[3][0] = bad[i];
        cl_mem buffer = buffer_of(given, sizeof given);
        assert_placed(CREATE(&made, 4, .input.host = given, .metric = BITMILL_L2, FLOATS(2)));
        assert_placed(CREATE(&made, 4, .input.buffer = buffer, .metric = BITMILL_DOT, FLOATS(2)));
        assert_placed(ADD(&made, index, 4, {given}));
        assert_placed(SEARCH(index, BITMILL_DOT, 4, {given}, .k = 1, .counts = counts));
        assert_placed(SEARCH(index, BITMILL_DOT, 4, {NULL, buffer}, .k = 1, .counts = counts));
        clReleaseMemObject(buffer);
    }
    const uint16_t halves[3][2] = {[2][1] = 0x7C00};
    assert_placed(CREATE(&made, 3, .input.host = halves, .metric = BITMILL_COSINE,
                         .element = BITMILL_ELEMENT_FLOAT16, .dimensions = 2));
    assert_null(made);
    assert_hits(index, by_dot);

    /* No finite value is too large for a cosine. */
    assert_ok(CREATE(&made, 4, .input.host = given, .metric = BITMILL_COSINE, FLOATS(2)));
    bitmill_index_destroy(made);
}

TEST(a_bad_format_is_named_with_its_values) {
    bitmill_index *made = NULL;
    assert_rejected(CREATE(&made, 1, 0, {rows}, .metric = BITMILL_DOT, FLOATS(0)),
                    "dimensions is 0");
    assert_rejected(CREATE(&made, 1, 0, {rows}, .metric = BITMILL_DOT, FLOATS(16385)),
                    "dimensions is 16385");
    assert_rejected(CREATE(&made, 1, 64, {rows}, .metric = BITMILL_DOT, FLOATS(2)), "bits is 64");
    assert_rejected(CREATE(&made, 2, 0, {rows}, 7, .metric = BITMILL_DOT, FLOATS(2)),
                    "row_bytes is 7");
    assert_rejected(CREATE(&made, 1, 0, {rows}, FLOATS(2)), "hamming");
    assert_rejected(CREATE(&made, 1, 64, {rows}, .metric = BITMILL_COSINE), "cosine");
    assert_rejected(CREATE(&made, 1, 0, {rows}, .metric = BITMILL_DOT, FLOATS(2), .code_bits = 4),
                    "code_bits is 4");
    assert_null(made);
}

TEST(a_search_that_does_not_fit_the_index_is_named_with_its_values) {
    bitmill_index *index = small_index(BITMILL_DOT, 0);
    bitmill_float_hit hits[3];
    bitmill_hit bit_hit;
    uint64_t counts[2];
    assert_rejected(SEARCH(index, BITMILL_COSINE, QUERY, .k = 1, .counts = counts), "cosine");
    assert_contains(outcome.message, "dot");
    assert_rejected(SEARCH(index, BITMILL_HAMMING, QUERY, .k = 1, .counts = counts), "hamming");
    assert_rejected(SEARCH(index, BITMILL_DOT, QUERY, .counts = counts), "cutoff");
    assert_rejected(SEARCH(index, BITMILL_DOT, QUERY, .cutoff = {7, 10}, counts), "cutoff");
    assert_rejected(SEARCH(index, BITMILL_DOT, QUERY, .k = 1, .hits = &bit_hit), "hits is set");
    assert_rejected(
        SEARCH(index, BITMILL_DOT, QUERY, .counts = counts, .float_cutoff = &(float){NAN}),
        "float_cutoff");
    assert_rejected(
        SEARCH(index, BITMILL_DOT, QUERY, .float_cutoff = &(float){1}, .float_hits = hits),
        "float_hits");
    assert_rejected(SEARCH(index, BITMILL_DOT, 2, {rows}, 4, .k = 1, .counts = counts),
                    "query_bytes is 4");
    assert_rejected(SEARCH(index, BITMILL_DOT, QUERY, .k = 1, .counts = counts, .query_element = 9),
                    "query_element is 9");
    assert_hits(index, by_dot);

    index = small_index(BITMILL_DOT, 1);
    assert_rejected(
        SEARCH(index, BITMILL_DOT, QUERY, .counts = counts, .float_cutoff = &(float){1}), "k");
    assert_rejected(SEARCH(index, BITMILL_DOT, QUERY, .k = 3, .float_hits = hits, .candidates = 2),
                    "candidates is 2");
    assert_hits(index, by_dot);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_metric_gives_its_scores_and_its_padding),
        cmocka_unit_test(the_order_of_summation_is_the_documented_one),
        cmocka_unit_test(the_callback_gets_float_hits_and_may_end_the_search),
        cmocka_unit_test(rows_of_every_element_read_back_as_given_from_any_address),
        cmocka_unit_test(rows_may_come_from_a_buffer),
        cmocka_unit_test(codes_are_small_and_stay_on_the_device_where_the_floats_do_not),
        cmocka_unit_test(one_bit_hits_survive_saving_and_do_not_depend_on_where_the_rows_lie),
        cmocka_unit_test(results_may_go_to_buffers),
        cmocka_unit_test(many_vectors_in_a_buffer_are_refused_by_the_first_bad_value),
        cmocka_unit_test(a_value_without_a_score_is_refused_by_its_place_and_changes_nothing),
        cmocka_unit_test(a_bad_format_is_named_with_its_values),
        cmocka_unit_test(a_search_that_does_not_fit_the_index_is_named_with_its_values),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
