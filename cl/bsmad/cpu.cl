/* bsmad for CPUs: a group is one item, which takes STEPS warps, one after the other.
 *
 * A vector holds the four buffers of two lanes, so it is full at any precision. Its sums are of the
 * digits at one position of each buffer. */
#include "bsmad/digits.cl"
#include "lib/shuffle.cl"

#define MOST_PAIRS 16
#define PAIR_WORDS (2 * LANE_WORDS)
#define PREFETCH_WORDS 1024

/* Narrows by way of the exponent of a float. Halving makes room for the sign, and a clear bit in
 * every byte keeps the conversion from rounding up to a power of two. The exponent is then 126 more
 * than the place of the value's top bit. */
INLINE uint8 narrow_eight(uint8 values, uint bits) {
    int8 halves = as_int8(cap_bytes(as_ulong4(values >> 1), 0xFE));
    ushort16 exponent = as_ushort16(as_uint8(convert_float8(halves)) >> 23);
    ushort16 widest_kept = (ushort)(125 + bits);
    uint8 excess = as_uint8(max(exponent, widest_kept) - widest_kept); /* saturating */
#ifdef AVX2
    return vpsrlvd(values, excess); /* `>>` would first take it modulo 32 */
#else
    return values >> excess;
#endif
}

/* A warp's lanes, two to a vector. A lane that is absent is zero, and adds nothing. */
struct pairs {
    uint8 buffers[MOST_PAIRS], synapses[MOST_PAIRS];
    size_t count;
};

INLINE void load_pairs(struct pairs *pairs, global const uint *lane, uint lanes) {
    for (size_t i = 0; i < lanes / 2; i++, lane += PAIR_WORDS) {
        prefetch_line(lane + PREFETCH_WORDS);
        pairs->buffers[i] = (uint8)(vload4(0, lane), vload4(0, lane + LANE_WORDS));
        pairs->synapses[i] = vload8(0, lane + BITMILL_BSMAD_SYNAPSE).s00006666;
    }
    if (lanes % 2) {
        pairs->buffers[lanes / 2] = (uint8)(vload4(0, lane), (uint4)0);
        pairs->synapses[lanes / 2] = lane[BITMILL_BSMAD_SYNAPSE];
    }
    pairs->count = DIVIDE_UP(lanes, 2);
}

INLINE void sum_by_multiplying(uint4 *sums, format_t f, const struct pairs *pairs) {
    uint mask = ~0u >> (32 - f.in_bits);
    for (uint position = 0; position < f.per_input; position++) {
        uint8 total = 0;
        for (size_t i = 0; i < pairs->count; i++) {
            uint8 digits = pairs->buffers[i] >> position * f.in_bits & mask;
            total += narrow_eight(digits * pairs->synapses[i], f.out_bits);
        }
        sums[position] = total.lo + total.hi;
    }
}

/* For each lane, its narrowed products with 0 to 15, a byte for each. */
INLINE void tabulate_products(ulong4 *tables, const struct pairs *pairs, uint out_bits) {
    for (size_t i = 0; i < pairs->count; i++) {
        uint8 products[4];
        UNROLL
        for (uint j = 0; j < 4; j++)
            products[j] = narrow_eight(
                pairs->synapses[i] * (4 * j + (uint8)(0, 1, 2, 3, 0, 1, 2, 3)), out_bits);
        tables[i] = words_to_bytes(products);
    }
}

/* A lane with short digits has more of them than they have values. So it multiplies each value
 * once, and looks its digits up. `in_bits` is 1, 2 or 4. */
