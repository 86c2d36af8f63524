/* A case of search: an index, how it came to be, and what is asked of it. */
#ifndef SEARCH_CASE_H
#define SEARCH_CASE_H

#include "population.h"

#include <bitmill/search.h>

/* Rows of the user's own, side by side, in place of generated ones. */
struct given_rows {
    const char *name;
    const void *rows, *queries;
};

struct search_case {
    bitmill_index_args rows; /* `rows` counts those that are added and removed too */
    bitmill_search_args args;
    enum row_pattern pattern;
    struct given_rows given;
    size_t padding;      /* elements after each row and query */
    bool rows_in_buffer; /* from which the index is made, and not from host memory */

    struct history {
        size_t adds, rows_per_add; /* which bring the last rows */
        double removed;            /* this share of the rows goes, between the adds and after */
        bool oldest_removed;       /* the first rows, so that whole tiles go; else any */
    } history;

    struct {
        enum filter_kind {
            NO_FILTER,
            ONLY_LISTED,
            EXCEPT_LISTED,
            FOR_EACH_QUERY /* several masks, which the queries take in turn */
        } kind;
        double share; /* of the rows, which it lets through */
    } filter;

    /* For vectors, in place of `args.float_cutoff`. */
    struct {
        bool is_set;
        float score;
        size_t rank; /* if not 0, the score is that of the first query's hit of this rank */
    } float_cutoff;

    bool uses_heads;     /* which no search as small as a case would pay for */
    double least_recall; /* with codes of one bit */

    enum delivery {
        AS_ARRAY,
        AS_LISTS,
        AS_COUNTS
    } delivery;

    /* Any other step than the search is verified by searching the index that it makes. */
    enum timed_step {
        TIME_SEARCH,
        TIME_CREATE, /* from a freshly mapped file in the system's cache */
        TIME_LOAD,   /* likewise, from an index file */
        TIME_ADD,    /* the last of the history's adds */
    } step;

    struct search_state *state;
};

/* In the order of `enum timed_step`, ending in NULL. */
extern const char *const timed_step_names[];

static inline size_t queries_of(const struct search_case *test) {
    return test->args.all_pairs ? test->rows.rows : test->args.query_count;
}

#endif
