/* Sampling and comparing, for the references. */
#include "reference.h"

#include "basics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

size_t count_within_budget(const struct comparison *comparison, double steps) {
    return comparison->budget > 0 ? (size_t)(comparison->budget / (steps + 1)) + 8 : SIZE_MAX;
}

size_t next_sample(struct comparison *comparison, size_t index, size_t count, size_t wanted) {
    size_t edge = wanted / 8 + 1;
    if (count <= wanted || index + 1 < edge || index + edge >= count)
        return index + 1;
    comparison->sampled = true;
    return smaller(index + 1 + random_below(&comparison->random, 2 * (count / wanted)),
                   count - edge);
}

void *reference_memory(struct comparison *comparison, size_t count, size_t size) {
    void *memory = calloc(larger(count, 1), size);
    comparison->out_of_memory |= !memory;
    return memory;
}

#define RECORD(format)                                                                             \
    do {                                                                                           \
        comparison->failed = true;                                                                 \
        comparison->index = index;                                                                 \
        snprintf(comparison->expected, sizeof comparison->expected, format, expected);             \
        snprintf(comparison->actual, sizeof comparison->actual, format, actual);                   \
    } while (0)

void expect_bits(struct comparison *comparison, size_t index, uint64_t expected, uint64_t actual) {
    if (expected != actual && !comparison->failed)
        RECORD("0x%" PRIX64);
}

void expect_integer(struct comparison *comparison, size_t index, int64_t expected, int64_t actual) {
    if (expected != actual && !comparison->failed)
        RECORD("%" PRId64);
}

void expect_near(struct comparison *comparison, size_t index, double expected, double tolerance,
                 float actual) {
    bool right = isnan(expected)          ? isnan(actual)
                 : isinf((float)expected) ? actual == (float)expected
                                          : fabs(actual - expected) <= tolerance;
    if (!right && !comparison->failed)
        RECORD("%.9g");
}

uint64_t unsigned_at(const void *array, size_t index, size_t bytes) {
    return bytes == 8   ? ((const uint64_t *)array)[index]
           : bytes == 4 ? ((const uint32_t *)array)[index]
           : bytes == 2 ? ((const uint16_t *)array)[index]
                        : ((const uint8_t *)array)[index];
}
