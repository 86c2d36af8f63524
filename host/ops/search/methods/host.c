/* Small searches, on the host: where a few launches would take longer than all of the work.
 *
 * It works as the matrix method does, for a few queries at a time. It scores every row, notes the
 * maximum of each span of rows, finds a pivot that about k scores reach, and sorts those rows.
 * Vectors are scored in fp32, with the same bits as on a device.
 *
 * The rows come from a copy that the first such search makes of each segment. The copy is
 * transposed in blocks of eight rows, so that one vector instruction takes the same element of all
 * eight. */
#include "method.h"

#include "os_threads.h"
#include "parallel.h"
#include "search/rerank.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The score of a row that can be no hit, and a value between that and every real score. */
#define NO_HIT (-FLT_MAX)
#define BELOW_ALL_HITS (-0x1p127F)

enum {
    BLOCK_ROWS = 8,
    SPAN_BLOCKS = SPAN_ROWS / BLOCK_ROWS,
    LONGEST_DISTANCE = BITMILL_MAX_SEARCH_BITS
};

/* One element of each row of a block. For bits, an element is a word of 32. */
typedef float floats __attribute__((vector_size(BLOCK_ROWS * sizeof(float)), may_alias));

/* ---- The host's copy of a segment ---- */

/* Vectors are padded to half steps, which wastes little on those of few dimensions. */
static size_t elements_of(const struct row_format *format) {
    return holds_vectors(format) ? round_up(format->length, LANES / 2)
                                 : divide_up(format->length, 32);
}

/* Writes a row as elements of 4 bytes, padded to whole steps, and returns its weight. That is its
 * number of set bits or, for a vector, 1 if it has a direction and 0 if not. */
static float unpack_row(const struct host_vectors *rows, size_t row, void *elements) {
    const struct row_format *format = &rows->format;
    if (holds_vectors(format))
        return write_unit_vector(rows, row, elements);
    uint32_t *words = elements, weight = 0;
    size_t count = elements_of(format), bytes = row_bytes_of(format);
    words[count - 1] = 0;
    memcpy(words, rows->at + row * rows->pitch, bytes);
    ((uint8_t *)elements)[bytes - 1] &= (uint8_t)last_byte_mask(format);
    for (size_t i = 0; i < count; i++)
        weight += (uint32_t)__builtin_popcount(words[i]);
    return (float)weight;
}

/* A segment of a shard, as the host scans it. */
struct part {
    const struct segment *segment;
    size_t base_row, first_span, spans;
    const floats *weights; /* by block */
    const floats *blocks;  /* [block][element] */
};

static void *make_copy(struct job *job, const struct row_format *format,
                       const struct segment *segment) {
    size_t count = segment->block.count, elements = elements_of(format);
    size_t blocks = divide_up(count, SPAN_ROWS) * SPAN_BLOCKS;
    size_t bytes = round_up(blocks * (1 + elements) * sizeof(floats), BUFFER_ALIGNMENT);
    void *fetched = NULL;
    struct host_vectors rows =
        vectors_on_host(job, format, segment, (struct selection){.count = count}, &fetched);
    uint32_t *unpacked = allocate(&job->error, round_up(elements, LANES), sizeof *unpacked);
    float *copy = job_ok(job) ? aligned_alloc(BUFFER_ALIGNMENT, bytes) : NULL;
    if (copy) {
        memset(copy, 0, bytes);
        for (size_t row = 0; row < count; row++) {
            copy[row] = unpack_row(&rows, row, unpacked);
            float *lane =
                copy + (blocks + row / BLOCK_ROWS * elements) * BLOCK_ROWS + row % BLOCK_ROWS;
            for (size_t i = 0; i < elements; i++)
                memcpy(lane + i * BLOCK_ROWS, unpacked + i, sizeof *lane);
        }
    } else if (job_ok(job)) {
        fail(&job->error, BITMILL_OUT_OF_MEMORY, "no host memory for %zu bytes", bytes);
    }
    free(unpacked);
    free(fetched);
    return copy;
}

