#include "bit_rows.h"

#include "basics.h"

#include <string.h>

const char *const row_pattern_names[] = {"random", "clustered", "sorted",    "duplicates",
                                         "sparse", "varied",    "identical", NULL};

/* The stream from which all members of a family draw what they share, for a family chosen at
 * random among those of about `size` rows. */
static struct random join_family(const struct population *population, size_t size,
                                 struct random *random) {
    size_t family = random_below(random, population->rows / size + 1);
    return (struct random){random_next(&(struct random){population->seed + family})};
}

/* Flips each bit with a probability of 2^-`rarity`. */
static void flip_bits(uint8_t *row, size_t bytes, unsigned rarity, struct random *random) {
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t flips = UINT64_MAX;
        for (unsigned i = 0; i < rarity; i++)
            flips &= random_next(random);
        for (size_t i = at; i < smaller(at + sizeof flips, bytes); i++, flips >>= 8)
            row[i] ^= (uint8_t)flips;
    }
}

/* A family sets 1% to 5% of the bits, the low ones more often. A member moves one in twenty. */
static void draw_fingerprint(const struct population *population, uint8_t *row,
                             struct random *random) {
    struct random family = join_family(population, 10, random);
    size_t bits = population->bits, least = larger(bits / 100, 8);
    size_t weight = least + random_below(&family, 4 * least);
    memset(row, 0, divide_up(bits, 8));
    for (size_t i = 0; i < weight; i++) {
        uint64_t shared = random_next(&family);
        uint64_t draw = random_below(random, 20) ? shared : random_next(random);
        size_t bit = smaller(draw >> 32, draw & UINT32_MAX) * (uint64_t)bits >> 32;
        row[bit / 8] |= (uint8_t)(population->high_bit_first ? 0x80 >> bit % 8 : 1 << bit % 8);
    }
}

static void draw_any_density(uint8_t *row, size_t bytes, struct random *random) {
    unsigned rarity = (unsigned)random_below(random, 6);
    memset(row, random_below(random, 2) ? 0xFF : 0, bytes);
    flip_bits(row, bytes, rarity, random);
}

/* `progress` is how far down the database the row lies, from 0 to 1. */
static void draw_row(const struct population *population, bool query, double progress, uint8_t *row,
                     struct random *random) {
    size_t bytes = divide_up(population->bits, 8);
    struct random shared = {population->seed};
    switch (population->pattern) {
    case RANDOM_ROWS:
        random_bytes(random, row, bytes);
        break;
    case CLUSTERED_ROWS:
    case DUPLICATE_ROWS:
        shared = join_family(population, 1000, random);
        random_bytes(&shared, row, bytes);
        if (population->pattern == CLUSTERED_ROWS)
            flip_bits(row, bytes, 3, random);
        break;
    case SORTED_ROWS:
        random_bytes(&shared, row, bytes);
        if (query)
            flip_bits(row, bytes, 3, random);
        else
            random_bytes(random, row, (size_t)((1 - 0.875 * progress) * (double)bytes));
        break;
    case SPARSE_ROWS:
        draw_fingerprint(population, row, random);
        break;
    case VARIED_ROWS:
        draw_any_density(row, bytes, random);
        break;
    case IDENTICAL_ROWS:
        random_bytes(query ? random : &shared, row, bytes);
        break;
    }
}

void generate_rows(const struct population *population, bool queries, uint8_t *rows, size_t count,
                   size_t pitch, struct random *random) {
    size_t bits = population->bits;
    uint8_t unused = (uint8_t)(population->high_bit_first ? 0xFF >> bits % 8 : 0xFF << bits % 8);
    for (size_t i = 0; i < count; i++) {
        uint8_t *row = rows + i * pitch;
        draw_row(population, queries, (double)i / (double)count, row, random);
        if (bits % 8)
            row[bits / 8] ^= (uint8_t)(random_next(random) & unused);
    }
}
