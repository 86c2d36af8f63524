/* The flavors of the variants for CPUs, and when widening in the kernel pays. */
#include "choices.h"

enum {
    SCATTERED_STORE_CONVERSIONS = 32 /* the values converted in the time of one such store */
};

struct cpu_costs {
    struct cost_model forms;
    double widening; /* of one value, inside the kernel */
};

/* With AVX2, bytes cost between five and six passes. The conversion is an estimate. */
static const struct cpu_costs plain_costs = {
    .forms = {.passes_per_unit = 5.5, .conversion = 32, .fewest_lines = 1}, .widening = 2};

/* From 256 x 4096 x 4096 on a Xeon with VNNI and VPOPCNTDQ. Converting and widening are no faster
 * than with AVX2, so they weigh more. Arm's dot products take as many instructions for each vector.
 */
static const struct cpu_costs dot_product_costs = {
    .forms = {.passes_per_unit = 3, .conversion = 144, .fewest_lines = 1}, .widening = 12};

/* Cascade Lake has VNNI for bytes, and counts bits as AVX2 does. An estimate. */
static const struct cpu_costs vnni_only_costs = {
    .forms = {.passes_per_unit = 1.5, .conversion = 144, .fewest_lines = 1}, .widening = 12};

static const struct cpu_costs *costs_on(const struct device *device) {
    unsigned features = device->portable ? 0 : device->cpu_features;
    if (!(features & (CPU_AVX512_VNNI | CPU_NEON_DOT)))
        return &plain_costs;
    return features & (CPU_AVX512_POPCOUNT | CPU_NEON) ? &dot_product_costs : &vnni_only_costs;
}

bool has_byte_shuffle(const struct device *device) {
    return !device->portable && device->cpu_features & (CPU_AVX2 | CPU_NEON);
}

unsigned cpu_form(const struct device *device, const void *problem) {
    return cheaper_form(&costs_on(device)->forms, problem);
}

static double widening_cost(const struct cpu_costs *costs, const struct igemm_problem *p) {
    const struct coded_matrix *widened = widened_factor(p), *converted = other_factor(p, widened);
    double widening = costs->widening / (double)larger(converted->matrix.lines, 1);
    return 1 + widening + conversion_cost(&costs->forms, converted, widened, true);
}

/* Whether converting the factor beforehand is the cheaper way to its bytes. */
static bool is_better_converted(const struct igemm_problem *p, const struct coded_matrix *widened) {
    size_t other_lines = other_factor(p, widened)->matrix.lines;
    if (widened->matrix.lines < other_lines)
        return true;
    /* The kernel widens its own B. To widen A it computes C transposed, and scatters the stores. */
    return widened == &p->a && p->k < SCATTERED_STORE_CONVERSIONS * other_lines;
}

bool is_faster_by_widening(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    const struct coded_matrix *widened = widened_factor(p), *other = other_factor(p, widened);
    if (!has_byte_shuffle(device) || widened->as_bytes || is_better_converted(p, widened))
        return false;
    const struct cpu_costs *costs = costs_on(device);
    return other->as_bytes || widening_cost(costs, p) < cost_in_form(&costs->forms, p, false);
}

double cpu_cost(const struct device *device, const struct igemm_problem *p) {
    const struct cpu_costs *costs = costs_on(device);
    if (is_faster_by_widening(device, p))
        return widening_cost(costs, p);
    return cost_in_form(&costs->forms, p, cpu_form(device, p) == BYTES_FLAVOR);
}
