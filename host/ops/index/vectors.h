/* The host's arithmetic on vectors: converting them to fp32, validating them, normalising them for
 * cosine, and scoring them. Every result has the same bits on every machine. */
#ifndef INDEX_VECTORS_H
#define INDEX_VECTORS_H

#include "format.h"

enum {
    LANES = 8,  /* the partial sums of a score, as docs/operations.md defines */
    STRIP = 256 /* elements that are converted at a time */
};

#define ADD_LANES(s)                                                                               \
    ((((s)[0] + (s)[4]) + ((s)[2] + (s)[6])) + (((s)[1] + (s)[5]) + ((s)[3] + (s)[7])))

/* For cosine, multiplying by `power` and then by `factor` gives a unit vector. `power` is a power
 * of two. `factor` is 0 for a vector of zeros. For the other metrics, both are 1. */
struct scale {
    float power, factor;
};

struct host_vectors {
    struct row_format format;
    const char *at; /* any alignment */
    size_t count, pitch;
};

static inline struct host_vectors some_vectors(struct host_vectors all, size_t first,
                                               size_t count) {
    all.at += first * all.pitch;
    all.count = count;
    return all;
}

/* Converts up to STRIP elements of a row to fp32, from `first` on. Pads them with zeros to a
 * multiple of LANES, and returns the padded count. */
size_t load_strip(const struct host_vectors *vectors, size_t row, size_t first, float *to);

/* Like load_strip, but also applies the scale. */
size_t load_scaled_strip(const struct host_vectors *vectors, size_t row, struct scale scale,
                         size_t first, float *to);

/* The norm in fp64, and the scale that follows from it. Both are the same on every machine. */
double vector_norm(const struct host_vectors *vectors, size_t row);
struct scale scale_of(const struct host_vectors *vectors, size_t row);

/* The fewest vectors that are worth giving to another thread. */
size_t vector_grain(const struct row_format *format);

/* How many vectors to process between checks for cancellation. One thread takes a few hundredths of
 * a second for them. */
size_t vectors_between_polls(const struct row_format *format);

/* A key is a float mapped to an unsigned word with the same order, as in
 * cl/search/vectors/key.cl. */
#define SIGN_BIT 0x80000000U
union float_bits {
    float value;
    uint32_t bits;
};

static inline uint32_t key_of_float(float value) {
    uint32_t bits = (union float_bits){.value = value}.bits, magnitude = bits & ~SIGN_BIT;
    return bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
}

static inline float float_of_key(uint32_t key) {
    return (union float_bits){.bits = key < SIGN_BIT ? (SIGN_BIT - key) | SIGN_BIT : key - SIGN_BIT}
        .value;
}

/* Scores two whole vectors that load_scaled_strip has converted. `count` includes the padding. For
 * cosine, neither vector may be all zeros. */
float score_of_scaled(bitmill_metric metric, const float *query, const float *row, size_t count);

/* The key of a pair's score; a higher key is a better hit. cl/search/vectors/score.cl gives the
 * same bits. */
uint32_t score_key(const struct host_vectors *queries, size_t query, struct scale query_scale,
                   const struct host_vectors *rows, size_t row);

/* Fails the job at the first NaN, infinity or value that could overflow a score. The message gives
 * its row and column, and calls the vectors `name`. */
bool validate_vectors(struct job *job, struct host_vectors vectors, const char *name);

/* Like validate_vectors, without a job. The message numbers the rows from `first_row`. */
bool check_vectors(const struct host_vectors *vectors, const char *name, size_t first_row,
                   bitmill_error *error);

/* The greatest magnitude that validate_vectors accepts. */
float largest_allowed(const struct row_format *format);

/* Writes a vector as it is scored: in fp32, of unit length for cosine, and padded with zeros to a
 * multiple of LANES. Returns false if it has no direction, which is a vector of zeros under cosine.
 */
bool write_unit_vector(const struct host_vectors *vectors, size_t row, float *to);

/* Writes each vector's scale. */
void find_scales(const struct host_vectors *vectors, struct scale *scales);

/* Whether some element is so small that a score could pass through a subnormal number. */
bool has_tiny_elements(const struct host_vectors *vectors);

enum {
    CENTRE_SAMPLE = 2048 /* the mean is then off by about 1/45 of a row's distance from it */
};

/* Computes the centre that is subtracted from vectors before they are quantised. Exact search is
 * correct with any centre, but one near the vectors leaves fewer candidates to rerank. */
bool find_centre(const struct host_vectors *vectors, float *centre, bitmill_error *error);

#endif
