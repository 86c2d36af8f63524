/* The instructions of 64-bit Arm that no compiler finds by itself. A register holds 16 bytes. */
#ifndef LIB_NEON_CL
#define LIB_NEON_CL

#include "lib/base.cl"

#ifdef NEON
uchar16 neon_cnt(uchar16 bytes) INTRINSIC("ctpop.v16i8");
uchar16 neon_tbl(uchar16 table, uchar16 places) INTRINSIC("aarch64.neon.tbl1.v16i8");
ushort8 neon_umull(uchar8 a, uchar8 b) INTRINSIC("aarch64.neon.umull.v8i16");
short8 neon_smull(char8 a, char8 b) INTRINSIC("aarch64.neon.smull.v8i16");

/* These add neighbours, into elements that are twice as wide. */
ushort8 neon_uaddlp8(uchar16 x) INTRINSIC("aarch64.neon.uaddlp.v8i16.v16i8");
uint4 neon_uaddlp16(ushort8 x) INTRINSIC("aarch64.neon.uaddlp.v4i32.v8i16");
ulong2 neon_uaddlp32(uint4 x) INTRINSIC("aarch64.neon.uaddlp.v2i64.v4i32");
int4 neon_saddlp16(short8 x) INTRINSIC("aarch64.neon.saddlp.v4i32.v8i16");

/* This adds neighbours too, those of `low` and then those of `high`. */
uint4 neon_addp(uint4 low, uint4 high) INTRINSIC("aarch64.neon.addp.v4i32");

/* PoCL may compile for a CPU without dot products, and LLVM 15's assembler then refuses them under
 * any directive. So they are written as words. The symbols .Lv0 to .Lv31 turn the registers that
 * the compiler picks into their numbers. */
#define UDOT_WORD "0x6E809400" /* udot v0.4s, v0.16b, v0.16b */
#define SDOT_WORD "0x4E809400"
#define NEON_DOT_PRODUCT(word, sums, a, b)                                                         \
    __asm__(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,"    \
            "28,29,30,31\n .set .Lv\\n, \\n\n .endr\n"                                             \
            ".inst " word " + .L%0 + (.L%1 << 5) + (.L%2 << 16)"                                   \
            : "+w"(sums)                                                                           \
            : "w"(a), "w"(b))

/* Adds to each sum the four products of its bytes. */
INLINE uint4 neon_udot(uint4 sums, ulong2 a, ulong2 b) {
#ifdef NEON_DOT
    NEON_DOT_PRODUCT(UDOT_WORD, sums, a, b);
    return sums;
#else
    uchar16 x = as_uchar16(a), y = as_uchar16(b);
    uint4 low = neon_uaddlp16(neon_umull(x.lo, y.lo));
    uint4 high = neon_uaddlp16(neon_umull(x.hi, y.hi));
    return sums + neon_addp(low, high);
#endif
}

INLINE uint4 neon_sdot(uint4 sums, ulong2 a, ulong2 b) {
#ifdef NEON_DOT
    NEON_DOT_PRODUCT(SDOT_WORD, sums, a, b);
    return sums;
#else
    char16 x = as_char16(a), y = as_char16(b);
    int4 low = neon_saddlp16(neon_smull(x.lo, y.lo));
    int4 high = neon_saddlp16(neon_smull(x.hi, y.hi));
    return sums + neon_addp(as_uint4(low), as_uint4(high));
#endif
}
#endif

#endif
