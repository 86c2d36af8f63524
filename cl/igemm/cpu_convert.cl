/* Widens a factor from bit planes to bytes on a CPU. A group is one item, which takes one block of
 * the planes of a line group. */
#include "igemm/cpu_codes.cl"

KERNEL void planes_to_bytes(PACKED(from), PACKED(to)) {
    const struct packed from = PACKED_OF(from), to = PACKED_OF(to);
    uint group = get_group_id(0) % group_count(to), block = get_group_id(0) / group_count(to);
    global const ulong4 *planes = (global const ulong4 *)group_at(from, 0, block, group);
    uint end = min(BLOCK_CHUNKS * (block + 1), block_count(to));
    for (uint own_block = BLOCK_CHUNKS * block; own_block < end; own_block++) {
        global ulong4 *bytes = (global ulong4 *)group_at(to, 0, own_block, group);
        uint width = block_width(to, own_block);
        for (uint pair = 0; pair < PAIRS; pair++, planes++) {
            ulong4 codes[BLOCK_CHUNKS];
            widen_pair(codes, from, planes, MOST_PLANES);
            UNROLL
            for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++)
                if (chunk < width)
                    bytes[chunk * PAIRS + pair] = codes[chunk];
        }
    }
}
