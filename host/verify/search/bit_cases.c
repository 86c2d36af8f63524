/* The cases on which `check` tries a variant of search among rows of bits. */
#include "case_makers.h"

#define LITTLE_MEMORY (96 * KIB)

/* A cutoff that some random pairs meet, and most do not. */
static struct test_case within_reach(struct test_case test) {
    if (test.search.args.metric == BITMILL_HAMMING)
        return within(test, test.search.rows.bits * 15 / 32, 1);
    return test.search.args.metric == BITMILL_TANIMOTO ? within(test, 9, 25) : within(test, 8, 15);
}

/* A cutoff that only the families among sparse rows meet. */
static struct test_case within_family(struct test_case test) {
    return test.search.args.metric == BITMILL_HAMMING ? within(test, 6, 1) : within(test, 7, 10);
}

/* Where the metric matters little, cases alternate between Hamming and Tanimoto. */
static bitmill_metric metric_for(size_t turn) {
    return turn % 2 ? BITMILL_TANIMOTO : BITMILL_HAMMING;
}

static void list_lengths(const struct case_request *request) {
    static const size_t lengths[] = {1,   10,   32,   64,   166,  256,  257,
                                     881, 1021, 1024, 1025, 2048, 4099, BITMILL_MAX_SEARCH_BITS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t rows = lengths[i] > 8192 ? 270 : 700;
        struct test_case test = nearest(rows, 19, lengths[i], VARIED_ROWS, metric_for(i), 10);
        test.search.rows.high_bit_first = i / 2 % 2;
        test.search.padding = i % 3;
        test.skew = i % 4;
        test.on_host = i % 3 != 1;
        offer(request, test);
        offer(request,
              within_reach(nearest(rows, 3, lengths[i], VARIED_ROWS, metric_for(i + 1), 0)));
    }
}

static void list_edges(const struct case_request *request) {
    size_t rows[MOST_EDGE_SIZES], queries[MOST_EDGE_SIZES];
    size_t count = smaller(edge_sizes(request, ROW_TILE, rows),
                           edge_sizes(request, larger(request->geometry.tile_m, 4), queries));
    for (size_t i = 0; i < count * count; i++) {
        size_t turn = i / count + i % count;
        struct test_case test = nearest(rows[i / count], queries[i % count], 200, RANDOM_ROWS,
                                        metric_for(turn), 1 + i % 7);
        offer(request, with_results(test, i % 3 ? AS_ARRAY : AS_LISTS));
        test.search.args.metric = metric_for(turn + 1);
        test.search.args.k = 0;
        offer(request, with_results(within_reach(test), turn % 3 ? AS_LISTS : AS_COUNTS));
    }
    offer(request, nearest(9, 65537, 24, RANDOM_ROWS, BITMILL_TANIMOTO, 2));
}

/* Enough rows for several rounds of selection, in orders that make an early threshold useless. */
static void list_patterns(const struct case_request *request) {
    for (enum row_pattern pattern = RANDOM_ROWS; pattern <= PERIODIC_ROWS; pattern++) {
        offer(request, nearest(40000, 21, 320, pattern, metric_for(pattern), 10));
        offer(request, nearest(20000, 1, 1024, pattern, metric_for(pattern + 1), 100));
    }
    offer(request, nearest(40000, 5, 10, RANDOM_ROWS, BITMILL_TANIMOTO, 300));
    offer(request, nearest(9000, 3, 128, IDENTICAL_ROWS, BITMILL_HAMMING, 2049));
    offer(request, nearest(60000, 2, 64, RANDOM_ROWS, BITMILL_HAMMING, 50000));
    for (size_t turn = 0; turn < 2; turn++) {
        offer(request, nearest(20000, 3, 128, RANDOM_ROWS, metric_for(turn), 2049));
        offer(request, nearest(300, 5, 100, VARIED_ROWS, metric_for(turn), turn ? 301 : 5000));
    }
}

