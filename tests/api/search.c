/* Search: the life of an index, the ways of getting results, and what is refused. `bitmill check`
 * covers the scores. */
#include "index_calls.h"
#include "os_threads.h"

#include <stdlib.h>
#include <string.h>

static const uint8_t rows[5] = {0x0F, 0xF0, 0xFF, 0x0F, 0x00}, queries[2] = {0x07, 0x00};

#define QUERIES .query_count = 2, .queries.host = queries

static bitmill_index *small_index(void) {
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, COUNT_OF(rows), 8, {.host = rows}));
    return index;
}

static void assert_nearest(const bitmill_index *index) {
    static const bitmill_hit due[2][3] = {{{0, {1, 1}}, {3, {1, 1}}, {4, {3, 1}}},
                                          {{4, {0, 1}}, {0, {4, 1}}, {1, {4, 1}}}};
    bitmill_hit hits[2][3];
    assert_ok(SEARCH(index, QUERIES, .k = 3, .hits = *hits));
    assert_memory_equal(hits, due, sizeof due);
}

TEST(an_index_outlives_its_rows_on_the_host_or_in_a_buffer) {
    uint8_t spaced[11] = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        spaced[2 + 2 * i] = rows[i];
    cl_mem buffer = buffer_of(spaced, sizeof spaced);
    bitmill_index *from_host = NULL, *from_buffer = NULL;
    assert_ok(CREATE(&from_host, COUNT_OF(rows), 8, {spaced, NULL, 2}, 2));
    assert_ok(CREATE(&from_buffer, COUNT_OF(rows), 8, {NULL, buffer, 2}, 2));
    memset(spaced, 0xAA, sizeof spaced);
    clReleaseMemObject(buffer);
    assert_nearest(from_host);
    assert_nearest(from_buffer);
    bitmill_index_destroy(from_host);
    bitmill_index_destroy(from_buffer);
    bitmill_index_destroy(NULL);
}

struct listener {
    size_t calls, stop_after, counts[2];
    uint64_t first_row;
};

static bool listen_to(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    struct listener *listener = user;
    assert_int_equal(query, listener->calls);
    listener->counts[query] = count;
    if (count)
        listener->first_row = hits->row;
    return ++listener->calls != listener->stop_after;
}

TEST(counts_hits_and_the_callback_agree) {
    bitmill_index *index = small_index();
    struct listener listener = {.first_row = BITMILL_NO_ROW};
    uint64_t counts[2];
    bitmill_hit hits[2][3];
    assert_ok(SEARCH(index, BITMILL_TANIMOTO, QUERIES, .k = 3, {3, 4}, counts, *hits, listen_to,
                     &listener));
    assert_memory_equal(counts, ((uint64_t[]){2, 0}), sizeof counts);
    assert_memory_equal(listener.counts, ((size_t[]){2, 0}), sizeof listener.counts);
    assert_int_equal(listener.calls, 2);
    assert_int_equal(listener.first_row, 0);
    assert_int_equal(hits[0][1].row, 3);
    assert_int_equal(4 * hits[0][1].score.numerator, 3 * hits[0][1].score.denominator);
    assert_memory_equal(&hits[0][2], (&(bitmill_hit){BITMILL_NO_ROW, {0, 1}}), sizeof **hits);
    assert_int_equal(hits[1][0].row, BITMILL_NO_ROW);
    bitmill_index_destroy(index);
}

TEST(the_callback_may_end_the_search) {
    bitmill_index *index = small_index();
    struct listener listener = {.stop_after = 1};
    assert_ok(SEARCH(index, QUERIES, .k = 1, .on_hits = listen_to, .user = &listener));
    assert_int_equal(listener.calls, 1);
    assert_nearest(index);
    bitmill_index_destroy(index);
}

TEST(a_k_or_a_radius_beyond_all_bounds_gives_every_row) {
    bitmill_index *index = small_index();
    struct listener listener = {0};
    uint64_t counts[2];
    assert_ok(SEARCH(index, QUERIES, .k = SIZE_MAX, .on_hits = listen_to, .user = &listener));
    assert_memory_equal(listener.counts, ((size_t[]){5, 5}), sizeof listener.counts);
    assert_ok(SEARCH(index, QUERIES, .cutoff = {UINT32_MAX, 1}, .counts = counts));
    assert_memory_equal(counts, ((uint64_t[]){5, 5}), sizeof counts);
    bitmill_index_destroy(index);
}

