#include "spectrum.h"

#include "parallel.h"
#include "rows.h"
#include "sgemm/problem.h"

#include <stdlib.h>
#include <string.h>

enum {
    FLATNESS_ROWS = 64,
    TRIAL_QUERIES = 128, /* TRIAL_QUERIES rows act as queries against TRIAL_ROWS other rows */
    TRIAL_ROWS = 2048
};

/* ---- Arithmetic on the host ---- */

#define DEFINE_DOT(name, type)                                                                     \
    WITH_WIDE_VECTORS static type name(const type *a, const type *b, size_t count) {               \
        type sums[4 * LANES] = {0}, total = 0;                                                     \
        size_t at = 0;                                                                             \
        for (; at + COUNT_OF(sums) <= count; at += COUNT_OF(sums))                                 \
            for (size_t lane = 0; lane < COUNT_OF(sums); lane++)                                   \
                sums[lane] += a[at + lane] * b[at + lane];                                         \
        for (size_t lane = COUNT_OF(sums); lane-- > LANES;)                                        \
            sums[lane - LANES] += sums[lane];                                                      \
        for (; at < count; at++)                                                                   \
            total += a[at] * b[at];                                                                \
        return total + ADD_LANES(sums);                                                            \
    }

DEFINE_DOT(dot_of_floats, float)
DEFINE_DOT(dot_of_doubles, double)

