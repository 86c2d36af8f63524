/* Each round flips signs at random and takes the Hadamard transform of a block: the first in even
 * rounds, and the last in odd ones. Where the two differ, it then mixes the vector's halves, since
 * the blocks may hardly overlap. The factors hold both the flips and what keeps the length. */
#include "rotation.h"

#include <stdlib.h>

enum {
    ROUNDS = 4
};

/* SplitMix64, of Steele, Lea and Flood. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

static size_t block_start(const struct rotation *rotation, size_t round) {
    return round % 2 ? rotation->length - rotation->block : 0;
}

bool rotation_open(struct rotation *rotation, size_t dimensions, uint64_t seed,
                   bitmill_error *error) {
    size_t length = rotated_length(dimensions), block = 1;
    while (2 * block <= length)
        block *= 2;
    float *factors = allocate(error, ROUNDS * length, sizeof *factors);
    *rotation = (struct rotation){.length = length, .block = block, .factors = factors};
    for (size_t round = 0; factors && round < ROUNDS; round++) {
        for (size_t i = 0; i < length; i++) {
            bool is_in_block = i - block_start(rotation, round) < block;
            size_t terms = (is_in_block ? block : 1) * (block < length ? 2 : 1);
            float size = (float)(1 / __builtin_sqrt((double)terms));
            factors[round * length + i] = next_random(&seed) >> 63 ? -size : size;
        }
    }
    return factors != NULL;
}

void rotation_close(struct rotation *rotation) {
    free(rotation->factors);
}

/* Four neighbouring floats, on which the compiler uses its vector instructions. */
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Replaces `count` quads with their sums, and those `count` further on with their differences. */
static void butterflies(quad *quads, size_t count) {
    for (size_t i = 0; i < count; i++) {
        quad low = quads[i], high = quads[i + count];
        quads[i] = low + high;
        quads[i + count] = low - high;
    }
}

static quad hadamard_within(quad x) {
    quad pairs =
        (quad){x[0], x[0], x[2], x[2]} + (quad){x[1], x[1], x[3], x[3]} * (quad){1, -1, 1, -1};
    return (quad){pairs[0], pairs[1], pairs[0], pairs[1]} +
           (quad){pairs[2], pairs[3], pairs[2], pairs[3]} * (quad){1, 1, -1, -1};
}

/* The first four steps are taken in registers, sixteen floats at a time. */
static void hadamard(quad *quads, size_t count) {
    for (quad *at = quads; at < quads + count; at += 4) {
        quad a = hadamard_within(at[0]), b = hadamard_within(at[1]);
        quad c = hadamard_within(at[2]), d = hadamard_within(at[3]);
        at[0] = (a + b) + (c + d);
        at[1] = (a - b) + (c - d);
        at[2] = (a + b) - (c + d);
        at[3] = (a - b) - (c - d);
    }
    for (size_t gap = 4; gap < count; gap *= 2)
        for (size_t first = 0; first < count; first += 2 * gap)
            butterflies(quads + first, gap);
}

void rotate(const struct rotation *rotation, float *vector) {
    quad *quads = (quad *)vector;
    size_t count = rotation->length / 4;
    for (size_t round = 0; round < ROUNDS; round++) {
        const quad *factors = (const quad *)rotation->factors + round * count;
        for (size_t i = 0; i < count; i++)
            quads[i] *= factors[i];
        hadamard(quads + block_start(rotation, round) / 4, rotation->block / 4);
        if (rotation->block < rotation->length)
            butterflies(quads, count / 2);
    }
}
