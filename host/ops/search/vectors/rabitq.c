#include "rabitq.h"

#include <string.h>

/* Smaller factors and offsets become 0. An estimate then never passes through a subnormal number,
 * which some devices would flush. */
#define LEAST_FACTOR 0x1p-50F
#define LEAST_OFFSET 0x1p-100F

/* A query's numbers run from -7 to 7. For normal values, the error is least if that range ends at
 * about 2.5 standard deviations. */
#define QUERY_LEVELS 7
#define CLIPPED_DEVIATIONS 2.5

static float unless_below(double value, float least) {
    return __builtin_fabs(value) < least ? 0 : (float)value;
}

/* Sums in LANES parts, which a compiler may keep in vector registers. `count` is a multiple. */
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

/* Writes the vector less the centre, padded for the rotation. */
static void load_residual(const struct rabitq *rabitq, const struct host_vectors *vectors,
                          size_t row, struct scale scale, float *residual) {
    size_t dimensions = vectors->format.length;
    for (size_t first = 0; first < dimensions; first += STRIP)
        load_scaled_strip(vectors, row, scale, first, residual + first);
    for (size_t i = 0; i < dimensions; i++)
        residual[i] -= rabitq->centre[i];
    memset(residual + dimensions, 0, (rabitq->rotation.length - dimensions) * sizeof *residual);
}

/* Collects one bit of each of eight bytes, the first byte's lowest. */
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
        /* A vector of zeros lies at 1 from every unit vector, but scores as if it lay at 2. */
        offset = -squares - (scale.factor == 0);
        factor *= 2;
    }
    return (struct row_terms){.offset = unless_below(offset, LEAST_OFFSET),
                              .factor = unless_below(factor, LEAST_FACTOR)};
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
    float unit = unless_below(CLIPPED_DEVIATIONS * deviation / QUERY_LEVELS, LEAST_FACTOR);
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
