/* The variants of SGEMM, in order of preference, and the problems that each one suits. */
#include "cpu_thin.h"
#include "problem.h"

enum {
    SMALL_TILE = 64,
    MEDIUM_TILE = 96,
    LARGE_TILE_N = 2 * USUAL_TILE,

    /* Adding up the sums of a tile's teams takes as long as some dozens of terms. */
    TERMS_WORTH_TEAMS = 256
};

static const char *const gpu_flavors[] = {
    "",
    "-DA_ALONG_TERMS=0 -DB_ALONG_TERMS=0",
    "-DA_ALONG_TERMS=1 -DB_ALONG_TERMS=0",
    "-DA_ALONG_TERMS=0 -DB_ALONG_TERMS=1",
    "-DA_ALONG_TERMS=1 -DB_ALONG_TERMS=1",
    NULL,
};

static unsigned gpu_flavor(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    return loads_as_vectors(device, p) ? 1 + (p->a.term == 1) + 2 * (p->b.term == 1) : 0;
}

static const char *refuse_beyond_32_bits(const struct device *device, const void *problem) {
    (void)device;
    const struct sgemm_problem *p = problem;
    return larger(larger(p->m, p->n), larger(p->k, p->batches)) > GIB
               ? "takes no dimension above 2^30"
               : NULL;
}

static const char *refuse_beyond_images(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    return larger(p->k, p->n) > device->image_width || larger(p->m, p->k) > device->image_height
               ? "cannot hold these matrices in the device's largest image"
               : NULL;
}

static const char *refuse_unless_vector(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    return p->m == 1 || p->n == 1 ? refuse_beyond_32_bits(device, problem) : "needs m or n to be 1";
}

static const char *refuse_unless_split_math(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct sgemm_problem *)problem)->may_split ? NULL
                                                              : "needs split math to be asked for";
}

/* Splitting moves 12 bytes for each element, so the product must be large enough to outweigh that.
 * The tiles must also fill at least about half of the device. */
static bool is_worth_splitting(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    size_t tiles = divide_up(p->m, USUAL_TILE) * divide_up(p->n, USUAL_TILE); /* of one product */
    return smaller(p->m, p->n) >= 256 && p->k >= 256 && 2 * tiles + 4 >= device->info.compute_units;
}

/* Whether tiles of USUAL_TILE are mostly full, and give every compute unit a tile or a slice of
 * one. */
static bool is_large(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    size_t tiles = count_tiles(p, USUAL_TILE, USUAL_TILE);
    return 4 * p->m * p->n * p->batches >= 3 * tiles * USUAL_TILE * USUAL_TILE &&
           tiles * larger(p->k / 1024, 1) >= (size_t)device->info.compute_units * 3 / 2;
}

/* The largest tile takes a compute unit to itself, so the last wave of tiles must be nearly full.
 * It has no registers to spare for unaligned loads. */
static bool is_huge(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    size_t tiles = count_tiles(p, USUAL_TILE, LARGE_TILE_N);
    size_t places = round_up(tiles, device->info.compute_units) * USUAL_TILE * LARGE_TILE_N;
    return loads_as_vectors(device, p) && 10 * p->m * p->n * p->batches >= 9 * places;
}

/* The number of elements of C that the busiest compute unit computes. */
static size_t busiest_unit_load(const struct device *device, const struct sgemm_problem *p,
                                size_t tile) {
    return divide_up(count_tiles(p, tile, tile), device->info.compute_units) * tile * tile;
}

/* Whether medium tiles balance the load better than small tiles. For example, at 1025 x 1025 on 132
 * units, some units would get three small tiles, but no unit gets two medium tiles. */
static bool spreads_more_evenly(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    return p->k >= TERMS_WORTH_TEAMS &&
           busiest_unit_load(device, p, MEDIUM_TILE) < busiest_unit_load(device, p, SMALL_TILE);
}

static bool has_many_short_sums(const struct device *device, const void *problem) {
    const struct sgemm_problem *p = problem;
    return p->k < TERMS_WORTH_TEAMS &&
           count_tiles(p, SMALL_TILE, SMALL_TILE) > device->info.compute_units;
}

