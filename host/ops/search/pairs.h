/* All-pairs searches in which a pair is not found under the row that lists it.
 *
 * Under a symmetric metric, each pair need be scored only once. But a segment's tiles are not in
 * order of row number, so a query cannot skip the lower rows by skipping tiles. A search *by
 * position* therefore takes the rows as queries in the order of the tiles, and each batch starts
 * its scan at its own first tile. It finds each pair once, under either of its rows.
 *
 * Unique pairs with a k are the other case: a pair that only its higher row has among the best k is
 * listed under the lower one.
 *
 * In both cases the pairs are stored as they are found, and are sorted into lists at the end. */
#ifndef SEARCH_PAIRS_H
#define SEARCH_PAIRS_H

#include "collect.h"

/* Whether the request's pairs can be found by position. */
bool can_search_by_position(const struct job *job, const struct request *request);

/* The same request by position, with the same receivers of results. */
struct request request_by_position(const struct request *request);

/* Set the first three fields, and start the rest out zero. */
struct pair_store {
    const struct request *request; /* the caller's */
    bitmill_error *error;
    size_t most_pairs; /* that are worth storing, or 0 for any number */

    struct stored_pair *pairs;
    size_t count, capacity;
    size_t queries;    /* whose pairs it has */
    bool has_given_up; /* the pairs are too many, and the search was ended early */
};

/* A request whose results go to the store. It is by position, unless the caller's has a k. */
struct request request_for_store(struct pair_store *store);

/* Gives the pairs to the caller, as the lists of its request. */
void write_stored_pairs(struct job *job, const struct pair_store *store,
                        struct result_handler *handler);

void pair_store_close(struct pair_store *store);

#endif
