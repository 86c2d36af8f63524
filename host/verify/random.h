/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    uint64_t z = random->state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

static inline size_t random_below(struct random *random, size_t limit) {
    return random_next(random) % limit;
}

/* A stream that depends only on the seed and the name, so that a case replays on its own. */
struct random random_for(uint64_t seed, const char *name);

void random_bytes(struct random *random, void *bytes, size_t count);

/* Uniform in [-1, 1). */
float random_float(struct random *random);

#endif
