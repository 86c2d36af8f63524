/* Integer multiplication for CPUs with AMX: groups of one item, which owns a TILE_M x TILE_N tile.
 * Without BYTES, each factor has one plane.
 *
 * The item takes STEPS steps of 64 terms at a time. It arranges those of all its columns, which
 * then stream from the second-level cache past one strip of rows after another. In between, the
 * sums wait in local memory. */
#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"
#include "lib/amx.cl"

#define ROW_STRIPS (TILE_M / STRIP_LINES)
#define COLUMN_STRIPS (TILE_N / STRIP_LINES)
#ifdef BYTES
#define CHUNKS_AT_ONCE (STEPS * STEP_CHUNKS)
#else
#define CHUNKS_AT_ONCE (STEPS / CHUNK_STEPS)
#endif
#define BLOCKS_AT_ONCE DIVIDE_UP(CHUNKS_AT_ONCE, BLOCK_CHUNKS)

struct workspace {
    struct strip_sums sums[ROW_STRIPS][COLUMN_STRIPS];
    struct step rows[STEPS], columns[COLUMN_STRIPS][STEPS];
};

struct tile {
    uint top, left;
    uint row_strips, column_strips;
};

/* The terms that are multiplied at one time, from `chunk` on. */
INLINE struct strip strip_of(struct packed matrix, uint line, uint chunk) {
    return (struct strip){matrix, line, chunk, min(matrix.chunks - chunk, (uint)CHUNKS_AT_ONCE)};
}

/* A block of a strip lies in one piece. Each product of two strips fetches one such piece of the
 * next terms, the columns' before the rows', for as long as there are any. */
INLINE struct lookahead look_at_next_terms(struct packed a, struct packed b, struct tile tile,
                                           uint chunk, uint product) {
    uint strip = product / BLOCKS_AT_ONCE;
    uint block = (chunk + CHUNKS_AT_ONCE) / BLOCK_CHUNKS + product % BLOCKS_AT_ONCE;
    if (block >= block_count(a) || strip >= tile.column_strips + tile.row_strips)
        return (struct lookahead){0};
    global const uint4 *piece =
        strip < tile.column_strips
            ? line_at(b, 0, block, tile.left + strip * STRIP_LINES)
            : line_at(a, 0, block, tile.top + (strip - tile.column_strips) * STRIP_LINES);
    const uint cache_lines = STRIP_GROUPS * BLOCK_CHUNKS * CORE_BYTES / ROW_BYTES;
    return (struct lookahead){(global const uchar *)piece, cache_lines / STEPS};
}

/* With the last terms, each product of two strips fetches a few of the rows that store_strip will
 * write. */
INLINE void prefetch_results(struct result c, struct tile tile, uint top, uint product) {
    const uint rows = STRIP_LINES / COLUMN_STRIPS;
    for (uint row = top + product * rows; row < top + (product + 1) * rows; row++) {
        struct lookahead results = {.at = (global uchar *)(c.at + row * c.row_stride + tile.left),
                                    .lines_per_step = TILE_N * sizeof(uint) / ROW_BYTES + 1};
        look_ahead(&results);
    }
}

INLINE void store_strip(struct result c, struct packed a, struct packed b, struct tile tile,
                        uint top, local const struct strip_sums *sums) {
    for (uint row = 0; row < min(a.lines - top, (uint)STRIP_LINES); row++) {
        for (uint strip = 0; strip < tile.column_strips; strip++) {
            uint16 low = as_uint16(sums[strip].rows[row][0]);
            uint16 high = as_uint16(sums[strip].rows[row][1]);
            const uint8 vectors[STRIP_GROUPS] = {low.lo, low.hi, high.lo, high.hi};
            store_vectors(c, a, b, top + row, tile.left + strip * STRIP_LINES, vectors,
                          STRIP_GROUPS);
        }
    }
}

KERNEL void multiply(PROBLEM) {
    local struct workspace work;
    UNPACK_PROBLEM;
    uint down = DIVIDE_UP(a.lines, TILE_M);
    struct tile tile = {.top = OWN_TILE % down * TILE_M, .left = OWN_TILE / down * TILE_N};
    tile.row_strips = DIVIDE_UP(min(a.lines - tile.top, (uint)TILE_M), STRIP_LINES);
    tile.column_strips = DIVIDE_UP(min(b.lines - tile.left, (uint)TILE_N), STRIP_LINES);

    claim_tiles();
    for (uint chunk = 0; chunk < a.chunks; chunk += CHUNKS_AT_ONCE) {
        for (uint j = 0; j < tile.column_strips; j++)
            arrange_right(work.columns[j], strip_of(b, tile.left + j * STRIP_LINES, chunk));
        for (uint i = 0; i < tile.row_strips; i++) {
            struct strip rows = strip_of(a, tile.top + i * STRIP_LINES, chunk);
            bool is_last = chunk + rows.chunks == a.chunks;
            arrange_left(work.rows, rows);
            for (uint j = 0; j < tile.column_strips; j++) {
                struct lookahead ahead =
                    look_at_next_terms(a, b, tile, chunk, i * tile.column_strips + j);
                if (is_last)
                    prefetch_results(c, tile, rows.line, j);
                if (chunk == 0)
                    clear_sums();
                else
                    load_sums(&work.sums[i][j]);
                multiply_strips(work.rows, work.columns[j], STEPS_FOR(rows.chunks), STREAM_RIGHT,
                                &ahead);
                store_sums(&work.sums[i][j]);
            }
            if (is_last)
                store_strip(c, a, b, tile, rows.line, work.sums[i]);
        }
    }
    release_tiles();
}
