/* Builders for the test cases of search. */
#include "case_makers.h"

struct test_case nearest(size_t rows, size_t queries, size_t length, enum row_pattern pattern,
                         bitmill_metric metric, size_t k) {
    struct search_case test = {.rows = {.rows = rows, .metric = metric},
                               .args = {.metric = metric, .query_count = queries, .k = k},
                               .pattern = pattern,
                               .result_form = k ? AS_ARRAY : AS_LISTS};
    if (metric >= BITMILL_COSINE) {
        test.rows.element = BITMILL_ELEMENT_FLOAT32;
        test.rows.dimensions = length;
    } else {
        test.rows.bits = length;
    }
    return (struct test_case){.on_host = true, .search = test};
}

struct test_case tversky(struct test_case test, unsigned alpha, unsigned beta) {
    test.search.args.metric = BITMILL_TVERSKY;
    test.search.args.alpha_thousandths = alpha;
    test.search.args.beta_thousandths = beta;
    return test;
}

struct test_case made_of(struct test_case test, bitmill_element rows, bitmill_element queries) {
    test.search.rows.element = rows;
    test.search.args.query_element = queries;
    return test;
}

struct test_case within(struct test_case test, size_t numerator, size_t denominator) {
    test.search.args.cutoff = (bitmill_score){(uint32_t)numerator, (uint32_t)denominator};
    return test;
}

struct test_case within_float(struct test_case test, float score) {
    test.search.float_cutoff.is_set = true;
    test.search.float_cutoff.score = score;
    return test;
}

struct test_case exclusive(struct test_case test) {
    test.search.args.exclusive = true;
    return test;
}

struct test_case with_results(struct test_case test, enum result_form result_form) {
    test.search.result_form = result_form;
    return test;
}

struct test_case all_pairs(struct test_case test, bool unique) {
    test.search.args.query_count = 0;
    test.search.args.all_pairs = true;
    test.search.args.unique_pairs = unique;
    return test;
}

struct test_case earlier(struct test_case test) {
    test = all_pairs(test, false);
    test.search.args.earlier = true;
    return test;
}

struct test_case streamed(struct test_case test, size_t device_bytes) {
    test.search.rows.may_stream = true;
    test.search.rows.max_device_bytes = device_bytes;
    return test;
}

struct test_case filtered(struct test_case test, enum filter_kind kind, double fraction) {
    test.search.filter.kind = kind;
    test.search.filter.fraction = fraction;
    return test;
}

struct test_case grown(struct test_case test, size_t adds, size_t rows_per_add) {
    test.search.history.adds = adds;
    test.search.history.rows_per_add = rows_per_add;
    return test;
}

struct test_case thinned(struct test_case test, double fraction) {
    test.search.history.removed = fraction;
    return test;
}

struct test_case without_oldest(struct test_case test, double fraction) {
    test.search.history.oldest_removed = true;
    return thinned(test, fraction);
}

void offer_cutoff(const struct case_request *request, struct test_case test) {
    offer(request, with_results(test, AS_LISTS));
    offer(request, with_results(test, AS_COUNTS));
    test.search.args.k = 5;
    offer(request, with_results(test, AS_ARRAY));
}

void offer_filters(const struct case_request *request, struct test_case test) {
    offer(request, filtered(test, ONLY_LISTED, 0));
    offer(request, filtered(test, EXCEPT_LISTED, 0.002));
    offer(request, filtered(test, ONLY_LISTED, 0.05));
    offer(request, filtered(test, EXCEPT_LISTED, 0.5));
    offer(request, filtered(test, ONLY_LISTED, 0.99));
    offer(request, filtered(test, EXCEPT_LISTED, 1));
    offer(request, filtered(test, FOR_EACH_QUERY, 0.3));
}

void offer_histories(const struct case_request *request, struct test_case test) {
    size_t rows = test.search.rows.rows;
    offer(request, grown(test, 70, 1));
    offer(request, grown(test, 4, rows / 4)); /* starting from an almost empty index */
    offer(request, thinned(grown(test, 40, 37), 0.1));
    offer(request, filtered(thinned(grown(test, 3, ROW_TILE + 1), 0.6), ONLY_LISTED, 0.5));
    offer(request, filtered(thinned(grown(test, 3, ROW_TILE + 1), 0.6), FOR_EACH_QUERY, 0.5));
    offer(request, thinned(test, 0.998));
    offer(request, without_oldest(grown(test, 2, 300), 0.2));
    offer(request, without_oldest(grown(test, 2, 5), 1));
}