TEST(rows_beyond_the_allowance_need_the_promise_to_stream) {
    const size_t count = 40000, row_bytes = 128, allowance = MIB;
    uint8_t *many = noise(count * row_bytes, 1);
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, count, 1024, {.host = many}));
    assert_in_range(bitmill_index_bytes(index), count * row_bytes, count * row_bytes * 5 / 4);
    bitmill_index_destroy(index);

    assert_int_equal(CREATE(&index, count, 1024, {.host = many}, .max_device_bytes = allowance),
                     BITMILL_OUT_OF_MEMORY);
    assert_null(index);
    assert_ok(CREATE(&index, count, 1024, {.host = many}, .may_stream = true, allowance));
    assert_in_range(bitmill_index_bytes(index), 0, allowance);
    bitmill_hit hits[4];
    assert_ok(
        SEARCH(index, BITMILL_HAMMING, 4, {.host = many}, 13333 * row_bytes, .k = 1, .hits = hits));
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        assert_int_equal(hits[i].row, 13333 * i);
    bitmill_index_destroy(index);
    free(many);
}

static void assert_score(bitmill_hit hit, uint64_t row, uint64_t numerator, uint64_t denominator) {
    assert_int_equal(hit.row, row);
    assert_int_not_equal(hit.score.denominator, 0);
    assert_int_equal(hit.score.numerator * denominator, numerator * hit.score.denominator);
}

/* Worked by hand, so that the library and the harness's reference cannot share a misreading. */
TEST(alpha_weighs_the_querys_own_bits_and_beta_the_rows) {
    bitmill_index *index = small_index();
    const uint8_t query = 0x1C; /* shares two bits with 0x0F, one with 0xF0 and three with 0xFF */
    bitmill_hit hits[5];
    assert_ok(SEARCH(index, BITMILL_DICE, 1, {&query}, .k = 5, .hits = hits));
    assert_score(hits[0], 0, 4, 7);
    assert_score(hits[2], 2, 6, 11);
    assert_ok(SEARCH(index, BITMILL_TVERSKY, 1, {&query}, .k = 5, .hits = hits,
                     .alpha_thousandths = 1000));
    assert_score(hits[0], 2, 1, 1);
    assert_score(hits[1], 0, 2, 3);
    assert_ok(SEARCH(index, BITMILL_TVERSKY, 1, {&query}, .k = 5, .hits = hits,
                     .alpha_thousandths = 100, .beta_thousandths = 700));
    assert_score(hits[0], 0, 20, 35);
    assert_score(hits[3], 1, 10, 33);

    /* With no weight on either, all rows score 1, even without a common bit, but the empty one. */
    assert_ok(SEARCH(index, BITMILL_TVERSKY, 1, {queries}, .k = 5, .hits = hits));
    assert_score(hits[1], 1, 1, 1);
    assert_score(hits[4], 4, 0, 1);
    bitmill_index_destroy(index);
}

TEST(an_exclusive_cutoff_leaves_out_the_scores_that_equal_it) {
    bitmill_index *index = small_index();
    uint64_t counts[2];
    assert_ok(SEARCH(index, QUERIES, .cutoff = {3, 1}, counts));
    assert_memory_equal(counts, ((uint64_t[]){3, 1}), sizeof counts);
    assert_ok(SEARCH(index, QUERIES, .cutoff = {3, 1}, counts, .exclusive = true));
    assert_memory_equal(counts, ((uint64_t[]){2, 1}), sizeof counts);
    bitmill_index_destroy(index);
}

enum {
    SHARED_ROWS = 3000,
    SHARED_BYTES = 32
};

struct searcher {
    os_thread thread;
    const bitmill_index *index;
    const uint8_t *rows;
    size_t first, found;
};

