#include "tables.h"

#include "index/codes.h"
#include "self_test.h"

#define BYTE_FLAVOR "-DVECTOR_BOUND -DBYTES -DSIGNED_BYTES"

/* One for each metric_kernel, in that order. A scan has two more. */
#define METRIC_FLAVORS "-DHAMMING", "-DTVERSKY", BYTE_FLAVOR, "-DESTIMATE"
static const char *const metric_flavors[] = {METRIC_FLAVORS, NULL};
static const char *const scan_flavors[] = {METRIC_FLAVORS, "-DHAMMING -DCOUNTS",
                                           "-DTVERSKY -DCOUNTS", NULL};

static unsigned metric_flavor(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->kernel;
}

static unsigned scan_flavor(const struct device *device, const void *problem) {
    const unsigned counting = COUNT_OF(metric_flavors) - 1;
    bool counts = ((const struct search_problem *)problem)->counts;
    return metric_flavor(device, problem) + (counts ? counting : 0);
}

/* Up to three queries, scalar popcounts keep up with an H100's memory. */
static bool has_many_queries(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->queries > 3;
}

static bool fills_half_a_tile(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->queries >= 32;
}

static bool has_one_query(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->queries == 1;
}

#define SCAN_FLAVORS .flavors = scan_flavors, .flavor = scan_flavor

/* Defines how dispatch finds the rows of a strategy, and why they refuse a search that names them.
 */
#define DEFINE_STRATEGY(name, value)                                                               \
    static bool wants_##name(const struct device *device, const void *problem) {                   \
        (void)device;                                                                              \
        return ((const struct search_problem *)problem)->strategy == (value);                      \
    }                                                                                              \
    static const char *refusal_of_##name(const struct device *device, const void *problem) {       \
        (void)device;                                                                              \
        return strategy_refusal(value, ((const struct search_problem *)problem)->request);         \
    }

DEFINE_STRATEGY(host, ON_HOST)
DEFINE_STRATEGY(fp32_matrix, BY_FP32_MATRIX)
DEFINE_STRATEGY(listing, BY_LISTING)
DEFINE_STRATEGY(matrix, BY_MATRIX)

static const char *const byte_flavor[] = {BYTE_FLAVOR, NULL};
static const char *const vector_flavor[] = {"-DVECTOR_BOUND", NULL};
static const char *const matrix_flavors[] = {"-DHAMMING", "-DTVERSKY", BYTE_FLAVOR, NULL};

#define MATRIX_ROW                                                                                 \
    .strategy = BY_MATRIX, .flavors = matrix_flavors, .flavor = metric_flavor,                     \
    .refuses = refusal_of_matrix, .suits = wants_matrix

#define LISTING_ROW                                                                                \
    .source = "search/listed.cl", .strategy = BY_LISTING, .flavors = vector_flavor,                \
    .refuses = refusal_of_listing, .suits = wants_listing

/* These variants arrange strips (cl/lib/strips.cl), and have room for `steps` steps of 64 terms.
 * That limits the length of a row: one strip of rows must fit beside one or two of queries. */
#define STRIP_ROW(queries, room)                                                                   \
    .geometry = {.group = 1, .steps = (room), .tile_m = (queries)}, .audience = FOR_CPUS,          \
    .groups_per_unit = 4
#define AMX_ROW(queries, room)                                                                     \
    .needs = {.amx = true, .local_bytes = 512 * KIB, .large_stack = true}, STRIP_ROW(queries, room)

static size_t terms_of(const struct search_problem *search) {
    return code_bytes(&search->request->facts->format) * (search->kernel == VECTOR_KERNEL ? 1 : 8);
}

static const char *refusal_of_amx(const struct device *device, const void *problem) {
    (void)device;
    return terms_of(problem) > 4096 ? "takes rows of at most 4,096 dimensions or bits" : NULL;
}

static const char *refusal_of_strips(const struct device *device, const void *problem) {
    (void)device;
    const struct search_problem *search = problem;
    if (search->kernel != VECTOR_KERNEL)
        return "takes only codes of bytes";
    return terms_of(search) > 3072 ? "takes rows of at most 3,072 dimensions" : NULL;
}

/* It multiplies whole strips of queries, in about two thirds of the time for each. */
static bool suits_strips(const struct device *device, const void *problem) {
    size_t queries = ((const struct search_problem *)problem)->queries;
    return !device->portable && device->cpu_features & CPU_AVX2 &&
           5 * queries >= 4 * round_up(queries, 32);
}

