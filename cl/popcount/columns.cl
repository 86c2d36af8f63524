/* Counts the set bits down the columns of matrices. With columns of one bit, that is positional
 * popcount.
 *
 * Short rows are first joined into lines of up to one strip. A group of count_strips takes a strip
 * of 32 vectors, from a slice of the lines. On a GPU each item keeps to one of those vectors, and
 * the items with the same one take the lines in turn. A CPU's single item takes the whole strip.
 *
 * Eight lines at a time go through carry-save adders (Harley and Seal), which count every bit
 * position at once. Only their carry, of weight 8, is spread out into a byte for each position.
 *
 * add_columns then sums the slices, and counts any rows that were too few to make lines. A CPU
 * gives it all the rows of a matrix that has only a few. */
#ifndef POPCOUNT_COLUMNS_CL
#define POPCOUNT_COLUMNS_CL

/* These mirror host/ops/popcount/columns.c. A GPU's item has registers for short vectors only. */
#if GROUP == 1
#define STRIP_VECTORS 32
#define OWN_VECTORS STRIP_VECTORS
typedef uint8 bits_t;
#else
#define STRIP_VECTORS (GROUP < 32 ? GROUP : 32)
#define OWN_VECTORS 1
typedef uint2 bits_t;
#endif
#define FEW_ROWS 31 /* the counts of a byte in so many rows add up to less than 256 */
#define LANES (GROUP * OWN_VECTORS / STRIP_VECTORS)
#define STRIP_BYTES (STRIP_VECTORS * (uint)sizeof(bits_t))
#define STRIP_WORDS (STRIP_BYTES / 4)

/* The count of each bit position of a vector: its bit of `ones`, `twos` and `fours`, and a byte of
 * `eights`. That byte lies where the position's own byte does, in the entry for its bit. */
struct counter {
    bits_t ones, twos, fours, eights[8];
};

/* Adds x and y to the sum, and returns the carry. */
INLINE bits_t add_with_carry(bits_t *sum, bits_t x, bits_t y) {
    bits_t half_sum = *sum ^ x, carry = (*sum & x) | (half_sum & y);
    *sum = half_sum ^ y;
    return carry;
}

INLINE void add_eight(struct counter *counter, const bits_t *bits) {
    bits_t twos[4], fours[2];
    UNROLL
    for (uint i = 0; i < 4; i++)
        twos[i] = add_with_carry(&counter->ones, bits[2 * i], bits[2 * i + 1]);
    UNROLL
    for (uint i = 0; i < 2; i++)
        fours[i] = add_with_carry(&counter->twos, twos[2 * i], twos[2 * i + 1]);
    bits_t eights = add_with_carry(&counter->fours, fours[0], fours[1]);
    UNROLL
    for (uint bit = 0; bit < 8; bit++)
        counter->eights[bit] += eights >> bit & 0x01010101u;
}

INLINE bits_t load_bits(global const uchar *from, ulong step, bool is_aligned) {
#if GROUP == 1
    prefetch_later_row(from + 8 * step);
    return load_32_bytes(from);
#else
    return is_aligned ? *(global const bits_t *)from : load_8_bytes(from);
#endif
}

/* Adds the first 8 of `count` lines that are `step` bytes apart, or all if there are fewer. */
INLINE void add_lines(struct counter *counter, struct source source, ulong step, uint count,
                      bool is_aligned) {
    bits_t bits[8];
    UNROLL
    for (uint i = 0; i < 8; i++)
        bits[i] = i < count ? load_bits(source.a + i * step, step, is_aligned) : (bits_t)0;
    if (IS_PAIR(source)) {
        UNROLL
        for (uint i = 0; i < 8; i++) {
            bits_t b = i < count ? load_bits(source.b + i * step, step, is_aligned) : (bits_t)0;
            bits[i] = COMBINE(source, bits[i], b);
        }
    }
    add_eight(counter, bits);
}

/* A group's totals have 16 bits each. They are indexed by the bit within a byte, by whether that
 * byte is odd, and by its word. Where columns are whole bytes, bit 0 stands for all eight. */
