/* A CRC is the remainder of a division of polynomials over GF(2). Here, as in the instructions,
 * a word's highest bit is the coefficient of x^0, so multiplying by x is a shift to the right. */
#include "crc32c.h"

#include "os_process.h"
#include "os_threads.h"

#include <stdbool.h>
#include <string.h>

#define POLYNOMIAL 0x82F63B78U /* Castagnoli's, without its x^32 */
#define X_TO_THE(power) (0x80000000U >> (power))

static uint32_t times_x(uint32_t value) {
    return value >> 1 ^ (value & 1 ? POLYNOMIAL : 0);
}

static uint32_t multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (unsigned power = 0; power < 32; power++) {
        product ^= a & X_TO_THE(power) ? b : 0;
        b = times_x(b);
    }
    return product;
}

/* piece * x^(8 * bytes_after), by repeated squaring. */
uint32_t crc32c_shift(uint32_t piece, uint64_t bytes_after) {
    for (uint32_t square = X_TO_THE(8); bytes_after; bytes_after >>= 1) {
        if (bytes_after & 1)
            piece = multiply(piece, square);
        square = multiply(square, square);
    }
    return piece;
}

/* Slicing-by-8: remainders[n][byte] is the remainder of that byte followed by n zero bytes. */
static uint32_t remainders[8][256];

static void fill_remainders(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (unsigned zeros = 0; zeros < 8; zeros++) {
            for (unsigned bit = 0; bit < 8; bit++)
                remainder = times_x(remainder);
            remainders[zeros][byte] = remainder;
        }
    }
}

uint32_t crc32c_portable(uint32_t before, const void *data, size_t bytes) {
    static os_once_flag once = OS_ONCE_INIT;
    os_once(&once, fill_remainders);
    const uint8_t *at = data;
    uint32_t state = ~before;
    for (; bytes >= 8; bytes -= 8, at += 8) {
        uint64_t carried = state;
        state = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            state ^= remainders[7 - i][at[i] ^ (uint8_t)(carried >> 8 * i)];
    }
    for (; bytes > 0; bytes--, at++)
        state = state >> 8 ^ remainders[0][*at ^ (uint8_t)state];
    return ~state;
}

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WITH_INSTRUCTION __attribute__((target("sse4.2,crc32")))

static bool has_instruction(void) {
    return __builtin_cpu_supports("sse4.2");
}

WITH_INSTRUCTION static inline uint64_t take_word(uint64_t state, uint64_t word) {
    return _mm_crc32_u64(state, word);
}

#elif defined(__AARCH64EL__)
#define WITH_INSTRUCTION

static bool has_instruction(void) {
    return os_has_arm_crc();
}

/* gcc and clang spell the intrinsic's target differently, but share the assembler's directive. */
static inline uint64_t take_word(uint64_t state, uint64_t word) {
    __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
    return state;
}
#endif

#ifdef WITH_INSTRUCTION
/* The instruction has a latency of three cycles and a throughput of one per cycle. So three
 * independent checksums run interleaved, each over a third of the data. */
WITH_INSTRUCTION static uint32_t crc32c_in_lanes(uint32_t before, const char *data, size_t bytes) {
    enum {
        LANES = 3
    };
    size_t lane_bytes = bytes / LANES / sizeof(uint64_t) * sizeof(uint64_t);
    uint64_t states[LANES] = {~before, UINT32_MAX, UINT32_MAX};
    for (size_t at = 0; at < lane_bytes; at += sizeof(uint64_t)) {
#pragma GCC unroll 3
        for (size_t lane = 0; lane < LANES; lane++) {
            uint64_t word = 0;
            memcpy(&word, data + lane * lane_bytes + at, sizeof word);
            states[lane] = take_word(states[lane], word);
        }
    }
    uint32_t whole = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        whole = crc32c_shift(whole, lane_bytes) ^ ~(uint32_t)states[lane];
    return crc32c_portable(whole, data + LANES * lane_bytes, bytes - LANES * lane_bytes);
}
#endif

uint32_t crc32c(uint32_t before, const void *data, size_t bytes) {
#ifdef WITH_INSTRUCTION
    const size_t worth_joining_lanes = 4096;
    if (bytes >= worth_joining_lanes && has_instruction())
        return crc32c_in_lanes(before, data, bytes);
#endif
    return crc32c_portable(before, data, bytes);
}
