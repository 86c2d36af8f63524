/* bsmad for any device. An item takes one output word and walks the lanes itself, so nothing passes
 * between items. */
#include "bsmad/digits.cl"

KERNEL void bsmad(INPUT(input), OUTPUT(output), ulong warps, uint lanes, uint in_bits,
                  uint out_bits) {
    format_t f = describe(in_bits, out_bits);
    ulong warp = get_global_id(0) / f.words;
    if (warp >= warps)
        return;
    global const uint *first_lane = AT(const uint, input) + warp * lanes * LANE_WORDS;
    AT(uint, output)
    [get_global_id(0)] =
        bitmill_bsmad_global_word(f, first_lane, lanes, get_global_id(0) - warp * f.words);
}
