/* The spectrum of a segment's vectors, from a sample of them: the directions that hold most of
 * their variance, and how many rows a head of each length (heads.h) would fail to rule out.
 *
 * Nothing here can change a result. Any directions give a valid bound, and only the speed of a
 * search depends on them. */
#ifndef INDEX_SPECTRUM_H
#define INDEX_SPECTRUM_H

#include "segment.h"

/* A head's length is in bytes, and is a multiple of HEAD_STEP. Its last TAIL_BYTES hold the norm of
 * the tail, and each of the others a leading component. */
enum {
    HEAD_STEP = 32,
    LONGEST_HEAD = 512,
    HEAD_LENGTHS = LONGEST_HEAD / HEAD_STEP,
    TAIL_BYTES = 4
};

/* The sizes of the tables in struct survival. Each rank is four times the previous rank. */
enum {
    RANK_STEPS = 5,
    SCORE_STEPS = 48
};

/* The fraction of sampled (query, row) pairs whose bound reaches a threshold. In `by_rank`, the
 * thresholds are the query's best score, its 4th best, its 16th best and so on. In `by_score`, they
 * are evenly spaced scores. */
struct survival {
    float by_rank[RANK_STEPS], by_score[SCORE_STEPS];
};

/* A spectrum is a single allocation, so free() releases it. */
struct spectrum {
    size_t longest_head; /* 0 if the variance is spread too evenly for any head to help */
    float lowest_score, score_step;
    struct survival survival[HEAD_LENGTHS];
    float directions[]; /* [longest_head][padded_length], the most important first */
};

static inline size_t padded_length(const struct row_format *format) {
    return round_up(format->length, LANES);
}

/* The size of the sample from which the directions are computed. */
size_t rows_to_fit_directions(const struct row_format *format, size_t rows);

/* The rounds of subspace iteration that compute the directions. */
#define SUBSPACE_ROUNDS 4

/* NULL on failure. */
struct spectrum *find_spectrum(struct job *job, const struct index_facts *facts,
                               const struct segment *segment, size_t longest_head);

/* Predict the fraction of rows whose bounds reach a threshold, with heads of this length.
 * `quantile` is the fraction of rows whose true scores reach the threshold. `score` is the
 * threshold itself, negated for l2. */
double survivors_at_quantile(const struct spectrum *spectrum, size_t length, double quantile);
double survivors_at_score(const struct spectrum *spectrum, size_t length, double score);

/* Writes a head's basis, as [length][padded_length]. The basis vectors span the leading directions.
 * They have about equal variance, because all bytes of a code share one scale. The basis lengthens
 * no vector, which is the only property that docs/bound.md needs. The basis vectors for the tail's
 * bytes are zero. */
bool write_basis(const struct spectrum *spectrum, const struct row_format *format, size_t length,
                 float *basis, bitmill_error *error);

#endif
