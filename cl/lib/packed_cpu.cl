/* Dot products of a few packed lines with a line group, for CPUs. */
#ifndef LIB_PACKED_CPU_CL
#define LIB_PACKED_CPU_CL

#include "lib/bytes.cl"
#include "lib/packed.cl"

/* The eight dot products, in the order of the lines, from the sums over each half of their chunks.
 * Those must fit in 32 bits. */
INLINE uint8 join_halves(const ulong4 halves[PAIRS]) {
    uint8 low = as_uint8(halves[0] | halves[1] << 32), high = as_uint8(halves[2] | halves[3] << 32);
    return ((uint8)(low.s01, high.s01, low.s45, high.s45) +
            (uint8)(low.s23, high.s23, low.s67, high.s67))
        .s04152637;
}

/* The innermost step has a file for each width of vector. Both define:
 *
 *   partial_t       a vector of partial sums; CORE_VECTORS of them serve a line and a line group
 *   add_chunk       adds to one the products of a line's chunk with a vector of the line group's
 *   GROUP_BIAS      what that adds to each of the line group's values, to suit the instruction
 *   finish_row      the eight dot products from a line's partial sums; finish_rows does two lines
 *   MOST_ROWS       the lines that are best multiplied at once
 *   BLOCKS_PER_SUM  the blocks that go into one set of partial sums */
#if defined(BYTES) ? defined(AVX512_VNNI) : defined(AVX512_POPCOUNT)
#define CORE_512
#endif
#ifdef CORE_512
#include "lib/core_512.cl"
#else
#include "lib/core_256.cl"
#endif

/* With fewer lines than this, most of a step for MOST_ROWS would be wasted. */
#define FEWEST_ROWS_TOGETHER (MOST_ROWS / 2 + 1)

/* A loop over a constant number of lines. A compiler optimises a function before it inlines it, so
 * the bound must be one that it knows by then, or the sums end up in memory. */
#define FOR_EACH_ROW(row, rows)                                                                    \
    UNROLL                                                                                         \
    for (uint row = 0; row < MOST_ROWS; row++)                                                     \
        if (row < (rows))

/* What a line's dot products start from, so that GROUP_BIAS cancels out. */
INLINE uint starting_sum(struct packed matrix, uint line) {
    return GROUP_BIAS ? -GROUP_BIAS * matrix.sums[line] : 0;
}

/* A few blocks of one plane, from some line on. */
struct blocks {
    global const uint4 *at[BLOCKS_PER_SUM];
    uint pitch[BLOCKS_PER_SUM]; /* between line groups; 0 past the last block */
    uint end[BLOCKS_PER_SUM];   /* of the chunks that are worth multiplying, as an offset */
};

INLINE struct blocks blocks_at(struct packed matrix, uint plane, uint first_block, uint line) {
    struct blocks blocks;
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        bool exists = first_block + i < block_count(matrix);
        blocks.at[i] = line_at(matrix, plane, first_block + (exists ? i : 0), line);
        blocks.pitch[i] = exists ? block_width(matrix, first_block + i) * GROUP_LINES : 0;
        blocks.end[i] = blocks.pitch[i];
    }
    return blocks;
}

/* Leaves out the chunk of zeros that may follow a line's `used_chunks`. */
INLINE void skip_padding(struct blocks *blocks, uint first_block, uint used_chunks) {
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++)
        blocks->end[i] = min(blocks->end[i],
                             sub_sat(used_chunks, (first_block + i) * BLOCK_CHUNKS) * GROUP_LINES);
}

INLINE void add_partial_sums(uint8 *sums, const partial_t partial[MOST_ROWS][CORE_VECTORS],
                             uint rows, uint shift) {
    if (rows == 1)
        sums[0] += finish_row(partial[0]) << shift;
    FOR_EACH_ROW(pair, rows / 2) {
        uint16 both = finish_rows(partial[2 * pair], partial[2 * pair + 1]) << shift;
        sums[2 * pair] += both.lo;
        sums[2 * pair + 1] += both.hi;
    }
}

/* Adds to `sums`, shifted, the products of `rows` lines of `a` with one line group of `b`. `rows`
 * is a constant, 1 or MOST_ROWS, and divides `row`. */
INLINE void add_products(uint8 *sums, const struct blocks *a, uint row, uint rows,
                         const struct blocks *b, uint group, uint shift) {
    partial_t partial[MOST_ROWS][CORE_VECTORS] = {{0}};
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        size_t pitch = b->pitch[i];
        global const uint4 *line = a->at[i] + row / GROUP_LINES * pitch + row % GROUP_LINES;
        global const uint4 *theirs = b->at[i] + group * pitch;
        global const uint4 *end = theirs + b->end[i];
        UNROLL_BY(1)
        for (; theirs < end; theirs += GROUP_LINES, line += GROUP_LINES) {
            global const partial_t *core = (global const partial_t *)theirs;
            FOR_EACH_ROW(r, rows) {
                UNROLL
                for (uint v = 0; v < CORE_VECTORS; v++)
                    partial[r][v] = add_chunk(partial[r][v], line[r], core[v]);
            }
        }
    }
    add_partial_sums(sums, partial, rows, shift);
}

#endif
