/* bsmad on NVIDIA's cards. A hardware warp takes one of the problem's warps: a lane keeps its six
 * words in registers, and each digit costs one warp-wide sum. */
#include "bsmad/digits.cl"
#include "lib/team.cl"

/* Lane i holds the sum of digit `first + i`. Returns the part of this lane's output word that
 * those digits make up. */
INLINE uint finish_digits(struct format f, uint first, uint sum, uint accum, uint lane) {
    uint digit = first + lane, word = 0;
    uint placed =
        finish_digit(sum, warp_read(accum, digit / f.per_output), digit % f.per_output, f.out_bits);
    placed = digit < f.digits ? placed : 0;
    for (uint position = 0; position < f.per_output; position++) {
        uint holder = lane * f.per_output + position - first, piece = warp_read(placed, holder);
        word |= holder < 32 ? piece : 0;
    }
    return word;
}

KERNEL void bsmad(INPUT(input), OUTPUT(output), ulong warps, uint lanes, uint in_bits,
                  uint out_bits) {
    struct format f = describe(in_bits, out_bits);
    ulong warp = get_global_id(0) / 32;
    uint lane = get_local_id(0) % 32, own[LANE_WORDS];
    if (warp >= warps)
        return;
    UNROLL
    for (uint i = 0; i < LANE_WORDS; i++)
        own[i] = lane < lanes ? AT(const uint, input)[(warp * lanes + lane) * LANE_WORDS + i] : 0;

    uint word = 0, kept = 0;
    UNROLL
    for (uint buffer = 0; buffer < 4; buffer++) {
        for (uint position = 0; position < f.per_input; position++) {
            uint digit = buffer * f.per_input + position;
            uint product = digit_of(own[buffer], position, f.in_bits) * own[SYNAPSE];
            uint sum = warp_sum(narrow(product, f.out_bits));
            kept = lane == digit % 32 ? sum : kept;
            if (digit % 32 == 31 || digit == f.digits - 1)
                word |= finish_digits(f, digit / 32 * 32, kept, own[ACCUM], lane);
        }
    }
    if (lane < f.words)
        AT(uint, output)[warp * f.words + lane] = word;
}
