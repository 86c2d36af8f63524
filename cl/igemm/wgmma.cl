/* Integer multiplication on Hopper's tensor cores; lib/hopper_tile.cl has the pipeline.
 *
 * The kernel is persistent: one group stays on each compute unit and takes tile after tile, so the
 * copies for the next overlap the epilogue of the last. SHORT_SUMS promises that sums fit in 16
 * bits, and gives one stage's memory to igemm/async_epilogue.cl. With SPREAD, A has few rows,
 * spread (see igemm/problem.cl) so that all their planes fit in one tile, and B is read only once.
 */
#ifdef SHORT_SUMS
#define STAGES 3
#else
#define STAGES MOST_STAGES
#endif
#define STREAMS_B true
#include "igemm/add_slices.cl"
#include "igemm/fragment_stores.cl"
#include "lib/hopper_tile.cl"

#ifdef SHORT_SUMS
#include "igemm/async_epilogue.cl"
#endif

INLINE struct packed as_stored(struct packed a) {
#ifdef SPREAD
    a.lines *= SPREAD_LINES;
    a.planes = 1;
#endif
    return a;
}

INLINE void produce_tile(struct ring *ring, struct packed a, struct packed b, uint2 corner) {
    uint2 pass = first_pass(a, b);
    for (uint done = 0; done < pass_count(a, b); done++, next_pass(&pass, a, b))
        for (uint block = 0; block < block_count(a); block++)
            produce_block(ring, a, b, pass, block, corner, true);
}

INLINE void consume_tile(struct ring *ring, uint sums[ACCUMULATORS], struct packed a,
                         struct packed b) {
    uint2 pass = first_pass(a, b);
    for (uint done = 0; done < pass_count(a, b); done++) {
        if (done > 0 && next_pass(&pass, a, b)) {
            UNROLL
            for (uint i = 0; i < ACCUMULATORS; i++)
                sums[i] *= 2;
        }
        for (uint block = 0; block < block_count(a); block++)
            consume_block(ring, sums, block_width(a, block), done > 0 || block > 0);
    }
}

KERNEL void multiply(PROBLEM) {
#ifdef SHORT_SUMS
    local struct staging staging[CONSUMER_WARPGROUPS];
    uint tiles_done = 0;
    open_staging(staging);
#else
    local uint staging[CONSUMERS / 32][STAGING_WORDS] __attribute__((aligned(8)));
#endif
    DECLARE_RING(ring);
    UNPACK_PROBLEM;
    const struct packed stored = as_stored(a);
    uint warp = bitmill_warp_read(get_local_id(0) / 32, 0);
    if (is_consumer()) {
        uint sums[ACCUMULATORS] = {0};
        FOR_SHARED_TILES(corner, a, b, slices) {
            consume_tile(&ring, sums, stored, b);
#ifdef SHORT_SUMS
            fill_staging(&staging[ring.warpgroup], sums, tiles_done++);
#elif defined(SPREAD)
            store_spread_fragments(sums, c, a, b, corner + (uint2)(0, FRAGMENT_ROWS * warp));
#else
            store_fragments(sums, TILE_N, staging[warp], c, a, b,
                            corner + (uint2)(0, FRAGMENT_ROWS * warp));
#endif
        }
    } else if (warp > CONSUMERS / 32) {
#ifdef SHORT_SUMS
        uint tiles = DIVIDE_UP(a.lines, TILE_M) * DIVIDE_UP(b.lines, TILE_N);
        uint stride = (uint)get_num_groups(0) / slices;
        FOR_SHARED_TILES(corner, a, b, slices) {
            bool is_last = OWN_TILE + (tiles_done + 1) * stride >= tiles;
            uint next_steps = is_last ? 0 : pass_count(a, b) * block_count(a);
            for (uint i = 0; i < CONSUMER_WARPGROUPS; i++)
                store_staging(&staging[i], c, a, b, corner + (uint2)(0, WARPGROUP_ROWS * i),
                              tiles_done, next_steps);
            tiles_done++;
        }
#endif
    } else if (is_producer()) {
        FOR_SHARED_TILES(corner, a, b, slices)
            produce_tile(&ring, stored, b, corner);
    }
}
