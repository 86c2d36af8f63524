#include "plan.h"

#include "index/codes.h"
#include "work.h"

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

size_t growth_for_heads(size_t k, size_t queries) {
    return smaller(round_growth(k, queries), size_product(k, queries) <= 512 ? 16 : 4);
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

/* ---- Copies ---- */

size_t small_copy_bytes(const struct device *device) {
    return device_budget(device, 512 * KIB) / 8;
}

/* ---- Lists ---- */

/* On an H100, a row that passes the bound costs about 30 times as much as one that is scored
 * directly. So the codes are abandoned well before a list holds one row in that many. */
#define MOST_CANDIDATE_FRACTION 64

size_t list_room(const struct request *request, const struct device *device) {
    /* A GPU needs thousands of queries in a pass, and with a large k each needs a long list. */
    bool needs_more = request->list_k && device->info.type == BITMILL_DEVICE_GPU;
    size_t bytes = needs_more ? smaller(2 * GIB, device->info.memory_bytes / 32) : 0;
    return device_budget(device, larger(bytes, 256 * MIB)) / sizeof(uint64_t) - LIST_ALIGNMENT;
}

size_t top_k_capacity(size_t k, size_t queries, size_t dimensions) {
    /* A large batch makes do with short lists, so that they fit in one pass. */
    size_t burst_tiles = queries <= 4 * KIB ? growth_rule_for(k, queries)->burst_tiles : 8;
    /* Real embeddings have two or three candidates for each true hit. Random vectors have eight at
     * 768 dimensions, and more in proportion beyond. Where k is large, guesses leave room for the
     * rest. */
    size_t surplus = dimensions ? (k <= 32 ? 16 : 4) * divide_up(dimensions, 768) : 1;
    size_t expected = size_product(k, round_growth(k, queries));
    return larger(size_product(expected, 2 * surplus), burst_tiles * TILE_ROWS);
}

/* A matrix usually lists little more than k rows, but ties and loose bounds can make it many. */
static size_t matrix_capacity(size_t k) {
    return larger(size_product(k, 64), 8 * KIB);
}

static size_t capacity_for_k(const struct request *request, enum strategy strategy, size_t queries,
                             bool lists_candidates) {
    if (strategy != IN_ROUNDS)
        return matrix_capacity(request->list_k);
    return top_k_capacity(request->list_k, queries,
                          lists_candidates ? request->facts->format.length : 0);
}

size_t first_capacity(const struct request *request, const struct device *device,
                      enum strategy strategy, size_t queries, size_t rows, bool lists_candidates) {
    if (!request->keeps_hits && !lists_candidates)
        return 0;
    size_t k = request->list_k, capacity = larger(list_room(request, device) / queries, 1);
    if (k)
        capacity = smaller(capacity_for_k(request, strategy, queries, lists_candidates),
                           larger(capacity, 2 * k));
    else if (lists_candidates)
        capacity = smaller(capacity, larger(rows / MOST_CANDIDATE_FRACTION, 8 * (size_t)TILE_ROWS));
    return smaller(capacity, rows);
}

/* Queries differ widely: one in a thousand has twenty times the mean number of candidates, and one
 * in ten thousand a hundred times. A second pass for those few would cost a GPU more than they do.
 */
size_t capacity_for_heads(const struct request *request, const struct device *device,
                          const struct shard *shard, size_t queries, size_t usual) {
    size_t room = list_room(request, device) / queries;
    size_t mean = (size_t)planned_list_length(shard),
           most = shard->rows / (MOST_CANDIDATE_FRACTION / 4);
    size_t wanted = larger(20 * mean, smaller(200 * mean, room / LIST_ALIGNMENT * LIST_ALIGNMENT));
    return larger(usual, smaller(wanted, most));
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

/* The rows whose upper bounds reach the k-th best true score. */
static size_t likely_candidates(const struct row_format *format, size_t k, size_t rows) {
    return smaller(k * (2 + format->length / 256), rows);
}

size_t likely_hits(const struct request *request, enum strategy strategy, size_t queries,
                   size_t rows, size_t capacity) {
    size_t k = request->list_k, hits = k * round_growth(k, queries);
    if (strategy == BY_LISTING)
        hits = capacity;
    else if (strategy != IN_ROUNDS)
        hits = strategy == BY_MATRIX && request->metric->for_vectors
                   ? likely_candidates(&request->facts->format, k, rows)
                   : k;
    return larger(k ? smaller(hits, capacity) : capacity, 1);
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

size_t rerank_slices(const struct row_format *format, const struct device *device, size_t group,
                     size_t queries, size_t hits) {
    size_t units = larger(device->info.compute_units, 1),
           row_bytes = larger(row_bytes_of(format), 512);
    /* What a group reranks in the time of the launches that a division into slices takes. */
    size_t small_bytes = group == 1 ? 256 * KIB * units : 2 * KIB * group;
    if (hits * row_bytes <= small_bytes)
        return 1;
    size_t groups = group == 1 ? units : units * 2048 / group;
    return smaller(divide_up(groups, queries), divide_up(hits * LANES, larger(group, 128)));
}

struct uneven_slices slices_for_heads(size_t group, size_t hits, bool only_top) {
    size_t shortest = (only_top ? 16 : 2) * (group == 1 ? 128 : group), most = only_top ? 8 : 32;
    return (struct uneven_slices){smaller(divide_up(20 * hits, shortest), most), shortest};
}

size_t spans_to_rerank_together(const struct row_format *format, size_t group, size_t queries,
                                size_t hits, size_t rows) {
    /* It pays if the rows do not fit a core's cache, and each is wanted by several queries. */
    const size_t cached_bytes = 384 * KIB;
    size_t row_bytes = row_bytes_of(format);
    bool pays = group == 1 && row_bytes >= KIB && rows * row_bytes > 4 * cached_bytes &&
                queries * hits >= 2 * rows;
    return pays ? larger(cached_bytes / (SPAN_ROWS * row_bytes), 1) : 0;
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

/* The bytes that a variant multiplies in a step. */
static size_t scan_rate(const struct device *device, const struct variant *variant,
                        bool holds_bits) {
    if (variant->tensor_cores)
        return variant->strategy == IN_ROUNDS ? 256 : 64;
    if (variant->needs.amx && !holds_bits) /* it widens each bit to a byte */
        return 256;
    if (variant->audience != FOR_CPUS || device->portable || !device->cpu_features)
        return variant->dot_products ? 8 : 2;
    return device->cpu_features & CPU_AVX512_POPCOUNT ? 48 : 16;
}

size_t scan_steps(const struct device *device, const struct variant *variant, size_t queries,
                  size_t row_bytes, bool holds_bits) {
    /* With few queries, reading the rows takes longer than multiplying them. */
    return larger(queries * row_bytes / scan_rate(device, variant, holds_bits), row_bytes / 4);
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

/* The same for a batch by position, which tiles nothing, but has launches and waits of its own. */
static size_t queries_worth_a_batch(const struct device *device) {
    return queries_worth_retiling(device) / 4;
}

size_t pairs_worth_sorting(const struct device *device, size_t rows) {
    /* Sorting a pair on the host takes as long as a scan saves on about so many. */
    size_t pair_cost = device->info.type == BITMILL_DEVICE_CPU ? KIB : 64 * KIB;
    if (rows < 64 * queries_worth_a_batch(device)) /* too few batches to skip many tiles */
        return 0;
    return smaller(size_product(rows, rows / 2) / pair_cost, larger(4 * rows, 4 * MIB));
}

/* ---- Estimates of time, in nanoseconds ----
 *
 * They only choose among strategies, so they need to be right only where two come close. The
 * figures are from `tools/peers/compare.py sweep` on an H100, a Xeon and an EPYC. */

/* The host's copy of an index takes at most this much memory. */
#define LARGEST_HOST_COPY (64 * MIB)

/* The scores of a group should stay in a core's own cache, unless the rows are far larger. */
static size_t host_group(const struct work *work) {
    double fitting = 256.0 * KIB / (4 * work->rows + 1);
    return (size_t)least(greatest(greatest(fitting, work->host_bytes / 16), 1), MOST_HOST_GROUP);
}

static double host_selection_time(const struct work *work) {
    return 100 + work->rows / 64 + (work->k > 1 ? 300 + 25 * work->k : 0);
}

/* For each query, on one thread. */
static double host_query_time(const struct work *work) {
    double bytes = work->rows * work->host_bytes,
           group = least((double)host_group(work), work->queries + 1e-9);
    double reading = bytes <= 512.0 * KIB ? 0 : bytes / group / (bytes <= 16.0 * MIB ? 30 : 15);
    double computing = bytes / (!work->dimensions         ? 50
                                : work->host_bytes <= 512 ? 80
                                                          : 50) +
                       0.2 * work->rows;
    bool scores_leave_cache = work->queries >= 8 && 4 * work->rows > 512.0 * KIB;
    return greatest(reading, computing) + (scores_leave_cache ? 0.9 * work->rows : 0) +
           host_selection_time(work);
}

static double candidates_of(const struct work *work) {
    return work->dimensions ? least(work->k * (1.5 + work->dimensions / 256), work->rows) : 0;
}

/* About how many rows the rounds look at singly, for each query. */
static double promising_rows(const struct work *work) {
    return least((1000 + 30 * work->k) / work->passing_fraction, work->rows);
}

static double cpu_time(const struct work *work, enum strategy strategy, bool has_amx) {
    double bytes_per_ns = work->queries < 2 ? 25 : work->dimensions ? 60 : 40;
    if (has_amx && work->queries >= 32)
        bytes_per_ns = work->dimensions ? 800 : 140;
    double query = 500 + 3 * work->dimensions +
                   work->rows * (0.3 + work->code_bytes / bytes_per_ns) +
                   candidates_of(work) * (15 + work->dimensions / 8) + 50 * work->k;
    if (strategy == IN_ROUNDS)
        query += work->k ? 12 * promising_rows(work) : 0;
    else
        query += (work->rows * work->queries > 4e6 * work->units ? 0.5 : 0.25) * work->rows +
                 (work->is_filtered ? 2 : 0) * work->rows;
    return work->queries * query / work->units;
}

/* An H100's time, scaled by the number of compute units. */
static double gpu_time(const struct work *work, enum strategy strategy, bool has_tensor_cores) {
    double pair = strategy == IN_ROUNDS
                      ? work->code_bytes * (has_tensor_cores ? 1.7e-6 : 3e-5)
                      : 2.5e-3 + work->code_bytes * (has_tensor_cores ? 6e-6 : 7e-5);
    double listing = strategy == IN_ROUNDS ? 0.1 * promising_rows(work)
                                           : (work->is_filtered ? 8e-3 : 0) * work->rows;
    double selecting = strategy == IN_ROUNDS ? 0 : 0.02 * work->rows; /* few groups share this */
    return (work->queries * (work->rows * pair + listing) + selecting) * 132 / work->units;
}

static double device_time(const struct work *work, const struct device *device,
                          enum strategy strategy) {
    double launches = 2 + 2 * work->segments;
    if (strategy == IN_ROUNDS && work->k)
        launches = 3 + (work->dimensions ? 16 : 6) * work->segments;
    if (strategy == IN_ROUNDS && !work->k)
        launches = 6 + 3 * work->segments;
    bool has_tensor_cores = device->info.compute_capability >= 75 && !device->portable;
    bool has_amx = device->cpu_features & CPU_AMX && !device->portable;
    return (work->on_cpu ? 0 : 25e3) + launches * launch_time(work) +
           (work->on_cpu ? cpu_time(work, strategy, has_amx)
                         : gpu_time(work, strategy, has_tensor_cores));
}

/* Each listed row is read from memory once for each query. */
static double listing_time(const struct work *work) {
    double pair = work->on_cpu ? 70 + work->host_bytes / 4 : 30 + work->host_bytes / 24;
    /* A single group writes a query's list, and selects from it. */
    double one_list = work->rows * work->passing_fraction * (work->on_cpu ? 40 : 1);
    double query = work->rows * (work->passing_fraction * pair + 0.02);
    return (work->on_cpu ? 0 : 25e3) + (3 + 3 * work->segments) * launch_time(work) +
           work->queries * query / work->units + one_list;
}

struct host_plan plan_for_host(const struct request *request, const struct device *device,
                               size_t queries) {
    const double grain_time = 8e3; /* less is not worth handing to another thread */
    struct work work = work_of(request, device);
    double threads = host_threads(&work), time = host_query_time(&work) * (double)queries;
    struct host_plan plan = {host_group(&work), SIZE_MAX, SIZE_MAX, SIZE_MAX};
    if (threads < 2 || time < 3 * grain_time)
        return plan;
    double shares = least(time / grain_time, 4 * threads);
    bool are_rows_cached = work.rows * work.host_bytes <= 512.0 * KIB;
    if ((double)queries >= (are_rows_cached ? shares / 2 : threads * (double)plan.group)) {
        plan.query_grain = divide_up(queries, (size_t)shares);
        if (!are_rows_cached)
            plan.query_grain = round_up(plan.query_grain, plan.group);
        return plan;
    }
    plan.group = (size_t)least(greatest(2.0 * MIB * threads / (4 * work.rows), 1), MOST_HOST_GROUP);
    shares = least(time / (double)divide_up(queries, plan.group) / grain_time, 4 * threads);
    plan.span_grain = (size_t)(work.rows / SPAN_ROWS / greatest(shares, 1)) + 1;
    plan.selection_grain = (size_t)(grain_time / host_selection_time(&work)) + 1;
    return plan;
}

/* ---- The plan ---- */

/* The ways in which the segments lie on the devices. */
struct placement {
    bool are_resident, have_raw_rows, are_on_first_device, have_tiny_elements;
};

static struct placement placement_of(const struct request *request) {
    struct placement all = {true, true, true, false};
    for (size_t s = 0; s < request->shard_count; s++) {
        const struct shard *shard = &request->shards[s];
        for (const struct segment *segment = shard->segments;
             segment < shard->segments + shard->segment_count; segment++) {
            all.are_resident &= is_resident(segment);
            all.have_raw_rows &= segment->raw_owner != NULL;
            all.are_on_first_device &= segment->device == 0;
            all.have_tiny_elements |= segment->raw.has_tiny;
        }
    }
    return all;
}

const char *strategy_refusal(enum strategy strategy, const struct request *request) {
    const struct scoring *scoring = &request->scoring;
    if (strategy == IN_ROUNDS)
        return NULL;
    if (scoring->kernel == ESTIMATE_KERNEL)
        return "cannot search codes of one bit";
    struct placement placement = placement_of(request);
    if (strategy == ON_HOST)
        return placement.are_resident ? NULL : "cannot search rows that are streamed";
    if (!request->k)
        return "needs a k that limits the hits";
    if (request->args.earlier && strategy != BY_LISTING)
        return "cannot leave out the later rows";
    if (scoring->kernel == TVERSKY_KERNEL && !scoring->has_sure_bounds)
        return "needs an alpha or a beta above 0";
    if (strategy == BY_LISTING && request->filter_count == 0)
        return "needs filters that are not gathered";
    if (reads_no_codes(strategy) && (!placement.have_raw_rows || scoring->kernel != VECTOR_KERNEL))
        return "needs vectors that are on the device";
    if (reads_no_codes(strategy) && (placement.have_tiny_elements || request->has_tiny_queries))
        return "would flush subnormal numbers on this device";
    return NULL;
}

/* A GPU reads so few pairs' vectors sooner than it encodes the queries and reranks. */
static bool has_very_few_pairs(const struct work *work) {
    double pairs = work->queries * work->rows;
    return !work->on_cpu && pairs * greatest(work->host_bytes, 512) <=
                                (work->k * work->dimensions > 30e3 ? 1200e3 : 400e3) * work->units;
}

struct choice {
    enum strategy strategy;
    double time;
};

static void consider(struct choice *best, const struct request *request, enum strategy strategy,
                     double time) {
    if (time < best->time && !strategy_refusal(strategy, request))
        *best = (struct choice){strategy, time};
}

static struct choice fastest(const struct request *request, const struct device *device,
                             const struct work *work, bool is_gathered) {
    struct placement placement = placement_of(request);
    struct choice best = {IN_ROUNDS, device_time(work, device, IN_ROUNDS)};
    /* A cutoff that rules rows out by their weight spares the rounds most of the tiles. */
    if (request->scoring.has_bands)
        best.time = least(best.time, best.time / 3 + 8 * launch_time(work));

    double matrix_time = device_time(work, device, BY_MATRIX);
    if (has_very_few_pairs(work))
        consider(&best, request, BY_FP32_MATRIX, matrix_time);
    if (placement.are_resident)
        consider(&best, request, BY_MATRIX, matrix_time);
    if (work->is_filtered)
        consider(&best, request, BY_LISTING, listing_time(work));
    /* The host's copy pays only if later searches use it too. */
    if (work->rows * work->host_bytes <= LARGEST_HOST_COPY && placement.are_on_first_device &&
        !is_gathered)
        consider(&best, request, ON_HOST,
                 work->queries * host_query_time(work) / host_threads(work));
    return best;
}

enum strategy choose_strategy(const struct request *request, const struct device *device) {
    struct work work = work_of(request, device);
    return fastest(request, device, &work, request->gathered).strategy;
}

bool is_worth_gathering(const struct request *request, const struct device *device, size_t passing,
                        size_t allowance) {
    const struct row_format *format = &request->facts->format;
    size_t bytes =
        tiled_bytes(format, passing) + (holds_vectors(format) ? raw_bytes(format, passing) : 0);
    if (passing >= index_live_rows(request->args.index) || bytes > allowance / 4)
        return false;
    if (!placement_of(request).are_resident) /* only the gathered rows need to be streamed */
        return true;
    struct work whole = work_of(request, device), gathered = whole;
    gathered.rows = (double)passing;
    gathered.passing_fraction = 1;
    gathered.is_filtered = false;
    double row = 10 + whole.host_bytes / whole.units * (whole.on_cpu ? 1 : 0.5);
    double gathering = 50e3 + 8 * whole.segments * launch_time(&whole) + gathered.rows * row;
    return gathering + fastest(request, device, &gathered, true).time <
           fastest(request, device, &whole, false).time;
}

static enum method_id method_for(const struct request *request, enum strategy strategy) {
    const struct row_format *format = &request->facts->format;
    if (strategy == ON_HOST)
        return HOST_METHOD;
    if (reads_no_codes(strategy))
        return strategy == BY_LISTING ? LISTED_METHOD : FP32_MATRIX_METHOD;
    if (!holds_vectors(format))
        return strategy == BY_MATRIX ? BIT_MATRIX_METHOD : BITS_METHOD;
    if (format->code_bits == 1)
        return SIGNS_METHOD;
    for (size_t s = 0; s < request->shard_count; s++)
        if (request->shards[s].heads)
            return strategy == BY_MATRIX ? HEAD_MATRIX_METHOD : HEADS_METHOD;
    return strategy == BY_MATRIX ? BYTE_MATRIX_METHOD : BYTES_METHOD;
}

static size_t longest_shard(const struct request *request) {
    size_t rows = 1;
    for (size_t s = 0; s < request->shard_count; s++)
        rows = larger(rows, request->shards[s].rows);
    return rows;
}

/* The most queries whose data, lists and hits fit in the memory for each. */
static size_t queries_that_fit(const struct request *request, const struct device *device,
                               enum strategy strategy, size_t budget, size_t arena_hits) {
    enum {
        MOST_QUERIES = 65536,
        SHORTEST_LIST = 64 /* without a k, each list gets room for at least so many hits */
    };
    size_t shards = larger(request->shard_count, 1), rows = longest_shard(request);
    size_t on_device = SHORTEST_LIST, on_host = SHORTEST_LIST * shards;
    if (request->k) {
        bool lists_candidates = request->scoring.kernel == VECTOR_KERNEL;
        on_device =
            smaller(capacity_for_k(request, strategy, MOST_QUERIES, lists_candidates), rows);
        on_host = smaller(shards > 1 ? request->list_k : request->k, rows) * shards;
    }
    const struct row_format *format = &request->query_format;
    size_t query_bytes = holds_vectors(format) ? round_up(format->length, LANES) * sizeof(float)
                                               : row_bytes_of(format);
    query_bytes = round_up(query_bytes, 128); /* which also covers its state */
    size_t most =
        smaller(list_room(request, device) / larger(on_device, 1), arena_hits / larger(on_host, 1));
    return smaller(smaller(most, smaller(budget, 64 * MIB) / query_bytes), MOST_QUERIES);
}

/* A CPU's matrix should stay in its cache, unless the rows would then be read too often. */
static size_t queries_in_a_matrix(const struct request *request, const struct device *device,
                                  size_t budget) {
    size_t row_bytes = round_up(longest_shard(request), TILE_ROWS) * sizeof(float);
    if (device->info.type != BITMILL_DEVICE_CPU)
        return smaller(budget, 512 * MIB) / row_bytes;
    size_t cached = 2 * MIB * device->info.compute_units / row_bytes;
    size_t fewest = request->metric->for_vectors && request->k >= 100 ? 128 : 32;
    return smaller(larger(cached, fewest), smaller(budget, 256 * MIB) / row_bytes);
}

/* The host looks for a cancellation between batches, about every 20 ms. */
static size_t queries_between_polls(const struct request *request, const struct device *device) {
    struct work work = work_of(request, device);
    return (size_t)(20e6 * host_threads(&work) / host_query_time(&work));
}

/* Each thread's batch takes memory of its own. Streamed rows must stay within the index's
 * allowance, and a CPU's cache holds only one matrix. */
static size_t overlapping_batches(const struct request *request, const struct device *device,
                                  enum strategy strategy) {
    bool gains =
        device->info.type == BITMILL_DEVICE_CPU ? strategy == IN_ROUNDS : strategy != ON_HOST;
    if (!gains || !placement_of(request).are_resident)
        return 1;
    return smaller(larger(device->info.memory_bytes / (2 * GIB), 1), 3);
}

/* For bitmill_scores. A CPU's scores should stay in its cache until the host has converted them. */
static size_t pairs_scored_at_once(const struct device *device) {
    size_t bytes =
        device->info.type == BITMILL_DEVICE_CPU ? 2 * MIB * device->info.compute_units : 16 * MIB;
    return device_budget(device, bytes) / sizeof(float);
}

size_t rows_scored_at_once(const struct request *request, const struct device *device,
                           size_t queries) {
    size_t rows = larger(pairs_scored_at_once(device) / queries / TILE_ROWS, 1) * TILE_ROWS;
    return smaller(rows, streamed_rows(&request->facts->format, device, SIZE_MAX));
}

/* Each batch prepares all rows again, so it should have about a thousand queries or more. */
static size_t queries_scored_at_once(const struct request *request, const struct device *device) {
    size_t pairs = pairs_scored_at_once(device),
           columns = larger(request->facts->next_row, TILE_ROWS);
    size_t queries = smaller(larger(pairs / columns, KIB), pairs / TILE_ROWS);
    if (request->matrix->scores.host || request->matrix_stays_on_device)
        return queries;
    return smaller(queries, 128 * MIB / sizeof(double) / columns); /* the lines wait in memory */
}

struct plan make_plan(const struct request *request, const struct device *device,
                      enum strategy strategy, size_t budget, size_t queries) {
    struct plan plan = {.method = method_for(request, strategy),
                        .arena_hits = smaller(budget, 128 * MIB) / sizeof(any_hit),
                        .threads = overlapping_batches(request, device, strategy)};
    size_t most = queries_that_fit(request, device, strategy, budget, plan.arena_hits);
    if (request->matrix)
        plan.method = SCORES_METHOD;
    size_t masks = smaller(budget, 256 * MIB) / (request->facts->next_row / 8 + 16);
    if (request->filter_count > masks)
        most = smaller(most, masks);
    if (request->matrix)
        most = smaller(most, queries_scored_at_once(request, device));
    else if (strategy == ON_HOST)
        most = smaller(most, queries_between_polls(request, device));
    else if (strategy == BY_MATRIX || strategy == BY_FP32_MATRIX)
        most = smaller(most, queries_in_a_matrix(request, device, budget));
    else if (request->by_position)
        most = smaller(most, triangle_batch(queries, queries_worth_a_batch(device)));
    else if (skips_lower_rows(request) || request->args.earlier)
        most = smaller(most, triangle_batch(queries, queries_worth_retiling(device)));

    /* Batches are about equal, and whole tiles of queries waste none of a group's lanes. */
    size_t unit = most >= TILE_ROWS ? TILE_ROWS : most >= GROUP_LINES ? GROUP_LINES : 1;
    most = larger(most / unit, 1) * unit;
    plan.batch_queries =
        round_up(divide_up(larger(queries, 1), divide_up(larger(queries, 1), most)), unit);
    return plan;
}