INLINE void sum_by_tables(uint4 *sums, uint in_bits, const struct pairs *pairs,
                          const ulong4 *tables) {
    uint per_byte = 8 / in_bits;
    ulong mask = EVERY_BYTE((1 << in_bits) - 1);
    struct byte_sums totals[8] = {{0}};
    for (size_t pair = 0; pair < pairs->count; pair++) {
        UNROLL
        for (uint i = 0; i < per_byte; i++) {
            ulong4 digits = as_ulong4(pairs->buffers[pair]) >> i * in_bits & mask;
            add_to_byte_sums(&totals[i], look_up_in_halves(tables[pair], digits));
        }
    }
    UNROLL
    for (uint i = 0; i < per_byte; i++) {
        uint8 even = as_uint8(even_sums(totals[i])), odd = as_uint8(totals[i].odd);
        uint4 bytes_0_and_2 = even.lo + even.hi, bytes_1_and_3 = odd.lo + odd.hi;
        sums[i] = bytes_0_and_2 & 0xFFFF;
        sums[i + per_byte] = bytes_1_and_3 & 0xFFFF;
        sums[i + 2 * per_byte] = bytes_0_and_2 >> 16;
        sums[i + 3 * per_byte] = bytes_1_and_3 >> 16;
    }
}

/* Where words in and out hold as many digits, and an even number: two positions at a time. */
INLINE void finish_four_words(global uint *to, format_t f, const uint4 *sums,
                              global const uint *warp) {
    uint4 accums = (uint4)(warp[BITMILL_BSMAD_ACCUM], warp[LANE_WORDS + BITMILL_BSMAD_ACCUM],
                           warp[2 * LANE_WORDS + BITMILL_BSMAD_ACCUM],
                           warp[3 * LANE_WORDS + BITMILL_BSMAD_ACCUM]);
    uint8 shifts = (uint8)((uint4)0, (uint4)f.out_bits), words = 0;
    for (uint position = 0; position < f.per_output; position += 2, shifts += 2 * f.out_bits) {
        uint8 previous = (uint8)(accums, accums) >> shifts & ((1u << f.out_bits) - 1);
        uint8 sum = narrow_eight((uint8)(sums[position], sums[position + 1]), f.out_bits);
        words |= narrow_eight(sum + previous, f.out_bits) << shifts;
    }
    vstore4(words.lo | words.hi, 0, to);
}

INLINE void finish_words(global uint *to, format_t f, const uint4 *sums, global const uint *warp) {
    uint word = 0, place = 0;
    for (uint buffer = 0; buffer < 4; buffer++) {
        for (uint position = 0; position < f.per_input; position++) {
            uint sum = ((const uint *)&sums[position])[buffer];
            word |= bitmill_bsmad_finish(sum, warp[BITMILL_BSMAD_ACCUM], place, f.out_bits);
            if (++place == f.per_output) {
                *to++ = word;
                warp += LANE_WORDS;
                word = place = 0;
            }
        }
    }
    if (place > 0)
        *to = word;
}

KERNEL void bsmad(INPUT(input), OUTPUT(output), ulong warps, uint lanes, uint in_bits,
                  uint out_bits) {
    format_t f = describe(in_bits, out_bits);
    ulong first = get_group_id(0) * STEPS, end = min(first + STEPS, warps);
    bool fits_tables = out_bits <= 8 && (in_bits == 1 || in_bits == 2 || in_bits == 4);
    for (ulong number = first; number < end; number++) {
        global const uint *warp = AT(const uint, input) + number * lanes * LANE_WORDS;
        struct pairs pairs;
        load_pairs(&pairs, warp, lanes);
        uint4 sums[32]; /* for each position, of the four buffers */
        if (fits_tables) {
            ulong4 tables[MOST_PAIRS];
            tabulate_products(tables, &pairs, out_bits);
            if (in_bits == 4)
                sum_by_tables(sums, 4, &pairs, tables);
            else if (in_bits == 2)
                sum_by_tables(sums, 2, &pairs, tables);
            else
                sum_by_tables(sums, 1, &pairs, tables);
        } else {
            sum_by_multiplying(sums, f, &pairs);
        }

        global uint *to = AT(uint, output) + number * f.words;
        if (f.per_input == f.per_output && f.per_output % 2 == 0)
            finish_four_words(to, f, sums, warp);
        else
            finish_words(to, f, sums, warp);
    }
}
