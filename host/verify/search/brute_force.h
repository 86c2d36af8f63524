/* The search reference: score every row, and sort. It knows nothing of bounds or codes. */
#ifndef BRUTE_FORCE_H
#define BRUTE_FORCE_H

#include "reference.h"

/* What an index holds, in host memory. The arrays have an entry for each row, or are NULL. */
struct searched_rows {
    bitmill_index_args rows;  /* with `row_bytes` set */
    const uint64_t *numbers;  /* rising; without them, the rows are numbered from 0 */
    const bool *removed;      /* neither a hit nor, in all pairs, a query */
    const bool *filtered_out; /* no hit */
    bool filter_varies;       /* that is for this query alone, and other queries have their own */
};

/* One query's hits. With neither pointer, only their count is known. */
struct hit_list {
    size_t count;
    const bitmill_hit *hits;
    const bitmill_float_hit *float_hits;
};

/* `args` has its queries in host memory, and `query_bytes` set. A mismatch has the query as its
 * index. Where one-bit codes may miss hits, those found must be in order and have their true
 * scores, and the comparison counts them for the recall. */
void compare_search(const struct searched_rows *searched, const bitmill_search_args *args,
                    uint64_t query, struct hit_list list, struct comparison *comparison);

/* The arguments that give the matrix of a search's scores, without a place for the result. */
bitmill_scores_args scores_args_of(const bitmill_search_args *args);

/* Compares a query's line of that matrix, which has `columns` elements. */
void compare_score_line(const struct searched_rows *searched, const bitmill_search_args *args,
                        uint64_t query, const void *line, size_t columns,
                        struct comparison *comparison);

/* How many queries the comparison's budget allows. */
size_t affordable_queries(const struct searched_rows *searched,
                          const struct comparison *comparison);

/* The score of a query's last hit among vectors, or 0 if it has none. */
float last_float_score(const struct searched_rows *searched, const bitmill_search_args *args,
                       uint64_t query, struct comparison *comparison);

#endif
