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

#include "lib/dot.cl"

#define GROUP_LINES 8
#define PAIRS (GROUP_LINES / 2) /* of lines, whose chunks fill a CPU's vector of 32 bytes */
#define MOST_PLANES 6           /* wider types are always packed as bytes */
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

#endif
