/* Scores pairs of rows for the references of clustering and picking. A row is identified by its
 * position among the live rows. */
#ifndef CLUSTER_PAIRS_H
#define CLUSTER_PAIRS_H

#include "search/brute_force.h"

/* A score of bits or of vectors. The field that does not apply is zero. */
struct pair_score {
    bitmill_score fraction;
    float value;
};

struct live_rows {
    const bitmill_index_args *format;
    const bitmill_search_args *criteria;
    size_t count;
    struct live_row {
        uint64_t number;
        const uint8_t *contents;
    } * rows;
};

/* The caller frees `rows`, which is NULL if memory ran out. */
struct live_rows gather_live_rows(const struct searched_rows *searched,
                                  const bitmill_search_args *criteria,
                                  struct comparison *comparison);

/* SIZE_MAX if no live row has the number. */
size_t position_of_row(const struct live_rows *live, uint64_t number);

struct pair_score score_pair(const struct live_rows *live, size_t a, size_t b);

/* Scores one row against each of the first `count`, on all cores. */
void score_against_rows(const struct live_rows *live, size_t position, size_t count,
                        struct pair_score *scores);

bool is_better(const struct live_rows *live, struct pair_score a, struct pair_score b);
bool meets_cutoff(const struct live_rows *live, struct pair_score score);

#endif
