#include "vectors.h"

#include "parallel.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* ---- Conversion and norms ---- */

static float from_half(uint16_t half) {
    enum {
        SMALLEST_NORMAL = 0x0400,
        INFINITE = 0x7C00
    };
    uint32_t magnitude = half & 0x7FFFU;
    /* The fraction moves up by 13 bits, and the exponent's bias from 15 to 127. */
    uint32_t bias = magnitude >= INFINITE ? 255 - 31 : 127 - 15;
    uint32_t bits = (magnitude << 13) + (bias << 23);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    value = magnitude < SMALLEST_NORMAL ? (float)(int32_t)magnitude * 0x1p-24F : value;
    return half & 0x8000 ? -value : value;
}

size_t load_strip(const struct host_vectors *vectors, size_t row, size_t first, float *to) {
    bitmill_element element = vectors->format.element;
    const char *from = vectors->at + row * vectors->pitch + first * element_bytes(element);
    size_t count = smaller(vectors->format.length - first, STRIP);
    if (element == BITMILL_ELEMENT_FLOAT32) {
        memcpy(to, from, count * sizeof *to);
    } else if (element == BITMILL_ELEMENT_FLOAT16) {
        uint16_t halves[STRIP];
        memcpy(halves, from, count * sizeof *halves);
        for (size_t i = 0; i < count; i++)
            to[i] = from_half(halves[i]);
    } else if (element == BITMILL_ELEMENT_INT8) {
        for (size_t i = 0; i < count; i++)
            to[i] = ((const int8_t *)from)[i];
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i];
    }
    while (count % LANES != 0)
        to[count++] = 0;
    return count;
}

size_t load_scaled_strip(const struct host_vectors *vectors, size_t row, struct scale scale,
                         size_t first, float *to) {
    size_t count = load_strip(vectors, row, first, to);
    if (vectors->format.metric == BITMILL_COSINE)
        for (size_t i = 0; i < count; i++)
            to[i] = to[i] * scale.power * scale.factor;
    return count;
}

/* A float in the caller's memory, which need not be aligned. */
typedef float loose_float __attribute__((aligned(1), may_alias));