/* If two threads make a copy at once, both use the first that is finished. */
static const floats *copy_of(struct job *job, const struct row_format *format,
                             const struct segment *segment) {
    void *copy = extras_of(segment)->host_copy;
    void *made = copy ? NULL : make_copy(job, format, segment);
    if (made && atomic_compare_exchange_strong(&extras_of(segment)->host_copy, &copy, made))
        return made;
    aligned_free(made);
    return copy;
}

/* ---- Scores of one span of rows, as floats for which higher is better ---- */

/* The sums of docs/operations.md for a block: term i goes to sum i mod 8. `multiplies` is a
 * constant. */
ALWAYS_INLINE void sum_block(floats *total, const floats *block, const float *query,
                             size_t elements, bool multiplies) {
#define TERM(i) (multiplies ? query[i] * block[i] : (query[i] - block[i]) * (query[i] - block[i]))
    if (elements == LANES / 2) {
        *total = (TERM(0) + TERM(2)) + (TERM(1) + TERM(3));
        return;
    }
    floats sums[LANES];
    size_t at = LANES;
    for (size_t lane = 0; lane < LANES; lane++)
        sums[lane] = TERM(lane);
    for (; at + LANES <= elements; at += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += TERM(at + lane);
    for (size_t lane = 0; at < elements && lane < LANES / 2; lane++)
        sums[lane] += TERM(at + lane);
    *total = ADD_LANES(sums);
}

/* Counts the bits that each row of `count` blocks has in common with the query. */
typedef void bit_counter(floats *common, const floats *blocks, size_t count, const uint32_t *query,
                         size_t words);

static void count_portably(floats *common, const floats *blocks, size_t count,
                           const uint32_t *query, size_t words) {
    typedef uint32_t lanes __attribute__((vector_size(sizeof(floats)), may_alias));
    for (size_t block = 0; block < count; block++) {
        lanes sums = {0};
        for (size_t i = 0; i < words; i++) {
            lanes bits = (lanes)blocks[block * words + i] & query[i];
            bits -= bits >> 1 & 0x55555555;
            bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
            sums += ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
        }
        common[block] = __builtin_convertvector(sums, floats);
    }
}

#ifdef __x86_64__
/* Looks each nibble's count up in a table. A byte can hold the counts of 31 words. */
__attribute__((target("avx2"))) static void count_with_avx2(floats *common, const floats *blocks,
                                                            size_t count, const uint32_t *query,
                                                            size_t words) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(15);
    for (size_t first = 0; first < count; first += SPAN_BLOCKS) {
        const __m256i *rows = (const __m256i *)blocks + first * words;
        for (size_t i = 0; i < words;) {
            __m256i bytes[SPAN_BLOCKS] = {0};
            bool is_first = i == 0;
            for (size_t end = smaller(i + 31, words); i < end; i++) {
                __m256i own = _mm256_set1_epi32((int)query[i]);
                __m256i low = own & nibble, high = _mm256_srli_epi32(own, 4) & nibble;
                for (size_t block = 0; block < SPAN_BLOCKS; block++) {
                    __m256i bits = rows[block * words + i];
                    __m256i counts = _mm256_add_epi8(
                        _mm256_shuffle_epi8(table, bits & low),
                        _mm256_shuffle_epi8(table, _mm256_srli_epi32(bits, 4) & high));
                    bytes[block] = _mm256_add_epi8(bytes[block], counts);
                }
            }
            for (size_t block = 0; block < SPAN_BLOCKS; block++) {
                __m256i pairs = _mm256_maddubs_epi16(bytes[block], _mm256_set1_epi8(1));
                floats sums = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                if (!is_first)
                    sums += common[first + block];
                common[first + block] = sums;
            }
        }
    }
}

