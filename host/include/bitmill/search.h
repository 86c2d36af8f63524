/* Exact nearest-neighbour search in an index of bits or of vectors. */
#ifndef BITMILL_SEARCH_H
#define BITMILL_SEARCH_H

#include <bitmill/index.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An exact score of bits, not always in lowest terms. The denominator is never 0, and is 1 for a
 * Hamming distance. This struct and the next two will not grow. */
typedef struct bitmill_score {
    uint32_t numerator;
    uint32_t denominator;
} bitmill_score;

typedef struct bitmill_hit {
    uint64_t row;
    bitmill_score score;
} bitmill_hit;

/* A hit among vectors. Its score has the same bits on every device. */
typedef struct bitmill_float_hit {
    uint64_t row;
    float score;
    uint32_t reserved; /* 0 */
} bitmill_float_hit;

#define BITMILL_NO_ROW UINT64_MAX

/* A query's hits are ordered by best score, then by lower row number. Give `k`, a cutoff or
 * both. */
typedef struct bitmill_search_args {
    size_t struct_size;
    const bitmill_index *index;
    bitmill_metric metric; /* for vectors, the index's own */

    size_t query_count;
    bitmill_input queries; /* rows of the index's length */
    size_t query_bytes;    /* from one to the next; default: as few as hold a query */

    /* In place of queries: each row of the index is a query, and is never its own hit. Queries are
     * then numbered by their row numbers, so the results need room for the index's `next_row` of
     * them. A removed row has no hits, and no call of `on_hits`. */
    bool all_pairs;
    /* With `all_pairs`: each pair is listed once, under its lower row.
     *
     * With a k, a pair is listed if either row is among the other's best k. A query may then have
     * more than k hits, and all hits are held in memory until the search ends. If an array of
     * queries x k is set, it has no room for that. So a pair that only its higher row has among
     * the best k then stays under that row. */
    bool unique_pairs;

    size_t k; /* the most hits for a query; default: all that meet the cutoff */

    /* For bits, the worst score that is a hit: a radius such as {40, 1}, or a similarity from 0 to
     * 1 such as {7, 10}. Default, with both parts 0: none. */
    bitmill_score cutoff;

    /* Results, in host memory: set any of them. With `counts` alone, no hit is ever stored. */
    uint64_t *counts;  /* one for each query */
    bitmill_hit *hits; /* for bits: queries x k, padded with BITMILL_NO_ROW and a score of {0, 1} */

    /* Called once for each query, in order, even if it has no hits. The hits last until the
     * callback returns. The callback may call bitmill, but not destroy what the search uses. Return
     * false to end the search early, which is no failure. Memory stays bounded by the number of
     * rows, however many hits there are in all. */
    bool (*on_hits)(void *user, uint64_t query, const bitmill_hit *hits, size_t count);
    void *user;

    /* Optional: only its rows can be hits. It must have been made for this index, or for an earlier
     * version of it. */
    const bitmill_filter *filter;

    bool exclusive; /* a score that equals the cutoff is not a hit */

    /* For Tversky: the weights of the bits that only the query has, and that only the row has, from
     * 0 to 1000. With both 0, any two rows that are not empty score 1. `unique_pairs` needs them
     * equal. */
    unsigned alpha_thousandths, beta_thousandths;

    /* The rest is for vectors. */
    bitmill_element query_element; /* default: float32, whatever the rows are */

    /* In place of `cutoff`, `hits` and `on_hits`. The padding's score is the worst there is:
     * infinity for l2, and minus infinity for the others. */
    const float *float_cutoff;
    bitmill_float_hit *float_hits;
    bool (*on_float_hits)(void *user, uint64_t query, const bitmill_float_hit *hits, size_t count);

    /* With codes of one bit, a search needs a k, and scores only this many rows: those with the
     * best estimates. The number must be at least k. Default: 10 k, and at least 100. */
    size_t candidates;

    /* In place of `hits` or `float_hits`: the same results as two arrays of queries x k, as NumPy
     * and FAISS have them. Set both. A score is a float for vectors, an int32_t for Hamming
     * distance, and a double for the other metrics of bits. The padding has the row -1 and the
     * worst score of its type: INT32_MAX, or an infinity. */
    int64_t *hit_rows;
    void *hit_scores;

    /* In place of `filter`: one for each query. The same filter may appear any number of times. */
    const bitmill_filter *const *filters;

    /* With `all_pairs`, in place of `unique_pairs`: only rows with a lower number than the query's
     * can be its hits. With k = 1, each row gets its best hit among the rows before it. */
    bool earlier;
    uint8_t reserved[7]; /* 0 */

    /* In place of `hit_rows` and `hit_scores`: the same two arrays, either of which may be in a
     * buffer. Set both. They may not overlap the queries. */
    bitmill_output rows_output, scores_output;
} bitmill_search_args;

/* Always blocks. */
BITMILL_API bitmill_status bitmill_search(bitmill_context *context, const bitmill_search_args *args,
                                          const bitmill_call *call, bitmill_error *error);

/* The score of every query with every row, as a search would give it. An index with codes of one
 * bit gives exact scores too. */
typedef struct bitmill_scores_args {
    size_t struct_size;

    /* As for a search. */
    const bitmill_index *index;
    bitmill_metric metric;
    unsigned alpha_thousandths, beta_thousandths;
    bitmill_element query_element;
    size_t query_count;
    bitmill_input queries;
    size_t query_bytes;

    /* In place of queries: one for each row number, which is scored with its own row too. */
    bool all_pairs;

    /* The result: set this or the callback. It is a matrix without padding, with a line for each
     * query and a column for each row number below the index's `next_row`. Its elements are those
     * of a search's `hit_scores`, and a removed row has the worst score of that type. Scores of
     * bits, and those of an index with removed rows, reach a buffer by way of the host. */
    bitmill_output scores;

    /* Called with each line of the matrix, in order. A line lasts until the call returns, so the
     * matrix may be larger than memory. Return false to stop early, which is no failure. */
    bool (*on_scores)(void *user, uint64_t query, const void *scores);
    void *user;
} bitmill_scores_args;

/* Always blocks. */
BITMILL_API bitmill_status bitmill_scores(bitmill_context *context, const bitmill_scores_args *args,
                                          const bitmill_call *call, bitmill_error *error);

/* The hits of several queries, end to end. This struct will not grow. */
typedef struct bitmill_hit_lists {
    const void *hits;       /* bitmill_hit or bitmill_float_hit, as the metric has them */
    const uint64_t *limits; /* query q has the hits from limits[q] up to limits[q + 1] */
} bitmill_hit_lists;

/* The hits of the same queries in several indexes. Renumber the rows first, so that no two indexes
 * use the same row number. */
typedef struct bitmill_merge_args {
    size_t struct_size;
    bitmill_metric metric;
    size_t query_count;
    const bitmill_hit_lists *parts; /* each list in the order of a search */
    size_t part_count;
    size_t k; /* the most hits for a query; default: all */

    /* The result, in the same form. It needs room for all the parts' hits, or k for each query. */
    void *hits;
    uint64_t *limits; /* one for each query, and one more */
} bitmill_merge_args;

/* Gives the hits that one exact index of all the rows would. It needs no device. */
BITMILL_API bitmill_status bitmill_merge(const bitmill_merge_args *args, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
