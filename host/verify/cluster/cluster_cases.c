/* The test cases of clustering and picking. Their logic runs on the host, so most variants of
 * search get only a few cases. The portable variant, which every device has, gets all of them. */
#include "search/case_makers.h"

#include <string.h>

static struct test_case rows_of(size_t rows, size_t length, enum row_pattern pattern,
                                bitmill_metric metric) {
    struct test_case test = all_pairs(nearest(rows, 0, length, pattern, metric, 0), false);
    return (struct test_case){.on_host = true,
                              .cluster.search = with_results(test, AS_COUNTS).search};
}

static bool gets_all_cases(const struct case_request *request) {
    return !request->quick && !strcmp(request->variant->name, "portable");
}

static void offer_methods(const struct case_request *request, struct test_case test) {
    for (bitmill_cluster_method method = 0; bitmill_cluster_method_name(method); method++) {
        test.cluster.clustering.method = method;
        offer(request, test);
    }
    test.cluster.clustering.method = BITMILL_CLUSTER_BUTINA;
    test.cluster.clustering.reorder = true;
    offer(request, test);
}

void list_cluster_cases(const struct case_request *request) {
    offer_methods(
        request,
        within(rows_of(request->quick ? 90 : 700, 16, RANDOM_ROWS, BITMILL_HAMMING), 3, 1));
    if (!gets_all_cases(request))
        return;
    struct test_case fingerprints = within(rows_of(900, 512, SPARSE_ROWS, BITMILL_TANIMOTO), 7, 10);
    struct test_case hashes = rows_of(1500, 12, RANDOM_ROWS, BITMILL_HAMMING);

    for (size_t rows = 0; rows <= 2; rows++)
        offer_methods(request, within(rows_of(rows, 8, IDENTICAL_ROWS, BITMILL_HAMMING), 0, 1));
    offer_methods(request, fingerprints);
    offer_methods(request, thinned(grown(fingerprints, 3, 100), 0.3));
    offer_methods(request, streamed(fingerprints, 32 * KIB));
    offer_methods(request, thinned(fingerprints, 1));
    offer_methods(request, exclusive(within(rows_of(600, 14, VARIED_ROWS, BITMILL_DICE), 2, 3)));
    offer_methods(request,
                  tversky(within(rows_of(600, 24, VARIED_ROWS, BITMILL_TVERSKY), 9, 10), 250, 250));

    /* The radius goes from few neighbours, through too many to store, to all rows. Most neighbour
     * counts tie. */
    for (uint32_t radius = 0; radius <= 12; radius += radius < 4 ? 1 : 4)
        offer_methods(request, within(hashes, radius, 1));
    offer_methods(request, thinned(within(hashes, 3, 1), 0.4));
    offer_methods(request, within(rows_of(3000, 64, DUPLICATE_ROWS, BITMILL_HAMMING), 0, 1));
    offer_methods(request, within(rows_of(2000, 1024, SORTED_ROWS, BITMILL_HAMMING), 150, 1));

    struct test_case embeddings =
        within_float(rows_of(600, 48, CLUSTERED_ROWS, BITMILL_COSINE), 0.87F);
    offer_methods(request, thinned(grown(embeddings, 2, 100), 0.1));
    offer_methods(request, within_float(rows_of(300, 5, ZERO_ROWS, BITMILL_COSINE), 0.6F));
    offer_methods(
        request,
        within_float(made_of(rows_of(500, 4, WHOLE_ROWS, BITMILL_L2), BITMILL_ELEMENT_INT8, 0), 2));
    offer_methods(request, exclusive(within_float(rows_of(300, 6, WHOLE_ROWS, BITMILL_DOT), 8)));
}

static void offer_picks(const struct case_request *request, struct test_case test, size_t count,
                        size_t first_count) {
    test.cluster.picking = (bitmill_pick_args){.count = count, .first_count = first_count};
    offer(request, test);
}

void list_pick_cases(const struct case_request *request) {
    offer_picks(request, rows_of(request->quick ? 90 : 700, 16, RANDOM_ROWS, BITMILL_HAMMING), 20,
                2);
    if (!gets_all_cases(request))
        return;
    struct test_case fingerprints = rows_of(3000, 512, SPARSE_ROWS, BITMILL_TANIMOTO);

    for (size_t rows = 0; rows <= 2; rows++)
        offer_picks(request, rows_of(rows, 8, RANDOM_ROWS, BITMILL_HAMMING), rows, 0);
    offer_picks(request, fingerprints, 500, 0);
    offer_picks(request, fingerprints, 400, 300);
    offer_picks(request, within(rows_of(700, 16, RANDOM_ROWS, BITMILL_HAMMING), 3, 1), 700, 2);
    offer_picks(request, exclusive(within_float(rows_of(300, 4, WHOLE_ROWS, BITMILL_L2), 3)), 300,
                0);
    offer_picks(request, thinned(grown(fingerprints, 3, 100), 0.3), 100, 3);
    offer_picks(request, streamed(without_oldest(fingerprints, 0.1), 64 * KIB), 40, 0);
    offer_picks(request, rows_of(2500, 10, RANDOM_ROWS, BITMILL_HAMMING), 2500, 0);
    offer_picks(request, rows_of(300, 64, IDENTICAL_ROWS, BITMILL_TANIMOTO), 300, 1);
    offer_picks(request, rows_of(600, 14, VARIED_ROWS, BITMILL_DICE), 200, 1);
    offer_picks(request, tversky(rows_of(600, 24, VARIED_ROWS, BITMILL_TVERSKY), 250, 250), 100, 1);

    offer_picks(request, thinned(rows_of(1200, 48, CLUSTERED_ROWS, BITMILL_COSINE), 0.1), 150, 2);
    offer_picks(request, rows_of(300, 2, WHOLE_ROWS, BITMILL_COSINE), 40, 0);
    offer_picks(request,
                made_of(rows_of(500, 4, WHOLE_ROWS, BITMILL_L2), BITMILL_ELEMENT_FLOAT16, 0), 500,
                0);
    offer_picks(request, rows_of(500, 20, VARIED_ROWS, BITMILL_DOT), 60, 1);
}
