/* The scan on Hopper's tensor cores (see lib/hopper_tile.cl). A group keeps its queries, and tiles
 * of rows stream past. Sifting takes longer than multiplying, so four warpgroups take turns. */
#define STAGES 4
#if defined(ESTIMATE) || defined(VECTOR_BOUND)
#define HALF_BLOCKS /* as of 384 signs, or a head of 192 bytes */
#endif
#include "lib/hopper_tile.cl"
#include "search/sieve.cl"

#define SLOTS 2

/* If the queries have no more blocks than the ring has stages, each block is copied only once, and
 * stays in the stage that first got it. That spares two thirds of the copying. */
INLINE bool keeps_queries(struct packed rows) {
    return QUERY_PLANES * block_count(rows) <= STAGES;
}

INLINE void multiply_planes(struct ring *ring, uint sums[ACCUMULATORS], struct packed rows) {
    UNROLL_BY(1)
    for (uint plane = 0; plane < QUERY_PLANES; plane++) {
        if (plane > 0) {
            UNROLL
            for (uint i = 0; i < ACCUMULATORS; i++)
                sums[i] *= horner_factor(plane);
        }
        for (uint block = 0; block < block_count(rows); block++) {
            uint slot = keeps_queries(rows) ? plane * block_count(rows) + block : ring->slot;
            consume_block_with(ring, ring->stages + slot * STAGE_BYTES, sums,
                               block_width(rows, block), plane > 0 || block > 0);
        }
    }
}

/* Registers are scarce, so of the four lanes that share two queries, each has the probe of one. */
INLINE void consume(struct ring *ring, struct search search, struct cursor cursor,
                    local struct waiting_pair *pool) {
    uint warp_query = cursor.first_query + get_local_id(0) / 32 * FRAGMENT_ROWS;
    uint first_query = warp_query + lane_row();
    uint probed_query = first_query + own_lane() % SLOTS * HALF_ROWS;
    struct probe probe = load_probe(search, probed_query);
    struct waiting_pair queue[QUEUE_ROOM(TILE_ROWS / 2)];
    uint waiting = 0;
    uint sums[ACCUMULATORS] = {0}, sure_hits[SLOTS] = {0};

    while (next_tile(&cursor)) {
        uint requested = request_tile(search, cursor.tile);
        struct bounds own_bounds = {0};
        UNROLL
        for (uint part = 0; part < TILE_ROWS / TILE_N; part++) {
            uint left = cursor.tile * TILE_ROWS + part * TILE_N;
            if (part > 0 && left >= search.rows.lines)
                break;
            multiply_planes(ring, sums, search.rows);
            if (part == 0)
                own_bounds =
                    bounds_for(search, probe, probed_query, cursor.tile, receive_tile(requested));
            UNROLL
            for (uint slot = 0; slot < SLOTS; slot++)
                waiting = sift(queue, waiting, sums + pair_in(0, slot), ACCUMULATORS / SLOTS / SPAN,
                               bounds_of_lane(own_bounds, lane_row() * QUAD_LANES + slot), slot,
                               left + lane_column(), &sure_hits[slot]);
        }
        if (is_time_to_drain(waiting)) {
            bool had_room = drain(search, warp_query, queue, waiting, pool);
            waiting = 0;
            if (bitmill_warp_any(!had_room))
                stop_if_overflowed(search, probed_query, &probe);
            /* Tells the compiler that their registers were free meanwhile. */
            UNROLL
            for (uint i = 0; i < ACCUMULATORS; i++)
                sums[i] = 0;
        }
    }
    drain(search, warp_query, queue, waiting, pool);
    UNROLL
    for (uint slot = 0; slot < SLOTS; slot++)
        add_sure_hits(search, first_query + slot * HALF_ROWS, sure_hits[slot]);
}

INLINE void produce(struct ring *ring, struct search search, struct cursor cursor) {
    uint blocks = block_count(search.rows);
    uint query_copies_left = keeps_queries(search.rows) ? QUERY_PLANES * blocks : UINT_MAX;
    while (next_tile(&cursor)) {
        for (uint left = cursor.tile * TILE_ROWS; left < tile_end(search, cursor.tile);
             left += TILE_N) {
            for (uint plane = 0; plane < QUERY_PLANES; plane++) {
                for (uint block = 0; block < blocks; block++) {
                    produce_block(ring, search.queries, search.rows, (uint2)(plane, 0), block,
                                  (uint2)(left, cursor.first_query), query_copies_left > 0);
                    query_copies_left -= query_copies_left > 0;
                }
            }
        }
    }
}

KERNEL void scan(SEARCH, ROUND) {
    DECLARE_RING(ring);
    DECLARE_POOL(pool);
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    if (is_consumer())
        consume(&ring, search, cursor, pool);
    else if (is_producer())
        produce(&ring, search, cursor);
}