/* `count` is a multiple of LANES. */
WITH_WIDE_VECTORS static void add_squares_in_fp64(double sums[LANES], const loose_float *values,
                                                  size_t count) {
    double own[LANES];
    memcpy(own, sums, sizeof own);
    for (const loose_float *step = values; step < values + count; step += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            own[lane] += (double)step[lane] * step[lane];
    memcpy(sums, own, sizeof own);
}

double vector_norm(const struct host_vectors *vectors, size_t row) {
    double sums[LANES] = {0};
    float strip[STRIP];
    size_t first = 0;
    if (vectors->format.element == BITMILL_ELEMENT_FLOAT32) { /* whole steps need no conversion */
        first = vectors->format.length / LANES * LANES;
        add_squares_in_fp64(sums, (const loose_float *)(vectors->at + row * vectors->pitch), first);
    }
    for (; first < vectors->format.length; first += STRIP)
        add_squares_in_fp64(sums, strip, load_strip(vectors, row, first, strip));
    return __builtin_sqrt(ADD_LANES(sums));
}

struct scale scale_of(const struct host_vectors *vectors, size_t row) {
    if (vectors->format.metric != BITMILL_COSINE)
        return (struct scale){.power = 1, .factor = 1};
    double norm = vector_norm(vectors, row);
    /* The inverse of a norm can lie beyond what fp32 holds. */
    double power = 1;
    if (norm < 0x1p-64)
        power = 0x1p64;
    else if (norm > 0x1p64)
        power = 0x1p-64;
    return (struct scale){.power = (float)power,
                          .factor = norm == 0 ? 0 : (float)(1 / (norm * power))};
}

size_t vector_grain(const struct row_format *format) {
    return larger(128 * KIB / larger(format->length, 16), 1);
}

size_t vectors_between_polls(const struct row_format *format) {
    return 256 * vector_grain(format);
}

/* ---- Scores ---- */

static void add_products(float sums[LANES], const float *query, const float *row, size_t count) {
    for (size_t step = 0; step < count; step += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += query[step + lane] * row[step + lane];
}

static void add_squares(float sums[LANES], const float *query, const float *row, size_t count) {
    for (size_t step = 0; step < count; step += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            float difference = query[step + lane] - row[step + lane];
            sums[lane] += difference * difference;
        }
    }
}

static float score_of_sums(bitmill_metric metric, const float sums[LANES]) {
    float sum = ADD_LANES(sums);
    return metric == BITMILL_COSINE ? (sum < 4 ? 1 - 0.5F * sum : -1) : sum;
}

float score_of_scaled(bitmill_metric metric, const float *query, const float *row, size_t count) {
    float sums[LANES] = {0};
    (metric == BITMILL_DOT ? add_products : add_squares)(sums, query, row, count);
    return score_of_sums(metric, sums);
}

uint32_t score_key(const struct host_vectors *queries, size_t query, struct scale query_scale,
                   const struct host_vectors *rows, size_t row) {
    bitmill_metric metric = rows->format.metric;
    struct scale row_scale = scale_of(rows, row);
    if (query_scale.factor == 0 || row_scale.factor == 0)
        return key_of_float(0);
    float sums[LANES] = {0}, query_strip[STRIP], row_strip[STRIP];
    for (size_t first = 0; first < rows->format.length; first += STRIP) {
        size_t count = load_scaled_strip(queries, query, query_scale, first, query_strip);
        load_scaled_strip(rows, row, row_scale, first, row_strip);
        if (metric == BITMILL_DOT)
            add_products(sums, query_strip, row_strip, count);
        else
            add_squares(sums, query_strip, row_strip, count);
    }
    float score = score_of_sums(metric, sums);
    return key_of_float(metric == BITMILL_L2 ? -score : score);
}

/* ---- Validation and statistics ---- */

/* With elements up to this size, a squared distance over 16,384 dimensions is at most a quarter of
 * the largest float. */
#define LARGEST_ELEMENT 0x1p55F

/* Differences between elements of at least this size are multiples of 2^-63, so their squares are
 * never subnormal. */
#define TINY_ELEMENT 0x1p-40F

struct inspection {
    const struct host_vectors *vectors;
    struct scale *scales;
    atomic_size_t first_bad_row;
    atomic_bool has_tiny;
};

float largest_allowed(const struct row_format *format) {
    return format->metric == BITMILL_COSINE ? FLT_MAX : LARGEST_ELEMENT;
}

WITH_WIDE_VECTORS static bool are_within(const loose_float *values, size_t count, float largest) {
    int is_bad = 0;
    for (size_t i = 0; i < count; i++)
        is_bad |= !(__builtin_fabsf(values[i]) <= largest);
    return !is_bad;
}

/* The column of a row's first bad value, or the number of dimensions. */
static size_t first_bad_column(const struct host_vectors *vectors, size_t row, float *value) {
    float strip[STRIP], largest = largest_allowed(&vectors->format);
    for (size_t first = 0; first < vectors->format.length; first += STRIP) {
        size_t count = load_strip(vectors, row, first, strip);
        bool is_bad = !are_within(strip, count, largest);
        for (size_t i = 0; is_bad && i < count; i++) {
            *value = strip[i];
            if (!(__builtin_fabsf(*value) <= largest))
                return first + i;
        }
    }
    return vectors->format.length;
}

static void check_range(void *user, size_t first, size_t end) {
    struct inspection *inspection = user;
    const struct host_vectors *vectors = inspection->vectors;
    size_t length = vectors->format.length;
    /* The usual case, fp32 rows side by side with nothing wrong, takes one loop. */
    if (vectors->format.element == BITMILL_ELEMENT_FLOAT32 &&
        vectors->pitch == length * sizeof(float) &&
        are_within((const loose_float *)vectors->at + first * length, (end - first) * length,
                   largest_allowed(&vectors->format)))
        return;
    size_t row = first;
    float value = 0;
    while (row < end && first_bad_column(vectors, row, &value) == length)
        row++;
    size_t known = atomic_load(&inspection->first_bad_row);
    while (row < smaller(known, end) &&
           !atomic_compare_exchange_weak(&inspection->first_bad_row, &known, row))
        continue;
}

bool check_vectors(const struct host_vectors *vectors, const char *name, size_t first_row,
                   bitmill_error *error) {
    struct inspection inspection = {.vectors = vectors, .first_bad_row = SIZE_MAX};
    if (element_bytes(vectors->format.element) > 1)
        parallel_for(vectors->count, vector_grain(&vectors->format), check_range, &inspection);
    size_t row = inspection.first_bad_row;
    if (row == SIZE_MAX)
        return true;
    float value = 0;
    size_t column = first_bad_column(vectors, row, &value);
    if (!isfinite(value))
        return REJECT(error, "%s has %s in row %zu, column %zu; every value must be finite", name,
                      isnan(value) ? "a NaN" : "an infinity", first_row + row, column);
    return REJECT(error, "%s has %g in row %zu, column %zu; %s scores could overflow above %g",
                  name, value, first_row + row, column,
                  vectors->format.metric == BITMILL_L2 ? "l2" : "dot", LARGEST_ELEMENT);
}

bool validate_vectors(struct job *job, struct host_vectors vectors, const char *name) {
    size_t step = vectors_between_polls(&vectors.format);
    for (size_t first = 0; first < vectors.count && job_poll(job); first += step) {
        struct host_vectors part =
            some_vectors(vectors, first, smaller(step, vectors.count - first));
        check_vectors(&part, name, first, &job->error);
    }
    return job_ok(job);
}

static void scale_range(void *user, size_t first, size_t end) {
    struct inspection *inspection = user;
    for (size_t row = first; row < end; row++)
        inspection->scales[row] = scale_of(inspection->vectors, row);
}

bool write_unit_vector(const struct host_vectors *vectors, size_t row, float *to) {
    struct scale scale = scale_of(vectors, row);
    for (size_t first = 0; first < vectors->format.length; first += STRIP)
        load_scaled_strip(vectors, row, scale, first, to + first);
    return scale.factor != 0;
}

void find_scales(const struct host_vectors *vectors, struct scale *scales) {
    struct inspection inspection = {.vectors = vectors, .scales = scales};
    parallel_for(vectors->count, vector_grain(&vectors->format), scale_range, &inspection);
}

static bool is_tiny(const struct host_vectors *vectors, size_t row) {
    struct scale scale = scale_of(vectors, row);
    float strip[STRIP];
    int found = 0;
    for (size_t first = 0; first < vectors->format.length; first += STRIP) {
        size_t count = load_strip(vectors, row, first, strip);
        for (size_t i = 0; i < count; i++) {
            float size = __builtin_fabsf(strip[i]);
            found |= (size > 0) &
                     ((size < FLT_MIN) | (size * scale.power * scale.factor < TINY_ELEMENT));
        }
    }
    return found;
}

static void look_for_tiny(void *user, size_t first, size_t end) {
    struct inspection *inspection = user;
    for (size_t row = first; row < end && !inspection->has_tiny; row++)
        if (is_tiny(inspection->vectors, row))
            inspection->has_tiny = true;
}

bool has_tiny_elements(const struct host_vectors *vectors) {
    struct inspection inspection = {.vectors = vectors};
    parallel_for(vectors->count, vector_grain(&vectors->format), look_for_tiny, &inspection);
    return inspection.has_tiny;
}

enum {
    OUTLIER_FACTOR = 4 /* times the median norm; a longer row could distort the mean */
};

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double longest_typical_norm(const struct host_vectors *sample) {
    if (sample->format.metric == BITMILL_COSINE)
        return INFINITY;
    double norms[CENTRE_SAMPLE];
    for (size_t row = 0; row < sample->count; row++)
        norms[row] = vector_norm(sample, row);
    qsort(norms, sample->count, sizeof *norms, compare_doubles);
    return OUTLIER_FACTOR * norms[sample->count / 2];
}

bool find_centre(const struct host_vectors *vectors, float *centre, bitmill_error *error) {
    size_t dimensions = vectors->format.length, taken = 0;
    double *sums = allocate(error, round_up(dimensions, LANES), sizeof *sums);
    if (!sums)
        return false;
    struct host_vectors sample = *vectors;
    sample.count = smaller(vectors->count, CENTRE_SAMPLE);
    sample.pitch *= vectors->count / larger(sample.count, 1);
    double longest = sample.count ? longest_typical_norm(&sample) : 0;
    for (size_t row = 0; row < sample.count; row++) {
        if (!(vector_norm(&sample, row) <= longest))
            continue;
        struct scale scale = scale_of(&sample, row);
        float strip[STRIP];
        for (size_t first = 0; first < dimensions; first += STRIP) {
            size_t count = load_scaled_strip(&sample, row, scale, first, strip);
            for (size_t i = 0; i < count; i++)
                sums[first + i] += strip[i];
        }
        taken++;
    }
    for (size_t i = 0; i < dimensions; i++)
        centre[i] = (float)(sums[i] / (double)larger(taken, 1));
    free(sums);
    return true;
}
