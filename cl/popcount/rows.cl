/* Counts the set bits of rows of any length.
 *
 * Rows are cut into parts of at most one tile. A team of `lanes` items counts a part with wide
 * loads, so short rows still fill a group and one long row still fills the device. Where a row has
 * several parts, add_parts sums them. Rows of one machine word have a kernel of their own. */
#ifndef POPCOUNT_ROWS_CL
#define POPCOUNT_ROWS_CL

#define TILE_BYTES (TILE_VECTORS * sizeof(vector_t))

#if VECTOR == 8 /* a CPU's variant, which takes any alignment */
INLINE vector_t load_bits(global const uchar *from) {
    prefetch_line(from + 512);
    return load_32_bytes(from);
}

INLINE bool can_load_bits(global const uchar *from) {
    return true;
}

INLINE ulong4 count_32_bytes(struct source source, uint at) {
    return count_in_bytes(as_ulong4(LOAD(source, load_bits, at)));
}

INLINE uint count_span(struct source source, uint size, uint lane, uint lanes) {
    uint count = 0, at = 0;
    if (size > 64) {
        ulong4 sums = 0;
        uint stream = size / (BATCH * 64) * 64;
        for (uint step = 0; step < stream; step += 64) {
            ulong4 counts = 0;
            UNROLL
            for (uint i = 0; i < BATCH; i++)
                counts += count_32_bytes(source, i * stream + step) +
                          count_32_bytes(source, i * stream + step + 32);
            sums += add_bytes(counts);
        }
        for (at = BATCH * stream; at + 32 <= size; at += 32)
            sums += add_bytes(count_32_bytes(source, at));
        count = sums.x + sums.y + sums.z + sums.w;
    }
    KEEP_SCALAR
    for (; at + 8 <= size; at += 8)
        count += bitmill_popcount64(as_ulong(LOAD(source, load_8_bytes, at)));
    KEEP_SCALAR
    for (; at < size; at++)
        count += bitmill_popcount32(LOAD(source, load_byte, at));
    return count;
}
#else
INLINE vector_t load_bits(global const uchar *from) {
    return *(global const vector_t *)from;
}

INLINE bool can_load_bits(global const uchar *from) {
    return IS_ALIGNED(from, sizeof(vector_t));
}

INLINE uint count_vector(struct source body, uint at) {
    uint4 v = LOAD(body, load_bits, at * sizeof(vector_t));
    return bitmill_popcount32(v.x) + bitmill_popcount32(v.y) + bitmill_popcount32(v.z) +
           bitmill_popcount32(v.w);
}

/* One lane's share: single bytes up to the first aligned vector, vectors, then the bytes left. Two
 * inputs that are not aligned alike go byte by byte. */
