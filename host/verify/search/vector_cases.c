/* The cases on which `check` tries a variant of search among vectors. */
#include "case_makers.h"

#include <math.h>

static bitmill_metric metric_for(size_t turn) {
    static const bitmill_metric metrics[] = {BITMILL_COSINE, BITMILL_DOT, BITMILL_L2};
    return metrics[turn % COUNT_OF(metrics)];
}

/* A cutoff that one of the first query's scores equals. */
static struct test_case down_to_rank(struct test_case test, size_t rank) {
    test.search.float_cutoff.is_set = true;
    test.search.float_cutoff.rank = rank;
    return test;
}

static struct test_case one_bit(struct test_case test, size_t candidates) {
    test.search.rows.code_bits = 1;
    test.search.args.candidates = candidates;
    return test;
}

/* Limits device memory, in bytes per row and dimension. Codes need one, and fp32 rows four more. */
static struct test_case with_room(struct test_case test, double bytes_per_dimension) {
    double dimensions = (double)(test.search.rows.rows * test.search.rows.dimensions);
    return streamed(test, (size_t)(bytes_per_dimension * dimensions));
}

static struct test_case from_buffer(struct test_case test) {
    test.search.rows_in_buffer = true;
    return test;
}

static void list_lengths(const struct case_request *request) {
    static const size_t lengths[] = {1,  2,  3,  7,   8,   9,   15,  16,  17,  31,
                                     32, 33, 65, 127, 128, 129, 257, 384, 768, 4099};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t rows = lengths[i] > 256 ? 300 : 700;
        struct test_case test = nearest(rows, 9, lengths[i], RANDOM_ROWS, metric_for(i), 10);
        test.search.padding = i / 3 % 3;
        test.skew = i % 4;
        test.on_host = i % 5 != 1;
        offer(request, test);
        offer(request,
              down_to_rank(nearest(rows, 3, lengths[i], VARIED_ROWS, metric_for(i + 1), 0), 30));
    }
    for (size_t turn = 0; turn < 3; turn++) {
        offer(request, nearest(3000, 5, turn + 1, RANDOM_ROWS, metric_for(turn + 2), 10));
        /* The longest and largest vectors come nearest to overflowing, in bytes and in floats. */
        offer(request, nearest(40, 3, BITMILL_MAX_DIMENSIONS, VAST_ROWS, metric_for(turn), 4));
    }
    offer(request, nearest(260, 2, BITMILL_MAX_DIMENSIONS - 1, RANDOM_ROWS, BITMILL_COSINE, 4));
}

static void list_edges(const struct case_request *request) {
    size_t rows[MOST_EDGE_SIZES], queries[MOST_EDGE_SIZES];
    size_t count = smaller(edge_sizes(request, ROW_TILE, rows),
                           edge_sizes(request, larger(request->geometry.tile_m, 4), queries));
    for (size_t i = 0; i < count * count; i++) {
        size_t turn = i / count + i % count;
        struct test_case test = nearest(rows[i / count], queries[i % count], 20, RANDOM_ROWS,
                                        metric_for(turn), 1 + i % 7);
        if (turn % 2 == 0) {
            offer(request, with_results(test, i % 3 ? AS_ARRAY : AS_LISTS));
            continue;
        }
        /* About a sixth of the pairs meet each cutoff. */
        const float cutoffs[] = {0.22F, 4.3F, 28};
        test.search.args.k = 0;
        offer(request,
              with_results(within_float(test, cutoffs[turn % 3]), i % 3 ? AS_LISTS : AS_COUNTS));
    }
    offer(request, nearest(9, 65537, 3, RANDOM_ROWS, BITMILL_L2, 2));
}

static void list_elements(const struct case_request *request) {
    for (bitmill_element element = BITMILL_ELEMENT_FLOAT16; element <= BITMILL_ELEMENT_UINT8;
         element++) {
        for (size_t turn = 0; turn < 3; turn++) {
            struct test_case test =
                nearest(900, 5, 33 + 16 * turn, RANDOM_ROWS, metric_for(turn), 10);
            test.search.padding = turn;
            test.skew = turn;
            offer(request, made_of(test, element, turn == 1 ? BITMILL_ELEMENT_FLOAT32 : element));
        }
        struct test_case test = nearest(300, 5, 19, VARIED_ROWS, metric_for(element), 3);
        offer(request, made_of(test, BITMILL_ELEMENT_FLOAT32, element));
        offer(request, all_pairs(made_of(test, element, 0), false));
    }
    struct test_case subnormal = nearest(600, 6, 40, TINY_ROWS, BITMILL_COSINE, 10);
    offer(request, made_of(subnormal, BITMILL_ELEMENT_FLOAT16, BITMILL_ELEMENT_FLOAT16));
}

