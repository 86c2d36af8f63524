/* A CPU's tile of C: TILE_M x TILE_N sums that one item owns. */
#ifndef IGEMM_CPU_TILE_CL
#define IGEMM_CPU_TILE_CL

#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"
#include "lib/packed_cpu.cl"

#define TILE_GROUPS (TILE_N / GROUP_LINES)

struct tile {
    uint top, left;
    uint rows, groups;
    uint rows_together; /* that go MOST_ROWS at a time; a last few go one at a time */
};

INLINE struct tile nth_tile(uint nth, struct packed a, struct packed b) {
    uint down = DIVIDE_UP(a.lines, TILE_M);
    struct tile tile = {.top = nth % down * TILE_M, .left = nth / down * TILE_N};
    tile.rows = min(a.lines - tile.top, (uint)TILE_M);
    tile.groups = DIVIDE_UP(min(b.lines - tile.left, (uint)TILE_N), GROUP_LINES);
    tile.rows_together = (tile.rows + MOST_ROWS - FEWEST_ROWS_TOGETHER) / MOST_ROWS * MOST_ROWS;
    return tile;
}

/* A starting sum is for the whole line, so only the first slice has one. */
INLINE void start_sums(uint8 sums[TILE_GROUPS][TILE_M], struct tile tile, struct packed a,
                       uint slice) {
    for (uint row = 0; row < max(tile.rows, tile.rows_together); row++)
        for (uint group = 0; group < tile.groups; group++)
            sums[group][row] = row < tile.rows && slice == 0 ? starting_sum(a, tile.top + row) : 0;
}

INLINE void store_tile(struct result c, struct packed a, struct packed b, struct tile tile,
                       const uint8 sums[TILE_GROUPS][TILE_M]) {
    for (uint row = 0; row < tile.rows; row++)
        for (uint group = 0; group < tile.groups; group++)
            store_vectors(c, a, b, tile.top + row, tile.left + group * GROUP_LINES,
                          &sums[group][row], 1);
}

#endif
