/* Bit planes times bytes on Hopper's tensor cores. It is igemm/wgmma.cl with another producer,
 * which widens A's planes, at most PLANES, to bytes on their way into the ring. So A is read at its
 * packed size, and no wide copy of it is ever stored.
 *
 * Widening takes about as long as multiplying by 128 lines of B, so it pays to widen the tile's
 * shorter side. The host therefore makes A the factor of planes, and C may be transposed.
 *
 * A step is 128 terms: one block of B, and one chunk of each of A's planes. The items that are not
 * consumers form teams, which take the steps in turn. An item fetches the planes of its own line a
 * few turns ahead, transposes them in registers, and writes the bytes where the copy engine would
 * have. The team's first item has B's block copied as usual. */
#define BYTES
#define WHOLE_A_BLOCKS
#define WIDENERS (GROUP - CONSUMERS)
#define TEAMS (WIDENERS / TILE_M)
#define FILLERS (1 + TILE_M / 32) /* the copy engine, and a team's warps */
#define TURNS_AHEAD (PLANES <= 4 ? 4 : 2)
#define STAGES ((224 * 1024 - TURNS_AHEAD * PLANES * WIDENERS * 16) / STAGE_BYTES)

#include "igemm/add_slices.cl"
#include "igemm/fragment_stores.cl"
#include "igemm/planes.cl"
#include "lib/hopper_tile.cl"
#include "lib/mma.cl"

/* What the wideners have fetched for one turn. Each reads only what it asked for itself. */
struct fetched {
    uint4 chunks[PLANES][WIDENERS];
};

INLINE uint own_widener(void) {
    return (uint)get_local_id(0) - CONSUMERS;
}

/* Planes that A lacks arrive as zeros. Lines past the edge give sums that are to be dropped. */
INLINE void fetch_chunks(local struct fetched *to, struct packed a, uint line, uint step) {
    if (step < a.chunks && line < a.lines) {
        global const uint4 *from = chunk_at(a, 0, line, step);
        ulong plane_pitch = (ulong)a.groups * a.line_chunks * GROUP_LINES;
        UNROLL
        for (uint plane = 0; plane < PLANES; plane++)
            copy_async(LOCAL_ADDRESS(&to->chunks[plane][own_widener()]),
                       from + min(plane, a.planes - 1) * plane_pitch, plane < a.planes);
    }
    commit_copies(); /* even of nothing, which keeps the count that AWAIT_COPIES needs */
}

/* Gives the chunks of bytes that one chunk of each plane makes. */
INLINE void widen_chunks(uint4 bytes[BLOCK_CHUNKS], local const struct fetched *from) {
    uint runs[BLOCK_CHUNKS / 2][WORDS] = {{0}};
    UNROLL
    for (uint plane = 0; plane < PLANES; plane++) {
        uint4 chunk = from->chunks[plane][own_widener()];
        runs[0][plane] = chunk.x;
        runs[1][plane] = chunk.y;
        runs[2][plane] = chunk.z;
        runs[3][plane] = chunk.w;
    }
    UNROLL
    for (uint run = 0; run < BLOCK_CHUNKS / 2; run++) {
        planes_to_codes(runs[run], PLANES);
        bytes[2 * run] = vload4(0, runs[run]);
        bytes[2 * run + 1] = vload4(1, runs[run]);
    }
}

/* Claims the ring's stage, and returns where this item's chunks go, GROUP_LINES apart. */
INLINE local uint4 *open_stage(const struct ring *ring, local uchar *stages, struct packed b,
                               uint step, uint left) {
    uint line = own_widener() % TILE_M;
    uint bytes = tile_bytes(b, step, left, TILE_N);
    global const uint4 *block = line_at(b, 0, step, left);
    await_free_stage(ring);
    if (line == 0) {
        expect_bytes(ring, bytes);
        copy_to_stage(ring, A_BYTES, block, bytes);
    }
    local uint4 *stage = (local uint4 *)(stages + ring->slot * STAGE_BYTES);
    return stage + line / GROUP_LINES * BLOCK_CHUNKS * GROUP_LINES + line % GROUP_LINES;
}

/* `corner` is the tile's first column and row. */
INLINE void widen_tile(struct ring *ring, local uchar *stages, local struct fetched *fetched,
                       struct packed a, struct packed b, uint2 corner) {
    uint team = bitmill_warp_read(own_widener() / TILE_M, 0);
    uint line = corner.y + own_widener() % TILE_M;
    UNROLL_BY(1)
    for (uint turn = 0; turn < TURNS_AHEAD; turn++)
        fetch_chunks(&fetched[turn], a, line, team + turn * TEAMS);

    struct ring own = advanced_by(*ring, team);
    for (uint step = team; step < block_count(b); step += TEAMS) {
        local struct fetched *oldest = &fetched[step / TEAMS % TURNS_AHEAD];
        local uint4 *to = open_stage(&own, stages, b, step, corner.x);
        uint4 bytes[BLOCK_CHUNKS];
        AWAIT_COPIES(TURNS_AHEAD - 1);
        widen_chunks(bytes, oldest);
        UNROLL
        for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++)
            to[chunk * GROUP_LINES] = bytes[chunk];
        arrive_at_stage(&own);
        fetch_chunks(oldest, a, line, step + TURNS_AHEAD * TEAMS);
        UNROLL
        for (uint i = 0; i < TEAMS; i++)
            advance(&own);
    }
    AWAIT_COPIES(0);
    *ring = advanced_by(*ring, block_count(b));
}

KERNEL void multiply(PROBLEM) {
    local struct fetched fetched[TURNS_AHEAD];
    DECLARE_RING(ring);
    UNPACK_PROBLEM;
    uint warp = bitmill_warp_read(get_local_id(0) / 32, 0);
    if (is_consumer()) {
        uint sums[ACCUMULATORS] = {0};
        FOR_SHARED_TILES(corner, a, b, slices) {
            for (uint block = 0; block < block_count(b); block++)
                consume_block(&ring, sums, block_width(b, block), block > 0);
            store_directly(sums, c, a, b, corner + (uint2)(0, FRAGMENT_ROWS * warp));
        }
    } else {
        FOR_SHARED_TILES(corner, a, b, slices)
            widen_tile(&ring, ring_stages, fetched, a, b, corner);
    }
}
