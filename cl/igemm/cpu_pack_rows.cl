/* Packing on a CPU from a source whose rows are the lines. An item takes TILE_M of them, and reads
 * those of a line group side by side, so that it writes whole cores. */
#include "igemm/cpu_span.cl"

#define PREFETCH_BYTES 512

/* A line's tally has sums of its codes in the even words. The odd ones count bad values. */
INLINE void pack_span(ulong4 *tally, const struct share *own, struct target to,
                      const ulong4 bytes[SPAN_RUNS]) {
    ulong4 codes[SPAN_RUNS], seen = 0, sum = *tally;
    UNROLL
    for (uint i = 0; i < SPAN_RUNS; i++) {
        codes[i] = add_bytewise(bytes[i], own->bias);
        seen |= codes[i];
        sum += add_bytes(codes[i]);
    }
    *tally = sum + (add_bytes(seen & own->forbidden) << 32);

    if (own->bits == 8) {
        UNROLL
        for (uint i = 0; i < SPAN_RUNS && 2 * i < to.cores; i++) {
            uint8 chunks = as_uint8(codes[i] >> own->shift);
            to.at[2 * i * GROUP_LINES] = chunks.lo;
            to.at[(2 * i + 1) * GROUP_LINES] = chunks.hi;
        }
        return;
    }
    /* From the highest plane down, each in turn stands in the top bits. */
    UNROLL
    for (uint i = 0; i < SPAN_RUNS; i++)
        codes[i] <<= 8 - own->bits - own->shift;
    UNROLL_BY(1)
    for (uint plane = own->bits; plane-- > 0;) {
        global uint *words = (global uint *)(to.at + plane * to.pitch);
        UNROLL
        for (uint i = 0; i < SPAN_RUNS; i++) {
            words[i] = top_bits(codes[i]);
            codes[i] <<= 1;
        }
    }
}

INLINE uint4 reverse_in_bytes(uint4 x) {
    x = bitselect(x << 4, x >> 4, (uint4)0x0F0F0F0F);
    x = bitselect(x << 2, x >> 2, (uint4)0x33333333);
    return bitselect(x << 1, x >> 1, (uint4)0x55555555);
}

/* A span of stored bits, as a chunk of their plane. */
INLINE uint4 load_stored_bits(global const uchar *from, uint terms, bool high_first,
                              global const uchar *end) {
    uint4 chunk =
        as_uint4(terms == SPAN_TERMS ? as_ulong2(vload16(0, from))
                                     : load_ragged_run(from, DIVIDE_UP(terms, 8), 0, end).lo);
    if (high_first)
        chunk = reverse_in_bytes(chunk);
    if (terms == SPAN_TERMS)
        return chunk;
    ulong4 kept = (ulong4)(count_from(0, terms, 32), count_from(32, terms, 32),
                           count_from(64, terms, 32), count_from(96, terms, 32));
    return chunk & convert_uint4(((ulong4)1 << kept) - 1);
}

/* Such a chunk needs no more work, unless its line is packed as bytes. The multiplier spreads a
 * nibble's bits over four of those. */
INLINE void pack_stored_bits(ulong4 *tally, const struct share *own, struct target to,
                             uint4 chunk) {
    ulong2 counts = popcount(as_ulong2(chunk));
    tally->x += counts.x + counts.y;
    if (own->bits != 8) {
        *to.at = chunk;
        return;
    }
    UNROLL_BY(1)
    for (uint i = 0; i < to.cores; i++) {
        uint sixteen = ((const ushort *)&chunk)[i];
        uint4 nibbles = (uint4)(sixteen) >> (uint4)(0, 4, 8, 12) & 15;
        to.at[i * GROUP_LINES] = nibbles * 0x00204081 & 0x01010101;
    }
}

/* `storage` is a bitmill_storage: bytes, or bits with the high or the low one first. */
KERNEL void pack_rows(PIECE, uint storage) {
    uint tile = get_group_id(0);
    const struct share own = SHARE(tile / ways * TILE_M, TILE_M, tile % ways);
    global const uchar *rows = AT(const uchar, source);
    global const uchar *end = rows + (to_lines - 1) * ld + (storage ? DIVIDE_UP(terms, 8) : terms);

    for (uint line = own.top; line < own.top + own.lines; line += GROUP_LINES) {
        ulong4 tallies[GROUP_LINES] = {0};
        for (uint span = own.first_span; span < own.end_span; span++) {
            struct target to = target_of(&own, span, line);
            /* The output is new to the cache too. Past its end, this is just some address. */
            global const uint4 *later = target_of(&own, span + 2, line).at;
            for (uint core = 0; core < to.cores; core++)
                prefetch_core(later + core * to.pitch);
            uint present = count_from(span * SPAN_TERMS, terms, SPAN_TERMS);
            global const uchar *from = rows + line * ld + span * (storage ? 16 : SPAN_TERMS);
            for (uint member = 0; member < GROUP_LINES; member++, from += ld, to.at++) {
                uint count = line + member < to_lines ? present : 0;
                prefetch_line(from + PREFETCH_BYTES);
                if (storage) {
                    uint4 chunk = load_stored_bits(from, count, storage == 1, end);
                    pack_stored_bits(&tallies[member], &own, to, chunk);
                    continue;
                }
                prefetch_line(from + PREFETCH_BYTES + 64);
                ulong4 bytes[SPAN_RUNS];
                if (count == SPAN_TERMS) {
                    UNROLL
                    for (uint i = 0; i < SPAN_RUNS; i++)
                        bytes[i] = load_run(from + i * RUN_BYTES);
                } else {
                    UNROLL
                    for (uint i = 0; i < SPAN_RUNS; i++)
                        bytes[i] = load_ragged_run(from + i * RUN_BYTES,
                                                   count_from(i * RUN_BYTES, count, RUN_BYTES),
                                                   own.padding, end);
                }
                pack_span(&tallies[member], &own, to, bytes);
            }
        }
        for (uint member = 0; member < GROUP_LINES; member++) {
            ulong2 halves = tallies[member].lo + tallies[member].hi;
            uint2 total = as_uint2(halves.x + halves.y);
            hand_in(&own, line + member, total.x, total.y != 0);
        }
    }
}
