/* Every rule about sizes in a search. All of these functions are pure, and none of them can change
 * a result: they decide only the time and the memory that a search takes. */
#ifndef SEARCH_PLAN_H
#define SEARCH_PLAN_H

#include "request.h"

/* The ways through a search, by the size of the work. Each variant serves one of them. */
enum strategy {
    IN_ROUNDS,      /* large work: scans that keep only the few rows above a rising threshold */
    BY_MATRIX,      /* middling work: one scan that stores every score, and one selection */
    BY_FP32_MATRIX, /* the same from the raw vectors, where there are very few pairs */
    BY_LISTING,     /* filters that pass few vectors: no scan, and all of those are reranked */
    ON_HOST,        /* less work than a few launches would cost */
};

static inline bool reads_no_codes(enum strategy strategy) {
    return strategy == BY_FP32_MATRIX || strategy == BY_LISTING;
}

/* Why the strategy cannot serve the request, or NULL. */
const char *strategy_refusal(enum strategy strategy, const struct request *request);

/* The strategy with the least estimated time. */
enum strategy choose_strategy(const struct request *request, const struct device *device);

/* The rows of the table of methods, in search.c. */
enum method_id {
    BITS_METHOD,
    BYTES_METHOD,
    FLOATS_METHOD,
    SIGNS_METHOD,
    HEADS_METHOD,
    BIT_MATRIX_METHOD,
    BYTE_MATRIX_METHOD,
    HEAD_MATRIX_METHOD,
    FP32_MATRIX_METHOD,
    LISTED_METHOD,
    HOST_METHOD,
    SCORES_METHOD,
    METHOD_COUNT
};

struct plan {
    enum method_id method;
    size_t batch_queries; /* the most that are searched together */
    size_t arena_hits;    /* the most that wait on the host to be given to the caller */
    size_t threads;       /* each has a batch under way, so that the host and the device overlap */
};

/* The plan for `queries` of the request's queries. `budget` is the largest buffer that every device
 * of the context can spare. */
struct plan make_plan(const struct request *request, const struct device *device,
                      enum strategy strategy, size_t budget, size_t queries);

/* For bitmill_scores: how many rows are scored at a time, for a batch of so many queries. */
size_t rows_scored_at_once(const struct request *request, const struct device *device,
                           size_t queries);

/* ---- Filters ---- */

/* Whether gathering the `passing` rows of a filter takes less time than it saves the search. The
 * copy may take a quarter of `allowance`, which is the device memory that the index may take. */
bool is_worth_gathering(const struct request *request, const struct device *device, size_t passing,
                        size_t allowance);

/* ---- Heads (index/heads.h) ---- */

/* A list's capacity for a scan of the shard's heads, if `usual` would do for full codes. */
size_t capacity_for_heads(const struct request *request, const struct device *device,
                          const struct shard *shard, size_t queries, size_t usual);

/* How many top candidates to take from a matrix. A head's bound is loose, so it takes more of them
 * to find the best `keep`.
 */
static inline size_t top_candidates_for(size_t keep, bool scans_heads) {
    return scans_heads ? 3 * keep : keep;
}

/* ---- Copies ---- */

/* Up to this size, an extra copy on the host takes less time than an extra command. So a pass sends
 * such inputs together, and receives such results together with the queries' states. */
size_t small_copy_bytes(const struct device *device);

/* ---- On the host ---- */

#define MOST_HOST_GROUP 16

/* Threads divide the queries or, if those are few, the rows and then the selections. A grain is
 * what a thread takes at once, and SIZE_MAX keeps a loop on the calling thread. So does any device
 * but a CPU. */
struct host_plan {
    size_t group; /* queries that are scored together */
    size_t query_grain, span_grain, selection_grain;
};
struct host_plan plan_for_host(const struct request *request, const struct device *device,
                               size_t queries);

/* The rows that have one maximum in a matrix of scores. See cl/search/matrix/matrix.cl. */
#define SPAN_ROWS 32

/* ---- Lists ----
 *
 * During a scan, each query appends its hits to a list of fixed capacity on the device. */

/* Kernels read eight hits at a time, so each list's room is a multiple of this. */
#define LIST_ALIGNMENT 8

/* The total capacity of the lists of one pass. */
size_t list_room(const struct request *request, const struct device *device);

/* A list's capacity at the first attempt, when `queries` are searched in a shard of `rows`.
 * `lists_candidates` says that the list will hold upper bounds, which are several times as many as
 * the true hits. */
size_t first_capacity(const struct request *request, const struct device *device,
                      enum strategy strategy, size_t queries, size_t rows, bool lists_candidates);

/* The same when the number of hits is known already, and after an overflow. */
size_t counted_capacity(size_t hits, size_t rows, bool lists_candidates);
size_t retry_capacity(size_t overflowed_capacity, size_t rows);

/* The capacity with which rounds almost always find the best k at the first attempt. `dimensions`
 * is 0 unless the list holds candidates. */
