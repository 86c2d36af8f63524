/* Converts between the two packed forms. An item takes one run (igemm/runs.cl). */
#include "igemm/runs.cl"

/* The line (x) and run (y) of an item that converts one run. Neighbours take the same core
 * of the planes, and then the same block, which keeps reads and writes together. */
INLINE uint2 own_run(struct packed matrix) {
    uint item = get_global_id(0) % 32, unit = get_global_id(0) / 32, groups = group_count(matrix);
    uint chunk = unit / BLOCK_CHUNKS / groups * BLOCK_CHUNKS + unit % BLOCK_CHUNKS;
    return (uint2)(unit / BLOCK_CHUNKS % groups * GROUP_LINES + item % GROUP_LINES,
                   4 * chunk + item / GROUP_LINES);
}

KERNEL void planes_to_bytes(PACKED(from), PACKED(to)) {
    struct packed from = PACKED_OF(from), to = PACKED_OF(to);
    uint2 own = own_run(to);
    if (own.y >= to.chunks / 2)
        return;
    uint words[WORDS] = {0};
    UNROLL
    for (uint plane = 0; plane < MOST_PLANES; plane++)
        words[plane] = plane < from.planes ? *plane_word(from, plane, own.x, own.y) : 0;
    planes_to_codes(words, MOST_PLANES);
    store_bytes(to, own.x, own.y, words);
}

/* From either form. With `spreads`, plane i of line r becomes line 8r + i of a single plane. */
KERNEL void make_planes(PACKED(from), uint from_bytes, PACKED(to), uint spreads) {
    struct packed from = PACKED_OF(from), to = PACKED_OF(to);
    uint2 own = own_run(from);
    uint codes[WORDS] = {0};
    if (own.y >= 4 * to.chunks || (spreads && own.x >= from.lines))
        return;
    if (from_bytes && own.y < from.chunks / 2) {
        global const uint4 *bytes = chunk_at(from, 0, own.x, 2 * own.y);
        vstore4(bytes[0], 0, codes);
        vstore4(bytes[GROUP_LINES], 1, codes);
    }
    for (uint plane = 0; plane < (spreads ? 8 : to.planes); plane++) {
        uint bits = from_bytes            ? plane_of(codes, plane)
                    : plane < from.planes ? *plane_word(from, plane, own.x, own.y)
                                          : 0;
        *plane_word(to, spreads ? 0 : plane, spreads ? 8 * own.x + plane : own.x, own.y) = bits;
    }
}