/* Each pattern under each metric: the best k over several rounds, and a cutoff that a score
 * equals, which tests the bound at its tightest. */
static void list_patterns(const struct case_request *request) {
    for (enum row_pattern pattern = RANDOM_ROWS; pattern < PATTERN_END; pattern++) {
        for (size_t turn = 0; turn < 3 && pattern_suits(pattern, BITMILL_ELEMENT_FLOAT32); turn++) {
            offer(request, nearest(5000, 5, 24, pattern, metric_for(turn), 10));
            struct test_case test = nearest(600, 4, 128, pattern, metric_for(turn), 0);
            test = down_to_rank(test, 40);
            if ((pattern + turn) % 3 == 0)
                test = exclusive(test);
            offer(request, with_results(test, (pattern + turn) % 3 == 1 ? AS_COUNTS : AS_LISTS));
        }
    }
}

static void list_large_k(const struct case_request *request) {
    offer(request, nearest(40000, 21, 16, RANDOM_ROWS, BITMILL_COSINE, 10));
    offer(request, nearest(40000, 1, 16, SORTED_ROWS, BITMILL_DOT, 100));
    offer(request, nearest(20000, 3, 12, RANDOM_ROWS, BITMILL_L2, 2049));
    offer(request, nearest(9000, 3, 12, IDENTICAL_ROWS, BITMILL_COSINE, 2049));
    offer(request, nearest(40000, 2, 8, NEARLY_EQUAL_ROWS, BITMILL_DOT, 3));
    offer(request, nearest(30000, 2, 4, WHOLE_ROWS, BITMILL_DOT, 25000));
    /* So many long candidates that a CPU reranks them row by row. */
    struct test_case wide = nearest(1700, 24, 260, RANDOM_ROWS, BITMILL_COSINE, 60);
    offer(request, wide);
    offer(request, down_to_rank(thinned(grown(wide, 2, 30), 0.02), 40));
    for (size_t turn = 0; turn < 3; turn++)
        offer(request, nearest(300, 5, 10, ZERO_ROWS, metric_for(turn), turn ? 301 : 5000));
}

static void list_cutoffs(const struct case_request *request) {
    struct test_case cosine = nearest(1500, 6, 30, ZERO_ROWS, BITMILL_COSINE, 0);
    offer_cutoff(request, within_float(cosine, 0));
    offer(request, exclusive(within_float(cosine, 0)));
    offer(request, within_float(cosine, -0.25F));
    offer(request, with_results(within_float(cosine, -1), AS_COUNTS));

    /* Duplicates score exactly 1, or 0. */
    cosine.search.pattern = DUPLICATE_ROWS;
    offer_cutoff(request, within_float(cosine, 1));
    offer(request, exclusive(within_float(cosine, 1)));
    offer(request, exclusive(within_float(cosine, nextafterf(1, 0))));
    struct test_case l2 = nearest(1500, 6, 30, DUPLICATE_ROWS, BITMILL_L2, 0);
    offer_cutoff(request, within_float(l2, 0));
    offer(request, exclusive(within_float(l2, 0)));
    offer(request, with_results(within_float(l2, 3e38F), AS_COUNTS));

    struct test_case dot = nearest(1500, 6, 5, WHOLE_ROWS, BITMILL_DOT, 0);
    offer_cutoff(request, within_float(dot, 4));
    offer_cutoff(request, exclusive(within_float(dot, -0.0F)));
    offer(request, within_float(dot, -3));
    dot.search.pattern = TINY_ROWS;
    offer(request, exclusive(within_float(dot, 0)));
    offer(request, within_float(dot, 0x1p-140F));
}

static void list_all_pairs(const struct case_request *request) {
    for (size_t turn = 0; turn < 6; turn++) {
        bool unique = turn % 2;
        bitmill_metric metric = metric_for(turn);
        struct test_case best = all_pairs(nearest(300, 0, 17, ZERO_ROWS, metric, 3), unique);
        struct test_case near = all_pairs(nearest(400, 0, 17, CLUSTERED_ROWS, metric, 0), unique);
        near = down_to_rank(near, 20);
        offer(request, best);
        if (turn < 2) {
            offer_cutoff(request, near);
            offer(request, all_pairs(nearest(270, 0, 9, IDENTICAL_ROWS, metric, 4), unique));
            offer(request, all_pairs(nearest(turn, 0, 9, RANDOM_ROWS, metric, 2), unique));
        } else if (turn < 4) {
            offer(request, filtered(thinned(grown(near, 9, 11), 0.2), ONLY_LISTED, 0.5));
            offer(request, filtered(thinned(grown(near, 9, 11), 0.2), FOR_EACH_QUERY, 0.5));
        } else {
            offer(request, with_results(with_room(thinned(best, 0.2), 2), AS_LISTS));
        }
    }
    struct test_case many = nearest(1500, 0, 8, RANDOM_ROWS, BITMILL_COSINE, 0);
    offer(request, all_pairs(within_float(many, 0.9F), true));
    offer(request, earlier(nearest(1100, 0, 17, CLUSTERED_ROWS, BITMILL_L2, 1)));
    offer(request,
          earlier(filtered(nearest(300, 0, 17, ZERO_ROWS, BITMILL_DOT, 3), FOR_EACH_QUERY, 0.3)));
    many.search.rows.rows = 2300; /* enough to be searched by position */
    offer(request, earlier(within_float(thinned(grown(many, 2, 40), 0.05), 0.95F)));
}

