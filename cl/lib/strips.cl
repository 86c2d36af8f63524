/* Strips: 32 packed lines, arranged in a CPU's local memory so that their products need no sums
 * across the lanes of a vector. That pays where each strip meets many others, and AMX can read no
 * other layout. A strip is a `struct step` for every 64 terms, in one of two forms:
 *
 *     left    row r has the 64 terms of line r
 *     right   row r has terms 4r to 4r + 3 of lines 0 to 15, and row 16 + r those of lines 16 to 31
 *
 * Without BYTES, each bit becomes a byte on the way. Bits then change their order, but in the same
 * way on both sides. lib/amx.cl and lib/strip_dot.cl multiply strips. */
#ifndef LIB_STRIPS_CL
#define LIB_STRIPS_CL

#include "lib/packed.cl"
#include "lib/x86.cl"

#define STRIP_LINES 32
#define STRIP_GROUPS (STRIP_LINES / GROUP_LINES)
#define HALF_STRIP (STRIP_LINES / 2)
#define ROW_BYTES 64

struct step {
    uint16 rows[STRIP_LINES];
#ifndef AMX
    uint starts[STRIP_LINES][2]; /* of a left strip: see lib/strip_dot.cl */
#endif
};

/* The vector instructions take the right factor as unsigned bytes, which are 128 too high. */
#ifdef AMX
#define RIGHT_FLIP 0
#else
#define RIGHT_FLIP 0x80808080u
#endif

/* The products of two strips: one row for each left line, and one column for each right line. */
struct strip_sums {
    int16 rows[STRIP_LINES][2];
};

#ifdef BYTES
#define STEP_CHUNKS 4
#define STEPS_FOR(chunks) DIVIDE_UP(chunks, STEP_CHUNKS)
#else
#define CHUNK_STEPS 2
#define STEPS_FOR(chunks) ((chunks)*CHUNK_STEPS)
#endif

/* Memory that a kernel will arrange next. Asking for a little of it in every step keeps the memory
 * busy while the strips are multiplied. */
struct lookahead {
    global const uchar *at;
    uint lines_per_step; /* cache lines */
};

INLINE void look_ahead(struct lookahead *ahead) {
#ifdef AVX2
    const int second_level = 2;
    UNROLL_BY(1)
    for (uint line = 0; line < ahead->lines_per_step; line++, ahead->at += ROW_BYTES)
        __builtin_prefetch((const void *)(size_t)ahead->at, 0, second_level);
#endif
}

/* ---- Arranging strips ---- */

/* So many `chunks` from `first_chunk` on, of the 32 lines from `line`, which is a multiple of 8.
 * Where the matrix ends sooner, its last line group is repeated. A strip that starts within a block
 * ends within it too. */
struct strip {
    struct packed matrix;
    uint line, first_chunk, chunks;
};

/* A chunk of one of the strip's line groups: two vectors, of four lines each. The rest of its block
 * follows. */
INLINE global const uint16 *strip_chunk(struct strip strip, uint plane, uint chunk, uint group) {
    group = min(strip.line / GROUP_LINES + group, group_count(strip.matrix) - 1);
    return (global const uint16 *)chunk_at(strip.matrix, plane, group * GROUP_LINES,
                                           strip.first_chunk + chunk);
}

#define EVEN_WORDS ((uint16)(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30))
#define EVEN_CHUNKS ((uint16)(0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27))

/* Takes the four vectors as one run of elements, which have `words` words each: 1 or 4. Vector i
 * then gets the elements i, i + 4, i + 8 and so on. */
INLINE void deal_four_ways(uint16 vectors[4], uint words) {
    const uint16 even = words == 1 ? EVEN_WORDS : EVEN_CHUNKS, odd = even + words;
    UNROLL
    for (uint turn = 0; turn < 2; turn++) {
        uint16 a = vectors[0], b = vectors[1], c = vectors[2], d = vectors[3];
        vectors[0] = vpermt2d(a, b, even);
        vectors[1] = vpermt2d(c, d, even);
        vectors[2] = vpermt2d(a, b, odd);
        vectors[3] = vpermt2d(c, d, odd);
    }
}

#define LOW_BITS 0x01010101u

