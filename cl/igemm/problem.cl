/* The problem as every integer multiply receives it.
 *
 * Packing stores each value as an unsigned code, with value = scale * code + bias, so the kernels
 * only ever multiply unsigned numbers. The true product follows from the codes' product and the
 * sums of each line's codes. All of it may wrap at 32 bits, since the true product fits.
 *
 * Codes are whole bytes where BYTES is defined. Otherwise they are bit planes, and each pair of
 * planes is one pass over the terms. */
#ifndef IGEMM_PROBLEM_CL
#define IGEMM_PROBLEM_CL

#include "lib/packed.cl"

struct result {
    global uint *at;
    ulong row_stride, column_stride;
    uint shift, a_weight, b_weight, constant_term;
};

#define PROBLEM                                                                                    \
    PACKED(a), PACKED(b), OUTPUT(c), ulong c_row, ulong c_column, uint c_shift, uint a_weight,     \
        uint b_weight, uint constant_term
#define UNPACK_PROBLEM                                                                             \
    const struct packed a = PACKED_OF(a), b = PACKED_OF(b);                                        \
    const struct result c = {AT(uint, c), c_row,    c_column,     c_shift,                         \
                             a_weight,    b_weight, constant_term}

INLINE uint row_term(struct result c, struct packed a, uint row) {
    return c.constant_term + (c.a_weight && row < a.lines ? c.a_weight * a.sums[row] : 0);
}

INLINE uint column_term(struct result c, struct packed b, uint column) {
    return c.b_weight && column < b.lines ? c.b_weight * b.sums[column] : 0;
}

INLINE void store_result(struct result c, struct packed a, struct packed b, uint row, uint column,
                         uint sum) {
    if (row < a.lines && column < b.lines)
        c.at[row * c.row_stride + column * c.column_stride] =
            (sum << c.shift) + row_term(c, a, row) + column_term(c, b, column);
}

/* Passes go from the weightiest pair of planes to the lightest, and the sums are doubled whenever
 * the weight halves, so one set of registers serves them all. A pass is A's plane and B's. */
INLINE uint2 first_pass(struct packed a, struct packed b) {
    return (uint2)(a.planes - 1, b.planes - 1);
}

INLINE uint pass_count(struct packed a, struct packed b) {
    return a.planes * b.planes;
}

/* Returns whether the weight halves. */
INLINE bool next_pass(uint2 *pass, struct packed a, struct packed b) {
    bool halves = pass->x == 0 || pass->y + 1 == b.planes;
    uint weight = pass->x + pass->y - halves;
    pass->x = halves ? min(weight, a.planes - 1) : pass->x - 1;
    pass->y = weight - pass->x;
    return halves;
}

#endif