/* With room for the codes but not the floats, and then not even for the codes. */
static void list_little_memory(const struct case_request *request) {
    for (size_t turn = 0; turn < 6; turn++) {
        double room = turn % 2 ? 0.5 : 2.5;
        struct test_case test =
            nearest(1500, 5, 128, turn < 4 ? RANDOM_ROWS : LAST_BIT_ROWS, metric_for(turn), 10);
        test.search.padding = turn / 2;
        offer(request, with_room(test, room));
        test = made_of(test, turn < 2 ? BITMILL_ELEMENT_FLOAT16 : BITMILL_ELEMENT_FLOAT32, 0);
        test.search.args.k = 0;
        offer(request, with_results(with_room(down_to_rank(test, 200), room),
                                    turn % 3 ? AS_LISTS : AS_COUNTS));
    }
}

static void list_changes(const struct case_request *request) {
    struct test_case best = nearest(3000, 5, 24, RANDOM_ROWS, BITMILL_COSINE, 10);
    struct test_case drifting = nearest(2000, 4, 24, DRIFTING_ROWS, BITMILL_L2, 10);
    struct test_case cramped = with_room(nearest(2000, 3, 128, VARIED_ROWS, BITMILL_DOT, 10), 1);
    offer_filters(request, best);
    offer_filters(request, cramped);
    offer(request, filtered(grown(nearest(300000, 9, 8, WHOLE_ROWS, BITMILL_L2, 300), 3, 33),
                            FOR_EACH_QUERY, 0.02));
    offer_histories(request, drifting);
    offer_histories(request, cramped);
    for (size_t turn = 0; turn < 3; turn++) {
        struct test_case test = nearest(2000, 4, 24, DRIFTING_ROWS, metric_for(turn), 0);
        offer(request, down_to_rank(grown(test, 5, 200), 30));
    }
    best.search.pattern = IDENTICAL_ROWS;
    offer(request, thinned(grown(best, 10, 290), 0.5));
}

/* For rows in a buffer, the device computes the cosine scales, which must equal the host's
 * exactly. */
static void list_buffers(const struct case_request *request) {
    static const enum row_pattern patterns[] = {VARIED_ROWS, ZERO_ROWS, TINY_ROWS, VAST_ROWS};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct test_case test = nearest(300, 70, 253 + i, patterns[i], BITMILL_COSINE, 10);
        test.search.padding = i;
        offer(request, from_buffer(test));
    }
    for (bitmill_element element = BITMILL_ELEMENT_FLOAT16; element <= BITMILL_ELEMENT_UINT8;
         element++) {
        struct test_case test = nearest(700, 5, 33, RANDOM_ROWS, BITMILL_COSINE, 10);
        offer(request, from_buffer(thinned(grown(made_of(test, element, element), 4, 100), 0.2)));
    }
    offer(request, from_buffer(nearest(40, 5, 4099, VAST_ROWS, BITMILL_L2, 4)));
    offer(request, from_buffer(one_bit(nearest(300, 5, 70, RANDOM_ROWS, BITMILL_DOT, 10), 300)));
}

