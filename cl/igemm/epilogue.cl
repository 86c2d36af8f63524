/* The epilogue of every integer multiply: from a sum of products of codes to an element of C.
 *
 * A value is its code, scaled and biased (see igemm/problem.cl). Multiplying that out gives
 *
 *     C[row][column] = sum * 2^shift + row term + column term
 *
 * where the two terms correct for the biases. Each depends on one line alone, so a kernel may fetch
 * it once for many elements. Kernels differ only in that, and in how they arrange their stores. */
#ifndef IGEMM_EPILOGUE_CL
#define IGEMM_EPILOGUE_CL

#include "igemm/problem.cl"

/* OpenCL C has no overloading, so the function gets a name for each width: one sum, a tensor core's
 * pair of neighbours in a row, and a CPU's vector of them. A GPU multiplies and adds in one
 * instruction, which a shift would not allow. */
#define DEFINE_EPILOGUE(name, sums_type)                                                           \
    INLINE sums_type name(struct result c, sums_type sums, uint row_term,                          \
                          sums_type column_terms) {                                                \
        return sums * (1u << c.shift) + row_term + column_terms;                                   \
    }
DEFINE_EPILOGUE(epilogue, uint)
DEFINE_EPILOGUE(epilogue2, uint2)
DEFINE_EPILOGUE(epilogue8, uint8)

INLINE uint row_term(struct result c, struct packed a, uint row) {
    return c.constant_term + (c.a_scale && row < a.lines ? c.a_scale * a.sums[row] : 0);
}

INLINE uint column_term(struct result c, struct packed b, uint column) {
    return c.b_scale && column < b.lines ? c.b_scale * b.sums[column] : 0;
}

/* Stores one element, unless it lies past the edge of C. */
INLINE void store_result(struct result c, struct packed a, struct packed b, uint row, uint column,
                         uint sum) {
    if (row < a.lines && column < b.lines)
        c.at[row * c.row_stride + column * c.column_stride] =
            epilogue(c, sum, row_term(c, a, row), column_term(c, b, column));
}

/* For CPUs: stores so many `vectors` of eight neighbours in one of C's rows, from `column` on. */
INLINE void store_vectors(struct result c, struct packed a, struct packed b, uint row, uint column,
                          const uint8 *sums, uint vectors) {
    if (c.column_stride == 1 && column + 8 * vectors <= b.lines) {
        uint own_row_term = row_term(c, a, row);
        UNROLL
        for (uint i = 0; i < vectors; i++)
            vstore8(epilogue8(c, sums[i], own_row_term, c.b_scale * vload8(i, b.sums + column)), i,
                    c.at + row * c.row_stride + column);
        return;
    }
    for (uint i = 0; i < 8 * vectors; i++)
        store_result(c, a, b, row, column + i, ((const uint *)sums)[i]);
}

#endif
