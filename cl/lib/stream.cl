/* Walking memory at full speed. A tile is GROUP x STEPS vectors of VECTOR words.
 *
 * On a GPU, neighbouring items take neighbouring vectors, and each has its STEPS loads in flight
 * at once. On a CPU the group is one item, which walks the tile as several streams side by side:
 * one stream alone does not keep enough cache misses in flight. */
#ifndef LIB_STREAM_CL
#define LIB_STREAM_CL

#include "lib/x86.cl"

typedef PASTE(uint, VECTOR) vector_t;

#define TILE_VECTORS (GROUP * STEPS)
#define TILE_WORDS (TILE_VECTORS * VECTOR)

/* An item works through a tile in BATCHES batches of BATCH independent vectors. */
#define BATCH (STEPS < 4 ? STEPS : 4)
#define BATCHES (STEPS / BATCH)

INLINE uint vector_in_tile(uint batch, uint i) {
    return GROUP == 1 ? i * BATCHES + batch : (batch * BATCH + i) * GROUP + (uint)get_local_id(0);
}

INLINE vector_t load_vector(global const vector_t *from) {
    prefetch_line((global const uchar *)from + 512);
    return *from;
}

/* On x86 this bypasses the cache, which spares reading the line that it overwrites. */
INLINE void store_vector(global vector_t *to, vector_t value) {
#ifdef AVX2
    __builtin_nontemporal_store(value, to);
#else
    *to = value;
#endif
}

/* Ends a kernel that used store_vector. */
INLINE void finish_stores(void) {
#ifdef AVX2
    sfence();
#endif
}

#endif
