/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef RANDOM_H
#define RANDOM_H

#include "splitmix.h"

#include <stddef.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    return splitmix64(&random->state);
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
