/* Hits as an array of rows and an array of scores, as bitmill_search_args.hit_rows describes. */
#ifndef HIT_ARRAYS_H
#define HIT_ARRAYS_H

#include <bitmill/search.h>
#include <math.h>

static inline size_t score_bytes(bitmill_metric metric) {
    return metric == BITMILL_HAMMING || metric >= BITMILL_COSINE ? sizeof(float) : sizeof(double);
}

/* Writes `count` hits of the metric's type to both arrays, from the place `first` on. */
static inline void split_hits(bitmill_metric metric, const void *hits, size_t count, int64_t *rows,
                              void *scores, size_t first) {
    const bitmill_float_hit *of_vectors = hits;
    const bitmill_hit *of_bits = hits;
    for (size_t i = 0, at = first; i < count; i++, at++) {
        rows[at] = (int64_t)(metric >= BITMILL_COSINE ? of_vectors[i].row : of_bits[i].row);
        if (metric >= BITMILL_COSINE)
            ((float *)scores)[at] = of_vectors[i].score;
        else if (metric == BITMILL_HAMMING)
            ((int32_t *)scores)[at] =
                rows[at] < 0 ? INT32_MAX : (int32_t)of_bits[i].score.numerator;
        else
            ((double *)scores)[at] =
                rows[at] < 0 ? -INFINITY
                             : (double)of_bits[i].score.numerator / of_bits[i].score.denominator;
    }
}

#endif
