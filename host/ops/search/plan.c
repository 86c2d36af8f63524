#include "plan.h"

#include "index/segment.h"

static size_t greatest_common_divisor(size_t a, size_t b) {
    while (b > 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

size_t tile_step(size_t tiles) {
    const double golden_section = 0.6180339887;
    size_t step = larger((size_t)((double)tiles * golden_section + 0.5), 1);
    while (greatest_common_divisor(step, tiles) > 1)
        step++;
    return step;
}

/* From sweeps on an H100, where a round costs about as much as 50,000 hits.
 *
 * Where similar rows share tiles, a round brings whole tiles of hits whatever k is: more than b of
 * them with a chance of about exp(-b / growth). A list has room for `burst_tiles`. */
static const struct pace {
    size_t most_hits, most_k, growth, burst_tiles;
} paces[] = {
    {.most_hits = 512, .most_k = 32, .growth = 64, .burst_tiles = 32},
    {.most_hits = 512, .most_k = 128, .growth = 32, .burst_tiles = 32},
    {.most_hits = 16 * KIB, .most_k = 32, .growth = 13, .burst_tiles = 64},
    {.most_hits = 64 * KIB, .most_k = 256, .growth = 8, .burst_tiles = 32},
    {.most_hits = SIZE_MAX, .most_k = SIZE_MAX, .growth = 4, .burst_tiles = 32},
};

static const struct pace *pace_for(size_t k, size_t queries) {
    const struct pace *pace = paces;
    while (size_product(k, queries) > pace->most_hits || k > pace->most_k)
        pace++;
    return pace;
}

size_t round_growth(size_t k, size_t queries) {
    return pace_for(k, queries)->growth;
}

static size_t rounds_to_finish(size_t seen, size_t tiles, size_t growth) {
    size_t rounds = 0;
    for (; seen < tiles; seen = size_product(seen, growth))
        rounds++;
    return rounds;
}

size_t next_round_end(size_t seen, size_t tiles, size_t growth) {
    size_t rounds = rounds_to_finish(seen, tiles, growth);
    if (rounds <= 1)
        return tiles;
    while (growth > 2 && rounds_to_finish(seen, tiles, growth - 1) == rounds)
        growth--;
    return seen * growth;
}

size_t guess_hits_to_keep(size_t k, size_t seen, size_t tiles) {
    enum {
        DEVIATIONS = 6,
        POISSON_TAIL = 10 /* small counts stray further than a normal distribution says */
    };
    size_t expected = k * seen / tiles + 1, deviation = 1;
    while (deviation * deviation < expected)
        deviation++;
    return smaller(expected + DEVIATIONS * deviation + POISSON_TAIL, k);
}

/* Never fewer than two: tile 0 has the lightest rows, which are no fair sample, but it settles the
 * ties when all rows are alike. */
size_t first_round_turns(size_t keep) {
    return keep / TILE_ROWS + 2;
}

size_t turns_worth_a_round(size_t queries) {
    const size_t hits = 4 * KIB; /* take an H100 no longer to list and tighten than a few do */
    return hits / TILE_ROWS / queries;
}

size_t probing_turns(size_t capacity) {
    return larger(capacity / 2 / TILE_ROWS, 1);
}

size_t top_k_capacity(size_t k, size_t queries, bool are_provisional) {
    /* A large batch makes do with short lists, so that they fit in one pass. */
    size_t burst_tiles = queries <= 4 * KIB ? pace_for(k, queries)->burst_tiles : 8;
    /* Random vectors of 768 dimensions have eight provisional hits for a true one, and real
     * embeddings two or three. Where k is large, guesses leave room for the rest. */
    size_t surplus = are_provisional ? (k <= 32 ? 16 : 4) : 1;
    size_t expected = size_product(k, round_growth(k, queries));
    return larger(size_product(expected, 2 * surplus), burst_tiles * TILE_ROWS);
}

size_t tighten_shares(size_t keep, size_t group, size_t most) {
    /* A sample needs no more than this, and it serves wherever `keep` is over half the shares. */
    const size_t sample = 256;
    size_t shares = smaller(larger(group, 32), 64);
    while (shares < 3 * keep && shares < sample)
        shares *= 2;
    return smaller(shares, most);
}

size_t triangle_batch(size_t rows, size_t tiling_cost) {
    /* The two wastes are equal, and their sum least, at the root of the product. */
    size_t batch = TILE_ROWS;
    while (size_product(batch, batch) < size_product(rows, tiling_cost))
        batch += round_up(batch / 16, TILE_ROWS);
    return batch;
}

size_t slice_count(struct grid_problem grid) {
    /* Several waves let the groups that skip little start beside those that skip much. */
    size_t waves = grid.is_uneven ? 4 : 1;
    size_t groups = grid.resident_groups * waves;

    /* Where the blocks of queries do not all run abreast, a slice must stay in the cache until the
     * last has come. An H100 keeps 25 MiB in each half of its L2. */
    const size_t cached_bytes = 8 * MIB;
    bool runs_abreast = 4 * grid.query_blocks <= grid.resident_groups;
    size_t cached_slices = divide_up(grid.turns * grid.tile_bytes, cached_bytes);
    if (!runs_abreast)
        groups = larger(groups, grid.query_blocks * cached_slices);

    size_t whole_waves = round_up(groups, grid.resident_groups);
    size_t slices = larger(whole_waves / grid.query_blocks, 1);
    return smaller(slices, grid.turns);
}
