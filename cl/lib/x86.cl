/* The x86 instructions that no compiler finds by itself.
 *
 * Those of AVX2 go by the names of LLVM's intrinsics. Clang's built-ins would not do, since Intel's
 * runtime parses kernels for SPIR, which has none. For PoCL, those of AVX-512 are inline assembly,
 * which is the only way to an instruction that the compiler does not believe the CPU to have. */
#ifndef LIB_X86_CL
#define LIB_X86_CL

#include "lib/base.cl"

#ifdef AVX2
typedef char char32 __attribute__((ext_vector_type(32)));
#define AS_BYTES(x) __builtin_astype(x, char32)
#define AS_LONGS(x) __builtin_astype(x, ulong4)

char32 vpshufb(char32 table, char32 places) INTRINSIC("x86.avx2.pshuf.b");
ulong4 vpsadbw(char32 a, char32 b) INTRINSIC("x86.avx2.psad.bw");
short16 vpmaddubsw(char32 unsigned_bytes, char32 signed_bytes) INTRINSIC("x86.avx2.pmadd.ub.sw");
int8 vpmaddwd(short16 a, short16 b) INTRINSIC("x86.avx2.pmadd.wd");
int vpmovmskb(char32 bytes) INTRINSIC("x86.avx2.pmovmskb");
uint8 vpsrlvd(uint8 words, uint8 counts) INTRINSIC("x86.avx2.psrlv.d.256");
ushort16 vpackusdw(uint8 low, uint8 high) INTRINSIC("x86.avx2.packusdw");
char32 vpackuswb(ushort16 low, ushort16 high) INTRINSIC("x86.avx2.packuswb");
void sfence(void) INTRINSIC("x86.sse.sfence");
#endif

/* Keeps the compiler from regrouping a chain of sums, which would need more registers than exist.
 */
#if defined(AVX2) && defined(CPU_ASM)
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define KEEP_IN_REGISTER(vector)
#endif

/* Picks any sixteen of the 32 words. PoCL would split a shuffle in C into several. */
INLINE uint16 vpermt2d(uint16 low, uint16 high, uint16 places) {
#if defined(AVX512) && defined(CPU_ASM)
    __asm__("vpermt2d %2, %1, %0" : "+v"(low) : "v"(places), "v"(high));
    return low;
#else
    return shuffle2(low, high, places);
#endif
}

#ifdef AVX_VNNI
/* As vpdpbusd below, in the encoding that needs no AVX-512. */
INLINE uint8 vex_vpdpbusd(uint8 sums, ulong4 unsigned_bytes, ulong4 signed_bytes) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(unsigned_bytes), "x"(signed_bytes));
    return sums;
}
#endif

#ifdef AVX512_VNNI
#ifndef CPU_ASM
typedef char char64 __attribute__((ext_vector_type(64)));
uint16 dot_bytes(uint16 sums, char64 a, char64 b) INTRINSIC("x86.avx512.vpdpbusd.512");
#endif

/* Adds to each sum the four products of its bytes. It wraps, and does not saturate. */
INLINE uint16 vpdpbusd(uint16 sums, uint16 unsigned_bytes, uint16 signed_bytes) {
#ifdef CPU_ASM
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sums;
#else
    return dot_bytes(sums, __builtin_astype(unsigned_bytes, char64),
                     __builtin_astype(signed_bytes, char64));
#endif
}
#endif

#if defined(AVX512_VNNI) && defined(CPU_ASM)
/* Adds to each sum the two products of its signed 16-bit halves. It also wraps. */
INLINE uint16 vpdpwssd(uint16 sums, uint16 a, uint16 b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#endif

#if defined(AVX512_POPCOUNT) && defined(CPU_ASM)
INLINE uint16 vpopcntd(uint16 words) {
    __asm__("vpopcntd %0, %0" : "+v"(words));
    return words;
}
#elif defined(AVX512_POPCOUNT)
uint16 vpopcntd(uint16 words) INTRINSIC("ctpop.v16i32");
#endif

#endif