WITH_WIDE_VECTORS static void add_multiple(double *restrict to, double factor,
                                           const double *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

/* The golden-ratio sequence in [0, 1). Consecutive values are evenly spread, with no short
 * period. */
static double golden_fraction(size_t n) {
    return (double)(uint32_t)(n * 2654435769U) * 0x1p-32;
}

/* A pseudo-random number from -1/2 to 1/2. */
static double noise(size_t n) {
    uint64_t word = (n + 1) * 0x9E3779B97F4A7C15U;
    word = (word ^ word >> 31) * 0xD6E8FEB86659FD93U;
    return (double)(word >> 32) * 0x1p-32 - 0.5;
}

/* ---- Samples ---- */

struct sample {
    struct host_vectors given;
    const float *centre;
    size_t centred_from; /* the rows before this one stay uncentred, as queries under dot do */
    bool has_unit_rows;  /* so that no outlier outweighs the rest, and no sum overflows */
    float *rows;         /* [count][padded_length] */
};

static void write_sampled_rows(void *user, size_t first, size_t end) {
    const struct sample *sample = user;
    size_t width = padded_length(&sample->given.format), length = sample->given.format.length;
    for (size_t i = first; i < end; i++) {
        float *row = sample->rows + i * width;
        write_unit_vector(&sample->given, i, row);
        for (size_t j = 0; i >= sample->centred_from && j < length; j++)
            row[j] -= sample->centre[j];
        if (!sample->has_unit_rows)
            continue;
        float factor = 1 / __builtin_sqrtf(dot_of_floats(row, row, width) + 0x1p-100F);
        for (size_t j = 0; j < length; j++)
            row[j] *= factor;
    }
}

/* Samples `count` rows, from position `first` of an endless sequence that covers the segment
 * evenly. The first `queries` rows are written as a query's t, and the others as a row's r
 * (docs/bound.md). The caller frees the result. */
static float *take_sample(struct job *job, const struct index_facts *facts,
                          const struct segment *segment, size_t first, size_t count,
                          size_t queries) {
    const struct row_format *format = &facts->format;
    struct sample sample = {.centre = facts->centre,
                            .centred_from = format->metric == BITMILL_DOT ? queries : 0,
                            .has_unit_rows = queries == count || queries == 0};
    sample.rows = allocate(&job->error, count * padded_length(format), sizeof *sample.rows);
    uint32_t *ordinals = allocate(&job->error, count, sizeof *ordinals);
    void *copy = NULL;
    for (size_t i = 0; ordinals && i < count; i++)
        ordinals[i] = (uint32_t)(golden_fraction(first + i) * (double)segment->block.count);
    if (job_ok(job))
        sample.given = vectors_on_host(
            job, format, segment, (struct selection){.count = count, .ordinals = ordinals}, &copy);
    if (job_ok(job))
        parallel_for(count, vector_grain(format), write_sampled_rows, &sample);
    free(copy);
    free(ordinals);
    return sample.rows;
}

/* Whether the variance is spread too evenly for heads to help. The mean squared cosine of two rows
 * is 1/d if all d directions have the same variance. For real embeddings it is three to six times
 * that. */
static bool is_flat(struct job *job, const struct index_facts *facts,
                    const struct segment *segment) {
    size_t width = padded_length(&facts->format);
    float *rows = take_sample(job, facts, segment, 0, FLATNESS_ROWS, 0);
    double squares = 0, pairs = 0;
    for (size_t i = 0; job_ok(job) && i < FLATNESS_ROWS; i++) {
        for (size_t j = 0; j < i; j++) {
            double cosine = dot_of_floats(rows + i * width, rows + j * width, width);
            squares += cosine * cosine;
            pairs++;
        }
    }
    free(rows);
    return squares * (double)facts->format.length <= 1.25 * pairs;
}

/* ---- Directions, by subspace iteration ---- */

/* The arguments of subtract_earlier_rows: the rows before `done` are orthonormal. */
struct basis {
    double *rows;
    size_t width, done;
};

static void subtract_rows(const struct basis *basis, size_t row, size_t first, size_t end) {
    double *own = basis->rows + row * basis->width;
    for (size_t i = first; i < end; i++) {
        const double *other = basis->rows + i * basis->width;
        add_multiple(own, -dot_of_doubles(own, other, basis->width), other, basis->width);
    }
}

static void subtract_earlier_rows(void *user, size_t first, size_t end) {
    const struct basis *basis = user;
    for (size_t other = 0; other < basis->done; other++)
        for (size_t row = basis->done + first; row < basis->done + end; row++)
            subtract_rows(basis, row, other, other + 1);
}

/* Modified Gram-Schmidt in fp64, on HEAD_STEP rows at a time. A little noise keeps linearly
 * dependent rows from becoming zero. */
static void orthonormalise(float *rows, size_t count, size_t width, bitmill_error *error) {
    struct basis basis = {allocate(error, count * width, sizeof(double)), width};
    if (!basis.rows)
        return;
    for (size_t i = 0; i < count * width; i++)
        basis.rows[i] = rows[i] + 0x1p-40 * noise(i);
    for (; basis.done < count; basis.done += HEAD_STEP) {
        parallel_for(HEAD_STEP, 4, subtract_earlier_rows, &basis);
        for (size_t row = basis.done; row < basis.done + HEAD_STEP; row++) {
            double *own = basis.rows + row * width;
            subtract_rows(&basis, row, basis.done, row);
            double factor = 1 / __builtin_sqrt(dot_of_doubles(own, own, width) + 0x1p-200);
            for (size_t i = 0; i < width; i++)
                rows[row * width + i] = (float)(own[i] *= factor);
        }
    }
    free(basis.rows);
}

size_t rows_to_fit_directions(const struct row_format *format, size_t rows) {
    return smaller(rows, smaller(24 * format->length, 16 * KIB));
}

/* The mean of t t' over a sample, in scratch. */
static struct view second_moments(struct job *job, const struct index_facts *facts,
                                  const struct segment *segment) {
    size_t width = padded_length(&facts->format);
    size_t count = rows_to_fit_directions(&facts->format, segment->block.count);
    size_t step = larger(job_budget(job, 16 * MIB) / (width * sizeof(float)), 1);
    struct view moments = job_scratch(job, width * width * sizeof(float));
    for (size_t first = 0; first < count && job_poll(job); first += step) {
        size_t mark = job_mark(job), taken = smaller(step, count - first);
        float *rows =
            take_sample(job, facts, segment, TRIAL_QUERIES + TRIAL_ROWS + first, taken, taken);
        struct factor columns = {job_read_host(job, rows, taken * width * sizeof(float)), 1, width};
        struct result sums = {moments, width, .alpha = 1 / (float)count,
                              .beta = (float)(first > 0)};
        multiply_on_device(job,
                           &(struct sgemm_problem){width, width, taken, 1, columns, columns, sums});
        job_release(job, mark);
        free(rows);
    }
    return moments;
}

static void find_directions(struct job *job, const struct index_facts *facts,
                            const struct segment *segment, struct spectrum *spectrum) {
    size_t width = padded_length(&facts->format), count = spectrum->longest_head;
    size_t bytes = count * width * sizeof(float), mark = job_mark(job);
    struct view moments = second_moments(job, facts, segment);
    struct view rows = job_scratch(job, bytes), products = job_scratch(job, bytes);
    for (size_t i = 0; i < count * width; i++)
        spectrum->directions[i] = (float)noise(i);
    /* fp32 is precise enough for only two products between orthonormalisations. */
    for (size_t round = 0; round < SUBSPACE_ROUNDS && job_poll(job); round++) {
        job_send(job, rows, spectrum->directions, bytes);
        multiply_rows(job, rows, count, moments, width, width, products);
        multiply_rows(job, products, count, moments, width, width, rows);
        job_receive(job, rows, spectrum->directions, bytes);
        if (job_ok(job))
            orthonormalise(spectrum->directions, count, width, &job->error);
    }
    job_release(job, mark);
}

/* ---- Measuring each head length on a separate sample ---- */

/* What rounding to bytes adds to a bound, as a fraction of the product of the two norms. */
#define ROUNDING_SLACK 0.025F

struct trial {
    const struct index_facts *facts;
    const struct spectrum *spectrum;
    const float *vectors; /* the queries, and then the rows */
    float *components;    /* of each vector: [longest_head] */
    struct trial_vector {
        float square, tails[HEAD_LENGTHS];
        float base, thresholds[RANK_STEPS]; /* of a query */
    } * terms;
    struct survival (*counts)[HEAD_LENGTHS]; /* by query */
};

static size_t components_in(size_t step) {
    return (step + 1) * HEAD_STEP - TAIL_BYTES;
}

static void measure_tails(const struct trial *trial, size_t vector) {
    size_t width = padded_length(&trial->facts->format), longest = trial->spectrum->longest_head;
    const float *own = trial->vectors + vector * width,
                *head = trial->components + vector * longest;
    struct trial_vector *terms = &trial->terms[vector];
    terms->square = dot_of_floats(own, own, width);
    for (size_t step = 0; step < longest / HEAD_STEP; step++) {
        float rest = terms->square - dot_of_floats(head, head, components_in(step));
        terms->tails[step] = rest > 0 ? __builtin_sqrtf(rest) : 0;
    }
}

/* The score of a query and a row, if `product` is their t.r. */
static float score_of(const struct trial *trial, size_t query, size_t row, float product) {
    bitmill_metric metric = trial->facts->format.metric;
    float cosine_part = product - 0.5F * trial->terms[row].square;
    float rest = metric == BITMILL_DOT  ? product
                 : metric == BITMILL_L2 ? 2 * cosine_part
                                        : cosine_part;
    return trial->terms[query].base + rest;
}

static int compare_descending(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a < b) - (a > b);
}

