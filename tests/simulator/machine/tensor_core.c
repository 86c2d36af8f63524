#include "tensor_core.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    LINE_BYTES = sizeof(union line)
};

/* One value for each column. */
typedef float floats __attribute__((vector_size(TILE_COLUMNS * sizeof(float))));
typedef int32_t ints __attribute__((vector_size(TILE_COLUMNS * sizeof(int32_t))));

static void multiply_bits(bool by_xor, const union line *a, unsigned rows, const union line *b,
                          uint32_t (*restrict sums)[TILE_COLUMNS]) {
    for (unsigned row = 0; row < rows; row++) {
        for (unsigned column = 0; column < TILE_COLUMNS; column++) {
            int count = 0;
            for (unsigned i = 0; i < LINE_WORDS / 2; i++) {
                uint64_t x = a[row].longs[i], y = b[column].longs[i];
                count += __builtin_popcountll(by_xor ? x ^ y : x & y);
            }
            sums[row][column] += (uint32_t)count;
        }
    }
}

static void widen(union line line, bool is_signed, float values[LINE_BYTES]) {
    int sign = is_signed ? 128 : 0;
    for (unsigned i = 0; i < LINE_BYTES; i++)
        values[i] = (float)((line.bytes[i] ^ sign) - sign);
}

/* In floats, which every CPU multiplies fast. 32 products of bytes stay below 2^24, so exact. */
static void multiply_bytes(bool a_signed, bool b_signed, const union line *a, unsigned rows,
                           const union line *b, uint32_t (*restrict sums)[TILE_COLUMNS]) {
    float values[LINE_BYTES];
    floats b_terms[LINE_BYTES];
    for (unsigned column = 0; column < TILE_COLUMNS; column++) {
        widen(b[column], b_signed, values);
        for (unsigned i = 0; i < LINE_BYTES; i++)
            b_terms[i][column] = values[i];
    }
    for (unsigned row = 0; row < rows; row++) {
        widen(a[row], a_signed, values);
        floats partial[4] = {{0}};
        for (unsigned i = 0; i < LINE_BYTES; i++)
            partial[i % 4] += values[i] * b_terms[i];
        ints dots =
            __builtin_convertvector(partial[0] + partial[1] + partial[2] + partial[3], ints);
        for (unsigned column = 0; column < TILE_COLUMNS; column++)
            sums[row][column] += (uint32_t)dots[column];
    }
}

static double float_in(uint32_t word) {
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* TF32 ignores the low 13 bits of a float. */
static double tf32_in(uint32_t word) {
    return float_in(word & 0xFFFFE000);
}

/* A double has 29 more bits than a float. */
static uint32_t truncate_to_float(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= UINT64_MAX << 29;
    memcpy(&value, &bits, sizeof value);
    float truncated = (float)value;
    uint32_t word = 0;
    memcpy(&word, &truncated, sizeof word);
    return word;
}

/* PTX leaves the rounding open. Real tensor cores truncate, which is what split math allows for. */
static void multiply_tf32(const union line *a, unsigned rows, const union line *b,
                          uint32_t (*restrict sums)[TILE_COLUMNS]) {
    double b_terms[LINE_WORDS][TILE_COLUMNS];
    for (unsigned column = 0; column < TILE_COLUMNS; column++)
        for (unsigned i = 0; i < LINE_WORDS; i++)
            b_terms[i][column] = tf32_in(b[column].words[i]);
    for (unsigned row = 0; row < rows; row++) {
        for (unsigned column = 0; column < TILE_COLUMNS; column++) {
            double sum = float_in(sums[row][column]);
            for (unsigned i = 0; i < LINE_WORDS; i++)
                sum += tf32_in(a[row].words[i]) * b_terms[i][column];
            sums[row][column] = truncate_to_float(sum);
        }
    }
}

/* A finite number with so many bits of exponent and of fraction, and a sign above them. */
static double small_float(uint32_t bits, unsigned exponent_bits, unsigned fraction_bits) {
    int exponent = (int)(bits >> fraction_bits & ((1U << exponent_bits) - 1));
    uint32_t fraction = bits & ((1U << fraction_bits) - 1);
    int bias = (1 << (exponent_bits - 1)) - 1 + (int)fraction_bits;
    double size = exponent ? ldexp(fraction | 1U << fraction_bits, exponent - bias)
                           : ldexp(fraction, 1 - bias);
    return bits >> (exponent_bits + fraction_bits) & 1 ? -size : size;
}

/* Returns how many terms the line has. */
static unsigned decode(enum twin_product product, const union line *line, double *terms) {
    unsigned bits = product == TWIN_PRODUCT_S4_S4 ? 4 : product == TWIN_PRODUCT_E4M3_E4M3 ? 8 : 16;
    for (unsigned place = 0; place < 8 * LINE_BYTES; place += bits) {
        uint32_t term = line->words[place / 32] >> place % 32;
        *terms++ = bits == 4                         ? (double)((term & 15) ^ 8) - 8
                   : bits == 8                       ? small_float(term, 4, 3)
                   : product == TWIN_PRODUCT_F16_F16 ? small_float(term, 5, 10)
                                                     : small_float(term, 8, 7);
    }
    return 8 * LINE_BYTES / bits;
}

/* The types that only the probes of instructions use, so this need not be fast. */
static void multiply_decoded(enum twin_product product, const union line *a, unsigned rows,
                             const union line *b, uint32_t (*restrict sums)[TILE_COLUMNS]) {
    double a_terms[2 * LINE_BYTES], b_terms[TILE_COLUMNS][2 * LINE_BYTES];
    for (unsigned column = 0; column < TILE_COLUMNS; column++)
        decode(product, &b[column], b_terms[column]);
    for (unsigned row = 0; row < rows; row++) {
        unsigned count = decode(product, &a[row], a_terms);
        for (unsigned column = 0; column < TILE_COLUMNS; column++) {
            double dot = 0;
            for (unsigned i = 0; i < count; i++)
                dot += a_terms[i] * b_terms[column][i];
            uint32_t *sum = &sums[row][column];
            *sum = product == TWIN_PRODUCT_S4_S4 ? *sum + (uint32_t)(int32_t)dot
                                                 : truncate_to_float(float_in(*sum) + dot);
        }
    }
}

void multiply_lines(enum twin_product product, const union line *a, unsigned rows,
                    const union line b[TILE_COLUMNS], uint32_t (*sums)[TILE_COLUMNS]) {
    bool a_signed = product == TWIN_PRODUCT_S8_U8 || product == TWIN_PRODUCT_S8_S8;
    bool b_signed = product == TWIN_PRODUCT_U8_S8 || product == TWIN_PRODUCT_S8_S8;
    if (product == TWIN_PRODUCT_TF32_TF32)
        multiply_tf32(a, rows, b, sums);
    else if (product >= TWIN_PRODUCT_S4_S4)
        multiply_decoded(product, a, rows, b, sums);
    else if (product == TWIN_PRODUCT_AND_POPC || product == TWIN_PRODUCT_XOR_POPC)
        multiply_bits(product == TWIN_PRODUCT_XOR_POPC, a, rows, b, sums);
    else
        multiply_bytes(a_signed, b_signed, a, rows, b, sums);
}
