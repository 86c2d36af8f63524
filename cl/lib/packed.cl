/* The private layout of packed matrices, which integer multiplication and search share.
 * host/ops/packed.h mirrors it.
 *
 * A matrix is a stack of planes, each a set of lines. A line is a run of 16-byte chunks, even in
 * number: 128 bits of one bit plane, or 16 whole bytes. Bit i of a line is bit i % 32 of its word
 * i / 32. Eight chunks make a block, though the last block may be narrower. Eight lines make a line
 * group, and 32 of those a panel, though the last panel may be shorter. In memory:
 *
 *     [plane][panel][block][line group][chunk of the block][line of the line group][16 bytes]
 *
 * The innermost 128 bytes are the unit that tensor cores read. A tile's share of a block arrives in
 * one copy, and its blocks follow each other, which spares the address translation. No tile may
 * straddle two panels. Padding is zero. */
#ifndef LIB_PACKED_CL
#define LIB_PACKED_CL

#include "lib/base.cl"

#define GROUP_LINES 8
#define PANEL_GROUPS 32
#define BLOCK_CHUNKS 8
#define CORE_BYTES 128 /* one chunk of each line of a line group */

/* Some lines of a matrix: `lines` of them, from line group `first` of its `groups`. Of each line's
 * `line_chunks` it has `chunks`, from `first_block` on. */
struct packed {
    global uchar *at;
    global uint *sums; /* of each line's values */
    uint groups, first, lines, planes, chunks;
    uint line_chunks, first_block;
};

#define PACKED(name)                                                                               \
    OUTPUT(name), OUTPUT(name##_sums), uint name##_groups, uint name##_first, uint name##_lines,   \
        uint name##_planes, uint name##_chunks
#define PACKED_OF(name)                                                                            \
    ((struct packed){AT(uchar, name), AT(uint, name##_sums), name##_groups, name##_first,          \
                     name##_lines, name##_planes, name##_chunks, name##_chunks, 0})

INLINE uint block_count(struct packed matrix) {
    return DIVIDE_UP(matrix.chunks, BLOCK_CHUNKS);
}

INLINE uint block_width(struct packed matrix, uint block) {
    return min(matrix.chunks - block * BLOCK_CHUNKS, (uint)BLOCK_CHUNKS);
}

/* The nth run of so many blocks of each line. The last may be shorter. */
INLINE struct packed packed_slice(struct packed matrix, uint nth, uint blocks) {
    matrix.first_block = nth * blocks;
    matrix.chunks = min(matrix.chunks - matrix.first_block * BLOCK_CHUNKS, blocks * BLOCK_CHUNKS);
    return matrix;
}

INLINE uint group_count(struct packed matrix) {
    return DIVIDE_UP(matrix.lines, GROUP_LINES);
}

INLINE global uint4 *group_at(struct packed matrix, uint plane, uint block, uint group) {
    uint within = (matrix.first + group) % PANEL_GROUPS, above = matrix.first + group - within;
    uint height = min(matrix.groups - above, (uint)PANEL_GROUPS);
    ulong cores = (ulong)(plane * matrix.groups + above) * matrix.line_chunks +
                  (matrix.first_block + block) * BLOCK_CHUNKS * height +
                  within * block_width(matrix, block);
    return (global uint4 *)(matrix.at + cores * CORE_BYTES);
}

/* A line's chunks within a block are GROUP_LINES apart. */
INLINE global uint4 *line_at(struct packed matrix, uint plane, uint block, uint line) {
    return group_at(matrix, plane, block, line / GROUP_LINES) + line % GROUP_LINES;
}

INLINE global uint4 *chunk_at(struct packed matrix, uint plane, uint line, uint chunk) {
    return line_at(matrix, plane, chunk / BLOCK_CHUNKS, line) + chunk % BLOCK_CHUNKS * GROUP_LINES;
}

#if PTX >= 61
INLINE uint dot_signed_bytes(uint a, uint b) {
    uint sum;
    ASM("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(0));
    return sum;
}
#endif

/* The dot product of two chunks. They hold bits, or unsigned bytes where BYTES is defined. With
 * SIGNED_BYTES as well, the bytes are signed, and so is the product. */
INLINE uint dot_chunks(uint4 a, uint4 b) {
#if defined(SIGNED_BYTES) && PTX >= 61
    uint4 sums = (uint4)(dot_signed_bytes(a.x, b.x), dot_signed_bytes(a.y, b.y),
                         dot_signed_bytes(a.z, b.z), dot_signed_bytes(a.w, b.w));
#elif defined(SIGNED_BYTES)
    uint4 sums = 0;
    UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        sums += as_uint4(mul24(as_int4(a << (24 - shift)) >> 24, as_int4(b << (24 - shift)) >> 24));
#elif defined(BYTES)
    uint4 sums = 0;
    UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        sums += mul24(a >> shift & 255, b >> shift & 255);
#else
    uint4 sums = popcount(a & b);
#endif
    return sums.x + sums.y + sums.z + sums.w;
}

#endif
