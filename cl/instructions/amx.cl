/* The rates of AMX's matrix instructions, for each type.
 *
 * Every input word starts a sum in one of four tile registers. All words of the left factor are
 * `a`, and those of the right one are `b`. An instruction takes 16 words from each, which is two
 * rounds. */
#include "lib/amx.cl"

#define DEFINE_PROBE(name, mnemonic)                                                               \
    KERNEL void name(INPUT(starts), OUTPUT(ends), uint instruction, uint rounds, uint a, uint b) { \
        const uint one_row_for_all = 0;                                                            \
        uint16 left = a, right = b;                                                                \
        claim_tiles();                                                                             \
        LOAD_TILE(4, &left, one_row_for_all);                                                      \
        LOAD_TILE(5, &right, one_row_for_all);                                                     \
        FOR_EACH_QUARTER(LOAD_TILE, AT(const struct strip_sums, starts) + get_group_id(0));        \
        UNROLL_BY(1)                                                                               \
        for (uint round = 0; round < rounds; round += 2)                                           \
            TILE_ASM(mnemonic " %%tmm5, %%tmm4, %%tmm0\n" mnemonic                                 \
                              " %%tmm5, %%tmm4, %%tmm1\n" mnemonic                                 \
                              " %%tmm5, %%tmm4, %%tmm2\n" mnemonic " %%tmm5, %%tmm4, %%tmm3", );   \
        FOR_EACH_QUARTER(STORE_TILE, AT(struct strip_sums, ends) + get_group_id(0));               \
        release_tiles();                                                                           \
    }

DEFINE_PROBE(s8, "tdpbssd")
DEFINE_PROBE(bf16, "tdpbf16ps")
