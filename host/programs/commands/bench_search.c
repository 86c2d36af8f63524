/* What `bench` times for search. */
#include "bench_cases.h"

#include "console.h"
#include "search/criteria.h"

struct test_case search_case(const struct options *options, const size_t *shape,
                             struct scale scale) {
    size_t usual[] = {(scale.on_gpu ? 4 * MIB : MIB) / (scale.quick ? 4 : 1),
                      scale.on_gpu ? 1024 : scale.matrix_side / 8, 1024};
    usual[0] = smaller(usual[0], scale.stream_bytes / (usual[2] / 8));
    shape = shape ? shape : usual;
    if (shape[2] > BITMILL_MAX_SEARCH_BITS)
        quit(EXIT_USAGE, "--shape has rows of %zu bits; search takes at most %d", shape[2],
             BITMILL_MAX_SEARCH_BITS);
    struct search_case test = {.rows = {.rows = shape[0], .bits = shape[2], .may_stream = true},
                               .args = read_criteria(options, BITMILL_HAMMING),
                               .pattern = (enum row_pattern)choice_option(
                                   options, OPTION_DATA, row_pattern_names, RANDOM_ROWS)};
    test.args.unique_pairs = is_set(options, OPTION_UNIQUE_PAIRS);
    test.args.all_pairs = test.args.unique_pairs || is_set(options, OPTION_ALL_PAIRS);
    test.args.query_count = test.args.all_pairs ? 0 : shape[1];
    test.delivery = is_set(options, OPTION_COUNT) ? AS_COUNTS : test.args.k ? AS_ARRAY : AS_LISTS;
    return (struct test_case){.on_host = true, .search = test};
}

bool is_thin_search(const struct test_case *test) {
    return !test->search.args.all_pairs && test->search.args.query_count <= THIN_ROWS;
}
