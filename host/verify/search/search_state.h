/* The state of a running case of search, and the functions that the suite's files share. */
#ifndef SEARCH_STATE_H
#define SEARCH_STATE_H

#include "brute_force.h"
#include "suite.h"

#define FILTERS_IN_TURN 7

struct search_state {
    uint8_t *rows;      /* unless they are given */
    bool *removed;      /* for each row, or NULL */
    bool *filtered_out; /* for each filter and row, or NULL */
    struct searched_rows searched;

    bitmill_index *index;
    size_t filter_count;
    bitmill_filter *filters[FILTERS_IN_TURN];
    const bitmill_filter **query_filters;
    double index_seconds;

    FILE *file;          /* from which a timed step reads */
    void *mapping;       /* of that file, while `made` may stream from it */
    bitmill_index *made; /* by the last timed step */
    bool has_run;

    /* The results, including the callback's lists from the verified run. */
    uint64_t *counts;
    char *hits; /* of either kind: queries x k, or the lists end to end */
    struct kept_list {
        size_t start, count;
    } * lists;
    size_t list_total, capacity;
    uint64_t next_query;
    bool out_of_order, out_of_memory;
};

/* suite_search.c: parts of a case's label. */

void describe_criteria(const struct search_case *test, FILE *label);
void describe_history(const struct search_case *test, FILE *label);

/* The search suite's `annotate` and `release`, for the suites whose cases start with a search. */
struct outcome;
void annotate_search(const struct trial *trial, struct outcome *outcome);
void release_search(struct trial *trial);

/* history.c. These functions, and those below, record a failure in the trial. */

/* Creates the index, then adds and removes rows. It leaves out an add that is to be timed. */
void build_index(struct trial *trial, struct search_case *test);

/* Makes the case's filters, if it has any, for `index`. */
void build_filters(struct trial *trial, struct search_case *test, const bitmill_index *index);

/* Performs one add, starting at row `first`, and returns the new index. */
bitmill_index *add_rows(struct trial *trial, const struct search_case *test,
                        const bitmill_index *index, size_t first);

/* steps.c */

void prepare_step(struct trial *trial, struct search_case *test);

/* Runs the timed step, which replaces `made`, and returns its time in seconds. */
double take_step(struct trial *trial, struct search_case *test);

void release_step(struct search_case *test);

/* results.c */

/* Points the arguments at memory, or at a callback, for the case's result form. */
void add_results(struct trial *trial, struct search_case *test);

void compare_results(const struct search_case *test, struct comparison *comparison);

#endif
