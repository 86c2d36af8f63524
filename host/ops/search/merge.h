/* Merging sorted lists of hits. Scores are exact and ties go to the lower row, so the result does
 * not depend on how the rows were divided among the lists. */
#ifndef SEARCH_MERGE_H
#define SEARCH_MERGE_H

#include "metrics/metric.h"

struct hit_run {
    const any_hit *hits;
    size_t count;
};

/* Writes the best `most` hits of all the runs, in order, and returns how many that was. It uses the
 * runs up, and shuffles them. */
size_t merge_hits(const struct metric *metric, struct hit_run *runs, size_t run_count, size_t most,
                  any_hit *to);

#endif
