/* The self-test of search builds a small index, and searches it in the same way as the caller is
 * about to search the real one. The rows fill more tiles than the first round scans. The vectors
 * hold integers, so their distances are exact. */
#include "known_answers.h"
#include "probes.h"
#include "search/tables.h"
#include "self_tests.h"

enum {
    ROWS = 1100,
    QUERIES = 48,
    LENGTH = 136, /* dimensions, or bytes of bits */

    /* The number of rows that are very near each query, so that one-bit codes are sure to find
     * them. */
    CLUSTER_ROWS = 4,

    /* With this few queries, a search scores streamed vectors directly in fp32. */
    DIRECT_QUERIES = 16
};

enum goal {
    BEST_K,
    BEST_K_WITHIN_CUTOFF,
    ALL_WITHIN_CUTOFF,
    COUNT_WITHIN_CUTOFF,
    BEST_K_OF_FILTER,
    ALL_SCORES,
    GOAL_COUNT
};

enum {
    KERNEL_COUNT = ESTIMATE_KERNEL + 1,
    ANSWER_COUNT = KERNEL_COUNT * GOAL_COUNT
};

/* What a search reads (codes, heads or fp32 vectors), and by which strategy. */
enum scan_kind {
    CODES_IN_ROUNDS,
    HEADS_IN_ROUNDS,
    CODES_INTO_MATRIX,
    HEADS_INTO_MATRIX,
    FP32_IN_ROUNDS,
    FP32_OTHERWISE,
    SCAN_KIND_COUNT
};

/* The cases from this number on repeat the earlier ones, and also rerank on the host. */
enum {
    FIRST_HOST_RERANK_CASE = ANSWER_COUNT * SCAN_KIND_COUNT * SELECTION_WAY_COUNT
};

/* The host reranks vectors that the device does not hold, or whose subnormals it would flush. */
static bool may_rerank_on_host(const struct request *request) {
    for (size_t s = 0; s < request->shard_count; s++)
        for (size_t i = 0; i < request->shards[s].segment_count; i++) {
            const struct segment *segment = &request->shards[s].segments[i];
            if (!segment->raw_owner || segment->raw.has_tiny)
                return true;
        }
    return request->has_tiny_queries;
}

static bool scans_heads(const struct request *request) {
    for (size_t s = 0; s < request->shard_count; s++)
        if (request->shards[s].heads)
            return true;
    return false;
}

static enum goal goal_of(const struct search_problem *search, enum strategy strategy) {
    const struct request *request = search->request;
    if (request->matrix)
        return ALL_SCORES;
    if (strategy == BY_LISTING)
        return BEST_K_OF_FILTER;
    if (request->scoring.kernel == ESTIMATE_KERNEL)
        return BEST_K;
    if (search->counts)
        return COUNT_WITHIN_CUTOFF;
    if (!request->list_k)
        return ALL_WITHIN_CUTOFF;
    return request->scoring.has_bands ? BEST_K_WITHIN_CUTOFF : BEST_K;
}

/* A case number encodes the metric's kernel and the goal, which decide the answer, and then the
 * scan kind and the selection method, which decide only the launches. */
static unsigned pick(const struct operation *table, const struct program *program,
                     const void *problem) {
    const struct search_problem *search = problem;
    const struct request *request = search->request;
    bool is_direct = table == &search_direct_helper;
    if (table == &search_first_scan_helper ||
        (request->matrix && holds_vectors(&request->facts->format) && !is_direct))
        return NO_CASE;
    enum strategy strategy = (search->scan ? search->scan : program)->variant->strategy;
    enum scan_kind scan_kind = strategy == IN_ROUNDS   ? CODES_IN_ROUNDS + scans_heads(request)
                               : strategy == BY_MATRIX ? CODES_INTO_MATRIX + scans_heads(request)
                                                       : FP32_OTHERWISE;
    if (is_direct)
        scan_kind = request->matrix ? FP32_OTHERWISE : FP32_IN_ROUNDS;
    enum metric_kernel kernel = is_direct ? VECTOR_KERNEL : request->scoring.kernel;
    bool reranks = holds_vectors(&request->facts->format) && scan_kind < FP32_IN_ROUNDS;
    return kernel + KERNEL_COUNT * goal_of(search, strategy) +
           ANSWER_COUNT * (scan_kind + SCAN_KIND_COUNT * search->way) +
           (reranks && may_rerank_on_host(request) ? FIRST_HOST_RERANK_CASE : 0);
}

