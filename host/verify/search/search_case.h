/* A test case of search: an index, its history of adds and removals, and the search to run. */
#ifndef SEARCH_CASE_H
#define SEARCH_CASE_H

#include "population.h"

#include <bitmill/search.h>

/* The user's own rows and queries, without padding, in place of generated ones. */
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
    bool rows_in_buffer; /* create the index from a buffer, not from host memory */

    struct history {
        size_t adds, rows_per_add; /* the adds supply the last rows */
        double removed;            /* the fraction of rows removed, between adds and after */
        bool oldest_removed;       /* remove the first rows (whole tiles), not random ones */
    } history;

    struct {
        enum filter_kind {
            NO_FILTER,
            ONLY_LISTED,
            EXCEPT_LISTED,
            FOR_EACH_QUERY /* several masks, which the queries take in turn */
        } kind;
        double fraction; /* the fraction of rows that the filter allows */
    } filter;

    /* For vectors, in place of `args.float_cutoff`. */
    struct {
        bool is_set;
        float score;
        size_t rank; /* if not 0, the score is that of the first query's hit of this rank */
    } float_cutoff;

    bool uses_heads;     /* force heads, which the planner skips for small searches */
    double least_recall; /* with codes of one bit */

    enum result_form {
        AS_ARRAY,
        AS_LISTS,
        AS_COUNTS
    } result_form;

    /* A step other than the search is verified by searching the index that it creates. */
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
