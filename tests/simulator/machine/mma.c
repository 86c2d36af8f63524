/* mma.sync, with the fragments of the PTX ISA. Lane 4g + t holds, for h of 0 and 1:
 *
 *     word 4h + t of A's rows g and g + 8, and of B's column g
 *     the sums in rows g and g + 8 of column 2t + h
 *
 * The shapes with 8 rows lack row g + 8, and those with 16 bytes of terms lack h = 1 in A and B. */
#include "group.h"
#include "tensor_core.h"

void twin_mma(enum twin_product product, unsigned m, unsigned line_bytes,
              struct twin_fragments *fragments) {
    const struct item *lanes = meet_warp("mma.sync", fragments);
    if (!lanes)
        return;
    union line a[16] = {0}, b[TILE_COLUMNS] = {0};
    uint32_t sums[16][TILE_COLUMNS];
    unsigned row_sets = m / 8;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const struct twin_fragments *held = lanes[lane].operands;
        unsigned g = lane / 4, t = lane % 4;
        for (unsigned h = 0; h < line_bytes / 16; h++) {
            b[g].words[4 * h + t] = held->b[h];
            for (unsigned set = 0; set < row_sets; set++)
                a[g + 8 * set].words[4 * h + t] = held->a[h * row_sets + set];
        }
        for (unsigned i = 0; i < 4; i++)
            sums[g + i / 2 * 8][2 * t + i % 2] = held->c[i];
    }

    multiply_lines(product, a, m, b, sums);

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        struct twin_fragments *held = lanes[lane].operands;
        for (unsigned i = 0; i < 4; i++)
            held->c[i] = sums[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
    }
}
