/* The patterns of rows of bits. */
#include "population.h"

#include "basics.h"

#include <string.h>

static void set_bit(const struct population *population, uint8_t *row, size_t bit) {
    row[bit / 8] |= (uint8_t)(population->format.high_bit_first ? 0x80 >> bit % 8 : 1 << bit % 8);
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
    size_t bits = population->format.bits, least = larger(bits / 100, 8);
    size_t weight = least + random_below(&family, 4 * least);
    memset(row, 0, divide_up(bits, 8));
    for (size_t i = 0; i < weight; i++) {
        uint64_t shared = random_next(&family);
        uint64_t draw = random_below(random, 20) ? shared : random_next(random);
        size_t bit = smaller(draw >> 32, draw & UINT32_MAX) * (uint64_t)bits >> 32;
        set_bit(population, row, bit);
    }
}

static void draw_any_density(uint8_t *row, size_t bytes, struct random *random) {
    unsigned rarity = (unsigned)random_below(random, 6);
    memset(row, random_below(random, 2) ? 0xFF : 0, bytes);
    flip_bits(row, bytes, rarity, random);
}

/* Every row is a run of ones of half its length, so sorting by weight keeps their order. A query's
 * run starts at bit 0, and a row's ever nearer to it. A search that samples the tiles at a stride
 * of 4, 8, 16 and so on, from the middle one, sees only far ones. */
static void draw_periodic(const struct population *population, size_t number, uint8_t *row) {
    const size_t tile_rows = 256, period = 4;
    size_t bits = population->format.bits, rows = population->format.rows;
    size_t farthest = bits * 15 / 32, start = 0;
    if (!population->queries) {
        bool is_far = number / tile_rows % period == rows / 2 / tile_rows % period;
        start = is_far ? bits / 2 : farthest - number * farthest / rows;
    }
    memset(row, 0, divide_up(bits, 8));
    for (size_t bit = start, end = start + bits / 2; bit < end;) {
        bool whole_byte = bit % 8 == 0 && bit + 8 <= end;
        if (whole_byte)
            row[bit / 8] = 0xFF;
        else
            set_bit(population, row, bit);
        bit += whole_byte ? 8 : 1;
    }
}

static void draw_sorted(const struct population *population, size_t number, uint8_t *row,
                        struct random *random) {
    size_t bytes = least_row_bytes(&population->format);
    random_bytes(&(struct random){population->seed}, row, bytes);
    if (population->queries) {
        flip_bits(row, bytes, 3, random);
        return;
    }
    double progress = (double)number / (double)population->format.rows;
    random_bytes(random, row, (size_t)((1 - 0.875 * progress) * (double)bytes));
}

void draw_bits(const struct population *population, size_t number, uint8_t *row,
               struct random *random) {
    size_t bits = population->format.bits, bytes = divide_up(bits, 8);
    struct random shared = {population->seed};
    switch (population->pattern) {
    case PERIODIC_ROWS:
        draw_periodic(population, number, row);
        break;
    case CLUSTERED_ROWS:
    case DUPLICATE_ROWS:
        shared = join_family(population, 1000, random);
        random_bytes(&shared, row, bytes);
        if (population->pattern == CLUSTERED_ROWS)
            flip_bits(row, bytes, 3, random);
        break;
    case SORTED_ROWS:
        draw_sorted(population, number, row, random);
        break;
    case SPARSE_ROWS:
        draw_fingerprint(population, row, random);
        break;
    case VARIED_ROWS:
        draw_any_density(row, bytes, random);
        break;
    case IDENTICAL_ROWS:
        random_bytes(population->queries ? random : &shared, row, bytes);
        break;
    default:
        random_bytes(random, row, bytes);
    }
    unsigned unused = population->format.high_bit_first ? 0xFF >> bits % 8 : 0xFF << bits % 8;
    if (bits % 8)
        row[bits / 8] ^= (uint8_t)(random_next(random) & unused);
}
