/* Integer multiplication for CPUs by table lookup, with A as bytes and B as bit planes.
 *
 * Four terms of a plane of B are a nibble, which picks one of the 16 sums that four terms of A can
 * make. Those sums are a table, and one shuffle looks up 32 nibbles in it: 128 multiply-adds. This
 * is the method of the Four Russians. For a sum to fit in a byte, A's codes are cut into DIGITS
 * digits of four bits, each with its own tables.
 *
 * The nibbles of one shuffle must be of the same terms, so B is transposed on the way, a strip of
 * 32 lines at a time. A group is one item, which owns a TILE_M x TILE_N tile. */
#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"
#include "lib/shuffle.cl"

#define STRIP_LINES 32
#define STRIP_GROUPS (STRIP_LINES / GROUP_LINES)
#define STRIP_VECTORS 128 /* in one block of one plane */
#define BLOCK_NIBBLES 256 /* of one line */

/* Tables come in twins, one in each half of a vector. They are for both digits of a row, or for two
 * rows of one digit. */
#define ROWS_PER_TWIN (2 / DIGITS)
#define SECOND_ROW (ROWS_PER_TWIN - 1)
#define SECOND_SHIFT (4 * (DIGITS - 1))
#define TWINS_AT_ONCE 4 /* whose tables for a block fill the first-level cache */

/* The four tables of 16 digits, in each half. Each is the sum of two smaller ones: a multiply turns
 * the digits (x, y) into the bytes (0, x, x + y, y), and a shuffle puts those in their places. */
INLINE void tabulate_chunk(ulong4 tables[4], ulong4 digits) {
    const ulong4 by_low_bits = 0x0203010002030100UL;
    const ulong4 by_high_bits = (ulong2)(0x0101010100000000UL, 0x0202020203030303UL).xyxy;
    ulong4 first_two = as_ulong4((as_uint8(digits) & 0xFFFF) * 0x10100);
    ulong4 last_two = as_ulong4((as_uint8(digits) >> 16) * 0x10100);
    UNROLL
    for (uint i = 0; i < 4; i++) {
        ulong word = i * 0x0404040404040404UL;
        tables[i] = add_bytewise(look_up_in_halves(first_two, by_low_bits + word),
                                 look_up_in_halves(last_two, by_high_bits + word));
    }
}

/* A twin's tables for so many chunks of a block of B. Each of those is a block of A. */
INLINE void tabulate(ulong4 *tables, struct packed a, uint row, uint block, uint chunks) {
    for (uint own_block = 8 * block; own_block < 8 * block + chunks; own_block++) {
        global const uint4 *codes = line_at(a, 0, own_block, row);
        uint width = block_width(a, own_block);
        for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++, codes += GROUP_LINES, tables += 4) {
            uint8 digits = chunk < width ? (uint8)(codes[0], codes[SECOND_ROW] >> SECOND_SHIFT) : 0;
            tabulate_chunk(tables, as_ulong4(digits) & LOW_NIBBLES);
        }
    }
}

/* A row's sums with a strip. Those of line 4i + j are at [j][i]. */
struct strip_sums {
    uint8 of[4];
};

INLINE void add_to_strip(struct strip_sums *strip, struct byte_sums sums, uint shift) {
    ushort16 even = even_sums(sums);
    strip->of[0] += convert_uint8(even.lo) << shift;
    strip->of[1] += convert_uint8(even.hi) << shift;
    strip->of[2] += convert_uint8(sums.odd.lo) << shift;
    strip->of[3] += convert_uint8(sums.odd.hi) << shift;
}

/* Looks up eight bytes of each line of a strip, in both of a twin's tables. An entry is at most 60,
 * so four fit in a byte, and a block's 256 in 16 bits. */
INLINE void look_up(struct byte_sums sums[2], const ulong4 *tables, const ulong4 bytes[8]) {
    UNROLL
    for (uint first = 0; first < 16; first += 4) {
        ulong4 found[2] = {0};
        UNROLL
        for (uint i = first; i < first + 4; i++) {
            ulong4 nibbles = bytes[i / 2] >> i % 2 * 4 & LOW_NIBBLES;
            UNROLL
            for (uint j = 0; j < 2; j++) {
                ulong2 table = ((const ulong2 *)&tables[i])[j];
                found[j] = add_bytewise(found[j], look_up_in_halves(table.xyxy, nibbles));
            }
        }
        add_to_byte_sums(&sums[0], found[0]);
        add_to_byte_sums(&sums[1], found[1]);
    }
}

/* Adds the products of so many twins with one block of one plane of a strip. A vector of B holds a
 * chunk of two lines. Once transposed, it holds a byte of the even lines, and then of the odd. */