static void *find_own_rows(void *user) {
    struct searcher *searcher = user;
    for (size_t row = searcher->first; row < SHARED_ROWS; row += 100) {
        bitmill_hit hit;
        bitmill_search_args args = {sizeof args,      searcher->index,
                                    .query_count = 1, {searcher->rows, NULL, row * SHARED_BYTES},
                                    .k = 1,           .hits = &hit};
        searcher->found += !bitmill_search(context, &args, NULL, NULL) && hit.row == row;
    }
    return NULL;
}

TEST(threads_share_an_index) {
    uint8_t *shared = noise((size_t)SHARED_ROWS * SHARED_BYTES, 2);
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, SHARED_ROWS, 8 * (size_t)SHARED_BYTES, {.host = shared}));
    struct searcher searchers[4];
    for (size_t i = 0; i < COUNT_OF(searchers); i++) {
        searchers[i] = (struct searcher){.index = index, shared, i};
        assert_true(os_thread_start(&searchers[i].thread, find_own_rows, &searchers[i]));
    }
    for (size_t i = 0; i < COUNT_OF(searchers); i++) {
        os_thread_join(searchers[i].thread);
        assert_int_equal(searchers[i].found, SHARED_ROWS / 100);
    }
    bitmill_index_destroy(index);
    free(shared);
}

TEST(an_index_belongs_to_its_context_but_may_outlive_it) {
    bitmill_context *other = NULL;
    bitmill_index *index = NULL;
    uint64_t counts[2];
    bitmill_index_args args = {sizeof args, COUNT_OF(rows), 8, {.host = rows}};
    assert_ok(bitmill_context_create(NULL, &other, &outcome));
    assert_ok(bitmill_index_create(other, &args, &index, NULL, &outcome));
    assert_rejected(SEARCH(index, QUERIES, .k = 1, .counts = counts), "another context");
    bitmill_context_destroy(other);
    bitmill_index_destroy(index);
}

TEST(scores_go_to_the_host_or_to_a_buffer) {
    bitmill_index *index = small_index();
    int32_t on_host[2][5], in_buffer[1 + 2 * 5] = {-7};
    cl_mem buffer = buffer_of(in_buffer, sizeof in_buffer);
    bitmill_scores_args args = {sizeof args, index, QUERIES};
    assert_rejected(bitmill_scores(context, &args, NULL, &outcome), "scores needs 40 bytes");
    args.scores.host = on_host;
    assert_ok(bitmill_scores(context, &args, NULL, &outcome));
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++)
        assert_int_equal(on_host[i / 5][i % 5], __builtin_popcount(queries[i / 5] ^ rows[i % 5]));

    args.scores = (bitmill_output){.buffer = buffer, .offset = sizeof *in_buffer};
    assert_ok(bitmill_scores(context, &args, NULL, &outcome));
    read_buffer(buffer, sizeof in_buffer, in_buffer);
    assert_int_equal(in_buffer[0], -7);
    assert_memory_equal(in_buffer + 1, on_host, sizeof on_host);
    clReleaseMemObject(buffer);
    bitmill_index_destroy(index);
}

static bool stop_in_the_third_batch(void *next, uint64_t query, const bitmill_hit *hits,
                                    size_t count) {
    assert_int_equal(query, (*(uint64_t *)next)++);
    assert_int_equal(count, 1);
    assert_int_equal(hits->row, 0);
    return query < 150000;
}

/* Other threads search the later batches, and must stop without a failure. */
TEST(the_callback_may_end_a_search_of_many_batches) {
    static const uint8_t many[400000];
    bitmill_index *index = NULL;
    assert_ok(CREATE(&index, 5, 8, {.host = many}));
    uint64_t next = 0;
    bitmill_search_args args = {sizeof args,          index,  .query_count = sizeof many,
                                .queries.host = many, .k = 1, .on_hits = stop_in_the_third_batch,
                                .user = &next};
    bitmill_call call = {sizeof call, .variant = "cpu"};
    if (bitmill_search(context, &args, &call, &outcome) == BITMILL_UNSUPPORTED) { /* llvmpipe */
        call.variant = "portable";
        bitmill_search(context, &args, &call, &outcome);
    }
    assert_ok(outcome.status);
    assert_int_equal(next, 150001);
    bitmill_index_destroy(index);
}

