/* The flavors of the variants for GPUs without Ampere's or Hopper's tensor cores. */
#include "choices.h"

enum {
    TURING = 75,
    BLACKWELL = 100,
    TURING_SUM_LIMIT = 1 << 30 /* of a product of planes; cl/lib/mma_tile.cl says why */
};

/* Turing's tensor cores can only XOR bits, and Blackwell's have no 1-bit instruction at all. */
bool lacks_and_mma(const struct device *device, const void *problem) {
    (void)problem;
    unsigned capability = device->info.compute_capability;
    return capability == TURING || capability >= BLACKWELL;
}

unsigned mma_form(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    size_t largest_term = (size_t)((1U << p->a.format.bits) - 1) * ((1U << p->b.format.bits) - 1);
    if (device->info.compute_capability == TURING && p->k * largest_term >= TURING_SUM_LIMIT)
        return BYTES_FLAVOR;
    return tensor_form(device, problem);
}

/* On the H100, `tiled` takes as long for bytes as for three passes (docs/performance.md). Counting
 * instructions suggests three for Intel's GPUs too, and four for AMD's. A conversion is bound by
 * memory: 2 x 10^12 values a second, against 50 x 10^12 multiply-adds. */
static const struct cost_model dot_product_costs = {
    .passes_per_unit = 3, .conversion = 25, .fewest_lines = 64};

/* Estimates, with no measurement on record. A pass takes 32 terms in three instructions, and bytes
 * take more than one instruction per term. */
static const struct cost_model scalar_costs = {
    .passes_per_unit = 12, .conversion = 8, .fewest_lines = 1};

unsigned dot_product_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(&dot_product_costs, problem);
}

unsigned scalar_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(&scalar_costs, problem);
}
