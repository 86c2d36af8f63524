/* Seeded random bytes and floats for test data. */
#include "random.h"

#include <string.h>

struct random random_for(uint64_t seed, const char *name) {
    struct random random = {seed};
    for (; *name; name++)
        random.state = random_next(&random) + (unsigned char)*name;
    return random;
}

void random_bytes(struct random *random, void *bytes, size_t count) {
    struct random own = *random; /* a copy that the stores cannot alias */
    unsigned char *next = bytes;
    for (; count >= sizeof(uint64_t); count -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        uint64_t word = random_next(&own);
        memcpy(next, &word, sizeof word);
    }
    while (count-- > 0)
        *next++ = (unsigned char)random_next(&own);
    *random = own;
}

float random_float(struct random *random) {
    return (float)(random_next(random) >> 40) * 0x1p-23F - 1;
}
