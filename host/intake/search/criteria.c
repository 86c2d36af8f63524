#include "criteria.h"

#include "cutoffs.h"
#include "face.h"
#include "values.h"

static const bitmill_metric metrics[] = {BITMILL_HAMMING, BITMILL_TANIMOTO, BITMILL_DICE,
                                         BITMILL_TVERSKY, BITMILL_COSINE,   BITMILL_DOT,
                                         BITMILL_L2};

bitmill_metric metric_option(const struct options *options, bitmill_metric fallback) {
    const char *names[COUNT_OF(metrics) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        names[i] = bitmill_metric_name(metrics[i]);
    int choice = choice_option(options, OPTION_METRIC, names, -1);
    return choice < 0 ? fallback : metrics[choice];
}

static bool has_cutoff(const struct options *options) {
    return is_set(options, OPTION_RADIUS) || is_set(options, OPTION_THRESHOLD);
}

size_t k_option(const struct options *options) {
    return integer_option(options, OPTION_K, 1, INT64_MAX, has_cutoff(options) ? 0 : 10);
}

size_t code_bits_option(const struct options *options) {
    int choice = choice_option(options, OPTION_CODE_BITS, (const char *[]){"8", "1", NULL}, -1);
    return choice < 0 ? 0 : (size_t[]){8, 1}[choice];
}

/* Rows of bits serve every metric of bits, so the kind of cutoff can choose among those. */
static bitmill_metric implied_metric(const struct options *options, bitmill_metric usual) {
    if (compares_vectors(usual))
        return usual;
    if (is_set(options, OPTION_RADIUS))
        return BITMILL_HAMMING;
    return is_set(options, OPTION_THRESHOLD) && is_distance(usual) ? BITMILL_TANIMOTO : usual;
}

static void check_kind_of_cutoff(const struct options *options, bitmill_metric metric) {
    const char *radius = options->values[OPTION_RADIUS];
    const char *threshold = options->values[OPTION_THRESHOLD];
    const char *name = bitmill_metric_name(metric);
    bool vectors = compares_vectors(metric);
    if (radius && threshold)
        quit(EXIT_USAGE,
             "--radius %s is for distances and --threshold %s for similarities; give one", radius,
             threshold);
    if (radius && !is_distance(metric))
        quit(EXIT_USAGE, "--radius %s is %s distance; the metric %s takes --threshold", radius,
             vectors ? "an l2" : "a Hamming", name);
    if (threshold && is_distance(metric))
        quit(EXIT_USAGE, "--threshold %s is a %s similarity; the metric %s takes --radius",
             threshold, vectors ? "cosine or dot" : "Tanimoto", name);
    if (!radius && !threshold) {
        forbid_option(options, OPTION_COUNT, "needs a cutoff: --radius or --threshold");
        forbid_option(options, OPTION_EXCLUSIVE, "needs a cutoff: --radius or --threshold");
    }
}

static void read_cutoff(const struct options *options, bitmill_search_args *args) {
    static _Thread_local float float_cutoff;
    check_kind_of_cutoff(options, args->metric);
    if (!has_cutoff(options))
        return;
    args->exclusive = is_set(options, OPTION_EXCLUSIVE);
    if (compares_vectors(args->metric)) {
        float_cutoff = float_cutoff_option(options, args->metric);
        args->float_cutoff = &float_cutoff;
    } else if (args->metric == BITMILL_HAMMING) {
        uint32_t radius = (uint32_t)integer_option(options, OPTION_RADIUS, 0, UINT32_MAX, 0);
        args->cutoff = (bitmill_score){radius, 1};
    } else {
        args->cutoff = threshold_option(options, args->metric);
    }
}

static void read_weights(const struct options *options, bitmill_search_args *args) {
    if (args->metric != BITMILL_TVERSKY) {
        forbid_option(options, OPTION_ALPHA, "is for --metric tversky");
        forbid_option(options, OPTION_BETA, "is for --metric tversky");
        return;
    }
    if (!is_set(options, OPTION_ALPHA) || !is_set(options, OPTION_BETA))
        quit(EXIT_USAGE,
             "the metric tversky needs --alpha and --beta: the weights of the bits that "
             "only the query has, and that only the row has");
    args->alpha_thousandths = thousandths_option(options, OPTION_ALPHA);
    args->beta_thousandths = thousandths_option(options, OPTION_BETA);
    if (args->alpha_thousandths != args->beta_thousandths)
        forbid_option(options, OPTION_UNIQUE_PAIRS,
                      "needs a symmetric metric, and tversky is one only if --alpha equals --beta");
}

bitmill_search_args read_criteria(const struct options *options, bitmill_metric usual) {
    bitmill_search_args args = {.struct_size = sizeof args,
                                .metric = metric_option(options, implied_metric(options, usual)),
                                .k = k_option(options),
                                .candidates =
                                    integer_option(options, OPTION_CANDIDATES, 1, INT64_MAX, 0)};
    if (args.candidates && args.candidates < args.k)
        quit(EXIT_USAGE, "--candidates is %zu; it must be at least -k, which is %zu",
             args.candidates, args.k);
    read_cutoff(options, &args);
    read_weights(options, &args);
    return args;
}
