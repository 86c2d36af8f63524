#include "rabitq.h"

#include "splitmix.h"

#include <stdlib.h>
#include <string.h>

/* ---- The rotation ---- */

/* Each round flips signs at random, and applies the Hadamard transform to one block. The block is
 * at the start of the vector in even rounds, and at its end in odd rounds. If the block is shorter
 * than the vector, the round then mixes the vector's halves, since the two blocks may hardly
 * overlap. `factors` combines the sign flips with the normalisation. */
enum {
    ROUNDS = 4
};

static size_t block_start(const struct rotation *rotation, size_t round) {
    return round % 2 ? rotation->length - rotation->block : 0;
}

struct rabitq rabitq_open(const struct index_facts *facts, bitmill_error *error) {
    uint64_t seed = facts->rotation_seed;
    size_t length = rotated_length(facts->format.length), block = 1;
    while (2 * block <= length)
        block *= 2;
    float *factors = allocate(error, ROUNDS * length, sizeof *factors);
    struct rotation rotation = {.length = length, .block = block, .factors = factors};
    for (size_t round = 0; factors && round < ROUNDS; round++) {
        for (size_t i = 0; i < length; i++) {
            bool is_in_block = i - block_start(&rotation, round) < block;
            size_t terms = (is_in_block ? block : 1) * (block < length ? 2 : 1);
            float size = (float)(1 / __builtin_sqrt((double)terms));
            factors[round * length + i] = splitmix64(&seed) >> 63 ? -size : size;
        }
    }
    return (struct rabitq){.centre = facts->centre, .rotation = rotation};
}

void rabitq_close(struct rabitq *rabitq) {
    free(rabitq->rotation.factors);
}

/* Four neighbouring floats, on which the compiler uses its vector instructions. */
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Replaces `count` quads with their sums, and those `count` further on with their differences. */
static void butterflies(quad *quads, size_t count) {
    for (size_t i = 0; i < count; i++) {
        quad low = quads[i], high = quads[i + count];
        quads[i] = low + high;
        quads[i + count] = low - high;
    }
}

static quad hadamard_within(quad x) {
    quad pairs =
        (quad){x[0], x[0], x[2], x[2]} + (quad){x[1], x[1], x[3], x[3]} * (quad){1, -1, 1, -1};
    return (quad){pairs[0], pairs[1], pairs[0], pairs[1]} +
           (quad){pairs[2], pairs[3], pairs[2], pairs[3]} * (quad){1, 1, -1, -1};
}

/* The first four steps are taken in registers, sixteen floats at a time. */
static void hadamard(quad *quads, size_t count) {
    for (quad *at = quads; at < quads + count; at += 4) {
        quad a = hadamard_within(at[0]), b = hadamard_within(at[1]);
        quad c = hadamard_within(at[2]), d = hadamard_within(at[3]);
        at[0] = (a + b) + (c + d);
        at[1] = (a - b) + (c - d);
        at[2] = (a + b) - (c + d);
        at[3] = (a - b) - (c - d);
    }
    for (size_t gap = 4; gap < count; gap *= 2)
        for (size_t first = 0; first < count; first += 2 * gap)
            butterflies(quads + first, gap);
}

/* In place, on `length` floats. */
static void rotate(const struct rotation *rotation, float *vector) {
    quad *quads = (quad *)vector;
    size_t count = rotation->length / 4;
    for (size_t round = 0; round < ROUNDS; round++) {
        const quad *factors = (const quad *)rotation->factors + round * count;
        for (size_t i = 0; i < count; i++)
            quads[i] *= factors[i];
        hadamard(quads + block_start(rotation, round) / 4, rotation->block / 4);
        if (rotation->block < rotation->length)
            butterflies(quads, count / 2);
    }
}

/* ---- The codes ---- */

/* Smaller factors and offsets become 0. An estimate then never passes through a subnormal number,
 * which some devices would flush. */
#define LEAST_FACTOR 0x1p-50F
#define LEAST_OFFSET 0x1p-100F

/* A query is quantised to integers from -7 to 7. For normally distributed values, the error is
 * least if that range ends at about 2.5 standard deviations. */
#define QUERY_LEVELS 7
#define CLIPPED_DEVIATIONS 2.5

static float zero_if_below(double value, float least) {
    return __builtin_fabs(value) < least ? 0 : (float)value;
}

