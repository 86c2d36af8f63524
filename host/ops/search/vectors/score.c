#include "score.h"

#include <string.h>

#define SIGN_BIT 0x80000000U

uint32_t key_of_float(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    uint32_t magnitude = bits & ~SIGN_BIT;
    return bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
}

static void add_products(float sums[LANES], const float *query, const float *row, size_t count) {
    for (size_t step = 0; step < count; step += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += query[step + lane] * row[step + lane];
}

static void add_squares(float sums[LANES], const float *query, const float *row, size_t count) {
    for (size_t step = 0; step < count; step += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            float difference = query[step + lane] - row[step + lane];
            sums[lane] += difference * difference;
        }
    }
}

uint32_t score_key(const struct host_vectors *queries, size_t query, struct scale query_scale,
                   const struct host_vectors *rows, size_t row) {
    bitmill_metric metric = rows->format.metric;
    struct scale row_scale = scale_of(rows, row);
    if (query_scale.factor == 0 || row_scale.factor == 0)
        return key_of_float(0);
    float sums[LANES] = {0}, query_strip[STRIP], row_strip[STRIP];
    for (size_t first = 0; first < rows->format.length; first += STRIP) {
        size_t count = load_scaled_strip(queries, query, query_scale, first, query_strip);
        load_scaled_strip(rows, row, row_scale, first, row_strip);
        if (metric == BITMILL_DOT)
            add_products(sums, query_strip, row_strip, count);
        else
            add_squares(sums, query_strip, row_strip, count);
    }
    float sum = ADD_LANES(sums);
    if (metric == BITMILL_COSINE)
        return key_of_float(1 - 0.5F * sum);
    return key_of_float(metric == BITMILL_L2 ? -sum : sum);
}
