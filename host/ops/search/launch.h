/* The launches that all methods on the device share: scanning, updating thresholds, and writing the
 * results. None of them waits for the device. */
#ifndef SEARCH_LAUNCH_H
#define SEARCH_LAUNCH_H

#include "batch.h"
#include "index/codes.h"

/* What the device knows of one query. cl/search/hit.cl mirrors it, and explains the fields. */
struct query_state {
    struct rank threshold;
    uint32_t first, capacity, count, overflowed, first_tile, end_tile;
    int32_t own_row, lowest_row;
};

/* In `first`, after the results were written: the query's hits were not. */
#define NOT_WRITTEN UINT32_MAX

/* Queries as kernels read them. All of it is in scratch. */
struct encoded_queries {
    struct packed packed;
    struct view terms;              /* four floats for each, if the metric needs more than a sum */
    struct view units, unit_scales; /* vectors in fp32, from which true scores are computed */
};

/* Where write_results puts the sorted hits. */
struct result_buffer {
    struct view hits; /* absent if they are only counted */
    size_t pitch;     /* of a table with a row for each member; or 0, for one list after another */
    size_t room;      /* for those lists */
};

/* A pass: some queries against every segment of one shard, with no wait for the host in between.
 * Lists and thresholds stay on the device from one segment to the next, so a small segment costs
 * little more than its rows. */
struct pass {
    const struct shard *shard;
    struct raw_queries *queries;
    const uint32_t *members; /* which of the queries take part; NULL for all in turn */
    size_t count;
    size_t places; /* in all the lists together */
    bool guesses;  /* it may set thresholds that prove too high, and so leave fewer than k hits */

    /* On the host, by query: the states to start from, and those at the end. The two are one array
     * unless estimates are reranked. Then the first ends up with the states of the estimates. */
    struct query_state *first_states, *last_states;
    struct result_buffer results;

    /* On the device. */
    const struct program *scan, *select;
    struct encoded_queries encoded;
    struct view member_list, states, lists;
    struct view top_states, top_candidates; /* second, short lists, where the first hold bounds */
    struct feed feed;
    size_t rows_seen;
    bool has_new_hits; /* a scan has run since the thresholds were last updated */
};

/* Rows that are ready to be scanned: a resident segment, or a piece of a streamed one. */
struct row_set {
    const struct segment *segment;
    struct tiled_rows tiled; /* with `is_raw`, only the shape of the raw rows */
    struct view live;        /* absent if the tiles hold no deleted row */
    size_t base_row;         /* of the segment in its shard */

    struct raw_rows raw; /* vectors, where the device has them */
    size_t first, count; /* the ordinals that the set covers, which are those of `raw` */
    bool is_raw;         /* there are no codes, and every row is scored in fp32 */
};

/* For the kernels that read only the lists. */
extern const struct row_set no_rows;

/* The turns that one round scans. See plan.h. */
struct round {
    size_t first_turn, end_turn, tile_step;
    bool has_thresholds;
};

/* Chooses the pass's programs, and puts its states and lists in scratch. */
void open_pass(struct job *job, const struct request *request, struct pass *pass);

/* Finds the tiles whose weights can meet the cutoff. */
void find_bands(struct job *job, const struct request *request, const struct pass *pass,
                const struct row_set *rows);

/* Appends to each query's list the rows of the round that reach its threshold. */
void scan_round(struct job *job, const struct request *request, struct pass *pass,
                const struct row_set *rows, struct round round);

/* Raises each threshold to a score that `keep` hits of the list reach, and drops the other hits. */
void update_thresholds(struct job *job, const struct request *request, struct pass *pass,
                       const struct row_set *rows, size_t keep);

/* Launches a kernel of cl/search/select.cl with a group for each list. `setting` is the one
 * argument whose meaning differs between those kernels. */
void launch_on_lists(struct job *job, const struct request *request, const struct pass *pass,
                     const struct row_set *rows, const char *kernel, size_t keep, size_t setting,
                     bool with_top_candidates);

/* How many of the pass's lists one launch may take, if a hit costs so many of job_launch_steps's
 * steps. */
size_t lists_at_a_time(const struct job *job, const struct request *request,
                       const struct pass *pass, size_t steps_per_hit);
#define STEPS_PER_SORTED_HIT 256

/* Sorts the lists into `pass->results`. */
void write_results(struct job *job, const struct request *request, struct pass *pass);

/* The arguments behind SEARCH in cl/search/hit.cl, and SCORER in cl/search/vectors/score.cl. */
#define SEARCH(request, pass, rows)                                                                \
    PACKED((pass)->encoded.packed), PACKED((rows)->tiled.packed), VIEW((pass)->encoded.terms),     \
        VIEW((rows)->tiled.terms), VIEW((rows)->tiled.ordinals), VIEW((rows)->tiled.tiles),        \
        VIEW((rows)->live), VIEW((pass)->states), VIEW((pass)->lists),                             \
        PARAMETERS(&(request)->scoring),                                                           \
        U32(divide_up(code_bytes(&(request)->facts->format), CHUNK_BYTES)), U32((rows)->base_row)
#define SCORER(request, pass, rows)                                                                \
    VECTORS(&(request)->facts->format, (rows)->raw), U32((rows)->first),                           \
        VIEW((pass)->encoded.units), VIEW((pass)->encoded.unit_scales)

#define PAIR(x, y) ((struct kernel_argument){sizeof(cl_uint2), &(cl_uint2){{x, y}}})

#endif
