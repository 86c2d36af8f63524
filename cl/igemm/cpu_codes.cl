/* Widens bit planes to byte codes in a CPU's vectors, as planes_to_codes in igemm/planes.cl does in
 * words. A vector holds a chunk of two neighbouring lines, one in each half. */
#ifndef IGEMM_CPU_CODES_CL
#define IGEMM_CPU_CODES_CL

#include "lib/packed.cl"
#include "lib/shuffle.cl"

#define NIBBLE_PLANES 4

/* Exchanges the bits of `lower` that `low` marks with those that lie `size` higher in `upper`. */
INLINE void exchange_bits(ulong4 *upper, ulong4 *lower, uint size, ulong low) {
    ulong4 differences = (*upper >> size ^ *lower) & low;
    *lower ^= differences;
    *upper ^= differences << size;
}

/* In place, from four planes. Then each 32-bit word holds eight terms in their order: the first
 * four in its low nibbles, and the others in its high ones. */
INLINE void planes_to_nibbles(ulong4 vectors[NIBBLE_PLANES]) {
    exchange_bits(&vectors[0], &vectors[1], 1, EVERY_BYTE(0x55));
    exchange_bits(&vectors[2], &vectors[3], 1, EVERY_BYTE(0x55));
    exchange_bits(&vectors[0], &vectors[2], 2, EVERY_BYTE(0x33));
    exchange_bits(&vectors[1], &vectors[3], 2, EVERY_BYTE(0x33));

    /* Nibble n of vector i is term 4n + i. Two perfect shuffles bring the four bytes together. */
    UNROLL
    for (uint round = 0; round < 2; round++) {
        ulong4 shuffled[NIBBLE_PLANES];
        UNROLL
        for (uint i = 0; i < NIBBLE_PLANES; i++)
            shuffled[i] = interleave_bytes(vectors[i / 2], vectors[i / 2 + 2], i % 2);
        UNROLL
        for (uint i = 0; i < NIBBLE_PLANES; i++)
            vectors[i] = shuffled[i];
    }
}

/* Gives the block of bytes that one chunk of each plane makes. `first` is that of plane 0, and
 * `most_planes` is a constant, so that planes beyond it cost nothing. */
INLINE void widen_pair(ulong4 codes[BLOCK_CHUNKS], struct packed matrix, global const ulong4 *first,
                       uint most_planes) {
    size_t plane_pitch = (size_t)matrix.groups * matrix.line_chunks * CORE_BYTES / sizeof *first;
    ulong4 planes[2 * NIBBLE_PLANES];
    UNROLL
    for (uint plane = 0; plane < 2 * NIBBLE_PLANES; plane++)
        planes[plane] =
            plane < most_planes && plane < matrix.planes ? first[plane * plane_pitch] : 0;
    planes_to_nibbles(planes);
    planes_to_nibbles(planes + NIBBLE_PLANES);
    UNROLL
    for (uint i = 0; i < NIBBLE_PLANES; i++) {
        ulong4 earlier = planes[i], later = planes[NIBBLE_PLANES + i];
        exchange_bits(&earlier, &later, 4, LOW_NIBBLES);
        uint16 words = (uint16)(as_uint8(earlier), as_uint8(later));
        codes[2 * i] = as_ulong4(words.s08194c5d);
        codes[2 * i + 1] = as_ulong4(words.s2a3b6e7f);
    }
}

#endif
