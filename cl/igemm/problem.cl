/* The problem as every integer multiply receives it.
 *
 * Packing stores each value as an unsigned code, with value = scale * code + bias, so the kernels
 * only ever multiply unsigned numbers. The true product follows from the codes' product and the
 * sums of each line's codes. All of it may wrap at 32 bits, since the true product fits.
 *
 * Codes are whole bytes where BYTES is defined. Otherwise they are bit planes, and each pair of
 * planes is one pass over the terms. A factor of few rows may have its planes spread: its line
 * 8r + i is then plane i of row r, and one pass serves them all. */
#ifndef IGEMM_PROBLEM_CL
#define IGEMM_PROBLEM_CL

#include "lib/packed.cl"

#define SPREAD_LINES 8

/* Where C is, and the constants with which igemm/epilogue.cl computes its elements. */
struct result {
    global uint *at;
    ulong row_stride, column_stride;
    uint shift, a_scale, b_scale, constant_term;
};

/* With split-K, `slices` neighbouring groups share each tile. A group sees only its own slice of
 * the factors' blocks, and has a matrix of its own for the result: see igemm/add_slices.cl. */
#define PROBLEM                                                                                    \
    PACKED(a), PACKED(b), OUTPUT(c), ulong c_row, ulong c_column, uint c_shift, uint a_scale,      \
        uint b_scale, uint constant_term, uint slices, uint a_slice_blocks, uint b_slice_blocks
#define OWN_TILE ((uint)get_group_id(0) / slices)
#define UNPACK_PROBLEM                                                                             \
    const uint slice = (uint)get_group_id(0) % slices;                                             \
    const struct packed a = packed_slice(PACKED_OF(a), slice, a_slice_blocks);                     \
    const struct packed b = packed_slice(PACKED_OF(b), slice, b_slice_blocks);                     \
    const struct result c = {.at = AT(uint, c) + slice * a_lines * b_lines,                        \
                             .row_stride = c_row,                                                  \
                             .column_stride = c_column,                                            \
                             .shift = c_shift,                                                     \
                             .a_scale = slice == 0 ? a_scale : 0,                                  \
                             .b_scale = slice == 0 ? b_scale : 0,                                  \
                             .constant_term = slice == 0 ? constant_term : 0}

/* A pass multiplies A's plane x by B's plane y, and its product counts 2^(x + y) times. Passes take
 * the diagonals of equal x + y from the highest down. By Horner's rule, doubling the accumulators
 * between diagonals lets one set of them serve every pass. For 2 and 3 planes:
 *
 *     (1, 2)   double   (1, 1) (0, 2)   double   (1, 0) (0, 1)   double   (0, 0) */
INLINE uint2 first_pass(struct packed a, struct packed b) {
    return (uint2)(a.planes - 1, b.planes - 1);
}

INLINE uint pass_count(struct packed a, struct packed b) {
    return a.planes * b.planes;
}

/* Returns whether it starts a new diagonal. */
INLINE bool next_pass(uint2 *pass, struct packed a, struct packed b) {
    bool is_new = pass->x == 0 || pass->y + 1 == b.planes;
    uint diagonal = pass->x + pass->y - is_new;
    pass->x = is_new ? min(diagonal, a.planes - 1) : pass->x - 1;
    pass->y = diagonal - pass->x;
    return is_new;
}

#endif
