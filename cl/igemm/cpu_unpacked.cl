/* Multiplies matrices of bytes on a CPU, without packing them. That wins where one factor has so
 * few lines that the other is read only once, and where the matrices are small.
 *
 * An item takes `turns` tiles. A tile has up to TILE_M lines of `few`, called rows here, and
 * `tile_lines` of `many`. The rows are widened to 16 bits, a block of terms at a time. The codes of
 * `many` are widened as they are loaded, in the order in which they lie in memory. */
#include "igemm/unpacked_problem.cl"
#include "lib/unaligned.cl"
#include "lib/x86.cl"

/* The stored rows that are walked side by side. More of them would overfill a set of the cache
 * where they are a power of two apart. */
#define DEPTH 4

struct tile {
    struct byte_factor many;   /* from the tile's first line and the block's first term */
    global const uchar *limit; /* the end of its memory */
    uint rows, lines, terms;
    uint sum_pitch, term_pitch; /* of a row, in vectors */
};

/* Adds each two neighbouring products. */
INLINE uint8 multiply_pairs(short16 a, short16 b) {
#ifdef AVX2
    return as_uint8(vpmaddwd(a, b));
#else
    int16 products = convert_int16(a) * convert_int16(b);
    return as_uint8(products.even + products.odd);
#endif
}

/* Each word of `a` holds two 16-bit values. Adds their products with the two values in `b`. */
INLINE uint16 add_pair_products(uint16 sums, uint16 a, uint b) {
#if defined(AVX512_VNNI) && defined(CPU_ASM)
    return vpdpwssd(sums, a, b);
#else
    return sums + (uint16)(multiply_pairs(as_short16(a.lo), as_short16((uint8)b)),
                           multiply_pairs(as_short16(a.hi), as_short16((uint8)b)));
#endif
}

