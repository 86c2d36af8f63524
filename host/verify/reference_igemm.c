/* The integer product's reference: plain sums of products, and Freivalds' test beside a sample. */
#include "reference.h"

#include "basics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A factor as `rows` vectors of k terms. The dot product of its row r and the other factor's row s
 * is element r * c_step + s * other.c_step of C. */
struct stored_matrix {
    bitmill_int_type type;
    bitmill_storage storage;
    const uint8_t *bytes;
    size_t rows, k, ld, c_step;
    bool across;                 /* each stored line holds one term of every row */
    int16_t byte_values[256][8]; /* with bit storage, the elements of each byte */
};

static void tabulate_bits(struct stored_matrix *factor) {
    for (unsigned byte = 0; byte < 256; byte++) {
        for (unsigned i = 0; i < 8; i++) {
            bool set = byte >> (factor->storage == BITMILL_BITS_LOW_FIRST ? i : 7 - i) & 1;
            factor->byte_values[byte][i] = (int16_t)(set                           ? 1
                                                     : factor->type == BITMILL_PM1 ? -1
                                                                                   : 0);
        }
    }
}

static void read_bytes(const struct stored_matrix *factor, const uint8_t *bytes, size_t step,
                       size_t count, int16_t *restrict values) {
    int sign = factor->type > BITMILL_U8 ? 0x80 : 0;
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)((bytes[i * step] ^ sign) - sign);
}

/* `values` has room for k rounded up to a whole byte's bits. */
static void read_row(const struct stored_matrix *factor, size_t row, int16_t *values) {
    if (factor->across)
        read_bytes(factor, factor->bytes + row, factor->ld, factor->k, values);
    else if (factor->storage == BITMILL_BYTES)
        read_bytes(factor, factor->bytes + row * factor->ld, 1, factor->k, values);
    else
        for (size_t i = 0; i < divide_up(factor->k, 8); i++)
            memcpy(values + 8 * i, factor->byte_values[factor->bytes[row * factor->ld + i]],
                   sizeof *factor->byte_values);
}

/* Modulo 2^32, which is exact for every legal product. */
static uint32_t dot(const int16_t *x, const int16_t *y, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (uint32_t)(x[i] * y[i]);
    return sum;
}

/* The factor with fewer rows is `few`, so that it is the one held in memory. */
struct product {
    const struct stored_matrix *few, *many;
    const int32_t *c;
    int16_t *line; /* room for any row or stored line */
    struct comparison *comparison;
};

/* Compares the products of the listed rows of `few` with about `wanted` rows of `many`. */
static void compare_rows(const struct product *product, const size_t *rows, size_t count,
                         size_t wanted) {
    const struct stored_matrix *few = product->few, *many = product->many;
    size_t k = few->k, pitch = round_up(k, 8);
    int16_t *held = reference_memory(product->comparison, count * pitch, sizeof *held);
    for (size_t i = 0; held && i < count; i++)
        read_row(few, rows[i], held + i * pitch);
    FOR_SAMPLE(other, product->comparison, held ? many->rows : 0, wanted) {
        read_row(many, other, product->line);
        for (size_t i = 0; i < count; i++) {
            size_t at = rows[i] * few->c_step + other * many->c_step;
            expect_integer(product->comparison, at,
                           (int32_t)dot(held + i * pitch, product->line, k), product->c[at]);
        }
    }
    free(held);
}

static void compare_sample(const struct product *product) {
    struct comparison *comparison = product->comparison;
    size_t few_rows = product->few->rows;
    size_t elements = count_within_budget(comparison, (double)product->few->k);
    size_t wanted = elements == SIZE_MAX ? SIZE_MAX : (size_t)sqrt((double)elements);
    size_t *rows = reference_memory(comparison, few_rows, sizeof *rows), count = 0;
    FOR_SAMPLE(row, comparison, rows ? few_rows : 0, wanted)
        rows[count++] = row;
    if (count)
        compare_rows(product, rows, count, wanted);
    free(rows);
}

