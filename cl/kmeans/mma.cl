/* The scan of k-means on tensor cores from compute capability 7.5 (see lib/mma_tile.cl). A group
 * owns TILE_M rows, and each warp multiplies ITEM_M of them with a whole tile of centres. */
#include "kmeans/fragments.cl"
#include "lib/mma_tile.cl"

KERNEL void scan(SCAN) {
    DECLARE_PIPELINE(pipeline);
    const struct scan scan = SCAN_ARGUMENTS;
    uint first_row = get_group_id(0) * TILE_M, row = first_row + warp_corner().y + lane_row();
    struct probe probes[2 * WARP_ROWS];
    UNROLL
    for (uint i = 0; i < 2 * WARP_ROWS; i++)
        probes[i] = load_probe(scan, row + i * HALF_ROWS);

    for (uint left = 0; left < scan.centres.lines; left += TILE_N) {
        float4 span_terms = scan.spans[own_span(left)];
        uint sums[WARP_ROWS][WARP_SUMS] = {{0}};
        struct tile_pass pass = {.corner = (uint2)(left, first_row)};
        multiply_pass(sums, &pipeline, scan.rows, scan.centres, pass);
        UNROLL
        for (uint i = 0; i < 2 * WARP_ROWS; i++)
            mark_fragments(scan, row + i * HALF_ROWS, &probes[i], own_span(left), span_terms,
                           sums[i / 2] + pair_in(0, i % 2));
    }
}
