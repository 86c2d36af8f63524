/* Counts the set bits of rows of any length.
 *
 * Rows are cut into parts of at most one tile. A team of `lanes` items counts a part with wide
 * loads, so short rows still fill a group and one long row still fills the device. Where a row has
 * several parts, add_parts sums them. Rows of one machine word have a kernel of their own. */
#include "lib/bytes.cl"
#include "lib/stream.cl"

#include <bitmill/bits.cl>
#include <bitmill/reduce.cl>

#define TILE_BYTES (TILE_VECTORS * sizeof(vector_t))

#if GROUP == 1
INLINE ulong4 count_32_bytes(global const uchar *bytes) {
    prefetch_line(bytes + 512);
    return count_in_bytes((ulong4)(as_ulong2(vload16(0, bytes)), as_ulong2(vload16(1, bytes))));
}

INLINE uint count_span(global const uchar *bytes, uint size, uint lane, uint lanes) {
    ulong4 sums = 0;
    uint stream = size / (BATCH * 64) * 64, at = BATCH * stream;
    for (uint step = 0; step < stream; step += 64) {
        ulong4 counts = 0;
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            counts += count_32_bytes(bytes + i * stream + step) +
                      count_32_bytes(bytes + i * stream + step + 32);
        sums += add_bytes(counts);
    }
    for (; at + 32 <= size; at += 32)
        sums += add_bytes(count_32_bytes(bytes + at));
    uint count = sums.x + sums.y + sums.z + sums.w;
    for (; at + 8 <= size; at += 8)
        count += bitmill_popcount64(as_ulong(vload8(0, bytes + at)));
    for (; at < size; at++)
        count += bitmill_popcount32(bytes[at]);
    return count;
}
#else
INLINE uint count_vector(uint4 v) {
    return bitmill_popcount32(v.x) + bitmill_popcount32(v.y) + bitmill_popcount32(v.z) +
           bitmill_popcount32(v.w);
}

/* One lane's share: single bytes up to the first aligned vector, vectors, then the bytes left. */
INLINE uint count_span(global const uchar *bytes, uint size, uint lane, uint lanes) {
    uint head = min(size, (uint)(-(size_t)bytes % sizeof(vector_t)));
    uint vectors = (size - head) / sizeof(vector_t), count = 0, at = lane;
    global const vector_t *body = (global const vector_t *)(bytes + head);
    for (; at + (BATCH - 1) * lanes < vectors; at += BATCH * lanes) {
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            count += count_vector(body[at + i * lanes]);
    }
    for (; at < vectors; at += lanes)
        count += count_vector(body[at]);
    for (at = lane; at < head; at += lanes)
        count += bitmill_popcount32(bytes[at]);
    for (at = head + vectors * sizeof(vector_t) + lane; at < size; at += lanes)
        count += bitmill_popcount32(bytes[at]);
    return count;
}
#endif

INLINE void store_count(global uchar *counts, ulong at, uint count_bytes, ulong count) {
    if (count_bytes == 8)
        ((global ulong *)counts)[at] = count;
    else if (count_bytes == 4)
        ((global uint *)counts)[at] = count;
    else if (count_bytes == 2)
        ((global ushort *)counts)[at] = count;
    else
        counts[at] = count;
}

/* Each team counts `turns` parts, which is 1 wherever teams share a group. */
KERNEL void count_parts(INPUT(input), OUTPUT(counts), uint count_bytes, ulong rows, ulong row_bytes,
                        ulong parts, uint lanes, uint turns) {
    local uint exchange[GROUP];
    uint lane = get_local_id(0) & (lanes - 1);
    ulong first = (get_global_id(0) >> bitmill_top_bit32(lanes)) * turns;
    for (uint turn = 0; turn < (GROUP == 1 ? turns : 1); turn++) {
        ulong part = first + turn, row = parts == 1 ? part : rows == 1 ? 0 : part / parts;
        ulong start = (part - row * parts) * TILE_BYTES;
        bool exists = part < rows * parts;
        uint count = exists ? count_span(AT(const uchar, input) + row * row_bytes + start,
                                         min(row_bytes - start, (ulong)TILE_BYTES), lane, lanes)
                            : 0;
        count = bitmill_team_sum32(count, lanes, exchange);
        if (exists && lane == 0)
            store_count(AT(uchar, counts), part, count_bytes, count);
    }
}

/* A group sums one row's parts. */
KERNEL void add_parts(INPUT(part_counts), OUTPUT(counts), uint count_bytes, ulong parts) {
    local ulong exchange[GROUP];
    global const uint *row = AT(const uint, part_counts) + get_group_id(0) * parts;
    ulong count = 0;
    UNROLL_BY(8)
    for (ulong part = get_local_id(0); part < parts; part += GROUP)
        count += row[part];
    count = bitmill_team_sum64(count, GROUP, exchange);
    if (get_local_id(0) == 0)
        store_count(AT(uchar, counts), get_group_id(0), count_bytes, count);
}

/* A group takes a tile of elements. An item counts eight at a time, for one 8-byte store. */
#define COUNT_ELEMENTS(type)                                                                       \
    {                                                                                              \
        const uint tile = TILE_BYTES / sizeof(type);                                               \
        ulong first = get_group_id(0) * (ulong)tile;                                               \
        global const uchar *from = AT(const uchar, input) + first * sizeof(type);                  \
        global uchar *to = AT(uchar, counts) + first;                                              \
        uint size = min(elements - first, (ulong)tile);                                            \
        uint eights = IS_ALIGNED(from, sizeof(type##8)) && IS_ALIGNED(to, 8) ? size / 8 : 0;       \
        UNROLL_BY(4)                                                                               \
        for (uint at = get_local_id(0); at < eights; at += GROUP)                                  \
            ((global uchar8 *)to)[at] = convert_uchar8(popcount(((global type##8 *)from)[at]));    \
        for (uint at = eights * 8 + get_local_id(0); at < size; at += GROUP)                       \
            to[at] = popcount(((global type *)from)[at]);                                          \
    }

KERNEL void count_elements(INPUT(input), OUTPUT(counts), ulong elements, uint element_bytes) {
    if (element_bytes == 8)
        COUNT_ELEMENTS(ulong)
    else if (element_bytes == 4)
        COUNT_ELEMENTS(uint)
    else if (element_bytes == 2)
        COUNT_ELEMENTS(ushort)
    else
        COUNT_ELEMENTS(uchar)
}