static void list_cutoffs(const struct case_request *request) {
    struct test_case hamming = nearest(3000, 20, 166, RANDOM_ROWS, BITMILL_HAMMING, 0);
    struct test_case tanimoto = nearest(3000, 20, 166, RANDOM_ROWS, BITMILL_TANIMOTO, 0);
    offer_cutoff(request, within_reach(hamming));
    offer_cutoff(request, within(hamming, 166, 1));
    offer_cutoff(request, within_reach(tanimoto));
    offer_cutoff(request, exclusive(within_reach(hamming)));

    /* Empty rows score 0 even against each other. */
    tanimoto.search.pattern = hamming.search.pattern = VARIED_ROWS;
    offer_cutoff(request, within(tanimoto, 0, 1));
    offer_cutoff(request, within(tanimoto, 1, 1));
    offer_cutoff(request, within(hamming, 0, 1));
    offer(request, within(tanimoto, 1, 1000));
    offer(request, exclusive(within(tanimoto, 0, 1)));
    offer(request, exclusive(within(tanimoto, 1, 1)));
    offer(request, exclusive(within(hamming, 0, 1)));
    offer(request, with_results(exclusive(within(hamming, 166, 1)), AS_COUNTS));

    /* Among rows this short, many scores equal the cutoff. Other cutoffs differ from a score very
     * slightly. */
    tanimoto = nearest(3000, 20, 20, VARIED_ROWS, BITMILL_TANIMOTO, 0);
    offer_cutoff(request, within(tanimoto, 7, 10));
    offer_cutoff(request, exclusive(within(tanimoto, 4, 5)));
    offer(request, within(tanimoto, 2800000001U, 4000000000U));
    offer(request, exclusive(within(tanimoto, 2799999999U, 4000000000U)));
    offer_cutoff(request, within_family(nearest(9000, 40, 2048, SPARSE_ROWS, BITMILL_TANIMOTO, 0)));

    /* Every pair is a hit, in whole tiles of queries. */
    size_t queries = request->geometry.tile_m + 3;
    hamming = nearest(1500, queries, 64, RANDOM_ROWS, BITMILL_HAMMING, 0);
    offer(request, with_results(within(hamming, 64, 1), AS_COUNTS));
    offer(request, with_results(within(thinned(hamming, 0.1), 64, 1), AS_COUNTS));
}

static void list_dice_and_tversky(const struct case_request *request) {
    static const unsigned weights[][2] = {{1000, 0}, {0, 1000}, {0, 0},    {1000, 1000},
                                          {900, 50}, {1, 999},  {333, 333}};
    struct test_case best = nearest(5000, 19, 166, VARIED_ROWS, BITMILL_DICE, 10);
    struct test_case ties = nearest(1500, 19, 20, VARIED_ROWS, BITMILL_DICE, 0);
    offer(request, best);
    offer_cutoff(request, within(ties, 4, 5));
    offer(request, exclusive(within(ties, 4, 5)));
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        struct test_case weighed = tversky(ties, weights[i][0], weights[i][1]);
        offer(request, tversky(best, weights[i][0], weights[i][1]));
        offer(request, with_results(within(weighed, 1, 1), i % 2 ? AS_COUNTS : AS_LISTS));
        offer(request, i % 2 ? within(weighed, 3, 4) : exclusive(within(weighed, 3, 4)));
    }
    offer(request, exclusive(within(tversky(ties, 1000, 0), 0, 1)));

    /* The longest rows make the largest fractions, which lie closest together. */
    struct test_case longest =
        nearest(270, 5, BITMILL_MAX_SEARCH_BITS, RANDOM_ROWS, BITMILL_DICE, 9);
    offer(request, tversky(longest, 999, 1));
    offer(request, within(tversky(longest, 997, 991), 1340000001U, 4000000000U));

    struct test_case sparse = nearest(600, 0, 512, SPARSE_ROWS, BITMILL_DICE, 0);
    offer(request, all_pairs(within_family(sparse), true));
    offer(request, all_pairs(within_family(tversky(sparse, 800, 800)), true));
    offer(request, all_pairs(within_family(tversky(sparse, 1000, 100)), false));
}