/* Writes one chunk of 16 lines as rows of the right factor. */
INLINE void arrange_right_chunk(local struct step *to, uint chunk, uint first_row,
                                uint16 words[4]) {
    deal_four_ways(words, 1);
#ifdef BYTES
    UNROLL
    for (uint i = 0; i < 4; i++)
        to[chunk / STEP_CHUNKS].rows[first_row + chunk % STEP_CHUNKS * 4 + i] =
            words[i] ^ RIGHT_FLIP;
#else
    UNROLL
    for (uint bit = 0; bit < 8; bit++) {
        UNROLL
        for (uint i = 0; i < 4; i++)
            to[CHUNK_STEPS * chunk + bit / 4].rows[first_row + bit % 4 * 4 + i] =
                words[i] >> bit & LOW_BITS;
    }
#endif
}

/* The matrix has one plane. The last step's rows past the strip's chunks keep what they held, which
 * the left factor's zeros cancel. */
INLINE void arrange_right(local struct step *to, struct strip strip) {
    for (uint first = 0; first < strip.chunks; first += BLOCK_CHUNKS) {
        uint end = min(first + BLOCK_CHUNKS, strip.chunks);
        for (uint group = 0; group < STRIP_GROUPS; group += 2) {
            global const uint16 *low = strip_chunk(strip, 0, first, group);
            global const uint16 *high = strip_chunk(strip, 0, first, group + 1);
            UNROLL_BY(1)
            for (uint chunk = first; chunk < end; chunk++, low += 2, high += 2) {
                uint16 words[4] = {low[0], low[1], high[0], high[1]};
                arrange_right_chunk(to, chunk, group * GROUP_LINES, words);
            }
        }
    }
}

#ifdef BYTES
/* Writes one step of four lines as rows of the left factor. Chunks past `count` become zeros. */
INLINE void arrange_left_lines(local uint16 *rows, global const uint16 *from, uint count) {
    uint16 chunks[STEP_CHUNKS];
    UNROLL
    for (uint i = 0; i < STEP_CHUNKS; i++)
        chunks[i] = i < count ? from[2 * i] : 0;
    deal_four_ways(chunks, 4);
    UNROLL
    for (uint i = 0; i < 4; i++)
        rows[i] = chunks[i];
}

INLINE void arrange_left(local struct step *to, struct strip strip) {
    for (uint first = 0; first < strip.chunks; first += BLOCK_CHUNKS) {
        uint end = min(first + BLOCK_CHUNKS, strip.chunks);
        for (uint group = 0; group < STRIP_GROUPS; group++) {
            global const uint16 *from = strip_chunk(strip, 0, first, group);
            for (uint chunk = first; chunk < end; chunk += STEP_CHUNKS, from += 2 * STEP_CHUNKS) {
                local uint16 *rows = to[chunk / STEP_CHUNKS].rows + group * GROUP_LINES;
                arrange_left_lines(rows, from, end - chunk);
                arrange_left_lines(rows + 4, from + 1, end - chunk);
            }
        }
    }
}
#else
/* Each set bit of the plane adds `weight` to its term's byte. No two planes' weights may share a
 * bit, and plane 0 comes first. */
INLINE void arrange_left_plane(local struct step *to, struct strip strip, uint plane,
                               uchar weight) {
    const uint16 bits = (uint16)(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
    for (uint chunk = 0; chunk < strip.chunks; chunk++, to += CHUNK_STEPS) {
        for (uint group = 0; group < STRIP_GROUPS; group++) {
            global const uint4 *lines =
                (global const uint4 *)strip_chunk(strip, plane, chunk, group);
            for (uint line = 0; line < GROUP_LINES; line++) {
                uint16 words = lines[line].s0123012301230123;
                UNROLL
                for (uint step = 0; step < CHUNK_STEPS; step++) {
                    local uint16 *row = &to[step].rows[group * GROUP_LINES + line];
                    uint16 terms = (words >> (bits + 4 * step) & LOW_BITS) * weight;
                    *row = plane > 0 ? *row | terms : terms;
                }
            }
        }
    }
}

INLINE void arrange_left(local struct step *to, struct strip strip) {
    arrange_left_plane(to, strip, 0, 1);
}
#endif

#endif