#define TOTALS_INDEX(bit, is_odd, word) (((bit)*2 + (is_odd)) * STRIP_WORDS + (word))

INLINE void add_to_totals(local uint *totals, bits_t counts) {
#if GROUP == 1
    vstore8(counts, 0, totals);
#else
    atomic_add(totals, counts.x);
    atomic_add(totals + 1, counts.y);
#endif
}

/* The even or the odd bytes, widened to 16 bits, after a shift by so many bits. */
#define HALVES(bits, is_odd, shift, mask) ((bits) >> (8 * (is_odd) + (shift)) & (mask)*0x00010001u)

INLINE void add_bit_counts(local uint *totals, const struct counter *counter) {
    UNROLL
    for (uint i = 0; i < 16; i++) {
        uint bit = i / 2, is_odd = i % 2;
        add_to_totals(totals + TOTALS_INDEX(bit, is_odd, 0),
                      HALVES(counter->ones, is_odd, bit, 1) +
                          HALVES(counter->twos, is_odd, bit, 1) * 2 +
                          HALVES(counter->fours, is_odd, bit, 1) * 4 +
                          HALVES(counter->eights[bit], is_odd, 0, 0xFF) * 8);
    }
}

INLINE bits_t count_each_byte(bits_t bits) {
#if GROUP == 1
    return as_uint8(count_in_bytes(as_ulong4(bits)));
#else
    return as_uint2(popcount(as_uchar8(bits)));
#endif
}

INLINE void add_byte_counts(local uint *totals, const struct counter *counter) {
    bits_t below_eight = count_each_byte(counter->ones) + count_each_byte(counter->twos) * 2 +
                         count_each_byte(counter->fours) * 4;
    UNROLL
    for (uint is_odd = 0; is_odd < 2; is_odd++) {
        bits_t eights = 0;
        UNROLL
        for (uint bit = 0; bit < 8; bit++)
            eights += HALVES(counter->eights[bit], is_odd, 0, 0xFF);
        add_to_totals(totals + TOTALS_INDEX(0, is_odd, 0),
                      eights * 8 + HALVES(below_eight, is_odd, 0, 0xFF));
    }
}

INLINE uint both_halves(uint word) {
    return (word & 0xFFFF) + (word >> 16);
}

/* The total of one column of the strip, over the `line_rows` rows that make a line. */
INLINE uint column_total(local const uint *totals, uint column, uint column_bits, uint line_rows,
                         uint row_bytes) {
    uint first = column * column_bits / 8, bit = column * column_bits % 8, sum = 0;
    KEEP_SCALAR
    for (uint row = 0, at = first; row < line_rows; row++, at += row_bytes) {
        local const uint *even = totals + TOTALS_INDEX(bit, 0, at / 4), *odd = even + STRIP_WORDS;
        if (column_bits <= 8)
            sum += (at % 2 ? *odd : *even) >> (at & 2) * 8 & 0xFFFF;
        else if (column_bits == 16)
            sum += (*even >> (at & 2) * 8 & 0xFFFF) + (*odd >> (at & 2) * 8 & 0xFFFF);
        else
            sum += both_halves(even[0]) + both_halves(odd[0]) +
                   (column_bits == 64 ? both_halves(even[1]) + both_halves(odd[1]) : 0);
    }
    return sum;
}

/* Writes a count for each matrix, slice and column. A line's last vector may reach into the next
 * line, whose bytes are counted and then ignored. */