struct arrays {
    uint8_t noise[ROWS + QUERIES][LENGTH];
    float vectors[ROWS + QUERIES][LENGTH];
    uint8_t masks[2][(ROWS + 7) / 8];
    uint64_t counts[QUERIES];
};

/* One search of the trial. */
struct test_search {
    struct trial_run *trial;
    bitmill_index_args rows;
    bitmill_search_args args;
};

static void review(const struct test_search *search, struct reviewed_query found) {
    const struct arrays *arrays = search->trial->memory;
    found.rows = &search->rows;
    found.args = &search->args;
    found.filter_mask = search->args.filters ? arrays->masks[found.query % 2] : NULL;
    if (search->trial->review)
        search->trial->review(&found);
}

/* A score of bits is a fraction that may not be in lowest terms, so the digest takes its
 * fixed-point value. */
static bool take_hits(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    const struct test_search *search = user;
    review(search, (struct reviewed_query){.query = query, .hits = hits, .count = count});
    expect_answer(search->trial, &(uint64_t){count}, sizeof(uint64_t));
    for (const bitmill_hit *hit = hits; hit < hits + count; hit++) {
        uint64_t score = ((uint64_t)hit->score.numerator << 32) / larger(hit->score.denominator, 1);
        expect_answer(search->trial, (uint64_t[]){hit->row, score}, 2 * sizeof(uint64_t));
    }
    return true;
}

static bool take_float_hits(void *user, uint64_t query, const bitmill_float_hit *hits,
                            size_t count) {
    const struct test_search *search = user;
    review(search, (struct reviewed_query){.query = query, .hits = hits, .count = count});
    expect_answer(search->trial, &(uint64_t){count}, sizeof(uint64_t));
    expect_answer(search->trial, hits, count * sizeof *hits);
    return true;
}

static bool take_scores(void *user, uint64_t query, const void *scores) {
    const struct test_search *search = user;
    size_t bytes = search->args.metric == BITMILL_TANIMOTO ? sizeof(double) : sizeof(float);
    review(search, (struct reviewed_query){.query = query, .scores = scores, .count = ROWS});
    expect_answer(search->trial, scores, ROWS * bytes);
    return true;
}

static void describe_rows(struct test_search *search, enum metric_kernel kernel) {
    struct arrays *arrays = search->trial->memory;
    if (kernel == HAMMING_KERNEL || kernel == TVERSKY_KERNEL) {
        search->rows = (bitmill_index_args){sizeof search->rows,
                                            ROWS,
                                            (size_t)8 * LENGTH,
                                            {arrays->noise},
                                            LENGTH,
                                            .metric = kernel == HAMMING_KERNEL ? BITMILL_HAMMING
                                                                               : BITMILL_TANIMOTO};
        return;
    }
    for (size_t row = 0; row < ROWS + QUERIES; row++)
        for (size_t i = 0; i < LENGTH; i++) {
            int value = arrays->noise[row % (ROWS / CLUSTER_ROWS)][i] + arrays->noise[row][i] % 16;
            arrays->vectors[row][i] = (float)(value - 100);
        }
    search->rows = (bitmill_index_args){
        sizeof search->rows,           ROWS,
        .input.host = arrays->vectors, .row_bytes = sizeof arrays->vectors[0],
        .metric = BITMILL_L2,          .element = BITMILL_ELEMENT_FLOAT32,
        .dimensions = LENGTH,          .code_bits = kernel == ESTIMATE_KERNEL ? 1 : 8};
}

/* About one row in a hundred meets each cutoff. */
static void describe_goal(struct test_search *search, enum goal goal) {
    static const float greatest_distance = 1.15e6F;
    struct arrays *arrays = search->trial->memory;
    bitmill_search_args *args = &search->args;
    bool are_vectors = search->rows.dimensions;
    if (goal != ALL_WITHIN_CUTOFF && goal != COUNT_WITHIN_CUTOFF)
        args->k = search->rows.code_bits == 1 ? CLUSTER_ROWS : 10;
    if (!args->k || goal == BEST_K_WITHIN_CUTOFF) {
        if (are_vectors)
            args->float_cutoff = &greatest_distance;
        else
            args->cutoff =
                args->metric == BITMILL_HAMMING ? (bitmill_score){505, 1} : (bitmill_score){3, 8};
    }
    if (goal == COUNT_WITHIN_CUTOFF)
        args->counts = arrays->counts;
    else if (are_vectors)
        args->on_float_hits = take_float_hits;
    else
        args->on_hits = take_hits;
}

