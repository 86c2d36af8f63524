#include "row_copies.h"

#include "index/vectors.h"
#include "parallel.h"

#include <stdlib.h>
#include <string.h>

/* Its callers are built WITH_WIDE_VECTORS, which also allows x86's instruction for counting bits.
 */
static inline __attribute__((always_inline)) uint32_t
count_common(const uint64_t *a, const uint64_t *b, size_t words) {
    uint64_t even = 0, odd = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < words; i += 2) {
        even += (uint64_t)__builtin_popcountll(a[i] & b[i]);
        odd += (uint64_t)__builtin_popcountll(a[i + 1] & b[i + 1]);
    }
    return (uint32_t)(even + odd);
}

size_t copy_bytes(const struct space *space) {
    return space->metric->for_vectors ? round_up(space->info.dimensions, LANES) * sizeof(float)
                                      : round_up(space->info.row_bytes, 2 * sizeof(uint64_t));
}

void row_copies_allocate(struct row_copies *copies, const struct space *space, size_t capacity) {
    bitmill_error *error = &space->job->error;
    *copies = (struct row_copies){.space = space,
                                  .pitch = copy_bytes(space),
                                  .contents = allocate(error, capacity, copy_bytes(space)),
                                  .weights = allocate(error, capacity, sizeof(uint32_t))};
}

void row_copies_free(struct row_copies *copies) {
    free(copies->contents);
    free(copies->weights);
}

static void *copy_of(const struct row_copies *copies, size_t place) {
    return copies->contents + place * copies->pitch;
}

struct loading {
    struct row_copies *copies;
    const char *stored; /* the rows as the index gives them, side by side */
};

WITH_WIDE_VECTORS static void load_bits(void *user, size_t first, size_t end) {
    const struct loading *loading = user;
    struct row_copies *copies = loading->copies;
    size_t row_bytes = copies->space->info.row_bytes;
    for (size_t place = first; place < end; place++) {
        uint64_t *words = copy_of(copies, place);
        if (loading->stored != copies->contents)
            memcpy(words, loading->stored + place * row_bytes, row_bytes);
        copies->weights[place] = count_common(words, words, copies->pitch / sizeof *words);
    }
}

static void load_vectors(void *user, size_t first, size_t end) {
    const struct loading *loading = user;
    struct row_copies *copies = loading->copies;
    const struct host_vectors stored = {.format = *copies->space->format,
                                        .at = loading->stored,
                                        .count = end,
                                        .pitch = copies->space->info.row_bytes};
    for (size_t place = first; place < end; place++)
        copies->weights[place] = write_unit_vector(&stored, place, copy_of(copies, place));
}

void row_copies_load(struct row_copies *copies, const row_number *rows, size_t count) {
    const struct space *space = copies->space;
    /* Bits that need no padding are read straight into their copies. */
    bool is_in_place = !space->metric->for_vectors && space->info.row_bytes == copies->pitch;
    char *stored =
        is_in_place ? copies->contents : allocate(&space->job->error, count, space->info.row_bytes);
    read_space_rows(space, rows, count, stored);
    if (job_ok(space->job))
        parallel_for(count, divide_up(2 * MIB, copies->pitch),
                     space->metric->for_vectors ? load_vectors : load_bits,
                     &(struct loading){copies, stored});
    if (!is_in_place)
        free(stored);
}

/* As cl/search/metrics/tversky.cl, for a symmetric metric. Tanimoto and Dice are special cases. */
static bitmill_score tversky_score(const struct scoring *scoring, uint32_t weight_a,
                                   uint32_t weight_b, uint32_t common) {
    uint32_t alpha = scoring->parameters.s[0], unit = scoring->parameters.s[2];
    uint32_t unshared = weight_a + weight_b - 2 * common;
    if (alpha == 0)
        common = weight_a > 0 && weight_b > 0;
    return (bitmill_score){unit * common, (uint32_t)larger(alpha * unshared + unit * common, 1)};
}

WITH_WIDE_VECTORS static bool find_closer_bits(const struct row_copies *copies,
                                               struct pair_scan *scan, any_hit *hit) {
    const struct space *space = copies->space;
    const uint64_t *own = copy_of(copies, scan->place);
    uint32_t weight = copies->weights[scan->place];
    bool is_hamming = space->metric->id == BITMILL_HAMMING;
    for (size_t next = scan->next; next < scan->end; next++) {
        uint32_t other = scan->others[next], other_weight = copies->weights[other];
        uint32_t common = count_common(own, copy_of(copies, other), copies->pitch / sizeof *own);
        bitmill_score score = is_hamming
                                  ? (bitmill_score){weight + other_weight - 2 * common, 1}
                                  : tversky_score(&space->scoring, weight, other_weight, common);
        double closeness =
            is_hamming ? -(double)score.numerator : (double)score.numerator / score.denominator;
        if (closeness > scan->closeness) {
            hit->of_bits.score = score;
            scan->closeness = closeness;
            scan->next = next + 1;
            return true;
        }
    }
    scan->next = scan->end;
    return false;
}

static bool find_closer_vector(const struct row_copies *copies, struct pair_scan *scan,
                               any_hit *hit) {
    const float *own = copy_of(copies, scan->place);
    while (scan->next < scan->end) {
        uint32_t other = scan->others[scan->next++];
        any_hit found = {.of_vectors.score = 0};
        if (copies->weights[scan->place] && copies->weights[other])
            found.of_vectors.score =
                score_of_scaled(copies->space->metric->id, own, copy_of(copies, other),
                                copies->pitch / sizeof *own);
        double closeness = closeness_of(copies->space, &found);
        if (closeness > scan->closeness) {
            *hit = found;
            scan->closeness = closeness;
            return true;
        }
    }
    return false;
}

bool find_closer_copy(const struct row_copies *copies, struct pair_scan *scan, any_hit *hit) {
    if (copies->space->metric->for_vectors)
        return find_closer_vector(copies, scan, hit);
    return find_closer_bits(copies, scan, hit);
}
