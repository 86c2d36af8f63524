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

/* A step of the ladder of ranks is four times the one before. */
enum {
    RANK_STEPS = 5,
    SCORE_STEPS = 48
};

/* The fractions of the sampled pairs whose bounds reach their query's best score, its 4th best and
 * so on; and those whose bounds reach each of some evenly spaced scores. */
struct survival {
    float by_rank[RANK_STEPS], by_score[SCORE_STEPS];
};

/* One block of memory, for free(). */
struct spectrum {
    size_t longest_head; /* 0 if the variance is spread too evenly for any head to help */
    float lowest_score, score_step;
    struct survival survival[HEAD_LENGTHS];
    float directions[]; /* [longest_head][padded_length], the most important first */
};

static inline size_t padded_length(const struct row_format *format) {
    return round_up(format->length, LANES);
}

/* How many of a segment's rows the directions are found from. */
size_t rows_to_fit_directions(const struct row_format *format, size_t rows);

/* The directions are found by so many rounds of subspace iteration. */
#define SUBSPACE_ROUNDS 4

/* NULL on failure. */
struct spectrum *find_spectrum(struct job *job, const struct index_facts *facts,
                               const struct segment *segment, size_t longest_head);

/* The fraction of the rows whose bounds reach a threshold, with a head of this length. The first
 * takes the fraction of rows whose true scores reach it. The second takes the threshold itself,
 * negated for l2. */
double survivors_at_quantile(const struct spectrum *spectrum, size_t length, double quantile);
double survivors_at_score(const struct spectrum *spectrum, size_t length, double score);

/* Writes a head's basis, as [length][padded_length]. Its rows span the leading directions, and
 * share their variance about equally, since all bytes of a code have one scale. It lengthens no
 * vector, which is all that docs/bound.md needs of it. The rows for the tail's bytes are zero. */
bool write_basis(const struct spectrum *spectrum, const struct row_format *format, size_t length,
                 float *basis, bitmill_error *error);

#endif
