/* Bytes times bit planes on Hopper's tensor cores. It is igemm/wgmma.cl with another producer,
 * which widens B's planes, at most PLANES, to bytes on their way into the ring. So B is read at its
 * packed size, and no wide copy of it is ever stored.
 *
 * A step is 128 terms: one block of A, and one chunk of each of B's planes. The items that are not
 * consumers form teams, which take the steps in turn. An item loads the planes of its own lines a
 * few turns ahead, transposes them in registers, and writes the bytes where the copy engine would
 * have. The team's first item has A's block copied as usual. */
#define BYTES
#define STAGES MOST_STAGES
#define WIDENERS (GROUP - CONSUMERS)
#define TEAM_ITEMS (TILE_N < WIDENERS ? TILE_N : WIDENERS)
#define TEAMS (WIDENERS / TEAM_ITEMS)
#define OWN_LINES (TILE_N / TEAM_ITEMS)
#define TURNS_AHEAD 2
#define WHOLE_B_BLOCKS
#define FILLERS (1 + TEAM_ITEMS) /* the copy engine, and a team */

#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"
#include "igemm/planes.cl"
#include "lib/hopper_tile.cl"

/* One turn's share of an item. */
struct narrow_chunks {
    uint4 planes[OWN_LINES][PLANES];
};

/* The item's nth line within the tile. */
INLINE uint own_line(uint nth) {
    return (uint)get_local_id(0) % TEAM_ITEMS + nth * TEAM_ITEMS;
}

/* Planes that B lacks stay zero. Lines past the edge are not loaded, and give sums to be dropped.
 */
INLINE void load_chunks(struct narrow_chunks *chunks, struct packed b, uint step, uint left) {
    if (step >= b.chunks)
        return;
    uint group_pitch = block_width(b, step / BLOCK_CHUNKS) * GROUP_LINES;
    ulong plane_pitch = (ulong)b.groups * b.line_chunks * GROUP_LINES;
    global const uint4 *first = chunk_at(b, 0, left, step);
    UNROLL
    for (uint nth = 0; nth < OWN_LINES; nth++) {
        uint line = own_line(nth);
        global const uint4 *from = first + line / GROUP_LINES * group_pitch + line % GROUP_LINES;
        UNROLL
        for (uint plane = 0; plane < PLANES; plane++)
            if (plane < b.planes && left + line < b.lines)
                chunks->planes[nth][plane] = from[plane * plane_pitch];
    }
}

/* `to` is B's part of a stage. */
INLINE void store_widened(local uint4 *to, const struct narrow_chunks *chunks) {
    UNROLL
    for (uint nth = 0; nth < OWN_LINES; nth++) {
        uint line = own_line(nth);
        local uint4 *own =
            to + line / GROUP_LINES * BLOCK_CHUNKS * GROUP_LINES + line % GROUP_LINES;
        UNROLL
        for (uint run = 0; run < BLOCK_CHUNKS / 2; run++) {
            uint words[WORDS] = {0};
            UNROLL
            for (uint plane = 0; plane < PLANES; plane++) {
                uint4 chunk = chunks->planes[nth][plane];
                words[plane] = run == 0   ? chunk.x
                               : run == 1 ? chunk.y
                               : run == 2 ? chunk.z
                                          : chunk.w;
            }
            planes_to_codes(words, PLANES);
            own[2 * run * GROUP_LINES] = (uint4)(words[0], words[1], words[2], words[3]);
            own[(2 * run + 1) * GROUP_LINES] = (uint4)(words[4], words[5], words[6], words[7]);
        }
    }
}

INLINE void fill_stage(const struct ring *ring, local uchar *stages,
                       const struct narrow_chunks *chunks, struct packed a, uint step, uint top) {
    await_free_stage(ring);
    if (own_line(0) == 0) {
        uint bytes = tile_bytes(a, step, top, TILE_M);
        expect_bytes(ring, bytes);
        copy_to_stage(ring, 0, line_at(a, 0, step, top), bytes);
    }
    local uint4 *to = (local uint4 *)(stages + ring->slot * STAGE_BYTES + A_BYTES);
    store_widened(to, chunks);
    publish_stores(ring);
}

/* `corner` is the tile's first column and row. */
INLINE void widen_tile(struct ring *ring, local uchar *stages, struct packed a, struct packed b,
                       uint2 corner) {
    uint team = warp_read((get_local_id(0) - CONSUMERS) / TEAM_ITEMS, 0);
    struct narrow_chunks ahead[TURNS_AHEAD] = {0};
    UNROLL
    for (uint turn = 0; turn < TURNS_AHEAD; turn++)
        load_chunks(&ahead[turn], b, team + turn * TEAMS, corner.x);

    for (uint first = team; first < block_count(a); first += TURNS_AHEAD * TEAMS) {
        UNROLL
        for (uint turn = 0; turn < TURNS_AHEAD; turn++) {
            uint step = first + turn * TEAMS;
            if (step < block_count(a)) {
                struct ring there = advanced_by(*ring, step);
                fill_stage(&there, stages, &ahead[turn], a, step, corner.y);
                load_chunks(&ahead[turn], b, step + TURNS_AHEAD * TEAMS, corner.x);
            }
        }
    }
    *ring = advanced_by(*ring, block_count(a));
}

KERNEL void multiply(PROBLEM) {
    local uint staging[CONSUMERS / 32][STAGING_WORDS] __attribute__((aligned(8)));
    DECLARE_RING(ring);
    UNPACK_PROBLEM;
    uint warp = warp_read(get_local_id(0) / 32, 0);
    if (is_consumer()) {
        uint sums[ACCUMULATORS] = {0};
        FOR_SHARED_TILES(corner, a, b, slices) {
            for (uint block = 0; block < block_count(a); block++)
                consume_block(&ring, sums, block_width(a, block), block > 0);
            uint2 own = corner + (uint2)(0, FRAGMENT_ROWS * warp);
            if (c.column_stride == 1)
                store_fragments(sums, TILE_N, staging[warp], c, a, b, own);
            else
                store_transposed(sums, c, a, b, own);
        }
    } else {
        FOR_SHARED_TILES(corner, a, b, slices)
            widen_tile(&ring, ring_stages, a, b, corner);
    }
}
