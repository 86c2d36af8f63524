/* Vectors in host memory, as fp32. */
#ifndef SEARCH_VECTORS_ELEMENTS_H
#define SEARCH_VECTORS_ELEMENTS_H

#include "index/format.h"

enum {
    LANES = 8,  /* a sum runs in so many parts, as docs/operations.md lays down */
    STRIP = 256 /* elements that are converted at a time */
};

#define ADD_LANES(s)                                                                               \
    ((((s)[0] + (s)[4]) + ((s)[2] + (s)[6])) + (((s)[1] + (s)[5]) + ((s)[3] + (s)[7])))

/* For cosine, the two factors that make a unit vector: a power of two, and the rest. The second is
 * 0 for a vector of zeros. For the other metrics both are 1. */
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

/* Converts up to STRIP elements of a row from `first` on, and pads them with zeros to a multiple of
 * LANES. Returns that multiple. */
size_t load_strip(const struct host_vectors *vectors, size_t row, size_t first, float *to);

/* The same, times the scale. */
size_t load_scaled_strip(const struct host_vectors *vectors, size_t row, struct scale scale,
                         size_t first, float *to);

/* In fp64, from which the scale follows. Both are the same on every machine. */
double vector_norm(const struct host_vectors *vectors, size_t row);
struct scale scale_of(const struct host_vectors *vectors, size_t row);

/* How many of these vectors take about the time that is worth a thread's while. */
size_t vector_grain(const struct row_format *format);

/* How many take one thread a few hundredths of a second, after which a call may be cancelled. */
size_t vectors_between_polls(const struct row_format *format);

#endif
