/* The scan on tensor cores from compute capability 7.5 (see lib/mma_tile.cl). Two groups share a
 * compute unit, so that one multiplies while the other waits for rows or sifts. */
#include "lib/mma_tile.cl"
#include "search/sieve.cl"

#define SLOTS (ITEM_M / HALF_ROWS)
#define PROBES (ITEM_M / 32)

/* Each lane works out the bounds of PROBES of its warp's queries, 32 apart, and the lanes that hold
 * their products ask it. */
INLINE struct bounds bounds_of_slot(const struct bounds own_bounds[PROBES], uint slot) {
    uint query = slot * HALF_ROWS + lane_row();
    return bounds_of_lane(own_bounds[slot * HALF_ROWS / 32], query % 32);
}

INLINE void multiply_planes(uint sums[WARP_ROWS][WARP_COLUMNS * FRAGMENT_SUMS],
                            struct pipeline *pipeline, struct search search, uint2 corner) {
    for (uint plane = 0; plane < QUERY_PLANES; plane++) {
        struct tile_pass pass = {.planes = (uint2)(plane, 0), .corner = corner};
        scale_sums(sums, horner_factor(plane));
        multiply_pass(sums, pipeline, search.queries, search.rows, pass);
    }
}

KERNEL void scan(SEARCH, ROUND) {
    DECLARE_PIPELINE(pipeline);
    DECLARE_POOL(pool);
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint lane = own_lane();
    uint warp_query = cursor.first_query + warp_corner().y;
    uint first_query = warp_query + lane_row();
    uint first_column = warp_corner().x + lane_column();
    struct probe probes[PROBES];
    UNROLL
    for (uint i = 0; i < PROBES; i++)
        probes[i] = load_probe(search, warp_query + 32 * i + lane);
    struct waiting_pair queue[QUEUE_ROOM(ITEM_M * ITEM_N / 32)];
    uint waiting = 0;
    uint sure_hits[SLOTS] = {0};

    while (next_tile(&cursor)) {
        uint requested = request_tile(search, cursor.tile);
        for (uint left = cursor.tile * TILE_ROWS; left < tile_end(search, cursor.tile);
             left += TILE_N) {
            uint sums[WARP_ROWS][WARP_COLUMNS * FRAGMENT_SUMS] = {{0}};
            multiply_planes(sums, &pipeline, search, (uint2)(left, cursor.first_query));

            uint4 tile = receive_tile(requested);
            struct bounds own_bounds[PROBES];
            UNROLL
            for (uint i = 0; i < PROBES; i++)
                own_bounds[i] =
                    bounds_for(search, probes[i], warp_query + 32 * i + lane, cursor.tile, tile);
            UNROLL
            for (uint slot = 0; slot < SLOTS; slot++)
                waiting = sift(queue, waiting, sums[slot / 2] + pair_in(0, slot % 2),
                               2 * WARP_COLUMNS / SPAN, bounds_of_slot(own_bounds, slot), slot,
                               left + first_column, &sure_hits[slot]);
            if (is_time_to_drain(waiting)) {
                bool had_room = drain(search, warp_query, queue, waiting, pool);
                waiting = 0;
                if (bitmill_warp_any(!had_room)) {
                    UNROLL
                    for (uint i = 0; i < PROBES; i++)
                        stop_if_overflowed(search, warp_query + 32 * i + lane, &probes[i]);
                }
            }
        }
    }
    drain(search, warp_query, queue, waiting, pool);
    UNROLL
    for (uint slot = 0; slot < SLOTS; slot++)
        add_sure_hits(search, first_query + slot * HALF_ROWS, sure_hits[slot]);
}
