/* The flavors of the variants for CPUs. */
#include "choices.h"

/* With AVX2, bytes cost between five and six passes (docs/performance.md). The conversion is an
 * estimate. */
static const struct cost_model plain_costs = {
    .passes_per_unit = 5.5, .conversion = 32, .fewest_lines = 1};

/* From 256 x 4096 x 4096 on a Xeon with VNNI and VPOPCNTDQ. Converting is no faster than with AVX2,
 * so it weighs more. Arm's dot products take as many instructions for each vector. */
static const struct cost_model dot_product_costs = {
    .passes_per_unit = 3, .conversion = 144, .fewest_lines = 1};

/* Cascade Lake has VNNI for bytes, and counts bits as AVX2 does. An estimate. */
static const struct cost_model vnni_only_costs = {
    .passes_per_unit = 1.5, .conversion = 144, .fewest_lines = 1};

static const struct cost_model *costs_on(const struct device *device) {
    unsigned features = device->portable ? 0 : device->cpu_features;
    if (!(features & (CPU_AVX512_VNNI | CPU_NEON_DOT)))
        return &plain_costs;
    return features & (CPU_AVX512_POPCOUNT | CPU_NEON) ? &dot_product_costs : &vnni_only_costs;
}

unsigned cpu_form(const struct device *device, const void *problem) {
    return cheaper_form(costs_on(device), problem);
}

double cpu_cost(const struct device *device, const struct igemm_problem *p) {
    return cost_in_form(costs_on(device), p, cpu_form(device, p) == BYTES_FLAVOR);
}
