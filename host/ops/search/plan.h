/* The arithmetic of a search: rounds, guesses, capacities and slices. All of it is pure, and none
 * of it can change a result, only the time.
 *
 * For the best k, a segment is scanned in rounds. If the rows seen so far are a fair sample, their
 * k-th best lets only about (g - 1) k hits through while g - 1 times as many rows are scanned. So
 * each round multiplies the rows seen by a growth g, and the limit is tightened in between:
 *
 *     turns   |01|2 3 4 5 6 7|8 . . . . . . . . . . . 31|32 . . .       g = 4
 *     hits     512     30               30                  30          k = 10 */
#ifndef SEARCH_PLAN_H
#define SEARCH_PLAN_H

#include "basics.h"

/* Turn t takes tile t x step, modulo the number of tiles. A step near the golden section of that
 * number spreads every run of turns evenly over the segment, and falls in with no short period that
 * the rows may have. */
size_t tile_step(size_t tiles);

/* Longer rounds mean more hits to score, and shorter ones more launches. */
size_t round_growth(size_t k, size_t queries);

/* The end of the round that follows `seen` turns. The rounds that remain grow alike. */
size_t next_round_end(size_t seen, size_t tiles, size_t growth);

/* How many hits to keep after `seen` of the tiles. Only about that share of the best k are among
 * them, so it guesses that those and six standard deviations more will do. A wrong guess leaves
 * fewer than k hits at the end, and the query goes again without guessing. */
size_t guess_hits_to_keep(size_t k, size_t seen, size_t tiles);

/* The turns of a round that starts without a limit, and must find `keep` hits to set one. */
size_t first_round_turns(size_t keep);

/* On a GPU, that round may as well be so long, which can save a later one. */
size_t turns_worth_a_round(size_t queries);

/* The first round in a later segment. It has a limit from the earlier ones, but may be far better
 * than they, so its first round is as long as a list could take whole. */
size_t probing_turns(size_t capacity);

/* How long a query's list should be for its best k to be found at the first attempt. Provisional
 * hits are several times as many as true ones. */
size_t top_k_capacity(size_t k, size_t queries, bool are_provisional);

/* How many hits the tighten kernel sorts to find a limit, if its group can hold `most`. */
size_t tighten_shares(size_t keep, size_t group, size_t most);

/* The queries in a batch of unique pairs. A batch skips the rows before its own, but must tile the
 * others again, which costs as much as scanning them for `tiling_cost` queries. Larger batches
 * waste more pairs among their own rows, and smaller ones more tiling. */
size_t triangle_batch(size_t rows, size_t tiling_cost);

struct grid_problem {
    size_t query_blocks; /* each of which needs a group in every slice */
    size_t turns, tile_bytes;
    size_t resident_groups; /* that run at once */
    bool is_uneven;         /* groups skip different numbers of tiles */
};

/* Into how many slices a launch's turns are dealt (see cl/search/scan.cl). */
size_t slice_count(struct grid_problem grid);

#endif
