/* Grouping the rows of an index, and picking diverse ones. docs/clustering.md defines the results,
 * which are the same on every device.
 *
 * Both calls block. They work by searching, so `call->variant` names a variant of search. They need
 * a symmetric metric, and row numbers below 2^32 - 1. They refuse an index with one-bit codes,
 * whose searches are not exact. Their memory grows with the number of rows, not of neighbouring
 * pairs. */
#ifndef BITMILL_CLUSTER_H
#define BITMILL_CLUSTER_H

#include <bitmill/search.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Two rows are neighbours if their score meets the cutoff. A row is free until it has a cluster. */
typedef enum bitmill_cluster_method {
    /* Visits the rows from most neighbours to fewest, with ties going to the higher row. A row that
     * is still free becomes a centre, and takes its free neighbours. */
    BITMILL_CLUSTER_BUTINA = 0,

    /* The same, but visits the rows in order of row number. */
    BITMILL_CLUSTER_LEADER = 1,

    /* Rows that a chain of neighbours joins form a cluster, whose centre is its lowest row. */
    BITMILL_CLUSTER_COMPONENTS = 2,
} bitmill_cluster_method;

/* "butina", "leader" or "components"; NULL for an invalid value. The text is static. */
BITMILL_API const char *bitmill_cluster_method_name(bitmill_cluster_method method);

typedef struct bitmill_cluster_args {
    size_t struct_size;
    const bitmill_index *index;

    /* As for a search. Set `cutoff` for bits, or `float_cutoff` for vectors. */
    bitmill_metric metric;
    unsigned alpha_thousandths, beta_thousandths; /* for Tversky, and equal */
    bitmill_score cutoff;
    bool exclusive;
    const float *float_cutoff;

    bitmill_cluster_method method;
    bool reorder; /* for Butina: count only free neighbours, afresh after each cluster */

    /* Results, in host memory: set any of them. Clusters are numbered from 0 as they are formed. */
    int64_t *labels;   /* the cluster of each row below the index's `next_row`; -1 if removed */
    uint64_t *centres; /* the centre of each cluster; it needs room for the index's `rows` */
    uint64_t *cluster_count;
} bitmill_cluster_args;

BITMILL_API bitmill_status bitmill_cluster(bitmill_context *context,
                                           const bitmill_cluster_args *args,
                                           const bitmill_call *call, bitmill_error *error);

/* MaxMin: each pick is the row whose best score against the picks so far is the worst, ties to the
 * lower row. */
typedef struct bitmill_pick_args {
    size_t struct_size;
    const bitmill_index *index;

    /* As for a search. */
    bitmill_metric metric;
    unsigned alpha_thousandths, beta_thousandths; /* for Tversky, and equal */

    size_t count; /* of picks, including `first`; at most the index's `rows` */

    /* The rows to start from, in order. A repeated row counts once. Default: the lowest row. */
    const uint64_t *first;
    size_t first_count;

    /* The result, in host memory: set `picks` for bits, or `float_picks` for vectors. The array
     * gets `count` rows in picking order, each with its best score against the earlier picks. The
     * first pick has no such score, and gets the score that pads a search's hits. */
    bitmill_hit *picks;
    bitmill_float_hit *float_picks;

    /* Optional, as for a search. Picking then stops before `count` once every row meets the cutoff
     * with some pick. The first rows are picked in any case. */
    bitmill_score cutoff;
    bool exclusive;
    const float *float_cutoff;

    size_t *pick_count; /* gets the number of picks; a cutoff needs it */
} bitmill_pick_args;

BITMILL_API bitmill_status bitmill_pick(bitmill_context *context, const bitmill_pick_args *args,
                                        const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