size_t top_k_capacity(size_t k, size_t queries, size_t dimensions);

/* Whether lists of candidates are so long that it is faster to score every row in fp32. */
bool codes_prune_too_little(size_t mean_capacity, size_t rows);

/* How many hits a list usually has when it is at its longest, if its capacity allows. */
size_t likely_hits(const struct request *request, enum strategy strategy, size_t queries,
                   size_t rows, size_t capacity);

/* How many hits the update_thresholds kernel sorts to find a threshold, if its group can hold
 * `most`. */
size_t threshold_sample_size(size_t keep, size_t group, size_t most);

/* Whether a last update of the thresholds would take longer than the reranking that it saves. */
bool reranks_without_update(size_t queries, size_t group);

/* Among how many groups, of so many items, each list of about `hits` candidates is divided to be
 * reranked. With 1, the reranking can be part of a kernel that has a group for each list. */
size_t rerank_slices(const struct row_format *format, const struct device *device, size_t group,
                     size_t queries, size_t hits);

/* After a scan of heads a few lists are a hundred times as long as the rest, and one group would
 * rerank such a list long after the others had finished. So those lists alone are divided. */
struct uneven_slices {
    size_t most, shortest;
};
struct uneven_slices slices_for_heads(size_t group, size_t hits, bool only_top);

/* How many spans of a matrix a group of one item reranks for all the queries at once, or 0 if it is
 * better to rerank list by list. */
size_t spans_to_rerank_together(const struct row_format *format, size_t group, size_t queries,
                                size_t hits, size_t rows);

/* ---- Rounds ----
 *
 * For the best k, a segment is scanned in rounds. If the rows seen so far are a fair sample, their
 * k-th best score lets only about (g - 1) k hits through while g - 1 times as many rows are
 * scanned. So each round multiplies the rows seen by a growth factor g, and the thresholds are
 * updated in between. A turn is the place of a tile in the order of scanning:
 *
 *     turns   |01|2 3 4 5 6 7|8 . . . . . . . . . . . 31|32 . . .       g = 4
 *     hits     512     30               30                  30          k = 10 */

/* Turn t takes tile t x step, modulo the number of tiles. A step near the golden section of that
 * number spreads every run of turns evenly over the segment, and does not resonate with any short
 * period that the rows may have. */
size_t tile_step(size_t tiles);

/* The factor g. Longer rounds mean more hits to score, and shorter ones more launches. */
size_t round_growth(size_t k, size_t queries);

/* The same for a scan of heads, which lists tens of candidates for each hit. */
size_t growth_for_heads(size_t k, size_t queries);

/* The end of the round that follows `seen` turns. The remaining rounds grow by equal factors. */
size_t next_round_end(size_t seen, size_t tiles, size_t growth);

/* How many hits to keep after `seen` of the tiles. Only about that fraction of the best k are among
 * them, so this guesses that so many, plus six standard deviations, will do. A wrong guess leaves
 * fewer than k hits at the end, and the query is then retried without guessing. */
size_t guess_hits_to_keep(size_t k, size_t seen, size_t tiles);

/* The turns of a round that starts without a threshold, and must find `keep` hits to set one. */
size_t first_round_turns(size_t keep);

/* On a GPU, the first round takes no longer with so many turns, which can save a later round. */
size_t turns_worth_a_round(size_t queries);

/* The turns of the first round in a later segment. It has a threshold from the earlier segments,
 * but its rows may all be better than theirs, so the round is no longer than a list could hold. */
size_t probing_turns(size_t capacity);

/* ---- Launches of a scan ---- */

struct scan_grid {
    size_t query_blocks; /* each of which needs a group in every slice */
    size_t turns, tile_bytes;
    size_t resident_groups; /* that run at once */
    bool is_uneven;         /* groups skip different numbers of tiles */
};

/* Into how many slices a launch's turns are divided. See cl/search/scan.cl. */
size_t slice_count(struct scan_grid grid);

/* What it costs this variant to scan a row of so many bytes, in the steps of job_launch_steps. */
size_t scan_steps(const struct device *device, const struct variant *variant, size_t queries,
                  size_t row_bytes, bool holds_bits);

/* ---- Streaming and unique pairs ---- */

/* How many rows of a streamed segment are brought to the device at a time. `allowance` is the
 * device memory that the index may take. */
size_t streamed_rows(const struct row_format *format, const struct device *device,
                     size_t allowance);

/* Whether quantising streamed vectors would take longer than scoring them for so many queries. */
bool too_few_to_quantise_for(size_t queries);

/* Tiling a row again takes as long as scanning it for about so many queries. */
size_t queries_worth_retiling(const struct device *device);

/* The most pairs for which it pays to search so many rows by position, and to sort the pairs
 * afterwards (pairs.h). 0 if it never does. */
size_t pairs_worth_sorting(const struct device *device, size_t rows);

#endif