static void list_one_bit(const struct case_request *request) {
    static const size_t lengths[] = {1, 63, 64, 65, 200, 384, 1025, BITMILL_MAX_DIMENSIONS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t rows = lengths[i] > 1024 ? 40 : 300;
        struct test_case test = nearest(rows, 3, lengths[i], ZERO_ROWS, metric_for(i), 5);
        offer(request, one_bit(test, i % 2 ? rows : 20));
    }
    /* RaBitQ's estimate finds 0.99 of these hits, and without its centre about 0.83. */
    size_t queries = request->geometry.tile_m > 64 ? request->geometry.tile_m + 3 : 40;
    for (size_t turn = 0; turn < 3; turn++) {
        struct test_case test = nearest(5000, queries, 128, CLUSTERED_ROWS, metric_for(turn), 10);
        test.search.least_recall = 0.95;
        if (turn == 1)
            test = thinned(grown(test, 5, 300), 0.1);
        if (turn == 2)
            test = with_room(filtered(test, ONLY_LISTED, 0.7), 1);
        offer(request, one_bit(test, 0));
    }
    static const enum row_pattern hard_patterns[] = {IDENTICAL_ROWS, HUGE_ROW, TINY_ROWS,
                                                     VAST_ROWS};
    for (size_t i = 0; i < 2 * COUNT_OF(hard_patterns); i++)
        offer(request, one_bit(nearest(600, 3, 40, hard_patterns[i / 2], metric_for(i), 10),
                               i % 2 ? 600 : 10));

    struct test_case test = nearest(3000, 5, 70, RANDOM_ROWS, BITMILL_COSINE, 10);
    offer(request, one_bit(test, SIZE_MAX));
    offer(request, one_bit(with_results(down_to_rank(test, 5), AS_LISTS), 0));
    offer(request, one_bit(made_of(test, BITMILL_ELEMENT_INT8, BITMILL_ELEMENT_FLOAT16), 2500));
    offer(request, one_bit(with_room(test, 0.05), 0));
    /* Candidates are chosen after filtering, so here every row that the filter allows is a
     * candidate. */
    offer(request, one_bit(filtered(thinned(grown(test, 6, 100), 0.3), ONLY_LISTED, 0.03), 0));
    offer(request, one_bit(filtered(test, FOR_EACH_QUERY, 0.02), 0));
    test.search.rows.rows = 300;
    offer(request, one_bit(all_pairs(thinned(test, 0.1), false), 30));
    offer(request, one_bit(all_pairs(test, true), 300));
}

static struct test_case by_heads(struct test_case test) {
    test.search.uses_heads = true;
    return test;
}

/* The patterns of list_patterns again, as tests of the bound from the leading components. */
static void list_heads(const struct case_request *request) {
    for (enum row_pattern pattern = RANDOM_ROWS; pattern < PATTERN_END; pattern++) {
        size_t turns =
            pattern >= TAIL_QUERIES ? 3 : pattern_suits(pattern, BITMILL_ELEMENT_FLOAT32);
        for (size_t turn = pattern; turn < pattern + turns; turn++) {
            offer(request, by_heads(nearest(3000, 5, 64, pattern, metric_for(turn), 10)));
            offer(request, by_heads(down_to_rank(
                               nearest(1500, 4, 128, pattern, metric_for(turn + 1), 0), 9)));
        }
    }
    for (size_t turn = 0; turn < 3; turn++) {
        struct test_case test =
            by_heads(nearest(2400, 6, 65 + 67 * turn, SHIFTING_ROWS, metric_for(turn), 10));
        offer(request, grown(test, 3, 100 + 150 * turn));
        offer(request, filtered(thinned(made_of(test, BITMILL_ELEMENT_FLOAT16 + turn, 0), 0.1),
                                FOR_EACH_QUERY, 0.5));
    }
    struct test_case pairs = by_heads(nearest(500, 0, 100, SHIFTING_ROWS, BITMILL_COSINE, 0));
    offer_cutoff(request, all_pairs(down_to_rank(pairs, 5), true));
    /* Lists overflow, and their queries fall back on the full codes. */
    offer(request, by_heads(nearest(12000, 3, 64, RANDOM_ROWS, BITMILL_DOT, 2)));
    offer(request,
          by_heads(nearest(1100, request->geometry.tile_m + 3, 420, SHIFTING_ROWS, BITMILL_L2, 5)));
}

static void list_quick_cases(const struct case_request *request) {
    struct test_case ties = nearest(40, 3, 5, WHOLE_ROWS, BITMILL_L2, 0);
    offer(request, from_buffer(nearest(40, 3, 19, ZERO_ROWS, BITMILL_COSINE, 4)));
    offer(request, down_to_rank(nearest(40, 3, 19, ALIGNED_ROWS, BITMILL_DOT, 0), 5));
    offer(request, with_results(within_float(ties, 12), AS_COUNTS));
    offer(request, one_bit(nearest(40, 3, 19, RANDOM_ROWS, BITMILL_COSINE, 4), 10));
    offer(request, filtered(nearest(70, 3, 19, RANDOM_ROWS, BITMILL_L2, 4), FOR_EACH_QUERY, 0.3));
}

void list_vector_cases(const struct case_request *request) {
    if (request->quick) {
        list_quick_cases(request);
        return;
    }
    list_edges(request);
    list_lengths(request);
    list_elements(request);
    list_patterns(request);
    list_large_k(request);
    list_cutoffs(request);
    list_all_pairs(request);
    list_little_memory(request);
    list_changes(request);
    list_buffers(request);
    list_one_bit(request);
    list_heads(request);
    /* With persistent work-groups, each group must process a second and a third tile. */
    if (request->gpu_units)
        offer(request, nearest(3 * ROW_TILE * request->gpu_units + 5, request->geometry.tile_m + 3,
                               36, RANDOM_ROWS, BITMILL_COSINE, 10));
}
