/* Moves rows of bits between the caller's layout and the packed one. An item owns one row, or one
 * tile, and a launch may start part of the way through them, at `first`. */
#include "search/tile.cl"

/* Rows are `pitch` bytes apart and `length` long, and only `last_mask` of the last byte counts. */
#define RAW INPUT(raw), ulong pitch, uint length, uint last_mask
#define RAW_ROW(row) (AT(const uchar, raw) + (row)*pitch)

#define CACHE_LINE 64

INLINE uint4 load_chunk(global const uchar *row, uint chunk, uint length, uint last_mask) {
    global const uchar *from = row + 16 * chunk;
    int left = length - 16 * chunk;
    if (left > 16 || (left == 16 && last_mask == 255))
        return IS_ALIGNED(from, 16) ? *(global const uint4 *)from : as_uint4(vload16(0, from));
    ulong2 bits = 0;
    for (int i = 0; i < left; i++) {
        ulong byte = (ulong)(from[i] & (i + 1 == left ? last_mask : 255)) << i % 8 * 8;
        bits |= i < 8 ? (ulong2)(byte, 0) : (ulong2)(0, byte);
    }
    return as_uint4(bits);
}

INLINE uint weight_of(uint4 chunk) {
    return popcount(as_ulong2(chunk).x) + popcount(as_ulong2(chunk).y);
}

KERNEL void weigh(RAW, uint first, uint count, OUTPUT(weights)) {
    uint row = first + get_global_id(0), weight = 0;
    if (row >= count)
        return;
    prefetch_line(RAW_ROW(row + 16));
    for (uint chunk = 0; 16 * chunk < length; chunk++)
        weight += weight_of(load_chunk(RAW_ROW(row), chunk, length, last_mask));
    AT(uint, weights)[row] = weight;
}

/* Line i becomes the raw row `order[i] - base`, or row i without an order. */
KERNEL void arrange(RAW, uint first, INPUT(order), uint base, PACKED(to)) {
    struct packed to = PACKED_OF(to);
    global const uint *order = OPTIONAL(const uint, order);
    uint line = first + get_global_id(0), weight = 0;
    if (line >= group_count(to) * GROUP_LINES)
        return;
    bool exists = line < to.lines;
    uint row = !exists ? 0 : order ? order[line] - base : line;
    if (order && line + GROUP_LINES < to.lines)
        for (uint at = 0; at < length + CACHE_LINE - 1; at += CACHE_LINE)
            prefetch_line(RAW_ROW(order[line + GROUP_LINES] - base) + at);
    for (uint block = 0; block < block_count(to); block++) {
        global uint4 *chunks = line_at(to, 0, block, line);
        for (uint i = 0; i < block_width(to, block); i++) {
            uint4 bits =
                load_chunk(RAW_ROW(row), block * BLOCK_CHUNKS + i, exists ? length : 0, last_mask);
            chunks[i * GROUP_LINES] = bits;
            weight += weight_of(bits);
        }
    }
    to.sums[line] = weight;
}

KERNEL void describe_tiles(PACKED(rows), INPUT(ordinals), OUTPUT(tiles)) {
    struct packed rows = PACKED_OF(rows);
    uint start = get_global_id(0) * TILE_ROWS, end = min(start + TILE_ROWS, rows.lines);
    if (start >= end)
        return;
    uint lowest = UINT_MAX, highest = 0;
    for (uint position = start; position < end; position++) {
        lowest = min(lowest, AT(const uint, ordinals)[position]);
        highest = max(highest, AT(const uint, ordinals)[position]);
    }
    uint4 tile;
    LOWEST_WEIGHT(tile) = rows.sums[start];
    LOWEST_ORDINAL(tile) = lowest;
    HIGHEST_WEIGHT(tile) = rows.sums[end - 1];
    HIGHEST_ORDINAL(tile) = highest;
    AT(uint4, tiles)[get_global_id(0)] = tile;
}

INLINE void store_chunk(global uchar *row, uint chunk, uint length, uint4 bits) {
    global uchar *to = row + 16 * chunk;
    uint left = length - 16 * chunk;
    if (left >= 16 && IS_ALIGNED(to, 16)) {
        *(global uint4 *)to = bits;
        return;
    }
    /* Intel's GPU compiler crashes if as_ulong2 undoes load_chunk's as_uint4 here. */
    ulong low = upsample(bits.y, bits.x), high = upsample(bits.w, bits.z);
    for (uint i = 0; i < min(left, 16u); i++)
        to[i] = (i < 8 ? low : high) >> i % 8 * 8;
}

/* Raw row i becomes the row with the ordinal `wanted[i]`, or `base + i` without such a list. A row
 * that was left out of the tiles has a position past their end, and comes out as zeros. As in the
 * next kernel, an item owns 16 bytes of a row. */
KERNEL void extract(PACKED(from), INPUT(positions), INPUT(wanted), uint base, uint first,
                    uint count, OUTPUT(raw), uint length) {
    struct packed from = PACKED_OF(from);
    uint chunks = DIVIDE_UP(length, 16), chunk = (uint)get_global_id(0) % chunks;
    uint row = first + (uint)get_global_id(0) / chunks;
    if (row >= count)
        return;
    uint ordinal = IS_GIVEN(wanted) ? AT(const uint, wanted)[row] : base + row;
    uint position = AT(const uint, positions)[ordinal];
    store_chunk(AT(uchar, raw) + (ulong)row * length, chunk, length,
                position < from.lines ? *chunk_at(from, 0, position, chunk) : 0);
}

/* The same from raw rows, such as vectors. */
KERNEL void gather(INPUT(raw), ulong pitch, uint length, INPUT(wanted), uint base, uint first,
                   uint count, OUTPUT(to), ulong to_pitch) {
    uint chunks = DIVIDE_UP(length, 16), chunk = (uint)get_global_id(0) % chunks;
    uint row = first + (uint)get_global_id(0) / chunks;
    if (row >= count)
        return;
    uint ordinal = IS_GIVEN(wanted) ? AT(const uint, wanted)[row] : base + row;
    store_chunk(AT(uchar, to) + row * to_pitch, chunk, length,
                load_chunk(RAW_ROW(ordinal), chunk, length, 255));
}