/* The codes of 16 neighbouring bytes, or of the first `count` and then zeros. */
INLINE uchar16 load_codes(global const uchar *from, uint count, int bias,
                          global const uchar *limit) {
    if (count >= 16)
        return as_uchar16(load_16_bytes(from)) - (uchar)bias;
    union {
        uchar16 vector;
        uchar bytes[16];
    } loaded = {0};
    if (limit - from >= 16) {
        loaded.vector = as_uchar16(load_16_bytes(from));
    } else {
        KEEP_SCALAR
        for (uint i = 0; i < count; i++)
            loaded.bytes[i] = from[i];
    }
    char16 places = (char16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return (loaded.vector - (uchar)bias) & as_uchar16(places < (char16)count);
}

/* DEPTH terms of 16 lines, for a factor whose lines lie side by side. */
INLINE uchar16 add_across_lines(struct tile tile, uint line, uint count, uint term,
                                const short16 *rows, uint8 *sums) {
    uchar16 codes[DEPTH], seen = 0;
    UNROLL
    for (uint i = 0; i < DEPTH; i++) {
        /* The rows are zero beyond the last term, so any valid code will do there. */
        global const uchar *from =
            tile.many.at + min(term + i, tile.terms - 1) * tile.many.term_stride + line;
        seen |= codes[i] = load_codes(from, count, tile.many.bias, tile.limit);
    }
    if (line % 64 == 0) {
        UNROLL
        for (uint i = DEPTH; i < 2 * DEPTH; i++)
            prefetch_later_row(tile.many.at + (term + i) * tile.many.term_stride + line);
    }
    uint16 code_pairs[DEPTH / 2];
    UNROLL
    for (uint i = 0; i < DEPTH / 2; i++)
        code_pairs[i] = convert_uint16(codes[2 * i]) | convert_uint16(codes[2 * i + 1]) << 16;
    const uint *row_pairs = (const uint *)rows + term / 2;
    uint16 *own = (uint16 *)sums + line / 16;
    KEEP_SCALAR
    for (uint row = 0; row < tile.rows; row++) {
        uint16 sum = *own;
        UNROLL
        for (uint i = 0; i < DEPTH / 2; i++)
            sum = add_pair_products(sum, code_pairs[i], row_pairs[i]);
        *own = sum;
        own += tile.sum_pitch / 2;
        row_pairs += tile.term_pitch * 8;
    }
    return seen;
}

INLINE uint4 sum_each(const uint8 *vectors) {
    uint16 pairs = (uint16)(vectors[0].lo + vectors[0].hi, vectors[1].lo + vectors[1].hi,
                            vectors[2].lo + vectors[2].hi, vectors[3].lo + vectors[3].hi);
    uint8 halves = pairs.even + pairs.odd;
    return halves.even + halves.odd;
}

/* The block's terms of four lines, for a factor whose terms lie side by side. */
INLINE uchar16 add_along_terms(struct tile tile, uint line, const short16 *row, uint4 *sums) {
    uint8 parts[4] = {0, 0, 0, 0};
    uchar16 seen = 0;
#define ADD_TERMS(term, count)                                                                     \
    UNROLL                                                                                         \
    for (uint i = 0; i < 4; i++) {                                                                 \
        global const uchar *from =                                                                 \
            tile.many.at + min(line + i, tile.lines - 1) * tile.many.line_stride + (term);         \
        prefetch_line(from + 4 * tile.many.line_stride);                                           \
        uchar16 codes = load_codes(from, count, tile.many.bias, tile.limit);                       \
        seen |= codes;                                                                             \
        parts[i] += multiply_pairs(convert_short16(codes), row[(term) / 16]);                      \
    }
    uint whole = tile.terms / 16 * 16;
    KEEP_SCALAR
    for (uint term = 0; term < whole; term += 16) {
        ADD_TERMS(term, 16)
    }
    if (whole < tile.terms) {
        ADD_TERMS(whole, tile.terms - whole)
    }
    *sums += sum_each(parts);
    return seen;
}

/* Adds a block of terms to the tile's sums, and returns the bits of the codes of `many`. */
INLINE uchar16 add_block(struct tile tile, const short16 *rows, uint8 *sums) {
    uchar16 seen = 0;
    if (tile.many.line_stride == 1 && tile.many.term_stride > 1) {
        uint whole = tile.lines / 16 * 16;
        for (uint term = 0; term < tile.terms; term += DEPTH) {
            for (uint line = 0; line < whole; line += 16)
                seen |= add_across_lines(tile, line, 16, term, rows, sums);
            if (whole < tile.lines)
                seen |= add_across_lines(tile, whole, tile.lines - whole, term, rows, sums);
        }
        return seen;
    }
    for (uint line = 0; line < tile.lines; line += 4)
        for (uint row = 0; row < tile.rows; row++)
            seen |= add_along_terms(tile, line, rows + row * tile.term_pitch,
                                    (uint4 *)(sums + row * tile.sum_pitch) + line / 4);
    return seen;
}

/* Widens `count` values of a row, and pads them with zeros. Returns their sum. */
INLINE uint widen_row(struct byte_factor row, uint count, global const uchar *limit, short16 *to,
                      uchar16 *seen) {
    uint8 sums = 0;
    KEEP_SCALAR
    for (uint term = 0; term < count; term += 16) {
        union {
            uchar16 vector;
            uchar bytes[16];
        } codes = {0};
        if (row.term_stride == 1) {
            codes.vector = load_codes(row.at + term, count - term, row.bias, limit);
        } else {
            KEEP_SCALAR
            for (uint i = 0; i < min(count - term, 16u); i++)
                codes.bytes[i] = row.at[(term + i) * row.term_stride] - row.bias;
        }
        *seen |= codes.vector;
        short16 places = (short16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        to[term / 16] =
            (convert_short16(codes.vector) + (short)row.bias) & (places < (short16)(count - term));
        sums += multiply_pairs(to[term / 16], (short16)1);
    }
    uint4 halves = sums.lo + sums.hi;
    return halves.x + halves.y + halves.z + halves.w;
}

INLINE void store_row(global uint *to, ulong stride, const uint8 *sums, uint count, uint addend) {
    uint whole = stride == 1 ? count / 8 : 0;
    KEEP_SCALAR
    for (uint i = 0; i < whole; i++)
        store_32_bytes(to + 8 * i, sums[i] + addend);
    KEEP_SCALAR
    for (uint i = 8 * whole; i < count; i++)
        to[i * stride] = ((const uint *)sums)[i] + addend;
}

INLINE global const uchar *end_of(struct byte_factor factor, uint k, ulong batches) {
    return factor.at + (batches - 1) * factor.batch_stride +
           (factor.lines - 1) * factor.line_stride + (k - 1) * factor.term_stride + 1;
}

INLINE bool has_any(uchar16 bytes, uint bits) {
    ulong2 words = as_ulong2(bytes & (uchar)bits);
    return words.x | words.y;
}

/* A tile has at most TILE_N sums, and a block at most TILE_K widened terms, for all its rows. */
KERNEL void multiply(UNPACKED_PROBLEM, uint tile_lines, uint turns) {
    const struct byte_factor few = BYTE_FACTOR_OF(few), many = BYTE_FACTOR_OF(many);
    uint8 sums[TILE_N / 8] __attribute__((aligned(sizeof(uint16))));
    short16 rows[TILE_K / 16];
    uchar16 few_seen = 0, many_seen = 0;
    uint across = DIVIDE_UP(many.lines, tile_lines), down = DIVIDE_UP(few.lines, TILE_M);
    uint block_terms = TILE_K / 16 / min(few.lines, (uint)TILE_M) * 16;
    ulong first = get_group_id(0) * (ulong)turns, end = min(first + turns, batches * across * down);
    for (ulong number = first; number < end; number++) {
        ulong batch = number / down / across;
        /* Tiles follow C's order in memory, so that two cores seldom fault on the same page. */
        uint top = (c_many == 1 ? number / across : number) % down * TILE_M;
        uint left = (c_many == 1 ? number : number / down) % across * tile_lines;
        struct tile tile = {.many = many,
                            .limit = end_of(many, k, batches),
                            .rows = min(few.lines - top, (uint)TILE_M),
                            .lines = min(many.lines - left, tile_lines)};
        tile.sum_pitch = DIVIDE_UP(tile.lines, 16) * 2;
        for (uint i = 0; i < tile.rows * tile.sum_pitch; i++)
            sums[i] = 0;
        uint row_sums[TILE_M] = {0};
        for (uint term = 0; term < k; term += block_terms) {
            tile.terms = min(k - term, block_terms);
            tile.term_pitch = DIVIDE_UP(tile.terms, 16);
            for (uint i = 0; i < tile.rows; i++) {
                struct byte_factor row = few;
                row.at +=
                    batch * few.batch_stride + (top + i) * few.line_stride + term * few.term_stride;
                row_sums[i] += widen_row(row, tile.terms, end_of(few, k, batches),
                                         rows + i * tile.term_pitch, &few_seen);
            }
            tile.many.at = many.at + batch * many.batch_stride + left * many.line_stride +
                           term * many.term_stride;
            many_seen |= add_block(tile, rows, sums);
        }
        /* The sums are of codes, so each row's values are still to be multiplied by the bias. */
        for (uint i = 0; i < tile.rows; i++)
            store_row(AT(uint, c) + batch * c_batch + (top + i) * c_few + left * c_many, c_many,
                      sums + i * tile.sum_pitch, tile.lines, row_sums[i] * many.bias);
    }
    if (has_any(few_seen, few.banned_bits) || has_any(many_seen, many.banned_bits))
        atomic_or(AT(uint, misfit), 1);
}