static void find_thresholds(void *user, size_t first, size_t end) {
    const struct trial *trial = user;
    const struct row_format *format = &trial->facts->format;
    size_t width = padded_length(format);
    for (size_t query = first; query < end; query++) {
        struct trial_vector *terms = &trial->terms[query];
        const float *own = trial->vectors + query * width;
        if (format->metric == BITMILL_DOT)
            terms->base = dot_of_floats(own, trial->facts->centre, format->length);
        else
            terms->base = format->metric == BITMILL_L2 ? -terms->square : 1 - 0.5F * terms->square;
        float scores[TRIAL_ROWS];
        for (size_t row = TRIAL_QUERIES; row < TRIAL_QUERIES + TRIAL_ROWS; row++)
            scores[row - TRIAL_QUERIES] = score_of(
                trial, query, row, dot_of_floats(own, trial->vectors + row * width, width));
        qsort(scores, TRIAL_ROWS, sizeof *scores, compare_descending);
        for (size_t step = 0; step < RANK_STEPS; step++)
            terms->thresholds[step] = scores[((size_t)1 << 2 * step) - 1];
    }
}

/* The place of a score among the spectrum's steps, from 0 to the last. */
static double place_of_score(const struct spectrum *spectrum, double score) {
    double place = (score - spectrum->lowest_score) / spectrum->score_step;
    return place > SCORE_STEPS - 1 ? SCORE_STEPS - 1 : place > 0 ? place : 0;
}

