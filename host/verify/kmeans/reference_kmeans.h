/* The reference of k-means, which follows docs/clustering.md one row and one bit at a time. */
#ifndef REFERENCE_KMEANS_H
#define REFERENCE_KMEANS_H

#include "search/brute_force.h"

/* `args` must have all four outputs, and no tolerance. The reference takes random initial centres
 * from the library, checks that they are distinct rows, and then repeats every iteration. If that
 * would exceed the comparison's budget, it checks a sample of the labels against the returned
 * centres. A mismatch's index is a row number, or an element of the centres. */
void compare_kmeans(bitmill_context *context, const struct searched_rows *searched,
                    const bitmill_kmeans_args *args, struct comparison *comparison);

#endif