static const char *refusal_of_amx_matrix(const struct device *device, const void *problem) {
    const char *refusal = refusal_of_amx(device, problem);
    return refusal ? refusal : refusal_of_matrix(device, problem);
}

/* Arranging the rows for AMX takes about as long as the vector unit needs for a few queries. */
static bool is_worth_arranging(const struct search_problem *search) {
    return search->queries >= (search->kernel == VECTOR_KERNEL     ? 8
                               : search->kernel == ESTIMATE_KERNEL ? 8
                                                                   : 32);
}

static bool suits_amx(const struct device *device, const void *problem) {
    (void)device;
    const struct search_problem *search = problem;
    return is_worth_arranging(search) && !search->counts;
}

static bool suits_amx_matrix(const struct device *device, const void *problem) {
    return wants_matrix(device, problem) && is_worth_arranging(problem);
}

#define CPU_SCAN                                                                                   \
    .source = "search/cpu.cl", .geometry = {.group = 1, .tile_m = 64}, .audience = FOR_CPUS,       \
    .groups_per_unit = 16

/* The first rows, which refuse some searches. */
#define REFUSING_ROWS 10

static const struct variant scans[] = {
    {.name = "host",
     .geometry = {.group = 1, .tile_m = 1},
     .strategy = ON_HOST,
     .refuses = refusal_of_host,
     .suits = wants_host},
    {.name = "listed-cpu",
     .geometry = {.group = 1, .tile_m = 1, .tile_n = 1 << 24},
     .audience = FOR_CPUS,
     LISTING_ROW},
    {.name = "listed", .geometry = {.group = 256, .tile_m = 1, .tile_n = 1 << 14}, LISTING_ROW},
    {.name = "matrix-fp32",
     .source = "search/matrix/fp32.cl",
     .geometry = {.group = 256, .tile_m = 1},
     .strategy = BY_FP32_MATRIX,
     .flavors = vector_flavor,
     .refuses = refusal_of_fp32_matrix,
     .suits = wants_fp32_matrix},
    {.name = "matrix-mma",
     .source = "search/matrix/mma.cl",
     .needs = {.ptx = 75, .whole_group = true},
     .geometry = {.group = 256, .tile_m = 32},
     .instruction = "mma.sync",
     .groups_per_unit = 64,
     .tensor_cores = true,
     MATRIX_ROW},
    {.name = "matrix-amx",
     .source = "search/matrix/amx.cl",
     AMX_ROW(64, 192),
     .strategy = BY_MATRIX,
     .flavors = matrix_flavors,
     .flavor = metric_flavor,
     .refuses = refusal_of_amx_matrix,
     .suits = suits_amx_matrix},
    {.name = "matrix-cpu",
     .source = "search/matrix/cpu.cl",
     .geometry = {.group = 1, .tile_m = 64},
     .audience = FOR_CPUS,
     .groups_per_unit = 16,
     MATRIX_ROW},
    {.name = "matrix",
     .source = "search/matrix/scalar.cl",
     .geometry = {.group = 256, .tile_m = 4},
     .groups_per_unit = 64,
     .dot_products = true,
     MATRIX_ROW},
    {.name = "amx",
     .source = "search/strips.cl",
     AMX_ROW(512, 240),
     .flavors = metric_flavors,
     .flavor = metric_flavor,
     .refuses = refusal_of_amx,
     .suits = suits_amx},
    {.name = "cpu-strips",
     .source = "search/strips.cl",
     .needs = {.local_bytes = 224 * KIB, .large_stack = true},
     STRIP_ROW(256, 96),
     .flavors = byte_flavor,
     .refuses = refusal_of_strips,
     .suits = suits_strips},
    {.name = "wgmma",
     .source = "search/wgmma.cl",
     .needs = {.ptx = 90, .wgmma = true, .whole_group = true},
     .geometry = {.group = 544, .tile_m = 256, .tile_n = 128},
     .instruction = "wgmma.mma_async",
     .groups_per_unit = 1,
     .persistent = true,
     .tensor_cores = true,
     SCAN_FLAVORS,
     .suits = has_many_queries},
    {.name = "mma",
     .source = "search/mma.cl",
     .needs = {.ptx = 75, .whole_group = true},
     .geometry =
         {.group = 128, .tile_m = 128, .tile_n = 128, .tile_k = 4, .item_m = 64, .item_n = 64},
     .instruction = "mma.sync",
     .groups_per_unit = 2,
     .tensor_cores = true,
     SCAN_FLAVORS,
     .suits = has_many_queries},
    {.name = "gpu-tiled",
     .source = "search/tiled.cl",
     .needs = {.local_bytes = 13 * KIB, .whole_group = true},
     .geometry = {.group = 256, .tile_m = 64, .tile_n = 128, .tile_k = 4, .item_m = 8, .item_n = 4},
     .audience = FOR_GPUS,
     .groups_per_unit = 8,
     .dot_products = true,
     SCAN_FLAVORS,
     .suits = fills_half_a_tile},
    {.name = "gpu-single",
     .source = "search/scalar.cl",
     .geometry = {.group = 256, .tile_m = 1},
     .audience = FOR_GPUS,
     .groups_per_unit = 64,
     .dot_products = true,
     SCAN_FLAVORS,
     .suits = has_one_query},
    {.name = "gpu",
     .source = "search/scalar.cl",
     .geometry = {.group = 256, .tile_m = 4},
     .audience = FOR_GPUS,
     .groups_per_unit = 64,
     .dot_products = true,
     SCAN_FLAVORS},
    {.name = "cpu", CPU_SCAN, SCAN_FLAVORS},
    {.name = "portable",
     .source = "search/scalar.cl",
     .geometry = {.group = 256, .tile_m = 1},
     .groups_per_unit = 64,
     SCAN_FLAVORS},
};

