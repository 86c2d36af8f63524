/* Products of two strips (lib/strips.cl) of signed bytes, with x86's vector instructions.
 *
 * Four terms of a left line are repeated across a vector, and multiplied with those of 8 or 16
 * right lines. VNNI adds the four products to a 32-bit sum in one instruction.
 *
 * AVX2 adds them in pairs, to 16 bits, and widening those would take as long again. So they stay 16
 * bits wide for a run of 32 terms. The left factor must allow that: among the terms of a run that
 * share a sum, which are 0, 1, 4, 5 ... or else 2, 3, 6, 7 ..., the magnitudes may add up to at
 * most 258. No term may exceed 64 in size, nor one of the right factor 127. */
#ifndef LIB_STRIP_DOT_CL
#define LIB_STRIP_DOT_CL

#include "lib/bytes.cl"
#include "lib/strips.cl"

#define RUN_WORDS 8
#define STEP_RUNS 2
#define RUN_CHUNKS (STEP_CHUNKS / STEP_RUNS)

/* A few left lines meet two vectors of right lines at a time. */
#ifdef AVX512_VNNI
typedef uint16 lanes_t;
#define LINES_AT_ONCE 8
#else
typedef uint8 lanes_t;
#define LINES_AT_ONCE 4
#endif
#define LANES (sizeof(lanes_t) / sizeof(uint))

#if defined(AVX2) && !defined(AVX512_VNNI) && !defined(AVX_VNNI)
#define SHORT_SUMS
#define UNROLLED_WORDS RUN_WORDS
#else
#define UNROLLED_WORDS 1 /* the compiler would load all of them first, and run out of registers */
#endif

INLINE lanes_t add_four_terms(lanes_t sums, lanes_t right, lanes_t left) {
#if defined(AVX512_VNNI)
    return vpdpbusd(sums, right, left);
#elif defined(AVX_VNNI)
    return vex_vpdpbusd(sums, as_ulong4(right), as_ulong4(left));
#elif defined(SHORT_SUMS)
    return as_uint8(as_ushort16(sums) + as_ushort16(vpmaddubsw(AS_BYTES(right), AS_BYTES(left))));
#else
    return sums + multiply_small_bytes(as_ulong4(left), as_ulong4(right ^ RIGHT_FLIP));
#endif
}

/* Finds what a left strip's sums must start from, so that RIGHT_FLIP cancels out. Short sums start
 * anew for each run. Long ones have a single start, in the place of the first run's. */
INLINE void find_starts(local struct step *left, uint chunks) {
    for (uint line = 0; line < STRIP_LINES; line++) {
        uint total = 0;
        for (uint run = 0; run < DIVIDE_UP(chunks, RUN_CHUNKS); run++) {
            local struct step *step = left + run / STEP_RUNS;
            local const char16 *terms =
                (local const char16 *)&step->rows[line] + run % STEP_RUNS * 2;
            short16 sums = convert_short16(terms[0]) + convert_short16(terms[1]);
            short4 places = sums.lo.lo + sums.lo.hi + sums.hi.lo + sums.hi.hi;
            int2 starts = -128 * convert_int2(places.even + places.odd);
            step->starts[line][run % STEP_RUNS] = upsample((ushort)starts.y, (ushort)starts.x);
            total += starts.x + starts.y;
        }
#ifndef SHORT_SUMS
        left->starts[line][0] = total;
#endif
    }
}

#define FOR_EACH_SUM(i, v)                                                                         \
    UNROLL                                                                                         \
    for (uint i = 0; i < LINES_AT_ONCE; i++)                                                       \
        UNROLL                                                                                     \
    for (uint v = 0; v < 2; v++)

/* Adds a run's products of the left lines from `line` with the right ones from `column`. */
INLINE void add_run(lanes_t sums[LINES_AT_ONCE][2], local const struct step *left, size_t line,
                    local const struct step *right, size_t column, size_t run) {
    const size_t row_vectors = HALF_STRIP / LANES, second = LANES == HALF_STRIP ? HALF_STRIP : 1;
    local const uint *own = (local const uint *)&left->rows[line] + run * RUN_WORDS;
    local const lanes_t *theirs = (local const lanes_t *)&right->rows[column + run * RUN_WORDS];
    UNROLL_BY(UNROLLED_WORDS)
    for (size_t word = 0; word < RUN_WORDS; word++) {
        FOR_EACH_SUM(i, v) {
            sums[i][v] = add_four_terms(sums[i][v], theirs[word * row_vectors + v * second],
                                        (lanes_t)own[i * HALF_STRIP + word]);
            KEEP_IN_REGISTER(sums[i][v]);
        }
    }
}

INLINE void multiply_lines(local struct strip_sums *to, local const struct step *left, size_t line,
                           local const struct step *right, size_t column, uint runs) {
    lanes_t totals[LINES_AT_ONCE][2], sums[LINES_AT_ONCE][2];
    FOR_EACH_SUM(i, v) {
        totals[i][v] = 0;
        sums[i][v] = left->starts[line + i][0];
    }
    UNROLL_BY(1)
    for (size_t run = 0; run < runs; run++) {
        size_t step = run / STEP_RUNS;
#ifdef SHORT_SUMS
        FOR_EACH_SUM(i, v)
        sums[i][v] = left[step].starts[line + i][run % STEP_RUNS];
#endif
        add_run(sums, left + step, line, right + step, column, run % STEP_RUNS);
        FOR_EACH_SUM(i, v) {
#ifdef SHORT_SUMS
            totals[i][v] += as_uint8(vpmaddwd(as_short16(sums[i][v]), (short16)1));
#else
            totals[i][v] = sums[i][v];
#endif
        }
    }
    FOR_EACH_SUM(i, v)
    ((local lanes_t *)to->rows[line + i])[column / LANES + v] = totals[i][v];
}

/* Writes the products of two strips, of which the left one has its starts. */
INLINE void write_products(local struct strip_sums *to, local const struct step *left,
                           local const struct step *right, uint chunks, struct lookahead *ahead) {
    for (uint step = 0; step < STEPS_FOR(chunks); step++)
        look_ahead(ahead);
    UNROLL_BY(1)
    for (size_t column = 0; column < STRIP_LINES; column += 2 * LANES) {
        UNROLL_BY(1)
        for (size_t line = 0; line < STRIP_LINES; line += LINES_AT_ONCE)
            multiply_lines(to, left, line, right, column, DIVIDE_UP(chunks, RUN_CHUNKS));
    }
}

#endif
