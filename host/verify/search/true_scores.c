/* The exact score of one pair of rows. Every float operation here must round separately, so the
 * build turns contraction off. */
#include "true_scores.h"

#include "basics.h"

#include <math.h>
#include <string.h>

/* Written out because, without a target's own instruction, the built-in is a call for each word. */
static uint64_t ones(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + (word >> 2 & 0x3333333333333333U);
    word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FU;
    word += word >> 8;
    word += word >> 16;
    return (word + (word >> 32)) & 0x7F;
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The bits of two rows for which `(x ^ flip_x) & (y ^ flip_y)` is set. */
static uint32_t count_bits(const bitmill_index_args *rows, const uint8_t *x, uint64_t flip_x,
                           const uint8_t *y, uint64_t flip_y) {
    uint64_t count = 0;
    size_t words = rows->bits / 64;
    for (size_t i = 0; i < words; i++)
        count += ones((word_at(x + 8 * i) ^ flip_x) & (word_at(y + 8 * i) ^ flip_y));
    for (size_t i = 8 * words; 8 * i < rows->bits; i++) {
        size_t unused = 8 - smaller(rows->bits - 8 * i, 8);
        uint8_t used = (uint8_t)(rows->high_bit_first ? 0xFFU << unused : 0xFFU >> unused);
        count += ones((x[i] ^ flip_x) & (y[i] ^ flip_y) & used);
    }
    return (uint32_t)count;
}

bitmill_score true_bit_score(const bitmill_index_args *rows, const bitmill_search_args *args,
                             const uint8_t *query, const uint8_t *row) {
    uint32_t only_query = count_bits(rows, query, 0, row, UINT64_MAX);
    uint32_t only_row = count_bits(rows, query, UINT64_MAX, row, 0);
    if (args->metric == BITMILL_HAMMING)
        return (bitmill_score){only_query + only_row, 1};

    uint32_t both = count_bits(rows, query, 0, row, 0);
    if (both + only_query == 0 || both + only_row == 0)
        return (bitmill_score){0, 1};
    if (args->metric == BITMILL_TANIMOTO)
        return (bitmill_score){both, both + only_query + only_row};
    if (args->metric == BITMILL_DICE)
        return (bitmill_score){2 * both, 2 * both + only_query + only_row};

    uint32_t weighed =
        1000 * both + args->alpha_thousandths * only_query + args->beta_thousandths * only_row;
    return weighed ? (bitmill_score){1000 * both, weighed} : (bitmill_score){1, 1};
}

/* A finite binary16 is its ten-bit fraction, with a leading 1 unless it is subnormal, times a
 * power of two. */
static float half_value(uint16_t bits) {
    unsigned exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    float units =
        exponent ? (float)(0x400 + fraction) * (float)(1U << (exponent - 1)) : (float)fraction;
    return units * (bits >> 15 ? -0x1p-24F : 0x1p-24F);
}

static void convert(bitmill_element element, const uint8_t *bytes, size_t count, float *values) {
    if (element == BITMILL_ELEMENT_FLOAT32) {
        memcpy(values, bytes, count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (element == BITMILL_ELEMENT_FLOAT16) {
            uint16_t half = 0;
            memcpy(&half, bytes + 2 * i, sizeof half);
            values[i] = half_value(half);
        } else {
            values[i] = element == BITMILL_ELEMENT_INT8 ? (float)(int8_t)bytes[i] : (float)bytes[i];
        }
    }
}

/* Term i of a sum goes to running sum i mod 8. Vectors are padded with zeros to a multiple of 8,
 * which changes no sum. */
enum {
    SUMS = 8
};
#define TOTAL(s) ((((s)[0] + (s)[4]) + ((s)[2] + (s)[6])) + (((s)[1] + (s)[5]) + ((s)[3] + (s)[7])))

static double norm_of(const struct scored_vector *x) {
    double sums[SUMS] = {0};
    for (size_t turn = 0; turn < x->dimensions; turn += SUMS)
        for (size_t i = 0; i < SUMS; i++)
            sums[i] += (double)x->values[turn + i] * x->values[turn + i];
    return sqrt(TOTAL(sums));
}

static void normalise(struct scored_vector *x) {
    double norm = norm_of(x);
    x->is_zero = norm == 0;
    if (x->is_zero)
        return;
    float power = 1;
    if (norm < 0x1p-64)
        power = 0x1p64F;
    if (norm > 0x1p64)
        power = 0x1p-64F;
    float multiplier = (float)(1 / (norm * power));
    for (size_t i = 0; i < x->dimensions; i++)
        x->values[i] = (x->values[i] * power) * multiplier;
}

void load_scored_vector(bitmill_metric metric, bitmill_element element, const void *elements,
                        size_t dimensions, struct scored_vector *vector) {
    vector->dimensions = dimensions;
    vector->is_zero = false;
    convert(element, elements, dimensions, vector->values);
    for (size_t i = dimensions; i % SUMS; i++)
        vector->values[i] = 0;
    if (metric == BITMILL_COSINE)
        normalise(vector);
}

static float dot_product(const float *x, const float *y, size_t dimensions) {
    float sums[SUMS] = {0};
    for (const float *end = x + dimensions; x < end; x += SUMS, y += SUMS)
        for (size_t i = 0; i < SUMS; i++)
            sums[i] += x[i] * y[i];
    return TOTAL(sums);
}

static float squared_distance(const float *x, const float *y, size_t dimensions) {
    float sums[SUMS] = {0};
    for (const float *end = x + dimensions; x < end; x += SUMS, y += SUMS)
        for (size_t i = 0; i < SUMS; i++)
            sums[i] += (x[i] - y[i]) * (x[i] - y[i]);
    return TOTAL(sums);
}

float true_float_score(bitmill_metric metric, const struct scored_vector *query,
                       const struct scored_vector *row) {
    float score = 0;
    if (metric == BITMILL_DOT)
        score = dot_product(query->values, row->values, row->dimensions);
    else if (metric == BITMILL_L2)
        score = squared_distance(query->values, row->values, row->dimensions);
    else if (!query->is_zero && !row->is_zero)
        score = fmaxf(1 - 0.5F * squared_distance(query->values, row->values, row->dimensions), -1);
    return score == 0 ? 0 : score;
}
