/* The scan on tensor cores from compute capability 8.0 (see lib/mma_tile.cl). Two groups share a
 * compute unit, so that one multiplies while the other waits for rows or sifts. */
#include "lib/mma_tile.cl"
#include "search/select.cl"
#include "search/sieve.cl"

KERNEL void scan(PROBLEM) {
    DECLARE_PIPELINE(pipeline);
    UNPACK_PROBLEM;
    uint lane = get_local_id(0) % 32, query = walk.first_query + warp_corner().y + lane / 4;
    /* Each lane works out the bounds of two of its warp's queries, and the others ask it. */
    struct asker askers[ITEM_M / 32];
    UNROLL
    for (uint i = 0; i < ITEM_M / 32; i++)
        askers[i] = asker_at(search, walk.first_query + warp_corner().y + 32 * i + lane);
    uint2 queue[QUEUE_ROOM(ITEM_M * ITEM_N / 32)], *end = queue;

    while (next_tile(&walk)) {
        uint requested = request_tile(search, walk.tile);
        uint tile_end = min((walk.tile + 1) * TILE_ROWS, search.rows.lines);
        for (uint left = walk.tile * TILE_ROWS; left < tile_end; left += TILE_N) {
            uint sums[WARP_ROWS][WARP_COLUMNS * 4] = {{0}};
            FOR_STEPS(stage, pipeline, search.queries, search.rows,
                      ((uint2)(left, walk.first_query)))
                multiply_step(sums, stage);
            uint2 tile = receive_tile(requested);
            UNROLL
            for (uint i = 0; i < 2 * WARP_ROWS; i++)
                end = sift(
                    end, sums[i / 2] + i % 2 * 2, WARP_COLUMNS,
                    warp_read(fewest_common(search, askers[i / 4], tile), i % 4 * 8 + lane / 4), i,
                    left + warp_corner().x + lane % 4 * 2);
            if (warp_any(end - queue >= BATCH)) {
                drain(search, query, queue, end - queue);
                end = queue;
            }
        }
    }
    drain(search, query, queue, end - queue);
}
