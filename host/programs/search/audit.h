/* --verify for a search: compares as many queries with the reference as its budget allows. */
#ifndef AUDIT_H
#define AUDIT_H

#include "search/brute_force.h"
#include "selection.h"

struct audit {
    struct runner *runner;
    const bitmill_search_args *args;
    const struct selection *selection;
    struct searched_rows searched;
    size_t query_count, next_query, compared;

    /* What `searched` points to, where the database does not have it. */
    uint8_t *rows;
    uint64_t *numbers;
    bool *filtered_out;
};

/* Without --verify, none of these does anything. */
void audit_begin(struct audit *audit, struct runner *runner, const struct collection *database,
                 const struct selection *selection, const bitmill_search_args *args);

/* Queries come in order. A wrong result ends the program. */
void audit_query(struct audit *audit, uint64_t query, struct hit_list list);
void audit_scores(struct audit *audit, uint64_t query, const void *scores, size_t columns);

/* Prints the recall, where hits may be missed. */
void audit_end(struct audit *audit);

#endif
