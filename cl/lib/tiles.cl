/* The order in which groups take the tiles of a matrix. */
#ifndef LIB_TILES_CL
#define LIB_TILES_CL

#include "lib/base.cl"

/* A tile's column (x) and row (y). Tiles go down bands of `band` rows, so that those in work at
 * one time form a square whose operands stay in the cache. */
INLINE uint2 tile_in_bands(uint tile, uint down, uint across, uint band) {
    uint top = tile / (band * across) * band, height = min(band, down - top);
    uint within = tile - top * across;
    return (uint2)(within / height, top + within % height);
}

/* The first column (x) and row (y) of a TILE_M x TILE_N tile of an m x n matrix. */
INLINE uint2 tile_corner(uint tile, uint m, uint n) {
    return tile_in_bands(tile, DIVIDE_UP(m, TILE_M), DIVIDE_UP(n, TILE_N), 16) *
           (uint2)(TILE_N, TILE_M);
}

#endif