static void search_queries(struct test_search *search, enum goal goal, const bitmill_call *call) {
    struct trial_run *trial = search->trial;
    const bitmill_search_args *args = &search->args;
    if (goal == ALL_SCORES) {
        bitmill_scores_args scores = {sizeof scores,
                                      args->index,
                                      args->metric,
                                      .query_count = args->query_count,
                                      .queries = args->queries,
                                      .on_scores = take_scores,
                                      .user = search};
        (void)TRIAL_CALL(trial, bitmill_scores, &scores, call);
        return;
    }
    if (!TRIAL_CALL(trial, bitmill_search, args, call) || !args->counts)
        return;
    for (size_t query = 0; query < args->query_count; query++) {
        review(search, (struct reviewed_query){.query = query, .count = args->counts[query]});
        expect_answer(trial, &args->counts[query], sizeof *args->counts);
    }
}

static bool is_possible(enum metric_kernel kernel, enum goal goal) {
    if (kernel == ESTIMATE_KERNEL)
        return goal == BEST_K;
    return goal != BEST_K_OF_FILTER || kernel == VECTOR_KERNEL;
}

static void search_new_index(struct trial_run *trial, bool reranks_on_host) {
    struct arrays *arrays = trial->memory;
    const struct search_problem *original = trial->problem;
    enum metric_kernel kernel = trial->number % KERNEL_COUNT;
    enum goal goal = trial->number % ANSWER_COUNT / KERNEL_COUNT;
    enum scan_kind scan_kind = trial->number / ANSWER_COUNT % SCAN_KIND_COUNT;
    if (!is_possible(kernel, goal))
        return;

    struct test_search search = {trial};
    describe_rows(&search, kernel);
    search.rows.may_stream = scan_kind == FP32_IN_ROUNDS;
    search.rows.max_device_bytes = search.rows.may_stream ? sizeof arrays->noise : 0;
    if (reranks_on_host) /* room for the codes, but not for the vectors */
        search.rows.max_device_bytes = sizeof arrays->vectors / 2;
    bitmill_index *index = NULL;
    if (!TRIAL_CALL(trial, bitmill_index_create, &search.rows, &index, NULL))
        return;
    if (scan_kind == HEADS_IN_ROUNDS || scan_kind == HEADS_INTO_MATRIX)
        always_use_heads(index);

    bitmill_filter *filters[QUERIES] = {NULL};
    for (size_t i = 0; i < QUERIES && goal == BEST_K_OF_FILTER; i++) {
        bitmill_filter_args passing = {sizeof passing, index, .count = ROWS,
                                       .mask = arrays->masks[i % 2]};
        if (i < 2)
            (void)TRIAL_CALL(trial, bitmill_filter_create, &passing, &filters[i], NULL);
        filters[i] = filters[i % 2];
    }

    size_t step = scan_kind == FP32_IN_ROUNDS ? DIRECT_QUERIES : QUERIES,
           pitch = search.rows.row_bytes;
    search.args = (bitmill_search_args){
        sizeof search.args,
        index,
        search.rows.metric,
        step,
        .query_bytes = pitch,
        .user = &search,
        .filters = filters[0] ? (const bitmill_filter *const *)filters : NULL};
    describe_goal(&search, goal);
    bitmill_call call = {sizeof call};
    if (original)
        call.variant = (original->scan ? original->scan : trial->program)->variant->name;
    for (size_t first = 0; first < QUERIES; first += step) {
        search.args.queries.host = (const char *)search.rows.input.host + (ROWS + first) * pitch;
        search_queries(&search, goal, &call);
    }
    bitmill_filter_destroy(filters[0]);
    bitmill_filter_destroy(filters[1]);
    bitmill_index_destroy(index);
}

static void run(struct trial_run *trial) {
    search_new_index(trial, false);
    if (trial->number < FIRST_HOST_RERANK_CASE)
        return;
    uint32_t first_digest = trial->digest;
    trial->digest = 0;
    search_new_index(trial, true);
    expect(trial, trial->digest == first_digest);
}

const struct self_test search_self_test = {
    "search",
    {&search_operation, &search_first_scan_helper, &search_select_helper, &search_direct_helper},
    pick,
    run,
    sizeof(struct arrays),
    search_answers,
    ANSWER_COUNT};

_Static_assert(2 * FIRST_HOST_RERANK_CASE <= MOST_PARTS, "too many cases");
