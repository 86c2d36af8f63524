/* A hash that tells damaged or wrong data from the right data. It does not resist an attacker. */
#ifndef DIGEST_H
#define DIGEST_H

#include "basics.h"
#include "splitmix.h"

#include <string.h>

/* `before` is the digest of earlier data, or any number to start from. */
static inline uint64_t digest_of(uint64_t before, const void *data, size_t bytes) {
    uint64_t digest = before + bytes;
    for (size_t at = 0; at < bytes; at += sizeof digest) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + at, smaller(bytes - at, sizeof word));
        word ^= digest;
        digest = splitmix64(&word);
    }
    return digest;
}

#endif