const struct operation search_operation = {"search", scans, COUNT_OF(scans)};

/* Clustering makes searches of every kind, so only the rows that refuse none can be named for it.
 */
const struct operation cluster_operation = {"cluster", scans + REFUSING_ROWS,
                                            COUNT_OF(scans) - REFUSING_ROWS};
const struct operation pick_operation = {"pick", scans + REFUSING_ROWS,
                                         COUNT_OF(scans) - REFUSING_ROWS};

/* The rows that write a matrix of codes. */
#define FIRST_MATRIX_ROW 4
#define MATRIX_ROWS 4
const struct operation scores_operation = {"scores", scans + FIRST_MATRIX_ROW, MATRIX_ROWS};

#define METRIC_FLAVORS_ONLY .flavors = metric_flavors, .flavor = metric_flavor

static bool multiplies_bytes(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->kernel == VECTOR_KERNEL;
}

static bool follows_serial_scan(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->is_serial;
}

static const struct variant first_scans[] = {
    {.name = "cpu", CPU_SCAN, METRIC_FLAVORS_ONLY, .suits = follows_serial_scan},
    {.name = "dp4a",
     .source = "search/scalar.cl",
     .needs = {.ptx = 61},
     .geometry = {.group = 256, .tile_m = 8},
     .instruction = "dp4a",
     .groups_per_unit = 64,
     .flavors = byte_flavor,
     .suits = multiplies_bytes},
    {.name = "portable",
     .source = "search/scalar.cl",
     .geometry = {.group = 256, .tile_m = 4},
     .groups_per_unit = 64,
     METRIC_FLAVORS_ONLY},
};

const struct operation search_first_scan_helper = {"search-first-scan", first_scans,
                                                   COUNT_OF(first_scans), .helps = "search"};

/* A single warp has nothing to wait for, but it takes many lists to fill the device with them. */
static bool has_many_short_lists(const struct device *device, const void *problem) {
    const struct search_problem *search = problem;
    size_t lists_per_unit = search->queries / larger(device->info.compute_units, 1);
    return search->k ? search->k <= 128 && lists_per_unit >= 16 : lists_per_unit >= 32;
}

/* `steps` is the longest list that is sorted in local memory. */
static const struct variant selects[] = {
    {.name = "cpu",
     .source = "search/select.cl",
     .geometry = {.group = 1, .steps = 256},
     .audience = FOR_CPUS,
     METRIC_FLAVORS_ONLY,
     .suits = follows_serial_scan},
    {.name = "serial",
     .source = "search/select.cl",
     .geometry = {.group = 1, .steps = 256},
     METRIC_FLAVORS_ONLY,
     .suits = follows_serial_scan},
    {.name = "warp",
     .source = "search/select.cl",
     .geometry = {.group = 32, .steps = 256},
     .audience = FOR_GPUS,
     METRIC_FLAVORS_ONLY,
     .suits = has_many_short_lists},
    {.name = "gpu",
     .source = "search/select.cl",
     .needs = {.local_bytes = 18 * KIB},
     .geometry = {.group = 256, .steps = 2048},
     .audience = FOR_GPUS,
     METRIC_FLAVORS_ONLY},
    {.name = "portable",
     .source = "search/select.cl",
     .geometry = {.group = 64, .steps = 512},
     METRIC_FLAVORS_ONLY},
};

const struct operation search_select_helper = {"search-select", selects, COUNT_OF(selects),
                                               .helps = "search"};

