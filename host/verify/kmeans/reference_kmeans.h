/* The reference of k-means, which follows docs/clustering.md one row and one bit at a time. */
#ifndef REFERENCE_KMEANS_H
#define REFERENCE_KMEANS_H

#include "search/brute_force.h"

/* `args` has all four results, and no tolerance. The reference takes a drawn start from the
 * library, and checks that it is made of distinct rows. It then repeats every turn. Where the
 * comparison's budget does not reach that far, it checks a sample of the labels against the centres
 * that were returned. A mismatch has the row, or the element of the centres, as its index. */
void compare_kmeans(bitmill_context *context, const struct searched_rows *searched,
                    const bitmill_kmeans_args *args, struct comparison *comparison);

#endif
