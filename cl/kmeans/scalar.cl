/* The scan of k-means for any device. An item owns a row, and multiplies each of its chunks with a
 * whole span of centres, which every item reads alike. */
#include "kmeans/scan.cl"

/* Adds the products of a chunk with the same chunk of each line of a line group. */
INLINE int8 add_line_group(int8 sums, uint4 chunk, global const uint4 *lines) {
#define LINE(i) add_dot(sums.s##i, chunk, lines[i])
    return as_int8((uint8)(LINE(0), LINE(1), LINE(2), LINE(3), LINE(4), LINE(5), LINE(6), LINE(7)));
}

KERNEL void scan(SCAN) {
    const struct scan scan = SCAN_ARGUMENTS;
    uint row = get_global_id(0);
    if (row >= scan.rows.lines)
        return;
    struct probe probe = load_probe(scan, row);
    for (uint span = 0; span * SPAN < scan.centre_count; span++) {
        int8 products[SPAN_VECTORS] = {0, 0, 0, 0};
        for (uint block = 0; block < block_count(scan.rows); block++) {
            global const uint4 *own = line_at(scan.rows, 0, block, row);
            global const uint4 *theirs = line_at(scan.centres, 0, block, span * SPAN);
            uint pitch = block_width(scan.rows, block) * GROUP_LINES;
            UNROLL_BY(1)
            for (uint at = 0; at < pitch; at += GROUP_LINES) {
                UNROLL
                for (uint i = 0; i < SPAN_VECTORS; i++)
                    products[i] = add_line_group(products[i], own[at], theirs + i * pitch + at);
            }
        }
        mark_span(scan, row, &probe, span, scan.spans[span], products);
    }
    clear_padding(scan, row);
}
