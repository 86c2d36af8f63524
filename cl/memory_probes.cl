/* The latency of memory, and the rate of local memory. */
#include "lib/base.cl"

#include <bitmill/reduce.cl>

typedef PASTE(uint, VECTOR) vector_t;

/* LOCAL_PROBE_BYTES in host/private/probes.h. */
#define TILE_WORDS 4096
#define TILE_VECTORS (TILE_WORDS / VECTOR)
#define BATCH 4

/* Pointer chasing: each word holds the index of the next, so one item has one load under way at a
 * time. The walk goes on from where the last launch left it, since those words may be cached. */
#define CHASE(links)                                                                               \
    if (get_local_id(0) == 0) {                                                                    \
        uint at = *AT(uint, result);                                                               \
        UNROLL_BY(8)                                                                               \
        for (uint step = 0; step < steps; step++)                                                  \
            at = (links)[at];                                                                      \
        *AT(uint, result) = at;                                                                    \
    }

KERNEL void chase_global(INPUT(source), OUTPUT(result), uint steps){CHASE(AT(const uint, source))}

INLINE void fill_tile(local uint *tile, global const uint *source) {
    for (uint at = get_local_id(0); at < TILE_WORDS; at += GROUP)
        tile[at] = source[at];
    bitmill_group_barrier();
}

KERNEL void chase_local(INPUT(source), OUTPUT(result), uint steps) {
    local uint tile[TILE_WORDS];
    fill_tile(tile, AT(const uint, source));
    CHASE(tile)
}

/* Each group reads its whole tile `steps` times, and adds the words to the result. The items move
 * on by one vector in each turn, so that no load can be taken out of the loop. */
KERNEL void read_local(INPUT(source), OUTPUT(result), uint steps) {
    local vector_t tile[TILE_VECTORS];
    fill_tile((local uint *)tile, AT(const uint, source));
    union {
        vector_t vector;
        uint words[VECTOR];
    } sums = {0};
    UNROLL_BY(4)
    for (uint turn = 0; turn < steps * (TILE_VECTORS / (BATCH * GROUP)); turn++) {
        local const vector_t *from =
            tile + ((uint)get_local_id(0) + turn) % GROUP + turn * (BATCH * GROUP) % TILE_VECTORS;
        sums.vector += (from[0] + from[GROUP]) + (from[2 * GROUP] + from[3 * GROUP]);
    }
    uint sum = 0;
    UNROLL
    for (uint i = 0; i < VECTOR; i++)
        sum += sums.words[i];
    bitmill_group_barrier();
    sum = bitmill_team_sum32(sum, GROUP, (local uint *)tile);
    if (get_local_id(0) == 0)
        atomic_add(AT(uint, result), sum);
}
