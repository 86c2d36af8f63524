/* k-means by Lloyd's method. docs/clustering.md defines the results, which have the same bits on
 * every device.
 *
 * The rows are those of an index of vectors under l2 or cosine, so they may stream or have come
 * from a buffer. The call blocks, and runs on the context's first device. */
#ifndef BITMILL_KMEANS_H
#define BITMILL_KMEANS_H

#include <bitmill/index.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How the first centres are drawn from the rows. */
typedef enum bitmill_kmeans_start {
    BITMILL_KMEANS_SAMPLE = 0,    /* distinct rows, at random */
    BITMILL_KMEANS_PLUS_PLUS = 1, /* weighted by squared distance from the nearest centre */
} bitmill_kmeans_start;

/* "random" or "k-means++"; NULL for an invalid value. The text is static. */
BITMILL_API const char *bitmill_kmeans_start_name(bitmill_kmeans_start start);

/* This struct will not grow. */
typedef struct bitmill_kmeans_summary {
    double inertia;      /* the sum of the rows' squared distances; under cosine, of 2 - 2 score */
    uint64_t iterations; /* how often the centres moved */
    uint64_t converged;  /* 1 if the call stopped early because no label changed, or else 0 */
} bitmill_kmeans_summary;

typedef struct bitmill_kmeans_args {
    size_t struct_size;
    const bitmill_index *index; /* with fewer than 2^31 rows */
    size_t k;                   /* the clusters: from 1 to the number of distinct rows */

    /* The most updates of the centres; 25 is usual. With 0, the rows are only labelled. */
    size_t iterations;

    /* Also stops once the squares of all centres' moves add up to no more than this. */
    double tolerance;

    uint64_t seed;
    bitmill_kmeans_start start;

    /* Optional, in place of `start`: k x dimensions floats in host memory. Here and in `centres`,
     * the values are differences from the index's offset, if it has one. */
    const float *first_centres;

    /* Results, in host memory: set any of them. Unless the call succeeds, none is written. */
    float *centres;  /* k x dimensions, which may be the same memory as `first_centres` */
    int64_t *labels; /* the nearest centre of each row below `next_row`; -1 if removed */
    float *scores;   /* each such row's score against that centre; NaN if removed */
    bitmill_kmeans_summary *summary;
} bitmill_kmeans_args;

BITMILL_API bitmill_status bitmill_kmeans(bitmill_context *context, const bitmill_kmeans_args *args,
                                          const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
