/* Moves rows of bits between the caller's layout and the packed one. An item owns one row. */
#include "lib/packed.cl"

/* Rows are `stride` bytes apart and `length` long, and only `last_mask` of the last byte counts. */
#define RAW INPUT(raw), ulong stride, uint length, uint last_mask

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

KERNEL void weigh(RAW, uint rows, OUTPUT(weights)) {
    uint row = get_global_id(0), weight = 0;
    if (row >= rows)
        return;
    for (uint chunk = 0; 16 * chunk < length; chunk++)
        weight += dot_chunks(
            load_chunk(AT(const uchar, raw) + row * stride, chunk, length, last_mask), ~0u);
    AT(uint, weights)[row] = weight;
}

/* Line i becomes row `order[i]`, or row i without an order. */
KERNEL void arrange(RAW, INPUT(order), PACKED(to)) {
    struct packed to = PACKED_OF(to);
    uint line = get_global_id(0), weight = 0;
    if (line >= group_count(to) * GROUP_LINES)
        return;
    bool exists = line < to.lines;
    uint row = !exists ? 0 : IS_GIVEN(order) ? AT(const uint, order)[line] : line;
    if (IS_GIVEN(order) && line + 8 < to.lines)
        for (uint at = 0; at < length + 63; at += 64)
            prefetch_line(AT(const uchar, raw) + AT(const uint, order)[line + 8] * stride + at);
    for (uint chunk = 0; chunk < to.chunks; chunk++) {
        uint4 bits =
            load_chunk(AT(const uchar, raw) + row * stride, chunk, exists ? length : 0, last_mask);
        *chunk_at(to, 0, line, chunk) = bits;
        weight += dot_chunks(bits, ~0u);
    }
    to.sums[line] = weight;
}

/* Writes out the rows numbered from `first`, whole chunks at a time. */
KERNEL void extract(PACKED(from), INPUT(row_numbers), uint first, uint count, OUTPUT(raw)) {
    struct packed from = PACKED_OF(from);
    uint line = get_global_id(0),
         row = line < from.lines ? AT(const uint, row_numbers)[line] - first : count;
    for (uint chunk = 0; row < count && chunk < from.chunks; chunk++)
        AT(uint4, raw)[(ulong)row * from.chunks + chunk] = *chunk_at(from, 0, line, chunk);
}
