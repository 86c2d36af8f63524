/* The cases that `bench` times for scores, cluster, pick and kmeans. Each takes its rows from a
 * case of search. */
#include "bench_cases.h"

#include "cluster/grouping.h"
#include "cluster/kmeans.h"
#include "console.h"
#include "input_options.h"

static void default_to(struct options *options, enum option_id id, const char *value) {
    if (!is_set(options, id))
        options->values[id] = value;
}

/* Returns the options of search that also apply here. If the command line names no operation, they
 * apply only to search, and the defaults are returned. */
static struct options row_options(const struct options *options, bool has_cutoff) {
    static const enum option_id of_rows[] = {OPTION_METRIC, OPTION_ALPHA,   OPTION_BETA,
                                             OPTION_DATA,   OPTION_ELEMENT, OPTION_REMOVED,
                                             OPTION_ARRAY,  NO_OPTION};
    static const enum option_id of_cutoff[] = {OPTION_THRESHOLD, OPTION_RADIUS, OPTION_EXCLUSIVE,
                                               NO_OPTION};
    struct options own = {.values[OPTION_ALL_PAIRS] = "",
                          .given = options->given,
                          .given_count = options->given_count};
    for (enum option_id id = NO_OPTION + 1; options->operand_count > 0 && id < OPTION_END; id++)
        if (is_among(id, of_rows) || (has_cutoff && is_among(id, of_cutoff)))
            own.values[id] = options->values[id];

    default_to(&own, OPTION_METRIC, is_set(&own, OPTION_RADIUS) ? "hamming" : "tanimoto");
    bitmill_metric metric = metric_option(&own, BITMILL_TANIMOTO);
    default_to(&own, OPTION_DATA, compares_vectors(metric) ? "clustered" : "sparse");
    if (!has_cutoff || is_set(&own, OPTION_RADIUS) || is_set(&own, OPTION_THRESHOLD))
        return own;
    if (is_distance(metric) || metric == BITMILL_DOT)
        quit(EXIT_USAGE, "cluster by %s needs a --%s", bitmill_metric_name(metric),
             is_distance(metric) ? "radius" : "threshold");
    own.values[OPTION_THRESHOLD] = metric == BITMILL_COSINE ? "0.8" : "0.7";
    return own;
}

struct test_case scores_case(const struct options *options, const size_t *shape,
                             struct scale scale) {
    struct options own = row_options(options, false);
    bool has_shape = shape && options->operand_count > 0;
    size_t rows = scale.quick ? 1000 : 5000;
    size_t length = compares_vectors(metric_option(&own, BITMILL_TANIMOTO)) ? 384 : 2048;
    size_t usual[] = {rows, rows, length};
    if (has_shape && !is_data_path(own.values[OPTION_DATA]))
        own.values[OPTION_ALL_PAIRS] = NULL;
    else if (!has_shape)
        shape = is_data_path(own.values[OPTION_DATA]) ? NULL : usual;
    struct test_case test = search_case(&own, shape, scale);
    test.search.args.k = 0;
    test.search.result_form = AS_COUNTS;
    return test;
}

static struct test_case rows_case(const struct options *options, const size_t *shape,
                                  struct scale scale, const char *operation, bool has_cutoff) {
    struct options own = row_options(options, has_cutoff);
    bool vectors = compares_vectors(metric_option(&own, BITMILL_TANIMOTO));
    size_t rows = (scale.on_gpu ? 1000000 : 20000) / (scale.quick ? 4 : 1);
    size_t length = vectors ? 384 : 2048;
    bool has_shape = shape && options->operand_count > 0;
    if (has_shape) {
        rows = shape[0];
        length = shape[1];
    } else {
        rows = smaller(rows, scale.stream_bytes / (vectors ? length * sizeof(float) : length / 8));
    }
    bool takes_whole_file = !has_shape && is_data_path(own.values[OPTION_DATA]);
    struct search_case search =
        search_case(&own, takes_whole_file ? NULL : (size_t[]){rows, rows, length}, scale).search;
    require_symmetry(&own, &search.args, operation);
    search.args.k = 0;
    search.result_form = AS_COUNTS;
    return (struct test_case){.on_host = true, .cluster.search = search};
}

struct test_case cluster_case(const struct options *options, const size_t *shape,
                              struct scale scale) {
    return rows_case(options, shape, scale, "cluster", true);
}

/* Yields the requested method, or else every method in turn. */
bool vary_cluster(const struct options *options, size_t turn, struct test_case *test) {
    static const bitmill_cluster_args all[] = {{.method = BITMILL_CLUSTER_BUTINA},
                                               {.method = BITMILL_CLUSTER_BUTINA, .reorder = true},
                                               {.method = BITMILL_CLUSTER_LEADER},
                                               {.method = BITMILL_CLUSTER_COMPONENTS}};
    bool takes_all = !is_set(options, OPTION_METHOD) && !is_set(options, OPTION_REORDER) &&
                     options->operand_count > 0;
    if (turn >= (takes_all ? COUNT_OF(all) : 1))
        return false;
    test->cluster.clustering = takes_all ? all[turn] : read_method(options, "bench");
    return true;
}

struct test_case pick_case(const struct options *options, const size_t *shape, struct scale scale) {
    struct test_case test = rows_case(options, shape, scale, "pick", false);
    size_t rows = test.cluster.search.rows.rows;
    size_t count = integer_option(options, OPTION_PICKS, 1, INT64_MAX, divide_up(rows, 100));
    /* Options are first validated with a zero scale, for which the default shape has no rows. */
    if (count > rows && rows > 0)
        quit(EXIT_USAGE, "-n is %zu, but there are only %zu rows to pick from", count, rows);
    test.cluster.picking.count = count;
    return test;
}

/* A shape is ROWSxKxLENGTH. If no operation is named, the options apply only to search. */
struct test_case kmeans_case(const struct options *options, const size_t *shape,
                             struct scale scale) {
    struct options own = *options;
    bool is_named = options->operand_count > 0;
    if (!is_named)
        own = (struct options){.operand_count = 1};
    default_to(&own, OPTION_METRIC, "l2");
    bitmill_metric metric = metric_option(&own, BITMILL_L2);
    if (metric != BITMILL_L2 && metric != BITMILL_COSINE)
        quit(EXIT_USAGE, "--metric is %s; kmeans needs l2 or cosine", bitmill_metric_name(metric));
    bool has_shape = shape && is_named;
    struct search_case search =
        rows_case(&own, has_shape ? (size_t[]){shape[0], shape[2]} : NULL, scale, "kmeans", false)
            .search;
    size_t rows = search.rows.rows;
    size_t k = has_shape ? shape[1] : smaller(divide_up(rows, 100), 1024);
    if (k > rows || (has_shape && k == 0))
        quit(EXIT_USAGE,
             "--shape has %zu clusters for %zu rows; there must be at least 1, and at most one per "
             "row",
             k, rows);
    size_t iterations = integer_option(options, OPTION_ITERATIONS, 0, INT32_MAX,
                                       scale.quick ? 4 : DEFAULT_ITERATIONS);
    return (struct test_case){.on_host = true,
                              .kmeans = {search, .args = {.k = k, .iterations = iterations}}};
}
