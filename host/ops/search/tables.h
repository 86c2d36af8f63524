/* The tables of search's kernels, and the choice among their rows. */
#ifndef SEARCH_TABLES_H
#define SEARCH_TABLES_H

#include "plan.h"

extern const struct operation search_first_scan_helper, search_select_helper, search_direct_helper;

/* How the best rows are taken from a matrix of scores. Each way has kernels of its own. */
enum selection_way {
    SELECT_AT_ONCE,
    SELECT_IN_STEPS,
    SELECT_ROW_BY_ROW,
    SELECTION_WAY_COUNT
};

/* The problem of all of these tables. */
struct search_problem {
    const struct request *request;
    enum strategy strategy;
    enum metric_kernel kernel;
    size_t queries, k;
    bool counts;    /* sure hits are counted in registers */
    bool is_serial; /* the scan's groups are of one item */

    const struct program *scan; /* that a selection or a direct scan goes with */
    enum selection_way way;
};

/* In a self-test, the problem that its search is a miniature of. Otherwise NULL. */
const struct search_problem *original_problem(const struct job *job);

/* The variant that the caller named, or else the best for the strategy. If none of the strategy's
 * variants builds, it is one that scans in rounds. */
const struct program *choose_scan(struct job *job, const struct request *request,
                                  enum strategy strategy, size_t queries);

/* For a round without a threshold, in place of `scan`. */
const struct program *choose_first_scan(struct job *job, const struct request *request,
                                        const struct program *scan);

/* The kernels of cl/search/select.cl that go with `scan`, for hits of this kind. */
const struct program *choose_select(struct job *job, const struct request *request,
                                    const struct program *scan, enum metric_kernel kernel,
                                    size_t queries);

/* The same for a matrix, once the way is known. */
const struct program *choose_matrix_select(struct job *job, const struct request *request,
                                           const struct program *scan, enum selection_way way,
                                           size_t queries);

/* For scoring all vectors in fp32, in place of `scan`. */
const struct program *choose_direct_scan(struct job *job, const struct request *request,
                                         const struct program *scan, size_t queries);

#endif
