/* Products of two strips (lib/strips.cl) with Intel's Advanced Matrix Extensions (AMX).
 *
 * AMX has eight tile registers of 16 rows by 64 bytes. One instruction multiplies two of them, 16
 * lines by 16 lines over 64 terms, and adds the products to the 16 x 16 words of a third. Here four
 * registers hold the sums, and two each hold a step of the left and of the right strip.
 *
 * tests/simulator/amx.c runs these instructions on CPUs that lack them. */
#ifndef LIB_AMX_CL
#define LIB_AMX_CL

#include "lib/strips.cl"

/* ---- The instructions ---- */

#define TILE_ASM(text, ...) __asm__ volatile(text : : __VA_ARGS__ : "memory")
#define TILE_AT(address, pitch) "r"((size_t)(address)), "r"((size_t)(pitch))
#define LOAD_TILE(number, from, pitch)                                                             \
    TILE_ASM("tileloadd (%0,%1), %%tmm" #number, TILE_AT(from, pitch))
#define STORE_TILE(number, to, pitch)                                                              \
    TILE_ASM("tilestored %%tmm" #number ", (%0,%1)", TILE_AT(to, pitch))
#define ZERO_TILE(number) TILE_ASM("tilezero %%tmm" #number, )

#if defined(SIGNED_BYTES) || !defined(BYTES)
#define DOT_TILES "tdpbssd"
#else
#define DOT_TILES "tdpbuud"
#endif
#define MULTIPLY_TILES(sums, left, right)                                                          \
    TILE_ASM(DOT_TILES " %%tmm" #right ", %%tmm" #left ", %%tmm" #sums, )

/* Gives all eight registers their full size. A kernel starts with this. */
INLINE void claim_tiles(void) {
    struct {
        uchar palette, reserved[15];
        ushort8 row_bytes, unused_row_bytes;
        uchar8 rows, unused_rows;
    } configuration = {.palette = 1, .row_bytes = ROW_BYTES, .rows = HALF_STRIP};
    TILE_ASM("ldtilecfg (%0)", "r"(&configuration));
}

/* A kernel ends with this, so that the system need not save 8 KiB whenever it switches threads. */
INLINE void release_tiles(void) {
    TILE_ASM("tilerelease", );
}

/* ---- The sums, in registers 0 to 3 ---- */

INLINE void clear_sums(void) {
    ZERO_TILE(0);
    ZERO_TILE(1);
    ZERO_TILE(2);
    ZERO_TILE(3);
}

#define FOR_EACH_QUARTER(MOVE, sums)                                                               \
    MOVE(0, &(sums)->rows[0][0], 2 * ROW_BYTES);                                                   \
    MOVE(1, &(sums)->rows[0][1], 2 * ROW_BYTES);                                                   \
    MOVE(2, &(sums)->rows[HALF_STRIP][0], 2 * ROW_BYTES);                                          \
    MOVE(3, &(sums)->rows[HALF_STRIP][1], 2 * ROW_BYTES)

INLINE void load_sums(local const struct strip_sums *sums) {
    FOR_EACH_QUARTER(LOAD_TILE, sums);
}

INLINE void store_sums(local struct strip_sums *sums) {
    FOR_EACH_QUARTER(STORE_TILE, sums);
}

/* Which factor is read only once before other strips take its place, and so has to be fetched from
 * the second-level cache. The other one stays in the first. */
enum streamed {
    STREAM_LEFT,
    STREAM_RIGHT
};

/* Adds the products of two strips to the sums. `streamed` is a constant. */
INLINE void multiply_strips(local const struct step *left, local const struct step *right,
                            uint steps, enum streamed streamed, struct lookahead *ahead) {
    UNROLL_BY(1)
    for (uint step = 0; step < steps; step++, left++, right++) {
        LOAD_TILE(4, left->rows, ROW_BYTES);
        LOAD_TILE(6, right->rows, ROW_BYTES);
        MULTIPLY_TILES(0, 4, 6);
        LOAD_TILE(7, right->rows + HALF_STRIP, ROW_BYTES);
        MULTIPLY_TILES(1, 4, 7);
        LOAD_TILE(5, left->rows + HALF_STRIP, ROW_BYTES);
        MULTIPLY_TILES(2, 5, 6);
        MULTIPLY_TILES(3, 5, 7);
        look_ahead(ahead);
        local const struct step *next = (streamed == STREAM_LEFT ? left : right) + 1;
        UNROLL
        for (uint row = 0; row < STRIP_LINES; row++)
            __builtin_prefetch((const void *)(size_t)&next->rows[row]);
    }
}

/* Writes the products of two strips, of which the right one is used again. */
INLINE void write_products(local struct strip_sums *to, local const struct step *left,
                           local const struct step *right, uint chunks, struct lookahead *ahead) {
    clear_sums();
    multiply_strips(left, right, STEPS_FOR(chunks), STREAM_LEFT, ahead);
    store_sums(to);
}

#endif