/* sums[term] = the sum over rows of weights[row] * factor[row][term]. */
static void blend_rows(const struct stored_matrix *factor, const int16_t *weights, int16_t *line,
                       uint32_t *restrict sums) {
    for (size_t term = 0; factor->across && term < factor->k; term++) {
        read_bytes(factor, factor->bytes + term * factor->ld, 1, factor->rows, line);
        sums[term] = dot(line, weights, factor->rows);
    }
    for (size_t row = 0; !factor->across && row < factor->rows; row++) {
        read_row(factor, row, line);
        for (size_t term = 0; term < factor->k; term++)
            sums[term] += (uint32_t)(line[term] * weights[row]);
    }
}

/* sums[row] = the sum over terms of factor[row][term] * vector[term]. */
static void apply(const struct stored_matrix *factor, const uint32_t *vector, int16_t *line,
                  uint32_t *restrict sums) {
    for (size_t term = 0; factor->across && term < factor->k; term++) {
        read_bytes(factor, factor->bytes + term * factor->ld, 1, factor->rows, line);
        for (size_t row = 0; row < factor->rows; row++)
            sums[row] += (uint32_t)line[row] * vector[term];
    }
    for (size_t row = 0; !factor->across && row < factor->rows; row++) {
        read_row(factor, row, line);
        for (size_t term = 0; term < factor->k; term++)
            sums[row] += (uint32_t)line[term] * vector[term];
    }
}

/* Subtracts C times the weights from the sums, reading C in memory order. */
static void subtract_c(const struct product *product, const int16_t *weights,
                       uint32_t *restrict sums) {
    const struct stored_matrix *few = product->few, *many = product->many;
    const uint32_t *c = (const uint32_t *)product->c;
    if (many->c_step == 1)
        for (size_t row = 0; row < few->rows; row++)
            for (size_t other = 0; other < many->rows; other++)
                sums[row] -= c[row * few->c_step + other] * (uint32_t)weights[other];
    else
        for (size_t other = 0; other < many->rows; other++)
            for (size_t row = 0; row < few->rows; row++)
                sums[row] -= c[other * many->c_step + row] * (uint32_t)weights[other];
}

/* Freivalds' test: C w must be A (B w). The weights are odd, so no lone error vanishes modulo 2^32.
 * A row that fails is then compared in full, to name the element. */
static void compare_blends(const struct product *product) {
    struct comparison *comparison = product->comparison;
    int16_t *weights = reference_memory(comparison, product->many->rows, sizeof *weights);
    uint32_t *blend = reference_memory(comparison, product->many->k, sizeof *blend);
    uint32_t *residues = reference_memory(comparison, product->few->rows, sizeof *residues);
    if (weights && blend && residues) {
        for (size_t i = 0; i < product->many->rows; i++)
            weights[i] = (int16_t)(random_next(&comparison->random) | 1);
        blend_rows(product->many, weights, product->line, blend);
        apply(product->few, blend, product->line, residues);
        subtract_c(product, weights, residues);
        for (size_t row = 0; row < product->few->rows && !comparison->failed; row++)
            if (residues[row])
                compare_rows(product, &row, 1, SIZE_MAX);
    }
    free(weights);
    free(blend);
    free(residues);
}

void compare_igemm(const bitmill_igemm_args *args, struct comparison *comparison) {
    if (args->m == 0 || args->n == 0)
        return;
    struct stored_matrix a = {args->a_type, args->a_storage, args->a.host, args->m,
                              args->k,      args->lda,       args->ldc,    args->transpose_a};
    struct stored_matrix b = {
        args->b_type,      args->b_storage, args->b.host, args->n, args->k, args->ldb, 1,
        !args->transpose_b};
    tabulate_bits(&a);
    tabulate_bits(&b);
    size_t longest = larger(round_up(args->k, 8), larger(args->m, args->n));
    struct product product = {args->m <= args->n ? &a : &b, args->m <= args->n ? &b : &a,
                              args->c.host, reference_memory(comparison, longest, sizeof(int16_t)),
                              comparison};
    if (product.line)
        compare_sample(&product);
    if (product.line && comparison->sampled && !comparison->failed)
        compare_blends(&product);
    free(product.line);

    for (size_t i = 0; i + 1 < args->m; i++)
        for (size_t at = i * args->ldc + args->n; at < (i + 1) * args->ldc; at++)
            expect_bits(comparison, at, POISON, (uint32_t)product.c[at]);
}