static bool is_tall(const struct device *device, const void *problem) {
    (void)device;
    const struct sgemm_problem *p = problem;
    return p->n <= 32 && p->m > 64;
}

static bool is_flat(const struct device *device, const void *problem) {
    (void)device;
    const struct sgemm_problem *p = problem;
    return p->m <= 32 && p->n > 64;
}

static bool has_wide_vectors(const struct device *device, const void *problem) {
    (void)problem;
    return device->cpu_features & CPU_AVX512;
}

/* PoCL 7.1 declares the image functions only under this macro of OpenCL C 3.0. */
static const char *const with_images[] = {"-DIMAGES -D__opencl_c_images=1", NULL};

/* Local memory holds two stages, and later the tile in which teams add up their sums
 * (cl/sgemm/gpu.cl). */
#define STAGE_BYTES(M, N, K) (4 * (K) * ((M) + (N) + 8))
#define GPU_LOCAL_BYTES(M, N, K, teams)                                                            \
    ((teams) > 1 && 4 * (M) * (N) > 2 * STAGE_BYTES(M, N, K) ? 4 * (M) * (N)                       \
                                                             : 2 * STAGE_BYTES(M, N, K))

/* `groups_per_unit` is what NVIDIA's 65,536 registers hold. */
#define GPU_VARIANT(variant_name, M, N, K, item_rows, item_columns, teams, ...)                    \
    {                                                                                              \
        .name = (variant_name), .source = "sgemm/gpu.cl", .audience = FOR_GPUS,                    \
        .needs = {.whole_group = true, .local_bytes = GPU_LOCAL_BYTES(M, N, K, teams)},            \
        .geometry = {.group = (teams) * ((M) / (item_rows)) * ((N) / (item_columns)),              \
                     .tile_m = (M),                                                                \
                     .tile_n = (N),                                                                \
                     .tile_k = (K),                                                                \
                     .item_m = (item_rows),                                                        \
                     .item_n = (item_columns)},                                                    \
        .flavors = gpu_flavors, .flavor = gpu_flavor, .refuses = refuse_beyond_32_bits,            \
        .enqueue = enqueue_gpu, __VA_ARGS__                                                        \
    }

#define CPU_VARIANT(variant_name, floats, M, N, K, item_rows, item_columns, ...)                   \
    {                                                                                              \
        .name = (variant_name), .source = "sgemm/cpu.cl", .audience = FOR_CPUS,                    \
        .geometry = {.group = 1,                                                                   \
                     .vector = (floats),                                                           \
                     .tile_m = (M),                                                                \
                     .tile_n = (N),                                                                \
                     .tile_k = (K),                                                                \
                     .item_m = (item_rows),                                                        \
                     .item_n = (item_columns)},                                                    \
        .enqueue = enqueue_cpu, __VA_ARGS__                                                        \
    }

#define CLASSIC_VARIANT(variant_name, K, uses_images)                                              \
    {                                                                                              \
        .name = (variant_name), .source = "sgemm/classic.cl", .audience = FOR_COMPARISON,          \
        .needs = {.whole_group = true, .images = (uses_images)},                                   \
        .geometry = {.group = 256, .tile_m = 16, .tile_n = 16, .tile_k = (K)},                     \
        .flavors = (uses_images) ? with_images : NULL,                                             \
        .refuses = (uses_images) ? refuse_beyond_images : NULL, .enqueue = enqueue_classic         \
    }

