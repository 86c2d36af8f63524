/* What a program written for the simulator's bsmad would ask of the assembler. `check --ptx`
 * builds it to show that the driver refuses. */
#include "lib/base.cl"

KERNEL void literal_bsmad(global uint *words) {
    ASM volatile("bsmad.s32 %0, 4, 4, %1, %2, %3, %4, %5, %0;"
                 : "+r"(words[5])
                 : "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(words[4]));
}