/* A vector takes two words of each row at once. */
__attribute__((target("avx512f,avx512vl,avx512vpopcntdq"))) static void
count_with_avx512(floats *common, const floats *blocks, size_t count, const uint32_t *query,
                  size_t words) {
    const __m512i spread = _mm512_setr_epi32(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
    for (size_t first = 0; first < count; first += SPAN_BLOCKS) {
        const floats *rows = blocks + first * words;
        __m512i sums[SPAN_BLOCKS] = {0};
        for (size_t i = 0; i < words; i += 2) {
            __mmask16 exists = i + 1 < words ? 0xFFFF : 0xFF;
            __m512i own = _mm512_permutexvar_epi32(
                spread, _mm512_castsi128_si512(_mm_loadl_epi64((const __m128i *)(query + i))));
            for (size_t block = 0; block < SPAN_BLOCKS; block++)
                sums[block] += _mm512_popcnt_epi32(
                    _mm512_maskz_loadu_epi32(exists, rows + block * words + i) & own);
        }
        for (size_t block = 0; block < SPAN_BLOCKS; block++)
            common[first + block] = _mm256_cvtepi32_ps(_mm512_castsi512_si256(sums[block]) +
                                                       _mm512_extracti64x4_epi64(sums[block], 1));
    }
}
#endif

/* The portable form serves if the user allows no vendor code. */
static bit_counter *choose_counter(const struct device *device) {
#ifdef __x86_64__
    unsigned features = device->portable ? 0 : host_cpu_features();
    if (features & CPU_AVX512_POPCOUNT)
        return count_with_avx512;
    if (features & CPU_AVX2)
        return count_with_avx2;
#endif
    (void)device;
    return count_portably;
}

/* What all queries of a batch share. */
struct scan {
    const struct request *request;
    const struct shard *shard;
    struct part *parts; /* one for each segment */
    size_t spans, elements;
    bit_counter *count_common;
};

struct query {
    struct exclusions excluded;
    const bitmill_filter *filter; /* or NULL */
    float weight;
    void *elements;
    floats *scores; /* of all spans of the shard; see NO_HIT */
    float *maxima;  /* by span */
};

/* The denominator of a Tversky score's rank. See cl/search/metrics/tversky.cl. */
ALWAYS_INLINE double mass_of(const struct scoring *scoring, float query_weight, float row_weight) {
    double mass = (double)scoring->parameters.s[0] * query_weight +
                  (double)scoring->parameters.s[1] * row_weight;
    return mass > 1 ? mass : 1;
}

/* Turns common bits into the metric's floats. A ratio is rounded from fp64, so its order is kept.
 */
ALWAYS_INLINE void score_bits(const struct scoring *scoring, float query_weight,
                              const float *restrict weights, float *restrict scores) {
    if (scoring->kernel == HAMMING_KERNEL)
        for (size_t i = 0; i < SPAN_ROWS; i++)
            scores[i] = (LONGEST_DISTANCE - query_weight) - weights[i] + 2 * scores[i];
    else if (scoring->has_sure_bounds)
        for (size_t i = 0; i < SPAN_ROWS; i++)
            scores[i] = (float)(scores[i] / mass_of(scoring, query_weight, weights[i]));
    else /* with alpha = beta = 0, any two rows that are not empty score 1 */
        for (size_t i = 0; i < SPAN_ROWS; i++)
            scores[i] = weights[i] * query_weight > 0 ? 1 : 0;
}

ALWAYS_INLINE void score_vectors(bitmill_metric metric, const struct query *query, size_t elements,
                                 const floats *blocks, const float *restrict weights,
                                 float *restrict scores) {
    floats *sums = (floats *)scores;
    for (size_t block = 0; block < SPAN_BLOCKS; block++) {
        if (metric == BITMILL_DOT)
            sum_block(&sums[block], blocks + block * elements, query->elements, elements, true);
        else
            sum_block(&sums[block], blocks + block * elements, query->elements, elements, false);
        if (metric == BITMILL_L2)
            sums[block] = -sums[block];
    }
    float query_weight = query->weight;
    for (size_t i = 0; metric == BITMILL_COSINE && i < SPAN_ROWS; i++)
        scores[i] = __builtin_fmaxf(1 - 0.5F * scores[i], -1) * (weights[i] * query_weight);
}

/* A bit for each of a span's first `count` rows. The count may lie outside the span. */
ALWAYS_INLINE uint32_t first_rows(ptrdiff_t count) {
    return count <= 0 ? 0 : count < SPAN_ROWS ? (1U << count) - 1 : UINT32_MAX;
}

/* A bit for each row of a span that may be a hit. */
ALWAYS_INLINE uint32_t eligible_rows(const struct part *part, size_t span,
                                     const struct query *query) {
    struct exclusions excluded = query->excluded;
    const struct mask *mask = part->segment->mask;
    size_t first = span * SPAN_ROWS, left = part->segment->block.count - first;
    uint32_t rows = mask ? mask->words[span] : UINT32_MAX;
    if (query->filter)
        rows &= filter_word(query->filter, &part->segment->block, first);
    rows &= first_rows((ptrdiff_t)left);
    ptrdiff_t start = (ptrdiff_t)(part->base_row + first);
    return rows & (first_rows(excluded.first - start) | ~first_rows(excluded.end - start));
}

/* Scores a part's spans from `first` up to `end`. */
WITH_WIDE_VECTORS static void score_spans(const struct scan *scan, const struct query *query,
                                          const struct part *part, size_t first, size_t end) {
    const struct scoring scoring = scan->request->scoring;
    const bitmill_metric metric = scan->request->args.metric;
    const size_t elements = scan->elements;
    floats *all = query->scores + part->first_span * SPAN_BLOCKS;
    if (scoring.kernel != VECTOR_KERNEL)
        scan->count_common(all + first * SPAN_BLOCKS, part->blocks + first * SPAN_BLOCKS * elements,
                           (end - first) * SPAN_BLOCKS, query->elements, elements);
    for (size_t span = first; span < end; span++) {
        float *scores = (float *)(all + span * SPAN_BLOCKS);
        const float *weights = (const float *)(part->weights + span * SPAN_BLOCKS);
        if (scoring.kernel == VECTOR_KERNEL)
            score_vectors(metric, query, elements, part->blocks + span * SPAN_BLOCKS * elements,
                          weights, scores);
        else
            score_bits(&scoring, query->weight, weights, scores);
        for (uint32_t rows = ~eligible_rows(part, span, query); rows; rows &= rows - 1)
            scores[__builtin_ctz(rows)] = NO_HIT;
        float greatest = NO_HIT;
        for (size_t i = 0; i < SPAN_ROWS; i++)
            greatest = __builtin_fmaxf(greatest, scores[i]);
        query->maxima[part->first_span + span] = greatest;
    }
}

/* ---- Selection ---- */

/* A value that `keep` or a few more of the values reach, or BELOW_ALL_HITS. It is found by
 * bisection. Values that differ by less than `resolution` are equal. */
WITH_WIDE_VECTORS static float find_pivot(const float *values, size_t count, size_t keep,
                                          float resolution) {
    enum {
        MOST_HALVINGS = 16
    };
    float low = -BELOW_ALL_HITS, high = BELOW_ALL_HITS, pivot = BELOW_ALL_HITS;
    for (size_t i = 0; i < count; i++)
        high = __builtin_fmaxf(high, values[i]);
    if (keep == 1)
        return high;
    for (size_t i = 0; i < count; i++)
        low = __builtin_fminf(low, values[i] > NO_HIT ? values[i] : high);
    for (size_t turn = 0; turn < MOST_HALVINGS && high > low + resolution; turn++) {
        float middle = 0.5F * low + 0.5F * high;
        uint32_t reaching = 0;
        for (size_t i = 0; i < count; i++)
            reaching += values[i] >= middle;
        if (reaching < keep)
            high = middle;
        else
            low = pivot = middle;
        if (reaching >= keep && reaching <= keep + keep / 8 + 1)
            break;
    }
    return pivot;
}

/* A float that every hit reaches. */
static float least_score(const struct scan *scan, const struct query *query) {
    const struct scoring *scoring = &scan->request->scoring;
    struct rank cutoff = scoring->cutoff;
    float least = BELOW_ALL_HITS;
    if (scoring->has_cutoff)
        least = scoring->kernel == VECTOR_KERNEL
                    ? float_of_key(cutoff.numerator)
                    : (float)((double)cutoff.numerator / cutoff.denominator);
    size_t k = scan->request->k;
    float resolution = scoring->kernel == HAMMING_KERNEL ? 1 : 0, pivot = BELOW_ALL_HITS;
    if (k == 1 || (k > 0 && scan->spans >= 3 * k))
        pivot = find_pivot(query->maxima, scan->spans, k, resolution);
    else if (k > 0 && k < scan->shard->rows)
        pivot = find_pivot((const float *)query->scores, scan->spans * SPAN_ROWS, k, resolution);
    return least > pivot ? least : pivot;
}

#define EIGHT_BITS(n)                                                                              \
    1U << (n), 2U << (n), 4U << (n), 8U << (n), 16U << (n), 32U << (n), 64U << (n), 128U << (n)

/* A bit for each score of a span. */
ALWAYS_INLINE uint32_t rows_reaching(const float *scores, float least) {
    static const uint32_t bits[SPAN_ROWS] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16),
                                             EIGHT_BITS(24)};
    uint32_t rows = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < SPAN_ROWS; i++)
        rows |= bits[i] & -(uint32_t)(scores[i] >= least);
    return rows;
}