static void list_all_pairs(const struct case_request *request) {
    for (size_t unique = 0; unique < 2; unique++) {
        bitmill_metric one = metric_for(unique), other = metric_for(unique + 1);
        struct test_case sparse = all_pairs(nearest(600, 0, 256, SPARSE_ROWS, one, 0), unique);
        offer_cutoff(request, within_family(sparse));
        offer(request, all_pairs(nearest(530, 0, 70, VARIED_ROWS, other, 3), unique));
        offer(request, all_pairs(nearest(300, 0, 70, IDENTICAL_ROWS, other, 4), unique));
        offer(request, all_pairs(nearest(20, 0, 70, RANDOM_ROWS, one, 25), unique));
        offer(request, all_pairs(nearest(unique, 0, 70, RANDOM_ROWS, one, 2), unique));

        struct test_case every = all_pairs(nearest(600, 0, 64, RANDOM_ROWS, one, 0), unique);
        offer(request, with_results(within(every, unique ? 0 : 64, 1), AS_COUNTS));

        struct test_case changed = thinned(grown(sparse, 9, 31), 0.2);
        offer_cutoff(request, within_family(changed));
        offer(request, filtered(within_family(changed), unique ? ONLY_LISTED : EXCEPT_LISTED, 0.5));
        offer(request, filtered(within_family(changed), FOR_EACH_QUERY, 0.5));
        changed.search.rows.bits = 2048;
        offer(request, streamed(within_family(changed), LITTLE_MEMORY));
    }
    /* Enough rows for unique pairs to leave out half of the work. */
    struct test_case many = nearest(2600, 0, 64, RANDOM_ROWS, BITMILL_HAMMING, 0);
    offer(request, all_pairs(within(many, 21, 1), true));
    /* Few enough pairs to be found by position, and sorted. */
    offer(request, all_pairs(within(thinned(grown(many, 2, 40), 0.05), 17, 1), true));
    offer(request, all_pairs(within(many, 17, 1), false));

    struct test_case best = nearest(1100, 0, 70, VARIED_ROWS, BITMILL_TANIMOTO, 3);
    offer(request, earlier(best));
    offer(request, earlier(streamed(best, 4 * KIB)));
    best.search.rows.rows = 300;
    offer(request, with_results(all_pairs(filtered(best, ONLY_LISTED, 0.5), true), AS_LISTS));
    offer(request, with_results(all_pairs(thinned(best, 0.2), true), AS_COUNTS));
    struct test_case sparse = nearest(600, 0, 256, SPARSE_ROWS, BITMILL_HAMMING, 0);
    offer_cutoff(request, earlier(within_family(thinned(grown(sparse, 9, 31), 0.2))));
}

static void list_streaming(const struct case_request *request) {
    const struct test_case cases[] = {
        nearest(5000, 37, 1021, VARIED_ROWS, BITMILL_TANIMOTO, 10),
        nearest(5000, 2, 1024, SORTED_ROWS, BITMILL_HAMMING, 1500),
        nearest(5000, 3, 1024, IDENTICAL_ROWS, BITMILL_HAMMING, 10),
        all_pairs(nearest(600, 0, 2048, SPARSE_ROWS, BITMILL_TANIMOTO, 3), false),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        offer(request, streamed(cases[i], LITTLE_MEMORY));
    struct test_case cutoff = within_reach(nearest(5000, 9, 881, RANDOM_ROWS, BITMILL_HAMMING, 0));
    offer_cutoff(request, streamed(cutoff, LITTLE_MEMORY));
}

static void list_changes(const struct case_request *request) {
    struct test_case best = nearest(6000, 19, 200, RANDOM_ROWS, BITMILL_HAMMING, 10);
    struct test_case ties = nearest(2000, 5, 20, VARIED_ROWS, BITMILL_TANIMOTO, 0);
    struct test_case large = nearest(2400, 5, 1024, VARIED_ROWS, BITMILL_TANIMOTO, 10);
    offer_filters(request, best);
    offer_filters(request, with_results(within(ties, 0, 1), AS_COUNTS));
    offer_filters(request, streamed(large, LITTLE_MEMORY));
    offer_histories(request, best);
    offer_histories(request, within(ties, 7, 10));
    offer_histories(request, streamed(large, LITTLE_MEMORY));

    /* Where every row ties, the lowest numbers must win, whichever segment has them. */
    best.search.pattern = IDENTICAL_ROWS;
    offer(request, thinned(grown(best, 20, 290), 0.5));
}

static void list_quick_cases(const struct case_request *request) {
    struct test_case ties = nearest(40, 3, 20, VARIED_ROWS, BITMILL_TANIMOTO, 0);
    offer(request, nearest(40, 3, 70, VARIED_ROWS, BITMILL_HAMMING, 4));
    offer(request, within(ties, 7, 10));
    offer(request, with_results(thinned(within(ties, 1, 2), 0.1), AS_COUNTS));
}

void list_bit_cases(const struct case_request *request) {
    if (request->quick) {
        list_quick_cases(request);
        return;
    }
    list_edges(request);
    list_lengths(request);
    list_patterns(request);
    list_cutoffs(request);
    list_dice_and_tversky(request);
    list_all_pairs(request);
    list_streaming(request);
    list_changes(request);
    /* With persistent work-groups, each group must process a second and a third tile. */
    for (size_t turn = 0; request->gpu_units && turn < 2; turn++)
        offer(request, nearest(3 * ROW_TILE * request->gpu_units + 5, request->geometry.tile_m + 3,
                               288, RANDOM_ROWS, metric_for(turn), 10));
}
