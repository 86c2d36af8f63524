/* The first centres of k-means, drawn from the rows. They depend only on the live rows, their order
 * and the seed. Each function refuses a k above the number of distinct rows. Under cosine, rows are
 * told apart as unit vectors, and rows of zeros are never drawn. */
#ifndef KMEANS_STARTS_H
#define KMEANS_STARTS_H

#include "lloyd.h"

void start_from_sample(struct lloyd *lloyd, uint64_t seed);
void start_by_plus_plus(struct lloyd *lloyd, uint64_t seed);

/* Fails the job if there are fewer than k distinct rows. Sets no centres. */
bool require_distinct_rows(struct lloyd *lloyd);

/* Fails the job because fp32 scores cannot tell k of the rows apart, although k are distinct.
 * Returns false. */
bool refuse_close_rows(const struct lloyd *lloyd);

#endif