/* Lists the rows that reach `least`, by rising place. A key is the inverted key of a row's score,
 * and then the score's place. Returns how many there are. */
WITH_WIDE_VECTORS static size_t list_rows(const struct scan *scan, const struct query *query,
                                          float least, uint64_t *keys) {
    const float *scores = (const float *)query->scores;
    size_t count = 0;
    for (size_t span = 0; span < scan->spans; span++) {
        if (query->maxima[span] < least)
            continue;
        for (uint32_t rows = rows_reaching(scores + span * SPAN_ROWS, least); rows;
             rows &= rows - 1) {
            size_t place = span * SPAN_ROWS + (size_t)__builtin_ctz(rows);
            keys[count++] = (uint64_t)~key_of_float(scores[place]) << 32 | place;
        }
    }
    return count;
}

/* Sorts keys that are in order of their low halves already. Returns them, in `keys` or in `spare`.
 */
static const uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, size_t count) {
    enum {
        FEW_KEYS = 48,
        DIGITS = 256
    };
    for (size_t i = 1; count <= FEW_KEYS && i < count; i++) {
        uint64_t key = keys[i];
        size_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
    uint64_t differing = 0;
    for (size_t i = 0; count > FEW_KEYS && i < count; i++)
        differing |= keys[i] ^ keys[0];
    /* A radix sort, of only the bytes in which the scores differ. */
    for (unsigned shift = 32; shift < 64 && differing >> shift; shift += 8) {
        shift += (unsigned)__builtin_ctzll(differing >> shift);
        uint32_t starts[DIGITS] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(keys[i] >> shift) % DIGITS]++;
        for (uint32_t digit = 0, total = 0; digit < DIGITS; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (size_t i = 0; i < count; i++)
            spare[starts[(keys[i] >> shift) % DIGITS]++] = keys[i];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

/* Writes the hit for the score at `place`. Returns whether it meets the cutoff. */
static bool make_hit(const struct scan *scan, const struct query *query, uint32_t place,
                     any_hit *hit) {
    const struct scoring *scoring = &scan->request->scoring;
    const struct part *part = scan->parts;
    while (place >= (part->first_span + part->spans) * SPAN_ROWS)
        part++;
    size_t ordinal = place - part->first_span * SPAN_ROWS;
    uint64_t row = scan->shard->first_number + part->base_row + ordinal;
    float score = ((const float *)query->scores)[place];
    uint64_t numerator = 0, denominator = 1; /* of its rank */
    if (scoring->kernel == VECTOR_KERNEL) {
        numerator = key_of_float(score);
        /* Negating a key negates its float, and no key gives a negative zero. */
        uint32_t key =
            (uint32_t)(scan->request->args.metric == BITMILL_L2 ? 0 - numerator : numerator);
        hit->of_vectors = (bitmill_float_hit){row, float_of_key(key)};
    } else if (scoring->kernel == HAMMING_KERNEL) {
        numerator = (uint64_t)score;
        hit->of_bits = (bitmill_hit){row, {LONGEST_DISTANCE - (uint32_t)numerator, 1}};
    } else {
        const cl_uint *factors = scoring->parameters.s; /* alpha, beta and their unit */
        double mass = mass_of(scoring, query->weight, ((const float *)part->weights)[ordinal]);
        uint32_t common = (uint32_t)(score * mass + 0.5);
        uint32_t unshared = common && scoring->has_sure_bounds
                                ? (uint32_t)mass - (factors[0] + factors[1]) * common
                                : 0;
        unshared = common ? unshared : (uint32_t)mass;
        hit->of_bits = (bitmill_hit){row, {factors[2] * common, unshared + factors[2] * common}};
        numerator = common;
        denominator = (uint64_t)mass;
    }
    uint64_t own = numerator * scoring->cutoff.denominator,
             wanted = scoring->cutoff.numerator * denominator;
    return own > wanted || (own == wanted && scoring->cutoff.row >= 0);
}

/* Writes the best `most` hits among sorted keys, or only counts them if `hits` is NULL. Fractions
 * that round to the same float can still differ, so each is inserted by its exact score. */
static size_t make_hits(const struct scan *scan, const struct query *query, const uint64_t *keys,
                        size_t key_count, any_hit *hits, size_t most) {
    const struct request *request = scan->request;
    bool are_fractions = hits && request->scoring.kernel == TVERSKY_KERNEL;
    size_t count = 0;
    for (size_t i = 0; i < key_count; i++) {
        bool may_be_better = are_fractions && i > 0 && keys[i] >> 32 == keys[i - 1] >> 32;
        any_hit hit;
        if (count == most && !may_be_better)
            break;
        if (!make_hit(scan, query, (uint32_t)keys[i], &hit))
            continue;
        size_t at = count;
        for (; may_be_better && at > 0 && request->metric->compare(&hit, &hits[at - 1]) > 0; at--)
            if (at < most)
                hits[at] = hits[at - 1];
        if (hits && at < most)
            hits[at] = hit;
        count += count < most;
    }
    return count;
}

/* ---- Groups of queries, and threads ---- */

/* The arguments of search_some_groups. */
struct task {
    struct scan scan;
    struct host_plan plan;
    struct batch *batch;
    struct members members;
    struct host_vectors queries;
    any_hit *table; /* of k hits for each member, if there is a k */

    os_mutex lock; /* for the batch's arena and for the next field */
    bitmill_error *error;
};

/* Queries that are scored together, so that each block of rows is read from memory once for all. */
struct group {
    struct task *task;
    size_t first, count; /* among the task's members */
    struct query queries[MOST_HOST_GROUP];
};

/* Not cleared, since that would take as long as using it. NULL on failure. */
static void *task_memory(struct task *task, size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) {
        os_mutex_lock(&task->lock);
        fail(task->error, BITMILL_OUT_OF_MEMORY, "no host memory for %zu bytes", bytes);
        os_mutex_unlock(&task->lock);
    }
    return memory;
}

/* Without a k, hits that do not fit the arena are only counted, as on a device. */
static any_hit *room_for_hits(struct task *task, size_t count) {
    struct batch *batch = task->batch;
    any_hit *hits = NULL;
    os_mutex_lock(&task->lock);
    if (count > 0 && (batch->is_counted || count <= batch->arena_room)) {
        batch->arena_room -= smaller(count, batch->arena_room);
        hits = arena_allocate(&batch->arena, count, task->error);
    }
    os_mutex_unlock(&task->lock);
    return hits;
}

static void score_some_spans(void *user, size_t first, size_t end) {
    const struct group *group = user;
    const struct scan *scan = &group->task->scan;
    const struct part *part = scan->parts;
    size_t cached_spans = divide_up(16 * KIB, (scan->elements + 2) * SPAN_BLOCKS * sizeof(floats));
    for (size_t span = first, last; span < end; span = last) {
        while (span >= part->first_span + part->spans)
            part++;
        last = smaller(smaller(end, span + cached_spans), part->first_span + part->spans);
        for (size_t i = 0; i < group->count; i++)
            score_spans(scan, &group->queries[i], part, span - part->first_span,
                        last - part->first_span);
    }
}

static void select_for_some_queries(void *user, size_t first, size_t end) {
    const struct group *group = user;
    struct task *task = group->task;
    const struct scan *scan = &task->scan;
    const struct request *request = scan->request;
    size_t k = smaller(request->k, scan->shard->rows);
    uint64_t *keys =
        task_memory(task, 2 * scan->spans * SPAN_ROWS * sizeof *keys); /* mostly untouched */
    for (size_t i = first; keys && i < end; i++) {
        const struct query *query = &group->queries[i];
        size_t at = group->first + i,
               count = list_rows(scan, query, least_score(scan, query), keys);
        any_hit *hits = k                     ? task->table + at * k
                        : request->keeps_hits ? room_for_hits(task, count)
                                              : NULL;
        const uint64_t *sorted = hits ? sort_keys(keys, keys + count, count) : keys;
        *list_in_shard(request, task->batch, task->members.numbers[at], scan->shard) =
            (struct hit_list){hits, make_hits(scan, query, sorted, count, hits, k ? k : SIZE_MAX)};
    }
    free(keys);
}

static void search_some_groups(void *user, size_t first, size_t end) {
    struct task *task = user;
    const struct scan *scan = &task->scan;
    size_t most = smaller(task->plan.group, end - first), blocks = scan->spans * SPAN_BLOCKS;
    size_t element_vectors = divide_up(scan->elements, BLOCK_ROWS);
    size_t vectors =
        blocks + element_vectors + divide_up(scan->spans, BLOCK_ROWS); /* for each query */
    char *memory = task_memory(task, (most * vectors + 1) * sizeof(floats));
    struct group group = {task, first};
    for (size_t i = 0; memory && i < most; i++) {
        floats *own = (floats *)(memory + -(uintptr_t)memory % sizeof(floats)) + i * vectors;
        memset(own + blocks, 0, element_vectors * sizeof(floats));
        group.queries[i] = (struct query){.scores = own,
                                          .elements = own + blocks,
                                          .maxima = (float *)(own + blocks + element_vectors)};
    }
    for (; memory && group.first < end; group.first += group.count) {
        group.count = smaller(most, end - group.first);
        for (size_t i = 0; i < group.count; i++) {
            size_t member = task->members.numbers[group.first + i];
            group.queries[i].excluded =
                exclusions_for(scan->request, task->batch, member, scan->shard);
            group.queries[i].filter = filter_of(scan->request, query_number(task->batch, member));
            group.queries[i].weight = unpack_row(&task->queries, member, group.queries[i].elements);
        }
        parallel_for(scan->spans, task->plan.span_grain, score_some_spans, &group);
        parallel_for(group.count, task->plan.selection_grain, select_for_some_queries, &group);
    }
    free(memory);
}

static struct scan open_scan(struct job *job, const struct request *request,
                             const struct shard *shard) {
    const struct row_format *format = &request->facts->format;
    struct scan scan = {request, shard, .elements = elements_of(format),
                        .count_common = choose_counter(job->device)};
    scan.parts = allocate(&job->error, shard->segment_count, sizeof *scan.parts);
    for (size_t i = 0, base_row = 0; i < shard->segment_count && job_ok(job); i++) {
        const struct segment *segment = &shard->segments[i];
        struct part part = {segment, base_row, scan.spans,
                            divide_up(segment->block.count, SPAN_ROWS),
                            copy_of(job, format, segment)};
        part.blocks = part.weights ? part.weights + part.spans * SPAN_BLOCKS : NULL;
        scan.parts[i] = part;
        scan.spans += part.spans;
        base_row += segment->block.count;
    }
    return scan;
}

static void search_shard(struct job *job, const struct request *request,
                         const struct method *method, struct batch *batch,
                         const struct shard *shard, struct members members) {
    (void)method;
    struct task task = {.scan = open_scan(job, request, shard),
                        .batch = batch,
                        .members = members,
                        .queries = queries_on_host(job, &batch->queries),
                        .plan = plan_for_host(request, job->device, members.count),
                        .lock = OS_MUTEX_INIT,
                        .error = &job->error};
    if (request->k)
        task.table = arena_allocate(&batch->arena, members.count * smaller(request->k, shard->rows),
                                    &job->error);
    double start = job->call.report ? wall_seconds() : 0;
    if (job_ok(job))
        parallel_for(members.count, task.plan.query_grain, search_some_groups, &task);
    if (job->call.report)
        job->report.device_seconds += wall_seconds() - start;
    free(task.scan.parts);
    job_progress(job, 1, 1);
}

const struct method host_method = {.description = "score every pair on the host",
                                   .search_shard = search_shard,
                                   .strategy = ON_HOST};
