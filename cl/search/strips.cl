/* The scan of many queries on x86 CPUs, with AMX or with vector instructions: groups of one item,
 * which owns TILE_M queries.
 *
 * A strip of 32 rows stays in the first-level cache while the strips of queries pass over it. The
 * 32 x 32 products of two strips are then compared with their queries' bounds, without a branch. */
#include "search/held_hits.cl"
#include "search/strip_products.cl"

#define QUERY_STRIPS (TILE_M / STRIP_LINES)

#define PROBE_WORDS (sizeof(struct probe) / sizeof(uint))

union probe_words {
    struct probe probe;
    uint words[PROBE_WORDS];
};

/* The queries that have been arranged: `count` of them, from `first`. Each field is an array of its
 * own, so that the compiler can find many queries' bounds at once. */
struct block {
    uint first, count;
    uint probes[PROBE_WORDS][TILE_M];
    uint first_tiles[TILE_M], end_tiles[TILE_M];
    int bounds[TILE_M]; /* for the present tile */
    struct held_hits held[TILE_M];
};

INLINE void set_probe(struct block *block, uint i, struct probe probe) {
    union probe_words own = {probe};
    UNROLL
    for (uint word = 0; word < PROBE_WORDS; word++)
        block->probes[word][i] = own.words[word];
}

INLINE struct probe probe_at(const struct block *block, size_t i) {
    union probe_words own;
    UNROLL
    for (uint word = 0; word < PROBE_WORDS; word++)
        own.words[word] = block->probes[word][i];
    return own.probe;
}

INLINE void open_block(struct block *block, struct search search, uint first, uint count) {
    block->first = first;
    block->count = count;
    for (uint i = 0; i < count; i++) {
        set_probe(block, i, load_probe(search, first + i));
        block->first_tiles[i] = search.states[first + i].first_tile;
        block->end_tiles[i] = search.states[first + i].end_tile;
        block->held[i].count = 0;
    }
    for (uint i = count; i % STRIP_LINES != 0; i++)
        block->bounds[i] = NEVER;
}

/* Sets the bounds for a tile, and lists the strips with a query that wants it. Returns how many. */
INLINE uint find_bounds(struct block *block, struct search search, uint tile,
                        uint strips[QUERY_STRIPS]) {
    uint4 words = search.tiles[tile];
    size_t queries = block->count;
    PRAGMA(clang loop vectorize_width(16))
    for (size_t i = 0; i < queries; i++) {
        int bound = tile_bound(search, probe_at(block, i), words);
        bool is_in_band = (block->first_tiles[i] <= tile) & (tile < block->end_tiles[i]);
        block->bounds[i] = is_in_band ? bound : NEVER;
    }
    uint count = 0;
    for (uint strip = 0; strip * STRIP_LINES < block->count; strip++) {
        uint i = 0;
        while (i < STRIP_LINES && block->bounds[strip * STRIP_LINES + i] == NEVER)
            i++;
        strips[count] = strip;
        count += i < STRIP_LINES;
    }
    return count;
}

INLINE uint or_of_lanes(int16 lanes) {
    int8 eight = lanes.lo | lanes.hi;
    int4 four = eight.lo | eight.hi;
    four |= four.zwxy;
    return (four | four.yxwz).x;
}

/* A bit for each query of the strip that has a product which reaches its bound. */
INLINE uint promising_queries(local const struct strip_sums *products, const int *bounds) {
    int16 bits[2] = {0};
    UNROLL
    for (uint i = 0; i < STRIP_LINES; i++) {
        int16 low = products->rows[i][0], high = products->rows[i][1];
        int16 most = low > high ? low : high;
        bits[i % 2] = most >= bounds[i] ? bits[i % 2] | (int)(1u << i) : bits[i % 2];
#ifdef AVX512
        KEEP_IN_REGISTER(bits[i % 2]);
#endif
    }
    return or_of_lanes(bits[0] | bits[1]);
}

/* A bit for each of a query's 32 products that reaches its bound. */
INLINE uint promising_rows(local const int16 *products, int bound) {
    const int16 bits = (int16)1 << (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return or_of_lanes(((products[0] >= bound) & bits) | ((products[1] >= bound) & bits << 16));
}

/* Offers the promising pairs of a strip of queries and the rows from `position` on. */
INLINE void sift_products(struct block *block, struct search search,
                          local const struct strip_sums *products, uint strip, uint position) {
    uint queries = promising_queries(products, block->bounds + strip * STRIP_LINES);
    for (; queries; queries &= queries - 1) {
        uint i = strip * STRIP_LINES + lowest_bit(queries), query = block->first + i;
        local const int16 *own = products->rows[lowest_bit(queries)];
        for (uint rows = promising_rows(own, block->bounds[i]); rows; rows &= rows - 1) {
            uint row = lowest_bit(rows);
            int product = ((local const int *)own)[row];
            if (!hold_pair(search, query, position + row, product, &block->held[i])) {
                struct probe probe = probe_at(block, i);
                stop_if_overflowed(search, query, &probe);
                set_probe(block, i, probe);
            }
        }
    }
}

/* What scoring a pair reads of the strip's rows. */
INLINE void prefetch_row_terms(struct search search, uint position) {
    UNROLL
    for (uint row = position; row < position + STRIP_LINES; row += ROW_BYTES / sizeof(uint)) {
        prefetch_line(search.ordinals + row);
        prefetch_line(search.rows.sums + row);
    }
}

/* A group's local memory. The steps hold a strip of rows, and then the strips of queries. */
struct workspace {
    struct strip_sums products;
    struct step steps[STEPS];
};

INLINE void scan_tile(struct block *block, struct search search, const struct cursor *cursor,
                      local struct workspace *work) {
    uint strips[QUERY_STRIPS], count = find_bounds(block, search, cursor->tile, strips);
    if (count == 0)
        return;
    struct lookahead ahead = look_at_next_tile(search, cursor, count);
    uint steps = STEPS_FOR(search.used_chunks), end = tile_end(search, cursor->tile);
    for (uint position = cursor->tile * TILE_ROWS; position < end; position += STRIP_LINES) {
        prefetch_row_terms(search, position + STRIP_LINES);
        arrange_rows(work->steps, search, position);
        for (uint i = 0; i < count; i++) {
            write_products(&work->products, work->steps + (1 + strips[i]) * steps, work->steps,
                           search.used_chunks, &ahead);
            sift_products(block, search, &work->products, strips[i], position);
        }
    }
}

KERNEL void scan(SEARCH, ROUND) {
    local struct workspace work;
    const struct search search = SEARCH_ARGUMENTS;
    const struct cursor start = FIRST_CURSOR(search);
    uint count = min(search.queries.lines - start.first_query, (uint)TILE_M);

    /* Long queries do not all fit at once. They then make several equal blocks. */
    uint steps = STEPS_FOR(search.used_chunks), strips = DIVIDE_UP(count, STRIP_LINES);
    uint blocks = DIVIDE_UP(strips, STEPS / steps - 1);
    uint block_size = DIVIDE_UP(strips, blocks) * STRIP_LINES;

    claim_tiles();
    for (uint done = 0; done < count && start.turns_left > 0; done += block_size) {
        struct block block;
        open_block(&block, search, start.first_query + done, min(count - done, block_size));
        arrange_queries(work.steps + steps, search, block.first, block.count);
        for (struct cursor cursor = start; next_tile(&cursor);)
            scan_tile(&block, search, &cursor, &work);
        for (uint i = 0; i < block.count; i++)
            append_held_hits(search, block.first + i, &block.held[i]);
    }
    release_tiles();
}
