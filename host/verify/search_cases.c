/* The cases on which `check` tries a variant of search. */
#include "search_cases.h"

/* The rows in one of the index's tiles. */
#define ROW_TILE ((size_t)256)

static const bitmill_metric metrics[] = {BITMILL_HAMMING, BITMILL_TANIMOTO};

static struct test_case nearest(size_t rows, size_t queries, size_t bits, enum row_pattern pattern,
                                bitmill_metric metric, size_t k) {
    return (struct test_case){.on_host = true,
                              .search = {.rows = {.rows = rows, .bits = bits},
                                         .args = {.metric = metric, .query_count = queries, .k = k},
                                         .pattern = pattern,
                                         .delivery = k ? AS_ARRAY : AS_LISTS}};
}

static struct test_case within(struct test_case test, size_t numerator, size_t denominator) {
    test.search.args.cutoff = (bitmill_score){(uint32_t)numerator, (uint32_t)denominator};
    return test;
}

/* A cutoff that some random pairs meet, and most do not. */
static struct test_case within_reach(struct test_case test) {
    size_t bits = test.search.rows.bits;
    return test.search.args.metric == BITMILL_HAMMING ? within(test, bits * 15 / 32, 1)
                                                      : within(test, 9, 25);
}

/* As lists, as counts alone, and as the best few. */
static void offer_cutoff(const struct case_request *request, struct test_case test) {
    offer(request, test);
    test.search.delivery = AS_COUNTS;
    offer(request, test);
    test.search.delivery = AS_ARRAY;
    test.search.args.k = 5;
    offer(request, test);
}

static void list_lengths(const struct case_request *request, bitmill_metric metric) {
    static const size_t lengths[] = {1,   10,   32,   64,   166,  256,  257,
                                     881, 1021, 1024, 1025, 2048, 4099, BITMILL_MAX_SEARCH_BITS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t rows = lengths[i] > 8192 ? 270 : 700;
        struct test_case test = nearest(rows, 19, lengths[i], VARIED_ROWS, metric, 10);
        test.search.rows.high_bit_first = (i + metric) % 2;
        test.search.padding = i % 3;
        test.skew = i % 4;
        test.on_host = i % 3 != 1;
        offer(request, test);
        offer(request, within_reach(nearest(rows, 3, lengths[i], VARIED_ROWS, metric, 0)));
    }
}

static void list_edges(const struct case_request *request, bitmill_metric metric) {
    size_t rows[MOST_EDGE_SIZES], queries[MOST_EDGE_SIZES];
    size_t count = smaller(edge_sizes(request, ROW_TILE, rows),
                           edge_sizes(request, larger(request->geometry.tile_m, 4), queries));
    for (size_t i = 0; i < count * count; i++) {
        struct test_case test =
            nearest(rows[i / count], queries[i % count], 200, RANDOM_ROWS, metric, 0);
        bool by_cutoff = (i / count + i % count + metric) % 2;
        test.search.args.k = by_cutoff ? 0 : 1 + i % 7;
        test.search.delivery = i % 3 ? AS_LISTS : by_cutoff ? AS_COUNTS : AS_ARRAY;
        offer(request, by_cutoff ? within_reach(test) : test);
    }
    offer(request, nearest(9, 65537, 24, RANDOM_ROWS, metric, 2));
}

/* Enough rows for several rounds of selection, in orders that defeat an early bound. */
static void list_patterns(const struct case_request *request, bitmill_metric metric) {
    for (enum row_pattern pattern = RANDOM_ROWS; pattern <= IDENTICAL_ROWS; pattern++) {
        offer(request, nearest(40000, 21, 320, pattern, metric, 10));
        offer(request, nearest(20000, 1, 1024, pattern, metric, 100));
    }
    offer(request, nearest(40000, 5, 10, RANDOM_ROWS, metric, 300));
    offer(request, nearest(20000, 3, 128, RANDOM_ROWS, metric, 2049));
    offer(request, nearest(9000, 3, 128, IDENTICAL_ROWS, metric, 2049));
    offer(request, nearest(60000, 2, 64, RANDOM_ROWS, metric, 50000));
    offer(request, nearest(300, 5, 100, VARIED_ROWS, metric, 301));
    offer(request, nearest(300, 5, 100, VARIED_ROWS, metric, 5000));
}

