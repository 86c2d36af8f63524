/* Copies of some of a space's rows in host memory, for scoring one pair at a time.
 *
 * A search is far faster for many pairs at once. But a lazy algorithm learns from each score which
 * pair it needs next, and cannot wait for the device every time. */
#ifndef CLUSTER_ROW_COPIES_H
#define CLUSTER_ROW_COPIES_H

#include "space.h"

struct row_copies {
    const struct space *space;
    size_t pitch;      /* see copy_bytes */
    char *contents;    /* words of bits, or floats that are scaled as a search scales them */
    uint32_t *weights; /* a row's set bits; for vectors, 0 if its score is always 0 and else 1 */
};

/* The memory that one row's copy takes. */
size_t copy_bytes(const struct space *space);

/* Makes room for `capacity` rows. Free it even after a failure. */
void row_copies_allocate(struct row_copies *copies, const struct space *space, size_t capacity);
void row_copies_free(struct row_copies *copies);

/* Replaces the copies with those of these rows. */
void row_copies_load(struct row_copies *copies, const row_number *rows, size_t count);

/* A score as a number for which higher means nearer. A double tells apart any two fractions whose
 * denominators are below 2^26, as all of ours are. */
static inline double closeness_of(const struct space *space, const any_hit *hit) {
    bitmill_score exact = hit->of_bits.score;
    double score = space->metric->for_vectors ? hit->of_vectors.score
                                              : (double)exact.numerator / exact.denominator;
    bool is_distance = space->metric->id == BITMILL_HAMMING || space->metric->id == BITMILL_L2;
    return is_distance ? -score : score;
}

/* The state of scoring one copy against a list of others. Copies are identified by their
 * positions. */
struct pair_scan {
    size_t place;
    const uint32_t *others;
    size_t next, end; /* the part of the list that is left */
    double closeness; /* to beat */
};

/* Advances the scan past the first copy that is closer, or else to its end. Returns whether it
 * found such a copy. If so, it raises the scan's closeness, and writes to `hit` the score that a
 * search would give. */
bool find_closer_copy(const struct row_copies *copies, struct pair_scan *scan, any_hit *hit);

#endif
