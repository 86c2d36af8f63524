/* Reads the little-endian integers in the headers of binary formats. */
#ifndef LITTLE_ENDIAN_H
#define LITTLE_ENDIAN_H

#include "basics.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline size_t little_u32(const unsigned char *bytes) {
    return bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
}

static inline uint64_t little_u64(const unsigned char *bytes) {
    return little_u32(bytes) | (uint64_t)little_u32(bytes + 4) << 32;
}

#endif
