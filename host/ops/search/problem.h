/* One pass of some queries over one segment. It mirrors cl/search/problem.cl, which has
 * the method. */
#ifndef SEARCH_PROBLEM_H
#define SEARCH_PROBLEM_H

#include "rows.h"

/* A hit as kernels hold it. Its score is higher-is-better, and its row counts from
 * the segment's. */
#define HIT_ROW_MASK ((uint64_t)0x3FFFFFFF)

static inline uint64_t make_hit(uint64_t numerator, uint64_t denominator, uint64_t row) {
    return numerator << 47 | denominator << 30 | row;
}

static inline bitmill_score score_of(uint64_t hit) {
    return (bitmill_score){(uint32_t)(hit >> 47), (uint32_t)(hit >> 30 & 0x1FFFF)};
}

struct query_state {
    uint64_t limit;
    uint32_t first, capacity, count, overflowed, first_tile, end_tile;
    int32_t own_row, lowest_row;
};

/* What variants are chosen by. */
struct search_problem {
    size_t queries;
};

struct pass {
    const bitmill_index_args *format;
    const struct segment *segment;
    bitmill_metric metric;
    size_t k;     /* 0 to keep every hit */
    bool guesses; /* may set limits that prove too tight, and so leave fewer than k hits */
    bool skips_tiles;

    struct raw_rows raw;
    const uint32_t *members; /* which of the raw rows, by state; NULL for all in turn */
    size_t count;
    struct query_state *states; /* with room for one more; `first` is set by the pass */

    /* Optional: receives k bitmill_hit for each raw row, and then no hits are returned. */
    struct view answers;

    /* Optional: runs on the host while the device scans. */
    void (*meanwhile)(void *user);
    void *user;
};

/* Updates the states. Returns the sorted hits that their `first` refer to, for the caller
 * to free. */
uint64_t *run_pass(struct job *job, const struct program *program, const struct pass *pass);

/* How long a query's list should be for its best k to be found at the first attempt. */
size_t top_k_capacity(size_t k, size_t queries);

#endif
