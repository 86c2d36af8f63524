/* Which rows are hits: the metric with its weights, k, the cutoff and the candidates. */
#ifndef CRITERIA_H
#define CRITERIA_H

#include "feedback.h"
#include "settings.h"

static inline bool compares_vectors(bitmill_metric metric) {
    return metric >= BITMILL_COSINE;
}

/* Whether a lower score is better, so that the cutoff is a radius. */
static inline bool is_distance(bitmill_metric metric) {
    return metric == BITMILL_HAMMING || metric == BITMILL_L2;
}

/* The k of a search, or 0 for all hits within its cutoff. */
size_t most_hits(const struct criteria_settings *settings);

bool resolve_criteria(const struct criteria_settings *settings, struct scoring usual,
                      struct criteria *criteria, struct feedback *feedback);

#endif
