/* Choosing the programs of a pass. */
#ifndef SEARCH_SCANS_H
#define SEARCH_SCANS_H

#include "request.h"

const struct program *choose_scan(const struct request *request, size_t queries);

/* For a round without a limit, in place of `scan`. */
const struct program *choose_first_scan(const struct request *request, const struct program *scan);

/* The kernels of cl/search/select.cl that go with `scan`, for hits of this kind. */
const struct program *choose_select(const struct request *request, const struct program *scan,
                                    enum metric_kernel kernel, size_t queries);

/* For scoring all vectors in fp32, in place of `scan`. */
const struct program *choose_direct_scan(const struct request *request, const struct program *scan,
                                         size_t queries);

/* The kernels of cl/search/vectors/rescore.cl. */
const struct program *choose_rescorer(const struct request *request, const struct program *scan);

#endif