/* Keeps LANES partial sums, so that the compiler can vectorise. `count` is a multiple of LANES. */
static float sum_products(const float *a, const float *b, size_t count) {
    float sums[LANES] = {0};
    for (size_t step = 0; step < count; step += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[step + lane] * b[step + lane];
    return ADD_LANES(sums);
}

static float sum_magnitudes(const float *values, size_t count) {
    float sums[LANES] = {0};
    for (size_t step = 0; step < count; step += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += __builtin_fabsf(values[step + lane]);
    return ADD_LANES(sums);
}

/* Writes the vector minus the centre, padded for the rotation. */
static void load_residual(const struct rabitq *rabitq, const struct host_vectors *vectors,
                          size_t row, struct scale scale, float *residual) {
    size_t dimensions = vectors->format.length;
    for (size_t first = 0; first < dimensions; first += STRIP)
        load_scaled_strip(vectors, row, scale, first, residual + first);
    for (size_t i = 0; i < dimensions; i++)
        residual[i] -= rabitq->centre[i];
    memset(residual + dimensions, 0, (rabitq->rotation.length - dimensions) * sizeof *residual);
}

/* Packs bit `bit` of each of eight bytes into one byte. The first byte gives the lowest bit. */
static uint8_t collect_bits(const void *bytes, unsigned bit) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return (uint8_t)((word >> bit & 0x0101010101010101U) * 0x0102040810204080U >> 56);
}

static double dot_with_centre(const struct rabitq *rabitq, const float *residual,
                              size_t dimensions) {
    size_t whole = dimensions / LANES * LANES;
    double sum = sum_products(rabitq->centre, residual, whole);
    for (size_t i = whole; i < dimensions; i++)
        sum += (double)rabitq->centre[i] * residual[i];
    return sum;
}

struct row_terms code_row(const struct rabitq *rabitq, const struct host_vectors *rows, size_t row,
                          uint8_t *signs) {
    float residual[BITMILL_MAX_DIMENSIONS];
    size_t length = rabitq->rotation.length;
    bool is_dot = rows->format.metric == BITMILL_DOT;
    struct scale scale = scale_of(rows, row);
    load_residual(rabitq, rows, row, scale, residual);
    double offset = is_dot ? dot_with_centre(rabitq, residual, rows->format.length) : 0;
    rotate(&rabitq->rotation, residual);

    for (size_t first = 0; first < length; first += 64) {
        uint8_t is_positive[64];
        for (size_t i = 0; i < 64; i++)
            is_positive[i] = residual[first + i] > 0;
        for (size_t i = 0; i < 64; i += 8)
            signs[(first + i) / 8] = collect_bits(is_positive + i, 0);
    }

    double squares = sum_products(residual, residual, length);
    double magnitudes = sum_magnitudes(residual, length);
    double factor = magnitudes > 0 ? squares / magnitudes : 0;
    if (!is_dot) {
        /* A zero vector has the squared distance 1 from every unit vector, but its cosine of 0
         * corresponds to 2. */
        offset = -squares - (scale.factor == 0);
        factor *= 2;
    }
    return (struct row_terms){.offset = zero_if_below(offset, LEAST_OFFSET),
                              .factor = zero_if_below(factor, LEAST_FACTOR)};
}

static int8_t nearest_level(float value) {
    /* Conversion rounds towards zero, so the value is made positive first. */
    float shifted = value + (QUERY_LEVELS + 0.5F);
    shifted = shifted > 0 ? shifted : 0;
    shifted = shifted < 2 * QUERY_LEVELS ? shifted : 2 * QUERY_LEVELS;
    return (int8_t)((int)shifted - QUERY_LEVELS);
}

struct query_terms code_query(const struct rabitq *rabitq, const struct host_vectors *queries,
                              size_t query, uint8_t *planes, size_t plane_pitch) {
    float residual[BITMILL_MAX_DIMENSIONS];
    size_t length = rabitq->rotation.length;
    load_residual(rabitq, queries, query, scale_of(queries, query), residual);
    rotate(&rabitq->rotation, residual);
    double deviation = __builtin_sqrt(sum_products(residual, residual, length) / (double)length);
    float unit = zero_if_below(CLIPPED_DEVIATIONS * deviation / QUERY_LEVELS, LEAST_FACTOR);
    float inverse = unit > 0 ? 1 / unit : 0;

    int sum = 0;
    for (size_t first = 0; first < length; first += 64) {
        int8_t levels[64];
        for (size_t i = 0; i < 64; i++) {
            levels[i] = nearest_level(residual[first + i] * inverse);
            sum += levels[i];
        }
        for (unsigned plane = 0; plane < QUERY_PLANES; plane++)
            for (size_t i = 0; i < 64; i += 8)
                planes[plane * plane_pitch + (first + i) / 8] =
                    collect_bits(levels + i, QUERY_PLANES - 1 - plane);
    }
    return (struct query_terms){.unit = unit, .sum = (float)sum};
}
