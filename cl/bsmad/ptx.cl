/* bsmad on NVIDIA's cards. A hardware warp takes one of the problem's warps, and its lanes beyond
 * the problem's hold zeros. */
#include "bsmad/digits.cl"

KERNEL void bsmad(INPUT(input), OUTPUT(output), ulong warps, uint lanes, uint in_bits,
                  uint out_bits) {
    format_t f = describe(in_bits, out_bits);
    ulong warp = get_global_id(0) / 32;
    uint lane = get_local_id(0) % 32, own[LANE_WORDS];
    if (warp >= warps)
        return;
    UNROLL
    for (uint i = 0; i < LANE_WORDS; i++)
        own[i] = lane < lanes ? AT(const uint, input)[(warp * lanes + lane) * LANE_WORDS + i] : 0;
    uint word = bitmill_bsmad_in_warp(f, own);
    if (lane < f.words)
        AT(uint, output)[warp * f.words + lane] = word;
}
