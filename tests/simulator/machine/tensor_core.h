/* The arithmetic that mma.sync and wgmma share. */
#ifndef TENSOR_CORE_H
#define TENSOR_CORE_H

#include "twins.h"

#include <stdint.h>

enum {
    LINE_WORDS = 8, /* an instruction takes up to 32 bytes of terms from each row and column */
    TILE_COLUMNS = 8
};

/* A row of A or a column of B. */
union line {
    uint32_t words[LINE_WORDS];
    uint64_t longs[LINE_WORDS / 2];
    uint8_t bytes[LINE_WORDS * 4];
};

/* sums[row][column] += a[row] . b[column]. Sums of floats are held as their bits. */
void multiply_lines(enum twin_product product, const union line *a, unsigned rows,
                    const union line b[TILE_COLUMNS], uint32_t (*sums)[TILE_COLUMNS]);

#endif
