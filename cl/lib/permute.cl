/* Picking bits and bytes from two words, in one of NVIDIA's instructions each. */
#ifndef LIB_PERMUTE_CL
#define LIB_PERMUTE_CL

#include "lib/base.cl"

/* The bits of `set` where the mask has ones, and else those of `clear`. NVIDIA's compiler makes two
 * instructions of bitselect if the mask is a constant. 0xD8 is its truth table. */
INLINE uint pick_bits(uint clear, uint set, uint mask) {
#ifdef PTX
    uint picked;
    ASM("lop3.b32 %0, %1, %2, %3, 0xD8;" : "=r"(picked) : "r"(clear), "r"(set), "r"(mask));
    return picked;
#else
    return bitselect(clear, set, mask);
#endif
}

#ifdef PTX
/* Nibble i of `picks` says which byte becomes byte i: 0 to 3 of `low`, or 4 to 7 of `high`. */
INLINE uint pick_bytes(uint low, uint high, uint picks) {
    uint picked;
    ASM("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(picks));
    return picked;
}
#endif

#endif
