/* The scan of k-means for CPUs: groups of one item. A span of centres stays in the cache while the
 * item's TILE_M rows pass over it, MOST_ROWS at a time. */
#include "kmeans/scan.cl"
#include "lib/packed_cpu.cl"

#ifdef SHORT_SUMS
/* Up to RUN_CHUNKS chunks of a span. A vector holds one word of eight centres, so that their
 * products end up in order. `starts` cancel the rows' bias. */
struct run {
    uint8 words[RUN_CHUNKS * 4][SPAN_VECTORS];
    short16 starts[SPAN_VECTORS];
};

INLINE void load_run(struct run *run, struct packed centres, uint span, uint first, uint chunks) {
    for (uint i = 0; i < SPAN_VECTORS; i++) {
        global const uint16 *lines =
            (global const uint16 *)chunk_at(centres, 0, span * SPAN + i * GROUP_LINES, first);
        short16 bias = 0;
        for (uint chunk = 0; chunk < chunks; chunk++) {
            uint16 low = lines[2 * chunk], high = lines[2 * chunk + 1];
            uint8 words[4] = {(uint8)(low.s048c, high.s048c), (uint8)(low.s159d, high.s159d),
                              (uint8)(low.s26ae, high.s26ae), (uint8)(low.s37bf, high.s37bf)};
            UNROLL
            for (uint word = 0; word < 4; word++) {
                run->words[4 * chunk + word][i] = words[word];
                bias += vpmaddubsw((char32)ROW_BIAS, AS_BYTES(words[word]));
            }
        }
        run->starts[i] = -bias;
    }
}

/* The asm keeps the compiler from regrouping the additions, which takes too many registers. */
INLINE short16 add_to_lanes(short16 lanes, uint8 row, uint8 centres) {
    lanes += vpmaddubsw(AS_BYTES(row), AS_BYTES(centres));
#ifdef CPU_ASM
    __asm__("" : "+x"(lanes));
#endif
    return lanes;
}

/* For MOST_ROWS neighbouring lines, in the 16-bit lanes that kmeans/spans.cl describes. */
INLINE void multiply_run(int8 products[][SPAN_VECTORS], const struct run *run,
                         global const uint4 *rows, uint chunks, bool accumulates) {
    short16 lanes[MOST_ROWS][SPAN_VECTORS];
    UNROLL
    for (uint i = 0; i < MOST_ROWS * SPAN_VECTORS; i++)
        lanes[i / SPAN_VECTORS][i % SPAN_VECTORS] = run->starts[i % SPAN_VECTORS];
    UNROLL_BY(1)
    for (size_t chunk = 0; chunk < chunks; chunk++, rows += GROUP_LINES) {
        UNROLL
        for (uint word = 0; word < 4; word++) {
            FOR_EACH_ROW(r, MOST_ROWS) {
                uint8 own = ((global const uint *)(rows + r))[word];
                UNROLL
                for (uint i = 0; i < SPAN_VECTORS; i++)
                    lanes[r][i] = add_to_lanes(lanes[r][i], own, run->words[4 * chunk + word][i]);
            }
        }
    }
    FOR_EACH_ROW(r, MOST_ROWS) {
        UNROLL
        for (uint i = 0; i < SPAN_VECTORS; i++)
            products[r][i] = vpmaddwd(lanes[r][i], (short16)1) + (accumulates ? products[r][i] : 0);
    }
}

INLINE void multiply_span(int8 products[TILE_M][SPAN_VECTORS], struct scan scan, uint first_row,
                          uint count, uint span) {
    for (uint first = 0; first < scan.rows.chunks; first += RUN_CHUNKS) {
        uint chunks = min(scan.rows.chunks - first, (uint)RUN_CHUNKS);
        struct run run;
        load_run(&run, scan.centres, span, first, chunks);
        global const uint4 *rows = chunk_at(scan.rows, 0, first_row, first);
        size_t pitch = block_width(scan.rows, first / BLOCK_CHUNKS) * GROUP_LINES;
        for (size_t i = 0; i < count; i += MOST_ROWS)
            multiply_run(products + i, &run, rows + i / GROUP_LINES * pitch + i % GROUP_LINES,
                         chunks, first > 0);
    }
}
#else
INLINE void multiply_span(int8 products[TILE_M][SPAN_VECTORS], struct scan scan, uint first_row,
                          uint count, uint span) {
    for (uint block = 0; block < block_count(scan.rows); block += BLOCKS_PER_SUM) {
        struct blocks rows = blocks_at(scan.rows, 0, block, first_row);
        struct blocks centres = blocks_at(scan.centres, 0, block, span * SPAN);
        for (uint i = 0; i < count; i += MOST_ROWS) {
            for (uint group = 0; group < SPAN_VECTORS; group++) {
                uint8 sums[MOST_ROWS];
                FOR_EACH_ROW(r, MOST_ROWS)
                    sums[r] = block > 0 ? as_uint8(products[i + r][group])
                                        : starting_sum(scan.rows, first_row + i + r);
                add_products(sums, &rows, i, MOST_ROWS, &centres, group, 0);
                FOR_EACH_ROW(r, MOST_ROWS)
                    products[i + r][group] = as_int8(sums[r]);
            }
        }
    }
}
#endif

KERNEL void scan(SCAN) {
    const struct scan scan = SCAN_ARGUMENTS;
    uint first_row = get_group_id(0) * TILE_M;
    uint count = min(scan.rows.lines - first_row, (uint)TILE_M);
    struct probe probes[TILE_M];
    for (uint i = 0; i < count; i++) {
        probes[i] = load_probe(scan, first_row + i);
        clear_padding(scan, first_row + i);
    }
    for (uint span = 0; span * SPAN < scan.centre_count; span++) {
        int8 products[TILE_M][SPAN_VECTORS];
        multiply_span(products, scan, first_row, count, span);
        float4 terms = scan.spans[span];
        for (uint i = 0; i < count; i++)
            mark_span(scan, first_row + i, &probes[i], span, terms, products[i]);
    }
}
