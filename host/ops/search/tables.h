/* The tables of search's kernels, and the choice among their rows. */
#ifndef SEARCH_TABLES_H
#define SEARCH_TABLES_H

#include "plan.h"

/* The variant that the caller named, or else the best for the strategy. If none of the strategy's
 * variants builds, it is one that scans in rounds. */
const struct program *choose_scan(struct job *job, const struct request *request,
                                  enum strategy strategy, size_t queries);

/* For a round without a threshold, in place of `scan`. */
const struct program *choose_first_scan(struct job *job, const struct request *request,
                                        const struct program *scan);

/* The kernels of cl/search/select.cl that go with `scan`, for hits of this kind. */
const struct program *choose_select(struct job *job, const struct request *request,
                                    const struct program *scan, enum metric_kernel kernel,
                                    size_t queries);

/* For scoring all vectors in fp32, in place of `scan`. */
const struct program *choose_direct_scan(struct job *job, const struct request *request,
                                         const struct program *scan, size_t queries);

#endif
