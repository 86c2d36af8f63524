/* The reference for search, which scores every row and sorts. It uses no bounds or codes. */
#ifndef BRUTE_FORCE_H
#define BRUTE_FORCE_H

#include "reference.h"

/* What an index holds, in host memory. The arrays have an entry for each row, or are NULL. */
struct searched_rows {
    bitmill_index_args rows;  /* with `row_bytes` set */
    const uint64_t *numbers;  /* ascending row numbers; if NULL, the rows are numbered from 0 */
    const bool *removed;      /* neither a hit nor, in all pairs, a query */
    const bool *filtered_out; /* cannot be a hit */
    bool filter_varies;       /* filtered_out applies only to this query */
};

/* One query's hits. With neither pointer, only their count is known. */
struct hit_list {
    size_t count;
    const bitmill_hit *hits;
    const bitmill_float_hit *float_hits;
};

/* `args` must have its queries in host memory, and `query_bytes` set. A mismatch's index is the
 * query. With one-bit codes, which can miss hits, the hits found must be in order and have exact
 * scores, and they are counted for the recall. */
void compare_search(const struct searched_rows *searched, const bitmill_search_args *args,
                    uint64_t query, struct hit_list list, struct comparison *comparison);

/* Returns the bitmill_scores arguments that match a search, with no output set. */
bitmill_scores_args scores_args_of(const bitmill_search_args *args);

/* Compares one query's row of the score matrix, which has `columns` elements. */
void compare_score_line(const struct searched_rows *searched, const bitmill_search_args *args,
                        uint64_t query, const void *line, size_t columns,
                        struct comparison *comparison);

/* How many queries the comparison's budget allows. */
size_t queries_within_budget(const struct searched_rows *searched,
                             const struct comparison *comparison);

/* The score of a query's last hit among vectors, or 0 if it has none. */
float last_float_score(const struct searched_rows *searched, const bitmill_search_args *args,
                       uint64_t query, struct comparison *comparison);

#endif
