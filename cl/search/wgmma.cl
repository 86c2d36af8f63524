/* The scan on Hopper's tensor cores (see lib/hopper_tile.cl). A group keeps its queries, and tiles
 * of rows stream past. Sifting takes longer than multiplying, so four warpgroups take turns. */
#define STAGES 4
#include "lib/hopper_tile.cl"
#include "search/select.cl"
#include "search/sieve.cl"

INLINE void consume(struct ring *ring, struct search search, struct walk walk) {
    uint lane = get_local_id(0) % 32,
         query = walk.first_query + get_local_id(0) / 32 * 16 + lane / 4;
    struct asker upper = asker_at(search, query);
    struct asker lower = asker_at(search, query + 8);
    uint2 queue[QUEUE_ROOM(TILE_ROWS / 2)], *end = queue;
    uint sums[TILE_N / 2] = {0};
    uint weight = UINT_MAX; /* neighbouring tiles mostly share it, and so their bounds */
    int2 bounds = 0;
    while (next_tile(&walk)) {
        uint requested = request_tile(search, walk.tile);
        int2 fewest = 0;
        UNROLL
        for (uint part = 0; part < TILE_ROWS / TILE_N; part++) {
            uint left = walk.tile * TILE_ROWS + part * TILE_N;
            if (part > 0 && left >= search.rows.lines)
                break;
            for (uint block = 0; block < block_count(search.rows); block++)
                consume_block(ring, sums, block_width(search.rows, block), block > 0);
            if (part == 0) {
                uint2 tile = receive_tile(requested);
                if (tile.x != weight)
                    bounds =
                        (int2)(bound_for(search, upper, tile.x), bound_for(search, lower, tile.x));
                weight = tile.x;
                fewest = (int2)(settle_bound(bounds.x, upper, tile.y),
                                settle_bound(bounds.y, lower, tile.y));
            }
            end = sift(end, sums, TILE_N / 8, fewest.x, 0, left + lane % 4 * 2);
            end = sift(end, sums + 2, TILE_N / 8, fewest.y, 1, left + lane % 4 * 2);
        }
        if (warp_any(end - queue >= BATCH)) {
            drain(search, query, queue, end - queue);
            end = queue;
            /* Tells the compiler that their registers were free meanwhile. */
            UNROLL
            for (uint i = 0; i < TILE_N / 2; i++)
                sums[i] = 0;
        }
    }
    drain(search, query, queue, end - queue);
}

/* Where a tile's blocks divide the ring evenly, each stage always gets the same block of the
 * queries, which then needs copying only once. */
INLINE void produce(struct ring *ring, struct search search, struct walk walk) {
    uint blocks = block_count(search.rows), copies_left = STAGES % blocks == 0 ? STAGES : UINT_MAX;
    while (next_tile(&walk)) {
        uint end = min((walk.tile + 1) * TILE_ROWS, search.rows.lines);
        for (uint left = walk.tile * TILE_ROWS; left < end; left += TILE_N) {
            for (uint block = 0; block < blocks; block++) {
                produce_block(ring, search.queries, search.rows, 0, block,
                              (uint2)(left, walk.first_query), copies_left > 0);
                copies_left -= copies_left > 0;
            }
        }
    }
}

KERNEL void scan(PROBLEM) {
    DECLARE_RING(ring);
    UNPACK_PROBLEM;
    if (is_consumer())
        consume(&ring, search, walk);
    else if (is_producer())
        produce(&ring, search, walk);
}