static const struct variant variants[] = {
    {.name = "split-wgmma",
     .source = "sgemm/split_wgmma.cl",
     .needs = {.ptx = 90, .wgmma = true, .whole_group = true},
     .geometry = {.group = 288, .tile_m = USUAL_TILE, .tile_n = USUAL_TILE, .tile_k = 32},
     .instruction = "wgmma.mma_async",
     .groups_per_unit = 1,
     .persistent = true,
     .tensor_cores = true,
     .split_math = true,
     .refuses = refuse_unless_split_math,
     .suits = is_worth_splitting,
     .enqueue = enqueue_split},
    {.name = "split-mma",
     .source = "sgemm/split_mma.cl",
     .needs = {.ptx = 80, .whole_group = true},
     .geometry = {.group = 128,
                  .tile_m = USUAL_TILE,
                  .tile_n = USUAL_TILE,
                  .tile_k = 4,
                  .item_m = 64,
                  .item_n = 64},
     .instruction = "mma.sync",
     .tensor_cores = true,
     .split_math = true,
     .refuses = refuse_unless_split_math,
     .suits = is_worth_splitting,
     .enqueue = enqueue_split},
    {.name = "gpu-vector",
     .source = "sgemm/vector.cl",
     .audience = FOR_GPUS,
     .geometry = {.group = 256, .vector = 4, .steps = 1},
     .thin = true,
     .refuses = refuse_unless_vector,
     .enqueue = enqueue_vector},
    GPU_VARIANT("gpu-large", USUAL_TILE, LARGE_TILE_N, 8, 8, 16, 1, .groups_per_unit = 1,
                .only_for_nvidia = true, .suits = is_huge),
    GPU_VARIANT("gpu", USUAL_TILE, USUAL_TILE, 8, 8, 16, 1, .groups_per_unit = 2, .suits = is_large,
                .only_for_nvidia = true, .gets_slow_cases = true),
    GPU_VARIANT("gpu-light", USUAL_TILE, USUAL_TILE, 8, 8, 8, 1, .groups_per_unit = 2,
                .suits = is_large),
    GPU_VARIANT("gpu-flat", 16, 128, 16, 4, 4, 1, .groups_per_unit = 6, .suits = is_flat),
    GPU_VARIANT("gpu-tall", 128, 32, 16, 8, 4, 1, .groups_per_unit = 5, .suits = is_tall),
    GPU_VARIANT("gpu-medium", MEDIUM_TILE, MEDIUM_TILE, 16, 8, 12, 4, .groups_per_unit = 1,
                .only_for_nvidia = true, .suits = spreads_more_evenly),
    GPU_VARIANT("gpu-short", SMALL_TILE, SMALL_TILE, 16, 8, 4, 1, .groups_per_unit = 5,
                .suits = has_many_short_sums),
    GPU_VARIANT("gpu-small", SMALL_TILE, SMALL_TILE, 16, 8, 4, 2, .groups_per_unit = 2),
    {.name = "cpu-vector",
     .source = "sgemm/vector.cl",
     .audience = FOR_CPUS,
     .geometry = {.group = 1, .vector = 8, .steps = 128},
     .thin = true,
     .refuses = refuse_unless_vector,
     .suits = is_few_dot_products,
     .enqueue = enqueue_vector},
    {.name = "cpu-thin",
     .source = "sgemm/cpu_thin.cl",
     .needs = {.large_stack = true},
     .audience = FOR_CPUS,
     .geometry = {.group = 1, .tile_m = 16, .tile_n = 1056, .tile_k = 1024},
     .refuses = refuse_beyond_32_bits,
     .suits = is_too_thin_to_pack,
     .enqueue = enqueue_cpu_thin},
    /* The accumulators take 24 of AVX-512's 32 registers, and 12 of AVX2's 16. */
    CPU_VARIANT("cpu-wide", 16, 192, 128, 512, 12, 32, .suits = has_wide_vectors),
    CPU_VARIANT("cpu", 8, 192, 128, 512, 6, 16, .suits = NULL),
    CLASSIC_VARIANT("naive", 0, false),
    CLASSIC_VARIANT("naive-image", 0, true),
    CLASSIC_VARIANT("tiled", 16, false),
    CLASSIC_VARIANT("tiled-image", 16, true),
    {.name = "portable",
     .source = "sgemm/portable.cl",
     .geometry = {.group = 64, .item_m = 4, .item_n = 4},
     .enqueue = enqueue_portable},
};

const struct operation sgemm_operation = {"sgemm", variants, COUNT_OF(variants)};
