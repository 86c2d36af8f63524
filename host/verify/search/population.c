#include "population.h"

#include "basics.h"
#include "parallel.h"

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

struct random join_family(const struct population *population, size_t size, struct random *random) {
    size_t family = random_below(random, population->format.rows / size + 1);
    return (struct random){random_next(&(struct random){population->seed + family})};
}

struct generation {
    const struct population *population;
    uint8_t *rows;
    size_t count;
};

/* Each row has a random stream of its own, so the threads' shares do not matter. */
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