TEST(bad_arguments_are_named_with_their_values) {
    bitmill_index *index = NULL;
    assert_rejected(CREATE(&index, 1, 0, {.host = rows}), "bits is 0");
    assert_rejected(CREATE(&index, 1, 65537, {.host = rows}), "bits is 65537");
    assert_rejected(CREATE(&index, 1, 17, {.host = rows}, 2), "row_bytes is 2");
    assert_rejected(CREATE(&index, 5, 8), "input needs 5 bytes");
    assert_rejected(CREATE(NULL, 5, 8, {.host = rows}), "index is NULL");

    index = small_index();
    uint64_t counts[5];
    bitmill_hit hits[2];
    assert_rejected(SEARCH(NULL, QUERIES, .k = 1, .counts = counts), "index is NULL");
    assert_rejected(SEARCH(index, 9, QUERIES, .k = 1, .counts = counts), "metric is 9");
    assert_rejected(SEARCH(index, QUERIES, .counts = counts), "cutoff");
    assert_rejected(SEARCH(index, QUERIES, .cutoff = {3, 0}, counts), "3/0");
    assert_rejected(SEARCH(index, QUERIES, .cutoff = {7, 10}, counts), "7/10");
    assert_rejected(SEARCH(index, BITMILL_TANIMOTO, QUERIES, .cutoff = {40, 1}, counts), "40/1");
    assert_rejected(SEARCH(index, QUERIES, .cutoff = {1, 1}, .hits = hits), "hits");
    assert_rejected(SEARCH(index, QUERIES, .all_pairs = true, .k = 1, .counts = counts),
                    "all_pairs");
    assert_rejected(SEARCH(index, QUERIES, .unique_pairs = true, 1, .counts = counts),
                    "unique_pairs");
    assert_rejected(SEARCH(index, QUERIES, .k = 1, .counts = counts, .earlier = true), "earlier");
    assert_rejected(SEARCH(index, .query_count = 2, .k = 1, .counts = counts),
                    "queries needs 2 bytes");
    assert_rejected(SEARCH(index, BITMILL_TVERSKY, QUERIES, .k = 1, .counts = counts,
                           .alpha_thousandths = 1001),
                    "alpha_thousandths is 1001");
    assert_rejected(
        SEARCH(index, BITMILL_TVERSKY, QUERIES, .k = 1, .counts = counts, .beta_thousandths = 1001),
        "beta_thousandths is 1001");
    assert_rejected(SEARCH(index, BITMILL_TVERSKY, .all_pairs = true, .unique_pairs = true, .k = 1,
                           .counts = counts, .alpha_thousandths = 900, .beta_thousandths = 100),
                    "unique_pairs");
    assert_rejected(SEARCH(index, BITMILL_COSINE, QUERIES, .k = 1, .counts = counts), "cosine");
    assert_rejected(SEARCH(index, QUERIES, .float_cutoff = &(float){1}, .k = 1, .counts = counts),
                    "float_cutoff");
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_outlives_its_rows_on_the_host_or_in_a_buffer),
        cmocka_unit_test(counts_hits_and_the_callback_agree),
        cmocka_unit_test(the_callback_may_end_the_search),
        cmocka_unit_test(a_k_or_a_radius_beyond_all_bounds_gives_every_row),
        cmocka_unit_test(rows_beyond_the_allowance_need_the_promise_to_stream),
        cmocka_unit_test(alpha_weighs_the_querys_own_bits_and_beta_the_rows),
        cmocka_unit_test(an_exclusive_cutoff_leaves_out_the_scores_that_equal_it),
        cmocka_unit_test(threads_share_an_index),
        cmocka_unit_test(an_index_belongs_to_its_context_but_may_outlive_it),
        cmocka_unit_test(scores_go_to_the_host_or_to_a_buffer),
        cmocka_unit_test(the_callback_may_end_a_search_of_many_batches),
        cmocka_unit_test(bad_arguments_are_named_with_their_values),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