static void count_pair(const struct trial *trial, size_t query, size_t row) {
    size_t longest = trial->spectrum->longest_head;
    const struct trial_vector *own = &trial->terms[query], *other = &trial->terms[row];
    float product = ROUNDING_SLACK * __builtin_sqrtf(own->square) * __builtin_sqrtf(other->square);
    for (size_t step = 0, done = 0; step < longest / HEAD_STEP; done = components_in(step++)) {
        product +=
            dot_of_floats(trial->components + query * longest + done,
                          trial->components + row * longest + done, components_in(step) - done);
        float bound = score_of(trial, query, row, product + own->tails[step] * other->tails[step]);
        struct survival *counts = &trial->counts[query][step];
        for (size_t rank = 0; rank < RANK_STEPS; rank++)
            counts->by_rank[rank] += (float)(bound >= own->thresholds[rank]);
        counts->by_score[(size_t)place_of_score(trial->spectrum, bound)]++;
    }
}

static void count_survivors(void *user, size_t first, size_t end) {
    for (size_t row = TRIAL_QUERIES; row < TRIAL_QUERIES + TRIAL_ROWS; row++)
        for (size_t query = first; query < end; query++)
            count_pair(user, query, row);
}

/* Chooses the scores of `by_score`. They run from a score that many rows reach, up to a typical
 * query's score with itself. */
static void choose_score_steps(const struct trial *trial, struct spectrum *spectrum) {
    bitmill_metric metric = trial->facts->format.metric;
    float lowest[TRIAL_QUERIES], squares[TRIAL_QUERIES];
    for (size_t query = 0; query < TRIAL_QUERIES; query++) {
        lowest[query] = trial->terms[query].thresholds[RANK_STEPS - 1];
        squares[query] = trial->terms[query].square;
    }
    qsort(lowest, TRIAL_QUERIES, sizeof *lowest, compare_descending);
    qsort(squares, TRIAL_QUERIES, sizeof *squares, compare_descending);
    float highest =
        metric == BITMILL_DOT ? squares[TRIAL_QUERIES / 2] : (float)(metric == BITMILL_COSINE);
    spectrum->lowest_score = lowest[TRIAL_QUERIES / 2];
    spectrum->score_step = (highest - spectrum->lowest_score) / (SCORE_STEPS - 1);
}

static void add_up_survivors(const struct trial *trial, struct spectrum *spectrum) {
    const float pairs = TRIAL_QUERIES * TRIAL_ROWS;
    for (size_t step = 0; step < spectrum->longest_head / HEAD_STEP; step++) {
        struct survival *total = &spectrum->survival[step];
        for (size_t query = 0; query < TRIAL_QUERIES; query++) {
            const struct survival *counts = &trial->counts[query][step];
            float reaching = 0;
            for (size_t i = 0; i < RANK_STEPS; i++)
                total->by_rank[i] += counts->by_rank[i] / pairs;
            for (size_t i = SCORE_STEPS; i-- > 0;)
                total->by_score[i] += (reaching += counts->by_score[i]) / pairs;
        }
    }
}

static void try_lengths(struct job *job, const struct index_facts *facts,
                        const struct segment *segment, struct spectrum *spectrum) {
    const size_t count = TRIAL_QUERIES + TRIAL_ROWS;
    size_t width = padded_length(&facts->format), longest = spectrum->longest_head;
    size_t step = larger(job_budget(job, SIZE_MAX) / (width * sizeof(float)), 1),
           outer_mark = job_mark(job);
    float *vectors = take_sample(job, facts, segment, 0, count, TRIAL_QUERIES);
    struct trial trial = {facts, spectrum, vectors};
    trial.components = allocate(&job->error, count * longest, sizeof *trial.components);
    trial.terms = allocate(&job->error, count, sizeof *trial.terms);
    trial.counts = allocate(&job->error, TRIAL_QUERIES, sizeof *trial.counts);
    struct view directions =
        job_read_host(job, spectrum->directions, longest * width * sizeof(float));
    for (size_t first = 0; first < count && job_ok(job); first += step) {
        size_t mark = job_mark(job), taken = smaller(step, count - first);
        struct view rows =
            job_read_host(job, vectors + first * width, taken * width * sizeof(float));
        struct view components = job_scratch(job, taken * longest * sizeof(float));
        multiply_rows(job, rows, taken, directions, longest, width, components);
        job_receive(job, components, trial.components + first * longest,
                    taken * longest * sizeof(float));
        job_release(job, mark);
    }
    job_release(job, outer_mark);
    if (job_poll(job)) {
        for (size_t vector = 0; vector < count; vector++)
            measure_tails(&trial, vector);
        parallel_for(TRIAL_QUERIES, 4, find_thresholds, &trial);
        choose_score_steps(&trial, spectrum);
        parallel_for(TRIAL_QUERIES, 4, count_survivors, &trial);
        add_up_survivors(&trial, spectrum);
    }
    free(trial.counts);
    free(trial.terms);
    free(trial.components);
    free(vectors);
}