INLINE uint count_span(struct source source, uint size, uint lane, uint lanes) {
    uint head = min(size, (uint)(-(size_t)source.a % sizeof(vector_t)));
    struct source body = source_at(source, head, head);
    if (IS_PAIR(source) && !source_is_aligned(body, sizeof(vector_t)))
        head = size;
    uint vectors = (size - head) / sizeof(vector_t), count = 0, at = lane;
    for (; at + (BATCH - 1) * lanes < vectors; at += BATCH * lanes) {
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            count += count_vector(body, at + i * lanes);
    }
    for (; at < vectors; at += lanes)
        count += count_vector(body, at);
    for (at = lane; at < head; at += lanes)
        count += bitmill_popcount32(LOAD(source, load_byte, at));
    for (at = head + vectors * sizeof(vector_t) + lane; at < size; at += lanes)
        count += bitmill_popcount32(LOAD(source, load_byte, at));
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

INLINE uint count_part(struct source source, ulong b_pitch, ulong row_bytes, ulong row, ulong start,
                       uint lane, uint lanes) {
    source = source_at(source, row * row_bytes + start, row * b_pitch + start);
    return count_span(source, min(row_bytes - start, (ulong)TILE_BYTES), lane, lanes);
}

/* Each team counts `turns` parts, which is more than 1 only if each row is one part. A group's
 * teams take neighbouring rows in each turn. `b_pitch` is 0 if one row of B serves all rows of A.
 */
KERNEL void count_parts(SOURCE, ulong b_pitch, OUTPUT(counts), uint count_bytes, ulong rows,
                        ulong row_bytes, ulong parts, uint lanes, uint turns) {
#if GROUP > 1 && !defined(PAIRS)
    turns = 1; /* as the host has it, which lets the compiler drop the loop */
#endif
    uint lane_bits = bitmill_top_bit32(lanes), teams = GROUP >> lane_bits;
    ulong part = get_group_id(0) * (ulong)(teams * turns) + ((uint)get_local_id(0) >> lane_bits);
    ulong row = parts == 1 ? part : rows == 1 ? 0 : part / parts;
    ulong start = (part - row * parts) * TILE_BYTES;
#if GROUP == 1
    ulong end = min(row + turns, rows);
    if (row_bytes == 8 &&
        count_bytes == 8) { /* a loop of its own, since each row is so little work */
        for (; row < end; row++)
            AT(ulong, counts)
        [row] = bitmill_popcount64(
            as_ulong(LOAD(source_at(THE_SOURCE, 8 * row, b_pitch * row), load_8_bytes, 0)));
    }
    for (; row < end; row++, part++)
        store_count(AT(uchar, counts), part, count_bytes,
                    count_part(THE_SOURCE, b_pitch, row_bytes, row, start, 0, 1));
#else
    local uint exchange[GROUP];
    uint lane = get_local_id(0) & (lanes - 1);
    UNROLL_BY(1)
    for (uint turn = 0; turn < turns; turn++, row += teams, part += teams) {
        bool exists = row < rows;
        uint count =
            exists ? count_part(THE_SOURCE, b_pitch, row_bytes, row, start, lane, lanes) : 0;
        count = bitmill_team_sum32(count, lanes, exchange);
        if (exists && lane == 0)
            store_count(AT(uchar, counts), part, count_bytes, count);
    }
#endif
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

/* Stores a byte for each of the vector's elements, which have `size` bytes. */
INLINE void store_element_counts(global uchar *to, vector_t bits, uint size) {
#if VECTOR == 8
    ulong4 counts = count_in_bytes(as_ulong4(bits));
    if (size == 1)
        store_32_bytes(to, as_uint8(counts));
    else if (size == 2)
        store_16_bytes(to, as_uint4(convert_uchar16(as_ushort16(counts) * (ushort)0x0101 >> 8)));
    else if (size == 4)
        store_8_bytes(to, as_uint2(convert_uchar8(as_uint8(counts) * 0x01010101u >> 24)));
    else
        store_4_bytes(to, as_uint(convert_uchar4(add_bytes(counts))));
#else
    uint4 counts = popcount(bits);
    if (size == 1)
        *(global uchar16 *)to = popcount(as_uchar16(bits));
    else if (size == 2)
        *(global uchar8 *)to = convert_uchar8(popcount(as_ushort8(bits)));
    else if (size == 4)
        *(global uchar4 *)to = convert_uchar4(counts);
    else
        *(global uchar2 *)to = convert_uchar2(counts.even + counts.odd);
#endif
}

/* A vector filled with copies of one element. */
INLINE vector_t repeat_element(global const uchar *element, uint size) {
    ulong word = 0;
    UNROLL
    for (uint i = 0; i < 8; i++)
        word |= (ulong)element[i % size] << 8 * i;
    vector_t copies;
    copies.even = (uint)word;
    copies.odd = (uint)(word >> 32);
    return copies;
}

INLINE void count_tile_of_elements(struct source source, bool shares_b, global uchar *counts,
                                   ulong elements, uint size) {
    const uint per_vector = sizeof(vector_t) / size, tile = TILE_VECTORS * per_vector;
    ulong first = get_group_id(0) * (ulong)tile;
    source = source_at(source, first * size, shares_b ? 0 : first * size);
    counts += first;
    uint count = min(elements - first, (ulong)tile), item = get_local_id(0);
    bool loads_b = IS_PAIR(source) ? !shares_b : false;
    bool has_vectors =
        can_load_bits(source.a) && can_load_bits(counts) && (!loads_b || can_load_bits(source.b));
    uint vectors = has_vectors ? count / per_vector : 0;
    vector_t shared = IS_PAIR(source) && shares_b ? repeat_element(source.b, size) : (vector_t)0;
    const uint batch = GROUP == 1 ? 1 : BATCH; /* a CPU starts later loads early by itself */
    for (uint start = item; start < vectors; start += batch * GROUP) {
        vector_t bits[BATCH];
        UNROLL
        for (uint i = 0; i < batch; i++) {
            uint at = min(start + i * GROUP, vectors - 1) * sizeof(vector_t);
            bits[i] = load_bits(source.a + at);
            if (IS_PAIR(source)) {
                vector_t b = shares_b ? shared : load_bits(source.b + at);
                bits[i] = COMBINE(source, bits[i], b);
            }
        }
        UNROLL
        for (uint i = 0; i < batch; i++)
            if (start + i * GROUP < vectors)
                store_element_counts(counts + (start + i * GROUP) * per_vector, bits[i], size);
    }
    KEEP_SCALAR
    for (uint at = vectors * per_vector + item; at < count; at += GROUP) {
        struct source element = source_at(source, at * size, shares_b ? 0 : at * size);
        uint sum = 0;
        for (uint i = 0; i < size; i++)
            sum += bitmill_popcount32(LOAD(element, load_byte, i));
        counts[at] = sum;
    }
}

/* A group takes a tile of elements, and stores a byte for each. */
KERNEL void count_elements(SOURCE, ulong b_pitch, OUTPUT(counts), ulong elements,
                           uint element_bytes) {
    global uchar *to = AT(uchar, counts);
    if (element_bytes == 8)
        count_tile_of_elements(THE_SOURCE, b_pitch == 0, to, elements, 8);
    else if (element_bytes == 4)
        count_tile_of_elements(THE_SOURCE, b_pitch == 0, to, elements, 4);
    else if (element_bytes == 2)
        count_tile_of_elements(THE_SOURCE, b_pitch == 0, to, elements, 2);
    else
        count_tile_of_elements(THE_SOURCE, b_pitch == 0, to, elements, 1);
}

#endif
