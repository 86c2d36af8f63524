/* True scores on the host: for vectors that are not on the device, and for those that a device
 * would get wrong by flushing subnormals. cl/search/vectors/score.cl gives the same bits. */
#ifndef SEARCH_VECTORS_SCORE_H
#define SEARCH_VECTORS_SCORE_H

#include "elements.h"

/* Floats as unsigned words in the same order, as in cl/search/vectors/key.cl. */
uint32_t key_of_float(float value);

/* The key of a score, for which higher is better. */
uint32_t score_key(const struct host_vectors *queries, size_t query, struct scale query_scale,
                   const struct host_vectors *rows, size_t row);

#endif
