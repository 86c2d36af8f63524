/* Generates rows and queries in each of the patterns of population.h. */
#include "population.h"

#include "basics.h"
#include "parallel.h"

#include <float.h>
#include <math.h>
#include <string.h>

const char *const row_pattern_names[PATTERN_END + 1] = {
    [RANDOM_ROWS] = "random",
    [CLUSTERED_ROWS] = "clustered",
    [SORTED_ROWS] = "sorted",
    [DUPLICATE_ROWS] = "duplicates",
    [SPARSE_ROWS] = "sparse",
    [VARIED_ROWS] = "varied",
    [IDENTICAL_ROWS] = "identical",
    [PERIODIC_ROWS] = "periodic",
    [NEARLY_EQUAL_ROWS] = "nearly-equal",
    [LAST_BIT_ROWS] = "last-bit",
    [WHOLE_ROWS] = "whole",
    [HUGE_ROW] = "huge-row",
    [HUGE_DIMENSION] = "huge-dimension",
    [ZERO_ROWS] = "zeros",
    [UNLIKE_QUERIES] = "unlike-queries",
    [DRIFTING_ROWS] = "drifting",
    [TINY_ROWS] = "tiny",
    [VAST_ROWS] = "vast",
    [ALIGNED_ROWS] = "aligned-rows",
    [ALIGNED_QUERIES] = "aligned-queries",
    [TAIL_QUERIES] = "tail-queries",
    [SHIFTING_ROWS] = "shifting",
};

const char *const element_names[] = {"bit", "float32", "float16", "int8", "uint8", NULL};

bool pattern_suits(enum row_pattern pattern, bitmill_element element) {
    return element == BITMILL_ELEMENT_BIT ? pattern <= PERIODIC_ROWS : pattern != PERIODIC_ROWS;
}

size_t element_size(bitmill_element element) {
    if (element == BITMILL_ELEMENT_FLOAT32)
        return 4;
    return element == BITMILL_ELEMENT_FLOAT16 ? 2 : 1;
}

size_t least_row_bytes(const bitmill_index_args *format) {
    if (format->element == BITMILL_ELEMENT_BIT)
        return divide_up(format->bits, 8);
    return format->dimensions * element_size(format->element);
}

/* Picks a random family (a cluster of about `size` rows), and returns the random stream that its
 * members share. */
static struct random join_family(const struct population *population, size_t size,
                                 struct random *random) {
    size_t family = random_below(random, population->format.rows / size + 1);
    return (struct random){random_next(&(struct random){population->seed + family})};
}

/* The patterns of rows of bits. */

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

/* A family sets 1% to 5% of the bits, favouring low bits. Each member moves one bit in twenty. */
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

/* Every row is a run of ones over half its length, so sorting by weight keeps the order. A query's
 * run starts at bit 0, and later rows' runs start ever nearer to bit 0. A search that samples tiles
 * at a stride of 4, 8, 16 and so on, from the middle tile, sees only far rows. */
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

