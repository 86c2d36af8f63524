/* The tables of search's kernels, and the choice among their rows. */
#ifndef SEARCH_TABLES_H
#define SEARCH_TABLES_H

#include "request.h"

/* For index/, and for encoding queries. */
extern const struct operation search_rows_helper, search_sort_helper, search_encode_helper;

const struct program *choose_scan(struct job *job, const struct request *request, size_t queries);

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

/* The kernels of cl/search/vectors/rerank.cl. */
const struct program *choose_reranker(struct job *job, const struct request *request,
                                      const struct program *scan);

#endif