struct spectrum *find_spectrum(struct job *job, const struct index_facts *facts,
                               const struct segment *segment, size_t longest_head) {
    if (!facts->always_uses_heads && is_flat(job, facts, segment))
        longest_head = 0;
    size_t floats = longest_head * padded_length(&facts->format);
    struct spectrum *spectrum = allocate(&job->error, 1, sizeof *spectrum + floats * sizeof(float));
    if (spectrum && longest_head > 0) {
        spectrum->longest_head = longest_head;
        find_directions(job, facts, segment, spectrum);
        if (!facts->always_uses_heads)
            try_lengths(job, facts, segment, spectrum);
    }
    if (job_ok(job))
        return spectrum;
    free(spectrum);
    return NULL;
}

/* ---- Estimates from the trial ---- */

/* For quantiles beyond the sample's best rank, this extrapolates with the ratio between the first
 * two ranks. On real embeddings, the estimate at a quantile of 10^-5 is one to two times the true
 * number. */
double survivors_at_quantile(const struct spectrum *spectrum, size_t length, double quantile) {
    const float *steps = spectrum->survival[length / HEAD_STEP - 1].by_rank;
    double rank = quantile * TRIAL_ROWS, low = steps[0], high = steps[1];
    size_t step = 2;
    while (rank > 4) {
        low = high;
        high = step < RANK_STEPS ? steps[step++] : 1;
        rank /= 4;
    }
    double factor = low < high ? low / high : 1;
    while (rank > 0 && rank < 1) {
        high = low;
        low *= factor;
        rank *= 4;
    }
    return low + (high - low) * (rank - 1) / 3;
}

double survivors_at_score(const struct spectrum *spectrum, size_t length, double score) {
    return spectrum->survival[length / HEAD_STEP - 1]
        .by_score[(size_t)place_of_score(spectrum, score)];
}

/* ---- A head's basis ---- */

/* Rotates pairs of rows by 45 degrees, in the pattern of a Hadamard transform. */
static void mix_rows(double *rows, size_t count, size_t width) {
    const double root_of_half = 0.70710678118654752;
    for (size_t gap = 1; gap < count; gap *= 2) {
        for (size_t row = 0; row + gap < count; row++) {
            for (size_t i = row * width; !(row & gap) && i < (row + 1) * width; i++) {
                double first = rows[i], second = rows[i + gap * width];
                rows[i] = (first + second) * root_of_half;
                rows[i + gap * width] = (first - second) * root_of_half;
            }
        }
    }
}

/* The arguments of sum_gram_rows. */
struct gram {
    struct basis basis;
    double sums[LONGEST_HEAD];
};

static void sum_gram_rows(void *user, size_t first, size_t end) {
    struct gram *gram = user;
    const struct basis *basis = &gram->basis;
    for (size_t other = 0; other < basis->done; other++)
        for (size_t row = first; row < end; row++)
            gram->sums[row] +=
                __builtin_fabs(dot_of_doubles(basis->rows + row * basis->width,
                                              basis->rows + other * basis->width, basis->width));
}

bool write_basis(const struct spectrum *spectrum, const struct row_format *format, size_t length,
                 float *basis, bitmill_error *error) {
    size_t width = padded_length(format), count = length - TAIL_BYTES;
    double *rows = allocate(error, count * width, sizeof *rows);
    if (!rows)
        return false;
    for (size_t i = 0; i < count * width; i++)
        rows[i] = spectrum->directions[i];
    mix_rows(rows, count, width);

    /* By Gershgorin's theorem, no eigenvalue of B B' exceeds the greatest sum of the magnitudes in
     * one of its rows. The factor below 1 allows for rounding B to fp32. */
    struct gram gram = {{rows, width, count}};
    parallel_for(count, 8, sum_gram_rows, &gram);
    double greatest = 1;
    for (size_t row = 0; row < count; row++)
        greatest = gram.sums[row] > greatest ? gram.sums[row] : greatest;
    double factor = (1 - 0x1p-18) / __builtin_sqrt(greatest);
    for (size_t i = 0; i < count * width; i++)
        basis[i] = (float)(rows[i] * factor);
    memset(basis + count * width, 0, TAIL_BYTES * width * sizeof *basis);
    free(rows);
    return true;
}
