/* The options that say which rows are hits. */
#ifndef CRITERIA_H
#define CRITERIA_H

#include "options.h"

#include <bitmill/search.h>

static inline bool compares_vectors(bitmill_metric metric) {
    return metric >= BITMILL_COSINE;
}

/* Whether lower is better, so that the cutoff is --radius. */
static inline bool is_distance(bitmill_metric metric) {
    return metric == BITMILL_HAMMING || metric == BITMILL_L2;
}

bitmill_metric metric_option(const struct options *options, bitmill_metric fallback);

/* 0 for no limit. */
size_t k_option(const struct options *options);

/* 8, 1, or 0 if it is not set. */
size_t code_bits_option(const struct options *options);

/* The metric with its weights, k, the cutoff and the candidates. `usual` is the metric where no
 * option implies one. A float cutoff lasts until the thread's next call. */
bitmill_search_args read_criteria(const struct options *options, bitmill_metric usual);

#endif
