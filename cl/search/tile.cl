/* A tile is a panel of rows (lib/packed.cl) that are alike enough for one bound to serve all. */
#ifndef SEARCH_TILE_CL
#define SEARCH_TILE_CL

#include "lib/packed.cl"

/* A group of one item has nothing to wait for, and PoCL compiles faster code sooner without
 * barriers. */
#if GROUP == 1
#undef barrier
#define barrier(fences) ((void)0)
#endif

#define TILE_ROWS (PANEL_GROUPS * GROUP_LINES)

/* Rows of bits are sorted by weight, and a tile has four words. Its first two describe the row that
 * would be the best hit for a given number of common bits, and the last two the worst. */
#define LOWEST_WEIGHT(tile) (tile).x
#define LOWEST_ORDINAL(tile) (tile).y
#define HIGHEST_WEIGHT(tile) (tile).z
#define HIGHEST_ORDINAL(tile) (tile).w

#endif
