/* Calls every public helper. Each work-item reads six words, and writes one row of results. */
#include <bitmill/bits.cl>
#include <bitmill/bsmad.cl>
#include <bitmill/dot.cl>
#include <bitmill/reduce.cl>

#define MOST_ITEMS 96

kernel void on_words(global const uint *input, global ulong *output) {
    global const uint *w = input + 6 * get_global_id(0);
    global ulong *row = output + 12 * get_global_id(0);
    ulong wide = upsample(w[1], w[0]), field = upsample(w[5], w[4]);
    row[0] = bitmill_popcount32(w[0]);
    row[1] = bitmill_popcount64(wide);
    row[2] = bitmill_top_bit32(w[0] >> w[1] >> 1) + 1;
    row[3] = bitmill_bitextract32(w[0], w[2], w[3]);
    row[4] = bitmill_bitextract_signed32(w[0], w[2], w[3]);
    row[5] = bitmill_bitinsert32(w[0], w[4], w[2], w[3]);
    row[6] = bitmill_bitextract64(wide, w[2], w[3]);
    row[7] = bitmill_bitextract_signed64(wide, w[2], w[3]);
    row[8] = bitmill_bitinsert64(wide, field, w[2], w[3]);
    row[9] = bitmill_dot4(w[0], w[1], w[2]);
    row[10] = (uint)bitmill_dot4_signed(w[0], w[1], w[2]);
    row[11] = (uint)bitmill_dot4_mixed(w[0], w[1], w[2]);
}

kernel void on_groups(global const uint *input, global ulong *output) {
    local uint exchange[6 * MOST_ITEMS];
    local ulong wide[MOST_ITEMS];
    local float reals[MOST_ITEMS];
    uint item = get_group_id(0) * bitmill_group_size() + bitmill_group_item();
    global const uint *w = input + 6 * item;
    global ulong *row = output + 8 * item;
    row[0] = bitmill_group_sum32(w[0], exchange);
    row[1] = bitmill_group_sum64(w[0], wide);
    row[2] = bitmill_group_sum_float(w[0] % 1000, reals);
    row[3] = bitmill_group_count(w[1] % 2, exchange);
    row[4] = bitmill_group_any(w[1] % 64 == 0, exchange);
    row[5] = bitmill_group_all(w[2] % 64 != 0, exchange);
    uint team = bitmill_team_sum32(w[0], 8, exchange);
    row[6] = bitmill_group_item() % 8 == 0 ? team : 0;
    row[7] = bitmill_bsmad(vload4(0, w), w[4], w[5], 4, 8, exchange);
}