KERNEL void count_strips(SOURCE, ulong matrix_pitch, ulong pitch, ulong row_bytes, uint column_bits,
                         OUTPUT(partials), uint line_rows, ulong lines, uint slice_lines,
                         uint slices, uint strips) {
    local uint totals[TOTALS_INDEX(8, 0, 0)];
    uint item = get_local_id(0), lane = item / STRIP_VECTORS, own = item % STRIP_VECTORS;
    uint strip = get_group_id(0) % strips, slice = get_group_id(0) / strips % slices;
    ulong matrix = get_group_id(0) / strips / slices, left = strip * (ulong)STRIP_BYTES;
    for (uint at = item; GROUP > 1 && at < TOTALS_INDEX(8, 0, 0); at += GROUP)
        totals[at] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong line_pitch = line_rows * pitch, top = slice * (ulong)slice_lines;
    uint strip_bytes = min(line_rows * row_bytes - left, (ulong)STRIP_BYTES);
    uint strip_vectors = DIVIDE_UP(strip_bytes, (uint)sizeof(bits_t));
    uint vectors = GROUP == 1 ? strip_vectors : own < strip_vectors;
    uint turns = DIVIDE_UP(sub_sat((uint)min(lines - top, (ulong)slice_lines), lane), LANES);
    ulong start = matrix * matrix_pitch + (top + lane) * line_pitch + left + own * sizeof(bits_t);
    struct source source = source_at(THE_SOURCE, start, start);
    const uint alignment = GROUP == 1 ? 1 : sizeof(bits_t);
    bool is_aligned = source_is_aligned(source, alignment) && line_pitch % alignment == 0;

    struct counter counters[OWN_VECTORS];
    for (uint i = 0; i < OWN_VECTORS && i < vectors; i++)
        counters[i] = (struct counter){0};
    ulong step = LANES * line_pitch;
    uint turn = 0, own_vectors = min(vectors, (uint)OWN_VECTORS);
    UNROLL_BY(1)
    for (; is_aligned && turn + 8 <= turns;
         turn += 8, source = source_at(source, 8 * step, 8 * step))
        for (uint i = 0, at = 0; i < own_vectors; i++, at += sizeof(bits_t))
            add_lines(&counters[GROUP == 1 ? i : 0], source_at(source, at, at), step, 8, true);
    /* A GPU has too few registers to load several lines byte by byte. */
    const uint most = GROUP == 1 ? 8 : 1;
    UNROLL_BY(1)
    for (; turn < turns; turn += most, source = source_at(source, step, step))
        for (uint i = 0, at = 0; i < own_vectors; i++, at += sizeof(bits_t))
            add_lines(&counters[GROUP == 1 ? i : 0], source_at(source, at, at), step,
                      GROUP == 1 ? turns - turn : 1, is_aligned);
    for (uint i = 0; i < OWN_VECTORS && i < vectors; i++) {
        if (column_bits == 1)
            add_bit_counts(totals + (own + i) * sizeof(bits_t) / 4, &counters[i]);
        else
            add_byte_counts(totals + (own + i) * sizeof(bits_t) / 4, &counters[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong columns = row_bytes * 8 / column_bits;
    global uint *to =
        AT(uint, partials) + (matrix * slices + slice) * columns + left * 8 / column_bits;
    uint strip_columns = strip_bytes / line_rows * 8 / column_bits;
    for (uint column = item; column < strip_columns; column += GROUP)
        to[column] = column_total(totals, column, column_bits, line_rows, row_bytes);
}

#define DEFINE_LOAD(name, type)                                                                    \
    INLINE uint name(global const uchar *from) {                                                   \
        return *(global const type *)from;                                                         \
    }
DEFINE_LOAD(load_16_bits, ushort)
DEFINE_LOAD(load_32_bits, uint)

INLINE uint count_cell(struct source cell, uint column_bits, uint bit) {
    if (column_bits == 1)
        return LOAD(cell, load_byte, 0) >> bit & 1;
    if (column_bits == 8)
        return bitmill_popcount32(LOAD(cell, load_byte, 0));
    if (column_bits == 16)
        return bitmill_popcount32(LOAD(cell, load_16_bits, 0));
    uint low = bitmill_popcount32(LOAD(cell, load_32_bits, 0));
    return column_bits == 32 ? low : low + bitmill_popcount32(LOAD(cell, load_32_bits, 4));
}

#if GROUP == 1
INLINE void store_counts(global ulong *to, ulong4 counts, bool adds) {
    vstore4(adds ? counts + vload4(0, to) : counts, 0, to);
}

INLINE void store_eight_counts(global ulong *to, ushort8 counts, bool adds) {
    store_counts(to, convert_ulong4(counts.lo), adds);
    store_counts(to + 4, convert_ulong4(counts.hi), adds);
}

/* Counts all the columns that lie in one vector, for at most FEW_ROWS rows. */
INLINE void count_few_rows(struct source source, ulong pitch, uint rows, uint column_bits,
                           global ulong *counts, bool adds) {
    ulong4 bytes = 0;
    KEEP_SCALAR
    for (uint row = 0; row < rows; row++, source = source_at(source, pitch, pitch))
        bytes += count_in_bytes(as_ulong4(LOAD(source, load_32_bytes, 0)));
    ushort16 pairs = (as_ushort16(bytes) & (ushort)0xFF) + (as_ushort16(bytes) >> 8);
    if (column_bits == 64) {
        store_counts(counts, add_bytes(bytes), adds);
    } else if (column_bits == 32) {
        store_eight_counts(counts, pairs.even + pairs.odd, adds);
    } else if (column_bits == 16) {
        store_eight_counts(counts, pairs.lo, adds);
        store_eight_counts(counts + 8, pairs.hi, adds);
    } else {
        store_eight_counts(counts, convert_ushort8(as_uchar8(bytes.x)), adds);
        store_eight_counts(counts + 8, convert_ushort8(as_uchar8(bytes.y)), adds);
        store_eight_counts(counts + 16, convert_ushort8(as_uchar8(bytes.z)), adds);
        store_eight_counts(counts + 24, convert_ushort8(as_uchar8(bytes.w)), adds);
    }
}
#endif

/* A team of `lanes` items makes each count, from the partials and from the rows that begin at
 * `first_row`. It makes `turns` counts, which is 1 wherever teams share a group. */
KERNEL void add_columns(SOURCE, ulong matrix_pitch, ulong pitch, ulong row_bytes, uint column_bits,
                        INPUT(partials), uint slices, ulong first_row, ulong rows, ulong matrices,
                        OUTPUT(counts), uint adds_to_counts, uint lanes, uint turns) {
    local ulong exchange[GROUP];
    lanes = GROUP == 1 ? 1 : lanes;
    uint lane = get_local_id(0) & (lanes - 1);
    ulong columns = row_bytes * 8 / column_bits;
    ulong at = (get_global_id(0) >> bitmill_top_bit32(lanes)) * turns;
    ulong matrix = at / columns, column = at % columns;
    for (uint turn = 0; turn < (GROUP == 1 ? turns : 1); turn++, at++) {
        bool exists = matrix < matrices;
        ulong count = 0, start = matrix * matrix_pitch + column * column_bits / 8;
#if GROUP == 1
        bool has_few_rows = slices == 0 && rows <= FEW_ROWS && column_bits > 1;
        uint step = 8 * sizeof(bits_t) >> bitmill_top_bit32(column_bits);
        /* This leaves at least one column, for the code below to end the turn with. */
        for (; exists && has_few_rows && turn + step < turns && column + step < columns;
             turn += step, at += step, column += step, start += sizeof(bits_t))
            count_few_rows(source_at(THE_SOURCE, start, start), pitch, rows, column_bits,
                           AT(ulong, counts) + at, adds_to_counts);
#endif
        KEEP_SCALAR
        for (uint slice = lane; exists && slice < slices; slice += lanes)
            count += AT(const uint, partials)[(matrix * slices + slice) * columns + column];
        KEEP_SCALAR
        for (ulong row = first_row + lane; exists && row < rows; row += lanes)
            count += count_cell(source_at(THE_SOURCE, start + row * pitch, start + row * pitch),
                                column_bits, column % 8);
#if GROUP > 1
        count = bitmill_team_sum64(count, lanes, exchange);
#endif
        if (exists && lane == 0)
            AT(ulong, counts)[at] = count + (adds_to_counts ? AT(ulong, counts)[at] : 0);
        column = column + 1 < columns ? column + 1 : 0;
        matrix += column == 0;
    }
}

#endif
