/* The scan for many queries on any GPU. A group multiplies its TILE_M queries with TILE_N rows at a
 * time (see lib/dot_tile.cl), and each item sifts its own products. One item works out each query's
 * bounds, and the others read them from local memory, which spares their registers. */
#include "lib/dot_tile.cl"
#include "search/scan.cl"

#if ITEM_M * ITEM_N > 32 || TILE_M > GROUP
#error "an item needs a bit of one word for each product, and each query needs an item"
#endif

/* By query. In this tile, no product below `least` is a hit, and from `sure` on every one is. */
struct query_block {
    int least[TILE_M], sure[TILE_M];
    uint sure_hits[TILE_M]; /* of all tiles so far */
};

INLINE void share_bounds(local struct query_block *block, struct search search, uint first_query,
                         uint tile_number) {
    uint item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE); /* some item may still be sifting the last tile */
    if (item < TILE_M) {
        uint query = first_query + item;
        uint4 tile = search.tiles[tile_number];
        struct probe probe = load_probe(search, query);
        stop_if_overflowed(search, query, &probe);
        block->least[item] = tile_bound(search, probe, tile);
        block->sure[item] = sure_bound(search, probe, query, tile_number, tile);
    }
}

/* A bit for each of an item's products with one query that is at least `bound`. */
INLINE uint products_from(const uint products[ITEM_N], int bound) {
    uint bits = 0;
    UNROLL
    for (uint j = 0; j < ITEM_N; j++)
        bits |= (uint)((int)products[j] >= bound) << j;
    return bits;
}

/* Counts the sure hits, and returns a bit for each product that is left in doubt. */
INLINE uint sift(const uint sums[ITEM_M][ITEM_N], local struct query_block *block) {
    uint in_doubt = 0;
    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        uint reaching = products_from(sums[i], block->least[item_row(i)]);
#ifdef COUNTS
        uint sure = products_from(sums[i], block->sure[item_row(i)]);
        if (sure)
            atomic_add(&block->sure_hits[item_row(i)], popcount(sure));
        reaching &= ~sure;
#endif
        in_doubt |= reaching << i * ITEM_N;
    }
    return in_doubt;
}

/* An index that varies would move the sums from registers to memory. */
INLINE uint sum_at(const uint sums[ITEM_M][ITEM_N], uint wanted) {
    uint sum = 0;
    UNROLL
    for (uint at = 0; at < ITEM_M * ITEM_N; at++)
        sum |= sums[at / ITEM_N][at % ITEM_N] & -(uint)(at == wanted);
    return sum;
}

INLINE void offer_pairs(struct search search, const uint sums[ITEM_M][ITEM_N], uint in_doubt,
                        uint2 corner) {
    while (in_doubt) {
        uint at = 31 - clz(in_doubt);
        in_doubt ^= 1u << at;
        offer_pair(search, corner.y + item_row(at / ITEM_N), corner.x + item_column(at % ITEM_N),
                   sum_at(sums, at));
    }
}

KERNEL void scan(SEARCH, ROUND) {
    local uint4 stage[STAGE_CHUNKS];
    local struct query_block block;
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint item = get_local_id(0);
    if (item < TILE_M)
        block.sure_hits[item] = 0;

    while (next_tile(&cursor)) {
        share_bounds(&block, search, cursor.first_query, cursor.tile);
        for (uint left = cursor.tile * TILE_ROWS; left < tile_end(search, cursor.tile);
             left += TILE_N) {
            uint2 corner = (uint2)(left, cursor.first_query);
            uint sums[ITEM_M][ITEM_N];
            clear_sums(sums);
            for (uint plane = 0; plane < QUERY_PLANES; plane++) {
                struct tile_pass pass = {.planes = (uint2)(plane, 0), .corner = corner};
                scale_sums(sums, horner_factor(plane));
                multiply_pass(sums, stage, search.queries, search.rows, pass);
            }
            offer_pairs(search, sums, sift(sums, &block), corner);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < TILE_M)
        add_sure_hits(search, cursor.first_query + item, block.sure_hits[item]);
}