static void list_cutoffs(const struct case_request *request) {
    struct test_case hamming = nearest(3000, 20, 166, RANDOM_ROWS, BITMILL_HAMMING, 0);
    struct test_case tanimoto = nearest(3000, 20, 166, RANDOM_ROWS, BITMILL_TANIMOTO, 0);
    offer_cutoff(request, within(hamming, 0, 1));
    offer_cutoff(request, within_reach(hamming));
    offer_cutoff(request, within(hamming, 166, 1));
    offer_cutoff(request, within(tanimoto, 1, 1));
    offer_cutoff(request, within_reach(tanimoto));

    /* Empty rows score 0 even against each other. */
    tanimoto.search.pattern = hamming.search.pattern = VARIED_ROWS;
    offer_cutoff(request, within(tanimoto, 0, 1));
    offer_cutoff(request, within(tanimoto, 1, 1));
    offer_cutoff(request, within(tanimoto, 1, 1000));
    offer_cutoff(request, within(hamming, 0, 1));

    /* Among rows this short, many scores equal the cutoff. Others miss it by a hair. */
    tanimoto = nearest(3000, 20, 20, VARIED_ROWS, BITMILL_TANIMOTO, 0);
    offer_cutoff(request, within(tanimoto, 7, 10));
    offer_cutoff(request, within(tanimoto, 4, 5));
    offer_cutoff(request, within(tanimoto, 2800000001U, 4000000000U));
    offer_cutoff(request,
                 within(nearest(20000, 40, 2048, SPARSE_ROWS, BITMILL_TANIMOTO, 0), 7, 10));
}

static struct test_case all_pairs(struct test_case test, bool unique) {
    test.search.args.all_pairs = true;
    test.search.args.unique_pairs = unique;
    return test;
}

static void list_all_pairs(const struct case_request *request, bitmill_metric metric) {
    for (size_t unique = 0; unique < 2; unique++) {
        struct test_case test = all_pairs(nearest(700, 0, 512, SPARSE_ROWS, metric, 0), unique);
        offer_cutoff(request, metric == BITMILL_HAMMING ? within(test, 6, 1) : within(test, 7, 10));
        offer(request, all_pairs(nearest(530, 0, 70, VARIED_ROWS, metric, 3), unique));
        offer(request, all_pairs(nearest(300, 0, 70, IDENTICAL_ROWS, metric, 4), unique));
        offer(request, all_pairs(nearest(20, 0, 70, RANDOM_ROWS, metric, 25), unique));
        offer(request, all_pairs(nearest(unique, 0, 70, RANDOM_ROWS, metric, 2), unique));
    }
}

static struct test_case streamed(struct test_case test) {
    test.search.rows.may_stream = true;
    test.search.rows.max_device_bytes = 96 * KIB;
    return test;
}

static void list_streaming(const struct case_request *request, bitmill_metric metric) {
    offer(request, streamed(nearest(5000, 37, 1021, VARIED_ROWS, metric, 10)));
    offer(request, streamed(nearest(5000, 2, 1024, SORTED_ROWS, metric, 1500)));
    offer(request, streamed(nearest(5000, 3, 1024, IDENTICAL_ROWS, metric, 10)));
    offer_cutoff(request, streamed(within_reach(nearest(5000, 9, 881, RANDOM_ROWS, metric, 0))));
    offer(request, streamed(all_pairs(nearest(1100, 0, 2048, SPARSE_ROWS, metric, 3), false)));
}

void list_search_cases(const struct case_request *request) {
    if (request->quick) {
        offer(request, nearest(40, 3, 70, VARIED_ROWS, BITMILL_HAMMING, 4));
        offer(request, within(nearest(40, 3, 20, VARIED_ROWS, BITMILL_TANIMOTO, 0), 7, 10));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        list_edges(request, metrics[i]);
        list_lengths(request, metrics[i]);
        list_patterns(request, metrics[i]);
        list_all_pairs(request, metrics[i]);
        list_streaming(request, metrics[i]);
        /* Where groups stay resident, each must go on to a second and a third tile. */
        if (request->gpu_units)
            offer(request, nearest(3 * ROW_TILE * request->gpu_units + 5,
                                   request->geometry.tile_m + 3, 288, RANDOM_ROWS, metrics[i], 10));
    }
    list_cutoffs(request);
}
