#include "plan.h"

#include "index/codes.h"

/* ---- Rounds ---- */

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
static const struct growth_rule {
    size_t most_hits, most_k, growth, burst_tiles;
} growth_rules[] = {
    {.most_hits = 512, .most_k = 32, .growth = 64, .burst_tiles = 32},
    {.most_hits = 512, .most_k = 128, .growth = 32, .burst_tiles = 32},
    {.most_hits = 16 * KIB, .most_k = 32, .growth = 13, .burst_tiles = 64},
    {.most_hits = 64 * KIB, .most_k = 256, .growth = 8, .burst_tiles = 32},
    {.most_hits = SIZE_MAX, .most_k = SIZE_MAX, .growth = 4, .burst_tiles = 32},
};

static const struct growth_rule *growth_rule_for(size_t k, size_t queries) {
    const struct growth_rule *rule = growth_rules;
    while (size_product(k, queries) > rule->most_hits || k > rule->most_k)
        rule++;
    return rule;
}

size_t round_growth(size_t k, size_t queries) {
    return growth_rule_for(k, queries)->growth;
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

/* Never fewer than two. Tile 0 has the lightest rows, which are no fair sample, but it is needed to
 * break the ties when all rows are equal. */
size_t first_round_turns(size_t keep) {
    return keep / TILE_ROWS + 2;
}

size_t turns_worth_a_round(size_t queries) {
    const size_t hits = 4 * KIB; /* take an H100 no longer to list and sort than a few do */
    return hits / TILE_ROWS / queries;
}

size_t probing_turns(size_t capacity) {
    return larger(capacity / 2 / TILE_ROWS, 1);
}

/* ---- Lists ---- */

/* On an H100, a row that passes the bound costs about 30 times as much as one that is scored
 * directly. So the codes are abandoned well before a list holds one row in that many. */
#define MOST_CANDIDATE_FRACTION 64

size_t list_room(const struct device *device) {
    return device_budget(device, 256 * MIB) / sizeof(uint64_t);
}

size_t top_k_capacity(size_t k, size_t queries, bool lists_candidates) {
    /* A large batch makes do with short lists, so that they fit in one pass. */
    size_t burst_tiles = queries <= 4 * KIB ? growth_rule_for(k, queries)->burst_tiles : 8;
    /* Random vectors of 768 dimensions have eight candidates for each true hit, and real
     * embeddings two or three. Where k is large, guesses leave room for the rest. */
    size_t surplus = lists_candidates ? (k <= 32 ? 16 : 4) : 1;
    size_t expected = size_product(k, round_growth(k, queries));
    return larger(size_product(expected, 2 * surplus), burst_tiles * TILE_ROWS);
}

size_t first_capacity(const struct request *request, const struct device *device, size_t queries,
                      size_t rows, bool lists_candidates) {
    if (!request->keeps_hits && !lists_candidates)
        return 0;
    size_t k = request->list_k, capacity = larger(list_room(device) / queries, 1);
    if (k)
        capacity = smaller(top_k_capacity(k, queries, lists_candidates), larger(capacity, 2 * k));
    else if (lists_candidates)
        capacity = smaller(capacity, larger(rows / MOST_CANDIDATE_FRACTION, 8 * (size_t)TILE_ROWS));
    return smaller(capacity, rows);
}

size_t counted_capacity(size_t hits, size_t rows, bool lists_candidates) {
    return lists_candidates ? smaller(2 * hits + TILE_ROWS, rows) : hits;
}

size_t retry_capacity(size_t overflowed_capacity, size_t rows) {
    return smaller(4 * overflowed_capacity, rows);
}

bool codes_prune_too_little(size_t mean_capacity, size_t rows) {
    return mean_capacity * MOST_CANDIDATE_FRACTION > rows;
}

/* A pivot lets a few more hits through than were asked for. */
size_t top_candidate_capacity(size_t k, size_t list_capacity) {
    return smaller(k + k / 2 + 16, list_capacity);
}

size_t likely_hits(size_t k, size_t queries, size_t places) {
    size_t longest = places / queries + 1;
    return k ? smaller(k * round_growth(k, queries), longest) : longest;
}

size_t lists_per_launch(size_t steps, size_t k, size_t queries, size_t places,
                        size_t steps_per_hit) {
    return smaller(larger(steps / (likely_hits(k, queries, places) * steps_per_hit), 1), queries);
}

size_t threshold_sample_size(size_t keep, size_t group, size_t most) {
    /* Up to half of this size, `keep` is exact. Beyond, an even sample of this size is enough. */
    const size_t largest = 256;
    size_t size = smaller(larger(group, 32), 64);
    while (size < 3 * keep && size < largest)
        size *= 2;
    return smaller(size, most);
}

bool reranks_without_update(size_t queries, size_t group) {
    return queries <= 4 && group > 1;
}

/* ---- Launches of a scan ---- */

size_t slice_count(struct scan_grid grid) {
    /* Several waves let the groups that skip little start beside those that skip much. */
    size_t waves = grid.is_uneven ? 4 : 1;
    size_t groups = grid.resident_groups * waves;

    /* Where the blocks of queries do not all run at once, a slice must stay in the cache until the
     * last has come. An H100 keeps 25 MiB in each half of its L2. */
    const size_t cached_bytes = 8 * MIB;
    bool runs_at_once = 4 * grid.query_blocks <= grid.resident_groups;
    size_t cached_slices = divide_up(grid.turns * grid.tile_bytes, cached_bytes);
    if (!runs_at_once)
        groups = larger(groups, grid.query_blocks * cached_slices);

    size_t whole_waves = round_up(groups, grid.resident_groups);
    size_t slices = larger(whole_waves / grid.query_blocks, 1);
    return smaller(slices, grid.turns);
}

size_t scan_steps(const struct variant *variant, size_t bytes) {
    return bytes / (variant->tensor_cores ? 256 : 2);
}

/* ---- Streaming and unique pairs ---- */

/* A CPU's rows should stay in its cache from being tiled to being scanned. A GPU's should take far
 * longer to arrive than their launches do. */
size_t streamed_rows(const struct row_format *format, const struct device *device,
                     size_t allowance) {
    size_t bytes = device->info.type == BITMILL_DEVICE_CPU ? 8 * MIB : 256 * MIB;
    bytes = device_budget(device, smaller(bytes, allowance / 2));
    size_t rows = smaller(rows_that_fit(format, bytes), bytes / row_bytes_of(format));
    return rows > TILE_ROWS ? rows / TILE_ROWS * TILE_ROWS : larger(rows, GROUP_LINES);
}

bool too_few_to_quantise_for(size_t queries) {
    return queries <= 16;
}

size_t queries_worth_retiling(const struct device *device) {
    /* On an H100, the launches count too. */
    return device->info.type == BITMILL_DEVICE_CPU ? 128 : 4096;
}

/* The queries in a batch of unique pairs. A batch skips the rows before its own, but must tile the
 * others again, which costs as much as scanning them for `tiling_cost` queries. Larger batches
 * waste more pairs among their own rows, and smaller ones more tiling. */
static size_t triangle_batch(size_t rows, size_t tiling_cost) {
    /* The two wastes are equal, and their sum least, at the root of the product. */
    size_t batch = TILE_ROWS;
    while (size_product(batch, batch) < size_product(rows, tiling_cost))
        batch += round_up(batch / 16, TILE_ROWS);
    return batch;
}

/* ---- The plan ---- */

static enum method_id choose_method(const struct request *request) {
    const struct row_format *format = &request->facts->format;
    if (!holds_vectors(format))
        return BITS_METHOD;
    return format->code_bits == 1 ? SIGNS_METHOD : BYTES_METHOD;
}

static size_t longest_shard(const struct request *request) {
    size_t rows = 1;
    for (size_t s = 0; s < request->shard_count; s++)
        rows = larger(rows, request->shards[s].rows);
    return rows;
}

/* The most queries whose data, lists and hits fit in the memory for each. */
static size_t queries_that_fit(const struct request *request, const struct device *device,
                               size_t budget, size_t arena_hits) {
    enum {
        MOST_QUERIES = 65536,
        SHORTEST_LIST = 64 /* without a k, each list gets room for at least so many hits */
    };
    size_t shards = larger(request->shard_count, 1), rows = longest_shard(request);
    size_t on_device = SHORTEST_LIST, on_host = SHORTEST_LIST * shards;
    if (request->k) {
        bool lists_candidates = request->scoring.kernel == VECTOR_KERNEL;
        on_device = smaller(top_k_capacity(request->list_k, MOST_QUERIES, lists_candidates), rows);
        on_host = smaller(shards > 1 ? request->list_k : request->k, rows) * shards;
    }
    const struct row_format *format = &request->query_format;
    size_t query_bytes = holds_vectors(format) ? round_up(format->length, LANES) * sizeof(float)
                                               : row_bytes_of(format);
    query_bytes = round_up(query_bytes, 2 * (size_t)CHUNK_BYTES);
    size_t most =
        smaller(list_room(device) / larger(on_device, 1), arena_hits / larger(on_host, 1));
    return smaller(smaller(most, smaller(budget, 64 * MIB) / query_bytes), MOST_QUERIES);
}

struct plan make_plan(const struct request *request, const struct device *device, size_t budget,
                      size_t queries) {
    struct plan plan = {.method = choose_method(request),
                        .arena_hits = smaller(budget, 128 * MIB) / sizeof(any_hit)};
    size_t most = queries_that_fit(request, device, budget, plan.arena_hits);
    if (skips_earlier_rows(request))
        most = smaller(most, triangle_batch(queries, queries_worth_retiling(device)));
    /* Whole tiles waste none of a group's lanes. */
    plan.batch_queries = most > TILE_ROWS ? most / TILE_ROWS * TILE_ROWS : larger(most, 1);
    return plan;
}
