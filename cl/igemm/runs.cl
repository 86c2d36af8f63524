/* A run is 32 terms of a line, held as eight words of byte codes. It is packed as two chunks of
 * bytes, or as one word of each plane. */
#ifndef IGEMM_RUNS_CL
#define IGEMM_RUNS_CL

#include "igemm/planes.cl"
#include "lib/packed.cl"

INLINE global uint *plane_word(struct packed matrix, uint plane, uint line, uint run) {
    return (global uint *)chunk_at(matrix, plane, line, run / 4) + run % 4;
}

INLINE void store_bytes(struct packed matrix, uint line, uint run, const uint codes[WORDS]) {
    global uint4 *to = chunk_at(matrix, 0, line, 2 * run);
    to[0] = (uint4)(codes[0], codes[1], codes[2], codes[3]);
    to[GROUP_LINES] = (uint4)(codes[4], codes[5], codes[6], codes[7]);
}

#endif