static bool is_worth_a_tile(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->queries > 16;
}

static const char *const direct_flavors[] = {"-DVECTOR_BOUND", "-DVECTOR_BOUND -DSTORES_SCORES",
                                             NULL};

static unsigned direct_flavor(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->request->matrix != NULL;
}

#define DIRECT_FLAVORS .flavors = direct_flavors, .flavor = direct_flavor

static const struct variant direct_scans[] = {
    {.name = "serial",
     .source = "search/vectors/direct_plain.cl",
     .geometry = {.group = 1, .tile_m = 64, .item_m = 4, .item_n = 2},
     .groups_per_unit = 16,
     DIRECT_FLAVORS,
     .suits = follows_serial_scan},
    {.name = "tiled-large",
     .source = "search/vectors/direct_tiled.cl",
     .needs = {.local_bytes = 17 * KIB, .whole_group = true},
     .geometry = {.group = 256, .tile_m = 64, .tile_n = 64, .tile_k = 4, .item_m = 4, .item_n = 4},
     .audience = FOR_GPUS,
     .only_for_nvidia = true,
     .groups_per_unit = 1,
     DIRECT_FLAVORS,
     .suits = is_worth_a_tile},
    {.name = "tiled",
     .source = "search/vectors/direct_tiled.cl",
     .needs = {.local_bytes = 17 * KIB, .whole_group = true},
     .geometry = {.group = 256, .tile_m = 32, .tile_n = 32, .tile_k = 8, .item_m = 2, .item_n = 2},
     .audience = FOR_GPUS,
     .groups_per_unit = 4,
     DIRECT_FLAVORS,
     .suits = is_worth_a_tile},
    {.name = "portable",
     .source = "search/vectors/direct_plain.cl",
     .geometry = {.group = 128, .tile_m = 4, .item_m = 4, .item_n = 1},
     .groups_per_unit = 32,
     DIRECT_FLAVORS},
};

const struct operation search_direct_helper = {"search-direct", direct_scans,
                                               COUNT_OF(direct_scans), .helps = "search"};

/* ---- Choosing programs ---- */

static struct search_problem problem_of(const struct request *request, size_t queries) {
    return (struct search_problem){.request = request,
                                   .kernel = request->scoring.kernel,
                                   .queries = queries,
                                   .k = request->list_k,
                                   .counts =
                                       !request->keeps_hits && request->scoring.has_sure_bounds};
}

const struct search_problem *original_problem(const struct job *job) {
    return job->context->trial ? job->context->trial->problem : NULL;
}

const struct program *choose_scan(struct job *job, const struct request *request,
                                  enum strategy strategy, size_t queries) {
    struct search_problem problem = problem_of(request, queries);
    problem.strategy = strategy;
    return job_choose(job, &search_operation, &problem);
}

const struct program *choose_first_scan(struct job *job, const struct request *request,
                                        const struct program *scan) {
    /* Nearly every pair is then a hit, which is a tensor-core scan's slow case. With AMX, so few
     * tiles would leave most cores idle. */
    if (!job_ok(job) || !(scan->variant->tensor_cores || scan->variant->needs.amx))
        return scan;
    struct search_problem problem = problem_of(request, 1);
    problem.is_serial = scan->geometry.group == 1;
    return job_helper(job, &search_first_scan_helper, &problem);
}

static const struct program *choose_companion(struct job *job, const struct operation *helper,
                                              const struct program *scan,
                                              struct search_problem problem) {
    const struct search_problem *original = original_problem(job);
    if (original) { /* a self-test's miniature needs the variants that the real search takes */
        problem.queries = original->queries;
        problem.k = original->k;
    }
    problem.scan = scan;
    problem.is_serial = scan->geometry.group == 1;
    return job_helper(job, helper, &problem);
}

const struct program *choose_select(struct job *job, const struct request *request,
                                    const struct program *scan, enum metric_kernel kernel,
                                    size_t queries) {
    struct search_problem problem = problem_of(request, queries);
    problem.kernel = kernel;
    return choose_companion(job, &search_select_helper, scan, problem);
}

const struct program *choose_matrix_select(struct job *job, const struct request *request,
                                           const struct program *scan, enum selection_way way,
                                           size_t queries) {
    struct search_problem problem = problem_of(request, queries);
    problem.way = way;
    return choose_companion(job, &search_select_helper, scan, problem);
}

const struct program *choose_direct_scan(struct job *job, const struct request *request,
                                         const struct program *scan, size_t queries) {
    return choose_companion(job, &search_direct_helper, scan, problem_of(request, queries));
}