INLINE void multiply_strip(struct strip_sums *sums, const ulong4 tables[][BLOCK_NIBBLES],
                           uint twins, global const ulong4 *const groups[STRIP_GROUPS], uint chunks,
                           uint plane) {
    struct byte_sums found[TWINS_AT_ONCE][2];
    for (uint twin = 0; twin < twins; twin++)
        found[twin][0] = found[twin][1] = (struct byte_sums){0};
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        UNROLL
        for (uint last = 0; last < 2; last++) {
            /* Loading twice is faster than what a compiler does to keep sixteen vectors. */
            ulong4 vectors[HALF_BYTES], bytes[8];
            UNROLL
            for (uint i = 0; i < HALF_BYTES; i++)
                vectors[i] = ((volatile global const ulong4 *)groups[i / 4])[4 * chunk + i % 4];
            UNROLL
            for (uint i = 0; i < 8; i += 2)
                prefetch_line(groups[0] + STRIP_VECTORS + 16 * chunk + 8 * last + i);
            transpose_halves(bytes, vectors, last);
            for (uint twin = 0; twin < twins; twin++)
                look_up(found[twin], tables[twin] + 32 * chunk + 16 * last, bytes);
        }
    }
    for (uint twin = 0; twin < twins; twin++, sums += ROWS_PER_TWIN) {
        add_to_strip(sums, found[twin][0], plane);
        add_to_strip(sums + SECOND_ROW, found[twin][1], plane + SECOND_SHIFT);
    }
}

/* The same for every plane and strip of a tile. A lone twin keeps its sums in registers. */
INLINE void multiply_block(struct strip_sums sums[][TILE_M], uint row,
                           const ulong4 tables[][BLOCK_NIBBLES], uint twins, struct packed b,
                           uint block, uint chunks, uint left, uint strips) {
    for (uint plane = 0; plane < b.planes; plane++) {
        global const ulong4 *first = (global const ulong4 *)line_at(b, plane, block, left);
        uint pitch = block_width(b, block) * GROUP_LINES / 2;
        uint last_group = group_count(b) - 1 - left / GROUP_LINES;
        for (uint strip = 0; strip < strips; strip++) {
            global const ulong4 *groups[STRIP_GROUPS];
            UNROLL
            for (uint i = 0; i < STRIP_GROUPS; i++)
                groups[i] = first + min(strip * STRIP_GROUPS + i, last_group) * pitch;
            if (twins == 1)
                multiply_strip(sums[strip] + row, tables, 1, groups, chunks, plane);
            else
                multiply_strip(sums[strip] + row, tables, twins, groups, chunks, plane);
        }
    }
}

INLINE uint16 zip(uint8 even, uint8 odd) {
    return (uint16)(even, odd).s08192a3b4c5d6e7f;
}

INLINE void store_strip(struct result c, struct packed a, struct packed b, uint row, uint left,
                        const struct strip_sums *strip) {
    uint16 even = zip(strip->of[0], strip->of[2]), odd = zip(strip->of[1], strip->of[3]);
    uint16 low = zip(even.lo, odd.lo), high = zip(even.hi, odd.hi);
    uint8 sums[STRIP_GROUPS] = {low.lo, low.hi, high.lo, high.hi};
    store_vectors(c, a, b, row, left, sums, STRIP_GROUPS);
}

KERNEL void multiply(PROBLEM) {
    UNPACK_PROBLEM;
    uint down = DIVIDE_UP(a.lines, TILE_M);
    uint top = OWN_TILE % down * TILE_M, left = OWN_TILE / down * TILE_N;
    uint rows = min(a.lines - top, (uint)TILE_M);
    uint strips = DIVIDE_UP(min(b.lines - left, (uint)TILE_N), STRIP_LINES);
    uint padded_rows = DIVIDE_UP(rows, ROWS_PER_TWIN) * ROWS_PER_TWIN;

    struct strip_sums sums[TILE_N / STRIP_LINES][TILE_M];
    for (uint strip = 0; strip < strips; strip++)
        for (uint row = 0; row < padded_rows; row++)
            sums[strip][row] = (struct strip_sums){{0}};

    ulong4 tables[TWINS_AT_ONCE][BLOCK_NIBBLES];
    for (uint block = 0; block < block_count(b); block++) {
        /* Planes are padded further than bytes. */
        uint chunks = min(block_width(b, block), block_count(a) - 8 * block);
        for (uint row = 0; row < rows; row += TWINS_AT_ONCE * ROWS_PER_TWIN) {
            uint twins = min((padded_rows - row) / ROWS_PER_TWIN, (uint)TWINS_AT_ONCE);
            for (uint twin = 0; twin < twins; twin++)
                tabulate(tables[twin], a, top + row + twin * ROWS_PER_TWIN, block, chunks);
            multiply_block(sums, row, tables, twins, b, block, chunks, left, strips);
        }
    }

    for (uint row = 0; row < rows; row++)
        for (uint strip = 0; strip < strips; strip++)
            store_strip(c, a, b, top + row, left + strip * STRIP_LINES, &sums[strip][row]);
}
