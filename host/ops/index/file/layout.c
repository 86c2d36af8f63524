/* Runs of row numbers: lists of them in memory, and their encoding in the file. */
#include "layout.h"

#include <stdlib.h>

/* The capacity doubles whenever the count reaches a power of two, so no capacity is stored. */
void *grow_array(void *items, size_t count, size_t size, bitmill_error *error) {
    if (count & (count - 1))
        return items;
    size_t bytes = size_product(larger(2 * count, 1), size);
    void *moved = realloc(items, bytes);
    if (!moved)
        fail(error, BITMILL_OUT_OF_MEMORY, "no host memory for %zu bytes", bytes);
    return moved;
}

bool runs_append(struct runs *runs, struct run run, bitmill_error *error) {
    if (runs->count > 0 && end_of_run(runs->items[runs->count - 1]) == run.first) {
        runs->items[runs->count - 1].count += run.count;
        return true;
    }
    struct run *items = grow_array(runs->items, runs->count, sizeof run, error);
    if (!items)
        return false;
    items[runs->count++] = run;
    runs->items = items;
    return true;
}

static int compare_runs(const void *left, const void *right) {
    const struct run *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

void runs_sort(struct runs *runs) {
    size_t in_order = 1;
    while (in_order < runs->count && runs->items[in_order - 1].first < runs->items[in_order].first)
        in_order++;
    if (in_order < runs->count)
        qsort(runs->items, runs->count, sizeof *runs->items, compare_runs);
}

uint64_t runs_merge(struct runs *runs) {
    runs_sort(runs);
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct run run = runs->items[i];
        struct run *last = kept > 0 ? &runs->items[kept - 1] : NULL;
        if (last && run.first <= end_of_run(*last))
            last->count = larger(last->count, end_of_run(run) - last->first);
        else
            runs->items[kept++] = run;
    }
    runs->count = kept;
    uint64_t rows = 0;
    for (size_t i = 0; i < kept; i++)
        rows += runs->items[i].count;
    return rows;
}

/* LEB128: seven bits to a byte, lowest first. A byte's top bit says that another follows. */
enum {
    DIGIT_BITS = 7,
    MORE = 1 << DIGIT_BITS
};

static size_t encode_number(uint64_t number, uint8_t *bytes) {
    size_t used = 0;
    for (; number >= MORE; number >>= DIGIT_BITS)
        bytes[used++] = (uint8_t)(number | MORE);
    bytes[used++] = (uint8_t)number;
    return used;
}

size_t encode_run(struct run run, struct run before, uint8_t bytes[MOST_RUN_BYTES]) {
    size_t used = encode_number(run.first - end_of_run(before), bytes);
    return used + encode_number(run.count, bytes + used);
}

/* Refuses numbers of more than 63 bits, so that the sum of two cannot overflow. */
static bool decode_number(const uint8_t **at, const uint8_t *end, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; *at < end && shift + DIGIT_BITS < 64; shift += DIGIT_BITS) {
        uint8_t byte = *(*at)++;
        *number |= (uint64_t)(byte % MORE) << shift;
        if (byte < MORE)
            return true;
    }
    return false;
}

bool decode_run(const uint8_t **at, const uint8_t *end, uint64_t limit, struct run *run) {
    uint64_t gap = 0, count = 0;
    if (!decode_number(at, end, &gap) || !decode_number(at, end, &count))
        return false;
    if (count == 0 || gap + count > limit - end_of_run(*run))
        return false;
    *run = (struct run){.first = end_of_run(*run) + gap, .count = count};
    return true;
}
