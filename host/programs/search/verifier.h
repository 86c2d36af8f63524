/* --verify for a search: compares as many queries with the reference as its budget allows. */
#ifndef VERIFIER_H
#define VERIFIER_H

#include "search/brute_force.h"
#include "selection.h"

struct verifier {
    struct runner *runner;
    const bitmill_search_args *args;
    const struct selection *selection;
    struct searched_rows searched;
    size_t query_count, next_query, compared;

    /* Storage for the arrays in `searched` that the database does not already hold. */
    uint8_t *rows;
    uint64_t *numbers;
    bool *filtered_out;
};

/* Without --verify, these functions do nothing. */
void verifier_begin(struct verifier *verifier, struct runner *runner,
                    const struct collection *database, const struct selection *selection,
                    const bitmill_search_args *args);

/* Queries come in order. A wrong result ends the program. */
void verify_query(struct verifier *verifier, uint64_t query, struct hit_list list);
void verify_scores(struct verifier *verifier, uint64_t query, const void *scores, size_t columns);

/* Prints the recall if the search can miss hits, and frees the storage. */
void verifier_end(struct verifier *verifier);

#endif
