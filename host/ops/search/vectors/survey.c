#include "survey.h"

#include "parallel.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The square of twice this, 16,384 times, is still a quarter of the largest float. */
#define LARGEST_ELEMENT 0x1p55F

/* Differences of larger numbers are multiples of 2^-63, and so their squares are normal. */
#define TINY_ELEMENT 0x1p-40F

struct survey {
    const struct host_vectors *vectors;
    struct scale *scales;
    atomic_size_t first_bad_row;
    atomic_bool has_tiny;
};

static float largest_allowed(const struct row_format *format) {
    return format->metric == BITMILL_COSINE ? FLT_MAX : LARGEST_ELEMENT;
}

/* The column of a row's first bad value, or the number of dimensions. */
static size_t first_bad_column(const struct host_vectors *vectors, size_t row, float *value) {
    float strip[STRIP], largest = largest_allowed(&vectors->format);
    for (size_t first = 0; first < vectors->format.length; first += STRIP) {
        size_t count = load_strip(vectors, row, first, strip);
        int is_bad = 0;
        for (size_t i = 0; i < count; i++)
            is_bad |= !(__builtin_fabsf(strip[i]) <= largest);
        for (size_t i = 0; is_bad && i < count; i++) {
            *value = strip[i];
            if (!(__builtin_fabsf(*value) <= largest))
                return first + i;
        }
    }
    return vectors->format.length;
}

static void check_range(void *user, size_t first, size_t end) {
    struct survey *survey = user;
    size_t row = first;
    float value = 0;
    while (row < end &&
           first_bad_column(survey->vectors, row, &value) == survey->vectors->format.length)
        row++;
    size_t known = atomic_load(&survey->first_bad_row);
    while (row < smaller(known, end) &&
           !atomic_compare_exchange_weak(&survey->first_bad_row, &known, row))
        continue;
}

static bool check_vectors(const struct host_vectors *vectors, const char *name, size_t first_row,
                          bitmill_error *error) {
    struct survey survey = {.vectors = vectors, .first_bad_row = SIZE_MAX};
    if (element_bytes(vectors->format.element) > 1)
        parallel_for(vectors->count, vector_grain(&vectors->format), check_range, &survey);
    size_t row = survey.first_bad_row;
    if (row == SIZE_MAX)
        return true;
    float value = 0;
    size_t column = first_bad_column(vectors, row, &value);
    if (!isfinite(value))
        return REJECT(error, "%s has %s in row %zu, column %zu; every value must be finite", name,
                      isnan(value) ? "a NaN" : "an infinity", first_row + row, column);
    return REJECT(error, "%s has %g in row %zu, column %zu; %s scores could overflow above %g",
                  name, value, first_row + row, column, bitmill_metric_name(vectors->format.metric),
                  LARGEST_ELEMENT);
}

bool admit_vectors(struct job *job, struct host_vectors vectors, const char *name) {
    size_t step = vectors_between_polls(&vectors.format);
    for (size_t first = 0; first < vectors.count && job_poll(job); first += step) {
        struct host_vectors part =
            some_vectors(vectors, first, smaller(step, vectors.count - first));
        check_vectors(&part, name, first, &job->error);
    }
    return job_ok(job);
}

static void scale_range(void *user, size_t first, size_t end) {
    struct survey *survey = user;
    for (size_t row = first; row < end; row++)
        survey->scales[row] = scale_of(survey->vectors, row);
}

void find_scales(const struct host_vectors *vectors, struct scale *scales) {
    struct survey survey = {.vectors = vectors, .scales = scales};
    parallel_for(vectors->count, vector_grain(&vectors->format), scale_range, &survey);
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
    struct survey *survey = user;
    for (size_t row = first; row < end && !survey->has_tiny; row++)
        if (is_tiny(survey->vectors, row))
            survey->has_tiny = true;
}

bool has_tiny_elements(const struct host_vectors *vectors) {
    struct survey survey = {.vectors = vectors};
    parallel_for(vectors->count, vector_grain(&vectors->format), look_for_tiny, &survey);
    return survey.has_tiny;
}

enum {
    CENTRE_SAMPLE = 2048, /* its mean is then within 1/45 of a typical distance from the true one */
    OUTLIER_FACTOR = 4    /* over the median norm: one such row could drag the mean far away */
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
