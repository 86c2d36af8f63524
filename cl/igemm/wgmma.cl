/* Integer multiplication on Hopper's tensor cores. One group stays on each compute unit and takes
 * tile after tile, so the copies for the next overlap the stores of the last; lib/hopper_tile.cl
 * has the pipeline. SHORT_SUMS promises that sums fit in 16 bits, and trades a stage for
 * a shelf. */
#ifdef SHORT_SUMS
#define STAGES 3
#else
#define STAGES 4
#endif
#include "igemm/patch.cl"
#include "igemm/shelf.cl"

INLINE void produce_tile(struct ring *ring, struct packed a, struct packed b, uint2 corner) {
    uint2 pass = first_pass(a, b);
    for (uint done = 0; done < pass_count(a, b); done++, next_pass(&pass, a, b))
        for (uint block = 0; block < block_count(a); block++)
            produce_block(ring, a, b, pass, block, corner, true);
}

INLINE void consume_tile(struct ring *ring, uint sums[128], struct packed a, struct packed b) {
    uint2 pass = first_pass(a, b);
    for (uint done = 0; done < pass_count(a, b); done++) {
        if (done > 0 && next_pass(&pass, a, b)) {
            UNROLL
            for (uint i = 0; i < 128; i++)
                sums[i] *= 2;
        }
        for (uint block = 0; block < block_count(a); block++)
            consume_block(ring, sums, block_width(a, block), done > 0 || block > 0);
    }
}

KERNEL void multiply(PROBLEM) {
#ifdef SHORT_SUMS
    local struct shelf shelves[SHELVES];
    uint tiles_done = 0;
    open_shelves(shelves);
#else
    local uint patches[CONSUMERS / 32][PATCH_WORDS] __attribute__((aligned(8)));
#endif
    DECLARE_RING(ring);
    UNPACK_PROBLEM;
    uint warp = warp_read(get_local_id(0) / 32, 0);
    if (is_consumer()) {
        uint sums[128] = {0};
        FOR_TILES(corner, a, b) {
            consume_tile(&ring, sums, a, b);
#ifdef SHORT_SUMS
            shelve(&shelves[ring.warpgroup], sums, tiles_done++);
#else
            store_through_patch(sums, TILE_N, patches[warp], c, a, b,
                                corner + (uint2)(0, 16 * warp));
#endif
        }
    } else if (warp > CONSUMERS / 32) {
#ifdef SHORT_SUMS
        FOR_TILES(corner, a, b) {
            for (uint i = 0; i < SHELVES; i++)
                carry(&shelves[i], c, a, b, corner + (uint2)(0, 64 * i), tiles_done);
            tiles_done++;
        }
#endif
    } else if (is_producer()) {
        FOR_TILES(corner, a, b)
            produce_tile(&ring, a, b, corner);
    }
}
