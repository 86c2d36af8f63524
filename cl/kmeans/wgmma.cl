/* The scan of k-means on Hopper's tensor cores (see lib/hopper_tile.cl). A group owns TILE_M rows,
 * and the tiles of centres stream past. With KEEPS_A, the rows' codes are at most KEPT_BLOCKS long
 * and stay in local memory. Copying them again for each tile would be bound by the cache. */
#ifdef KEEPS_A
#define KEPT_BLOCKS 3
#define STAGES 7
#else
#define STAGES 4
#endif
#include "kmeans/fragments.cl"
#include "lib/hopper_tile.cl"

/* `kept` is the local address of the rows' codes, if they are kept. Registers are scarce, so the
 * rows' probes lie in local memory too. */
INLINE void consume(struct ring *ring, struct scan scan, uint first_row, uint kept,
                    local float4 *probes) {
    uint upper = get_local_id(0) / 32 * FRAGMENT_ROWS + lane_row();
    uint sums[ACCUMULATORS] = {0};
#ifdef KEEPS_A
    await_stage(ring);
    release_stage(ring);
#endif
    for (uint left = 0; left < scan.centres.lines; left += TILE_N) {
        float4 span_terms = scan.spans[own_span(left)];
        for (uint block = 0; block < block_count(scan.rows); block++) {
            uint rows_at = A_BYTES ? current_stage(ring) : kept + block * A_BLOCK_BYTES;
            consume_block_with(ring, rows_at, sums, block_width(scan.rows, block), block > 0);
        }
        UNROLL
        for (uint lower = 0; lower < 2; lower++) {
            uint row = upper + lower * HALF_ROWS;
            float4 stored = probes[row];
            struct probe probe = {stored.x, stored.y, stored.z, stored.w};
            mark_fragments(scan, first_row + row, &probe, own_span(left), span_terms,
                           sums + pair_in(0, lower));
            ((local float *)(probes + row))[3] = probe.threshold; /* the same in all four lanes */
        }
    }
}

INLINE void produce(struct ring *ring, struct scan scan, uint first_row, uint kept) {
    uint blocks = block_count(scan.rows);
#ifdef KEEPS_A
    /* The rows borrow the first stage's barrier. */
    uint bytes = 0;
    for (uint block = 0; block < blocks; block++)
        bytes += tile_bytes(scan.rows, block, first_row, TILE_M);
    claim_stage(ring, bytes);
    for (uint block = 0; block < blocks; block++)
        copy_to_stage(ring, kept + block * A_BLOCK_BYTES - current_stage(ring),
                      line_at(scan.rows, 0, block, first_row),
                      tile_bytes(scan.rows, block, first_row, TILE_M));
    advance(ring);
#endif
    for (uint left = 0; left < scan.centres.lines; left += TILE_N)
        for (uint block = 0; block < blocks; block++)
            produce_block(ring, scan.rows, scan.centres, 0, block, (uint2)(left, first_row),
                          A_BYTES > 0);
}

KERNEL void scan(SCAN) {
#ifdef KEEPS_A
    local uchar kept_rows[KEPT_BLOCKS * A_BLOCK_BYTES] __attribute__((aligned(128)));
    uint kept = LOCAL_ADDRESS(kept_rows);
#else
    uint kept = 0;
#endif
    local float4 probes[TILE_M];
    const struct scan scan = SCAN_ARGUMENTS;
    uint first_row = get_group_id(0) * TILE_M;
    if (get_local_id(0) < TILE_M) {
        struct probe probe = load_probe(scan, first_row + get_local_id(0));
        probes[get_local_id(0)] = (float4)(probe.unit, probe.norm, probe.error, probe.threshold);
    }
    DECLARE_RING(ring); /* which has a barrier */
    if (is_consumer())
        consume(&ring, scan, first_row, kept, probes);
    else if (is_producer())
        produce(&ring, scan, first_row, kept);
}
