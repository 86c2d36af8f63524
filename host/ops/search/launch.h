/* The launches that all methods on the device share: scanning, updating thresholds, and writing the
 * results. None of them waits for the device. */
#ifndef SEARCH_LAUNCH_H
#define SEARCH_LAUNCH_H

#include "batch.h"
#include "index/codes.h"
#include "plan.h"

/* What the device knows of one query. cl/search/hit.cl mirrors it, and explains the fields. */
struct query_state {
    struct rank threshold;
    uint32_t first, capacity, count;
    uint16_t overflowed, longest;
    uint32_t first_tile, end_tile, top_key;
    struct exclusions excluded;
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
    struct view hits;   /* absent if they are only counted */
    struct view scores; /* if given, it takes their scores, and `hits` only their rows */
    size_t pitch;       /* of a table with a row for each query; or 0, for one list after another */
    size_t room;        /* for those lists */
    bool follows_states; /* open_pass puts the table behind the states, so that one copy reads both
                          */
};

/* A pass: some queries against every segment of one shard, with no wait for the host in between.
 * Lists and thresholds stay on the device from one segment to the next, so a small segment costs
 * little more than its rows. */
struct pass {
    enum strategy strategy;
    const struct shard *shard;
    const struct head_use *heads; /* the shard's, if the method scans them */
    struct raw_queries *queries;
    const uint32_t *members; /* which of the queries take part; NULL for all in turn */
    size_t count;
    const bitmill_filter **filters; /* of each of them, or NULL */
    size_t places;                  /* in all the lists together */
    size_t padded_places;           /* with the padding that follows each list */
    bool guesses; /* it may set thresholds that prove too high, and so leave fewer than k hits */

    /* If the queries are a segment's rows by position: the buffer of that segment's tiles, and the
     * first query's position. The pairs with the rows before it have been listed already. */
    cl_mem own_tiles;
    size_t first_position;

    /* On the host, by query: the states to start from, and those at the end, which may be the same
     * array. If estimates are reranked, the first ends up with the last states of the estimates. */
    struct query_state *first_states, *last_states;
    struct result_buffer results;

    /* On the device. */
    const struct program *scan, *select;
    struct raw_rows raw_queries;
    struct encoded_queries encoded;
    struct encoded_queries encoded_heads; /* for the segment that is being scanned */
    struct view residuals;                /* from which those are made: each query's t, in fp32 */
    struct view member_list, centre, states, lists;
    struct view masks, mask_starts; /* of the filters, and where each query's begins */
    struct view numbers;            /* of the segment that is being scanned, if filters need them */
    struct view used;               /* of `results.room` */
    struct view scores, maxima; /* the matrix of the rows that are being scanned, if there is one */
    struct feed feed;
    size_t rows_seen;
    bool has_new_hits;     /* a scan has run since the thresholds were last updated */
    bool has_loose_bounds; /* some heads have been scanned */
    bool is_written;       /* the results are, already */
};

/* Rows that are ready to be scanned: a resident segment, or a piece of a streamed one. */
struct row_set {
    const struct segment *segment;
    struct tiled_rows tiled;      /* with `is_raw`, only the shape of the raw rows */
    struct view live;             /* absent if the tiles hold no deleted row */
    size_t base_row;              /* of the segment in its shard */
    const struct head_use *heads; /* NULL unless some rounds are to scan them */

    struct raw_rows raw; /* vectors, where the device has them */
    size_t first, count; /* the ordinals that the set covers, which are those of `raw` */
    bool is_raw;         /* there are no codes, and every row is scored in fp32 */
    bool is_last;        /* no rows follow in this pass */
};

/* For the kernels that read only the lists. */
extern const struct row_set no_rows;

/* The turns that one round scans. See plan.h. */
struct round {
    size_t first_turn, end_turn, tile_step;
    bool has_thresholds;
};

/* Chooses the pass's programs, and sends what they need to the device. */
void open_pass(struct job *job, const struct request *request, struct pass *pass);

/* Finds the tiles whose weights can meet the cutoff. */
void find_bands(struct job *job, const struct request *request, const struct pass *pass,
                const struct row_set *rows);

/* Appends to each query's list the rows of the round that reach its threshold or, if the pass has a
 * matrix, writes their scores to that. */
