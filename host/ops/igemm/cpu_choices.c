/* The flavors of the variants for CPUs. */
#include "choices.h"

/* With AVX2, bytes cost between five and six passes (docs/performance.md). The conversion is an
 * estimate. */
static const struct cost_model plain_costs = {
    .passes_per_unit = 5.5, .conversion = 32, .fewest_lines = 1};

/* One instruction multiplies and adds a vector of bytes. Three take a vector of bits, which has
 * eight times the terms. Converting is no faster than before, so it weighs more. */
static const struct cost_model dot_product_costs = {
    .passes_per_unit = 8.0 / 3, .conversion = 96, .fewest_lines = 1};

/* Cascade Lake has VNNI for bytes, and counts bits as AVX2 does. */
static const struct cost_model vnni_only_costs = {
    .passes_per_unit = 1.5, .conversion = 96, .fewest_lines = 1};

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
