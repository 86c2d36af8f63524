/* The scans, and which suits what. `steps` is the longest list that is sorted in local memory. */
#include "problem.h"

/* Up to here, scalar popcounts keep up with the memory. */
static bool has_many_queries(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->queries > 3;
}

static bool has_one_query(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct search_problem *)problem)->queries == 1;
}

static const struct variant variants[] = {
    {.name = "wgmma",
     .source = "search/wgmma.cl",
     .needs = {.ptx = 90, .wgmma = true, .whole_group = true},
     .geometry = {.group = 544, .steps = 4096, .tile_m = 256, .tile_n = 128},
     .instruction = "wgmma.mma_async",
     .groups_per_unit = 1,
     .persistent = true,
     .tensor_cores = true,
     .suits = has_many_queries},
    {.name = "mma",
     .source = "search/mma.cl",
     .needs = {.ptx = 80, .whole_group = true},
     .geometry = {.group = 128,
                  .steps = 4096,
                  .tile_m = 128,
                  .tile_n = 128,
                  .tile_k = 4,
                  .item_m = 64,
                  .item_n = 64},
     .instruction = "mma.sync",
     .groups_per_unit = 2,
     .tensor_cores = true,
     .suits = has_many_queries},
    {.name = "gpu-single",
     .source = "search/scalar.cl",
     .needs = {.local_bytes = 17 * 1024},
     .geometry = {.group = 256, .steps = 2048, .tile_m = 1},
     .audience = FOR_GPUS,
     .groups_per_unit = 64,
     .suits = has_one_query},
    {.name = "gpu",
     .source = "search/scalar.cl",
     .needs = {.local_bytes = 17 * 1024},
     .geometry = {.group = 256, .steps = 2048, .tile_m = 4},
     .audience = FOR_GPUS,
     .groups_per_unit = 64},
    {.name = "cpu",
     .source = "search/cpu.cl",
     .geometry = {.group = 1, .tile_m = 64},
     .audience = FOR_CPUS,
     .groups_per_unit = 16},
    {.name = "portable",
     .source = "search/scalar.cl",
     .geometry = {.group = 256, .steps = 512, .tile_m = 1},
     .groups_per_unit = 64},
};

const struct operation search_operation = {"search", variants, COUNT_OF(variants)};