void scan_round(struct job *job, const struct request *request, struct pass *pass,
                const struct row_set *rows, struct round round);

/* Raises each threshold to a score that `keep` hits of the list reach, and drops the other hits.
 * With `drops_overflow`, it empties a list that has overflowed. */
void update_thresholds(struct job *job, const struct request *request, struct pass *pass,
                       size_t keep, bool drops_overflow);

/* Sorts the lists into `pass->results`. */
void write_results(struct job *job, const struct request *request, struct pass *pass);

/* How many groups one launch should take, if each costs so many of job_launch_steps's steps. It is
 * always enough to keep the device busy. */
size_t groups_per_launch(const struct job *job, size_t group_steps);

/* Some of a pass's lists, as many as one launch should take. */
struct list_range {
    size_t first, count;
};

/* Moves on to the next such range, starting from a zeroed one. False once there is none.
 * `steps_per_hit` is in the steps of job_launch_steps. */
bool next_lists(struct job *job, const struct request *request, const struct pass *pass,
                size_t steps_per_hit, struct list_range *range);
#define STEPS_PER_SORTED_HIT 256

/* Launches a kernel of cl/search/select.cl with a group for each list. */
#define LAUNCH_ON_LISTS(job, request, pass, rows, steps_per_hit, kernel, ...)                      \
    for (struct list_range range = {0}; next_lists(job, request, pass, steps_per_hit, &range);)    \
    LAUNCH(job, (pass)->select, kernel, range.count, SEARCH(request, pass, rows),                  \
           U32(range.first), __VA_ARGS__)

/* How many hits each list usually has at most. */
size_t hits_per_list(const struct request *request, const struct pass *pass);

/* The size of the sample from which update_thresholds finds a threshold. */
size_t sample_size_for(const struct pass *pass, size_t keep);

/* What a kernel gets as the score of a missing hit. */
cl_uint2 missing_score(const struct request *request, const struct pass *pass);

/* The chunks of a line that hold more than padding. Heads have none. */
static inline size_t used_chunks(const struct request *request, const struct row_set *rows) {
    return smaller(divide_up(code_bytes(&request->facts->format), CHUNK_BYTES),
                   rows->tiled.packed.chunks);
}

/* The arguments behind the macros of the same names in cl/search/. */
#define SEARCH(request, pass, rows)                                                                \
    PACKED((pass)->encoded.packed), PACKED((rows)->tiled.packed), VIEW((pass)->encoded.terms),     \
        VIEW((rows)->tiled.terms), VIEW((rows)->tiled.ordinals), VIEW((rows)->tiled.tiles),        \
        VIEW((rows)->live), VIEW((pass)->states), VIEW((pass)->lists),                             \
        PARAMETERS(&(request)->scoring), U32(used_chunks(request, rows)), U32((rows)->base_row),   \
        VIEW((pass)->masks), VIEW((pass)->mask_starts), VIEW((pass)->numbers),                     \
        U64((rows)->segment ? (rows)->segment->block.first_row : 0)
#define SCORER(request, pass, rows)                                                                \
    VECTORS(&(request)->facts->format, (rows)->raw), U32((rows)->first), U32((rows)->count),       \
        VIEW((pass)->encoded.units), VIEW((pass)->encoded.unit_scales)
#define QUERIES(pass)                                                                              \
    VECTORS(&(pass)->queries->format, (pass)->raw_queries), VIEW((pass)->member_list),             \
        U32((pass)->count), VIEW((pass)->encoded.units), VIEW((pass)->encoded.unit_scales)
#define MATRIX(pass) VIEW((pass)->scores), VIEW((pass)->maxima)
#define RESULTS(request, pass, are_due)                                                            \
    VIEW((are_due) ? (pass)->results.hits : (struct view){0}), VIEW((pass)->results.scores),       \
        VIEW((pass)->used), U32((request)->k), U32((pass)->results.pitch),                         \
        U32((pass)->results.room), U64((pass)->shard->first_number),                               \
        PAIR(missing_score(request, pass).s[0], missing_score(request, pass).s[1])

#define PAIR(x, y) ((struct kernel_argument){sizeof(cl_uint2), &(cl_uint2){{x, y}}})

#endif