static void draw_sorted_bits(const struct population *population, size_t number, uint8_t *row,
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

/* Draws row `number`. The unused bits of a last byte are random. */
static void draw_bits(const struct population *population, size_t number, uint8_t *row,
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
        draw_sorted_bits(population, number, row, random);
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

/* The patterns of vectors. Each is drawn in fp32, and then rounded to the element. */

struct drawing {
    const struct population *population;
    size_t number, dimensions;
    struct random *own;   /* this vector's stream */
    struct random shared; /* the same for all rows and queries */
    float *values;
};

/* Close to a standard normal value, and far cheaper: the sum of eight random bytes, with a fraction
 * that fills the gaps between the sums. */
static float bell_value(struct random *random) {
    const float mean = 8 * 127.5F + 0.5F, deviation = 209.02F; /* sqrt(8 (256^2 - 1) / 12) */
    uint64_t word = random_next(random);
    uint64_t pairs = (word & 0x00FF00FF00FF00FFU) + (word >> 8 & 0x00FF00FF00FF00FFU);
    int32_t sum = (int32_t)(pairs * 0x0001000100010001U >> 48);
    int32_t fraction = (int32_t)(word & 0xFFFFF);
    return ((float)(sum << 20 | fraction) * 0x1p-20F - mean) * (1 / deviation);
}

static void add_noise(const struct drawing *drawing, float deviation, struct random *random) {
    for (size_t i = 0; i < drawing->dimensions; i++)
        drawing->values[i] += deviation * bell_value(random);
}

static float random_sign(struct random *random) {
    return random_next(random) & 1 ? 1 : -1;
}

/* As with embeddings, all vectors point in a similar direction, and neighbours stand out. */
static void draw_clustered(struct drawing *drawing) {
    struct random family = join_family(drawing->population, 100, drawing->own);
    add_noise(drawing, 1.5F, &drawing->shared);
    add_noise(drawing, 0.6F, &family);
    add_noise(drawing, 0.8F, drawing->own);
}

static void draw_sorted(struct drawing *drawing) {
    const struct population *population = drawing->population;
    float nearness = 1;
    if (!population->queries)
        nearness = 0.875F * (float)drawing->number / (float)population->format.rows;
    add_noise(drawing, nearness, &drawing->shared);
    add_noise(drawing, 1.125F - nearness, drawing->own);
}

static void draw_sparse(const struct drawing *drawing) {
    for (size_t i = 0; i <= drawing->dimensions / 32; i++)
        drawing->values[random_below(drawing->own, drawing->dimensions)] = bell_value(drawing->own);
}

static void draw_last_bits(struct drawing *drawing) {
    add_noise(drawing, 1, drawing->population->queries ? drawing->own : &drawing->shared);
    for (size_t i = 0; i < drawing->dimensions; i++)
        drawing->values[i] *= 1 + (float)random_below(drawing->own, 3) * FLT_EPSILON;
}

/* A row's elements are subnormal, or their squares are, or they lie around 2^-64, where cosine
 * starts to scale. Half of the queries are of an ordinary size. */
static void draw_tiny(const struct drawing *drawing) {
    static const float sizes[] = {0x1p-147F, 0x1p-130F, 0x1p-75F, 0x1p-70F, 0x1p-66F, 0x1p-62F};
    const struct population *population = drawing->population;
    float size = sizes[random_below(drawing->own, COUNT_OF(sizes))];
    if (population->format.element == BITMILL_ELEMENT_FLOAT16)
        size = 0x1p-17F;
    add_noise(drawing, population->queries && drawing->number % 2 ? 1 : size, drawing->own);
}

/* Some vectors have the largest magnitude in every element. */
static void draw_vast(const struct drawing *drawing) {
    float largest = drawing->population->format.metric == BITMILL_COSINE ? FLT_MAX : 0x1p55F;
    bool is_largest = random_below(drawing->own, 8) == 0;
    float size = ldexpf(largest, -(int)random_below(drawing->own, 70));
    for (size_t i = 0; i < drawing->dimensions; i++)
        drawing->values[i] =
            is_largest ? largest * random_sign(drawing->own) : size * random_float(drawing->own);
}

/* The Thue-Morse sequence, whose mean stays near 0 even in a sample at a fixed stride. With such
 * signs the rows' centre is 0, and subtracting it does not disturb them. */
static float balanced_sign(size_t number) {
    return __builtin_parityll(number) ? -1 : 1;
}

/* The worst case of the Cauchy-Schwarz inequality, for any scale of rounding to bytes. With s a
 * fixed vector of signs, one side is (0, s), which bytes hold exactly. The other is (1, a s), where
 * a is 0.4 of the step that the 1 sets. So its code is (127, 0, 0, ...), the product of the codes
 * is 0, and all of the score is rounding error that points along s. The vectors' scores lie within
 * a thousandth of each other, or of their opposites. */
static void draw_aligned(struct drawing *drawing, bool is_rounded_away) {
    const float step = 1.0F / 127;
    float size = is_rounded_away ? 0.4F * step : 1 / sqrtf((float)drawing->dimensions);
    size *= balanced_sign(drawing->number) * (1 - 0x1p-11F * random_float(drawing->own));
    drawing->values[0] = is_rounded_away ? balanced_sign(drawing->number / 2) : 0;
    for (size_t i = 1; i < drawing->dimensions; i++)
        drawing->values[i] = size * random_sign(&drawing->shared);
}

/* The worst case for the bound on tails. The longest head holds all the dimensions in which the
 * rows vary except the last, and the few rows that use that dimension vary least in it. All tails
 * are therefore parallel, and a query's score equals the product of the tails' norms. */
static void draw_tail_queries(const struct drawing *drawing) {
    size_t half = drawing->dimensions / 2, last = half > 4 ? half - 4 : 0;
    if (drawing->population->queries || drawing->number % 128 < 2)
        drawing->values[last] =
            5 * balanced_sign(drawing->number) * (1 + 0.01F * random_float(drawing->own));
    for (size_t i = 0; !drawing->population->queries && drawing->number % 128 >= 2 && i < last; i++)
        drawing->values[i] = bell_value(drawing->own);
}

static void draw_shifting(const struct drawing *drawing, bool is_later) {
    size_t dimensions = drawing->dimensions;
    for (size_t i = 0; i < dimensions; i++)
        drawing->values[is_later ? dimensions - 1 - i : i] =
            bell_value(drawing->own) * 8 / (float)(i + 8);
}

static void draw_values(struct drawing *drawing) {
    const struct population *population = drawing->population;
    struct random *own = drawing->own, *shared = &drawing->shared;
    bool is_query = population->queries;
    size_t number = drawing->number, rows = population->format.rows;
    switch (population->pattern) {
    case CLUSTERED_ROWS:
        draw_clustered(drawing);
        break;
    case SORTED_ROWS:
        draw_sorted(drawing);
        break;
    case DUPLICATE_ROWS:
        *shared = join_family(population, 1000, own);
        add_noise(drawing, 1, shared);
        break;
    case SPARSE_ROWS:
        draw_sparse(drawing);
        break;
    case VARIED_ROWS:
        add_noise(drawing, powf(10, 4 * random_float(own)) / sqrtf((float)drawing->dimensions),
                  own);
        break;
    case IDENTICAL_ROWS:
        add_noise(drawing, 1, is_query ? own : shared);
        break;
    case NEARLY_EQUAL_ROWS:
        add_noise(drawing, 1, shared);
        add_noise(drawing, 1e-4F, own);
        break;
    case LAST_BIT_ROWS:
        draw_last_bits(drawing);
        break;
    case WHOLE_ROWS:
        for (size_t i = 0; i < drawing->dimensions; i++)
            drawing->values[i] = (float)random_below(own, 5) - 2;
        break;
    case HUGE_ROW:
        add_noise(drawing, !is_query && number == random_below(shared, rows) ? 1e6F : 1, own);
        break;
    case HUGE_DIMENSION:
        add_noise(drawing, 1, own);
        drawing->values[random_below(shared, drawing->dimensions)] *= 1e4F;
        break;
    case ZERO_ROWS:
        add_noise(drawing, number % 4 == 1 ? 0 : 1, own);
        break;
    case UNLIKE_QUERIES:
        add_noise(drawing, is_query ? -300 : 3, shared);
        add_noise(drawing, is_query ? 30 : 1, own);
        break;
    case DRIFTING_ROWS:
        add_noise(drawing, (is_query ? number % 2 : number >= rows / 2) ? 100 : 0, shared);
        add_noise(drawing, 1, own);
        break;
    case TAIL_QUERIES:
        draw_tail_queries(drawing);
        break;
    case SHIFTING_ROWS:
        draw_shifting(drawing, is_query ? number % 2 : number >= rows / 2);
        break;
    case TINY_ROWS:
        draw_tiny(drawing);
        break;
    case VAST_ROWS:
        draw_vast(drawing);
        break;
    case ALIGNED_ROWS:
    case ALIGNED_QUERIES:
        draw_aligned(drawing, is_query == (population->pattern == ALIGNED_QUERIES));
        break;
    default:
        add_noise(drawing, 1, own);
    }
}

/* Rounds towards zero, and so never to infinity. */
static uint16_t half_bits(float value) {
    const float largest = 65504, least_normal = 0x1p-14F;
    float magnitude = fabsf(value) < largest ? fabsf(value) : largest;
    uint32_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    /* fp32 has 13 more bits of fraction, and a bias of 127 where binary16 has 15. */
    uint32_t half = magnitude < least_normal ? (uint32_t)(magnitude * 0x1p24F)
                                             : (bits >> 13) - ((127 - 15) << 10);
    return (uint16_t)(half | (value < 0 ? 0x8000 : 0));
}

/* Four standard deviations fill a byte. */
static int signed_byte(float value) {
    float scaled = 32 * value;
    if (scaled < INT8_MIN)
        return INT8_MIN;
    return scaled < INT8_MAX ? (int)scaled : INT8_MAX;
}

static void draw_vector(const struct population *population, size_t number, uint8_t *row,
                        struct random *random) {
    size_t dimensions = population->format.dimensions;
    bitmill_element element = population->format.element;
    float values[BITMILL_MAX_DIMENSIONS];
    memset(values, 0, dimensions * sizeof *values);
    draw_values(
        &(struct drawing){population, number, dimensions, random, {population->seed}, values});

    if (element == BITMILL_ELEMENT_FLOAT32) {
        memcpy(row, values, dimensions * sizeof *values);
        return;
    }
    for (size_t i = 0; i < dimensions; i++) {
        if (element == BITMILL_ELEMENT_FLOAT16)
            memcpy(row + 2 * i, &(uint16_t){half_bits(values[i])}, sizeof(uint16_t));
        else
            row[i] =
                (uint8_t)(signed_byte(values[i]) + (element == BITMILL_ELEMENT_UINT8 ? 128 : 0));
    }
}

struct generation {
    const struct population *population;
    uint8_t *rows;
    size_t count;
};

/* Each row has its own random stream, so the result does not depend on the division among
 * threads. */
static void generate_range(void *user, size_t first, size_t end) {
    const struct generation *generation = user;
    const struct population *population = generation->population;
    size_t bytes = least_row_bytes(&population->format), pitch = population->format.row_bytes;
    uint64_t side = random_for(population->seed, population->queries ? "queries" : "rows").state;
    for (size_t number = first; number < end; number++) {
        uint8_t *row = generation->rows + number * pitch;
        struct random random = {random_next(&(struct random){side + number})};
        if (population->format.element == BITMILL_ELEMENT_BIT)
            draw_bits(population, number, row, &random);
        else
            draw_vector(population, number, row, &random);
        if (number + 1 < generation->count)
            memset(row + bytes, 0xFF, pitch - bytes);
    }
}

void generate_rows(const struct population *population, uint8_t *rows, size_t count) {
    struct generation generation = {.population = population, .count = count};
    generation.rows = rows;
    parallel_for(count, divide_up(2 * MIB, population->format.row_bytes), generate_range,
                 &generation);
}
