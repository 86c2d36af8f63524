/* Cost estimates for CPUs, which choose among planes, bytes, widening in the kernel, and AMX. */
#include "choices.h"

#include <math.h>

enum {
    SCATTERED_STORE_CONVERSIONS = 32 /* values converted in the time of one scattered store */
};

struct cpu_costs {
    struct cost_model forms;
    double widening; /* the time to widen one value inside the kernel */
};

/* With AVX2, bytes take as long as five or six passes. The conversion cost is an estimate. */
static const struct cpu_costs plain_costs = {
    .forms = {.passes_per_unit = 5.5, .conversion = 32, .fewest_lines = 1}, .widening = 2};

/* Measured at 256 x 4096 x 4096 on a Xeon with VNNI and VPOPCNTDQ. Converting and widening are no
 * faster than with AVX2, so their relative cost is higher. Arm's dot products use these costs too,
 * because they take as many instructions for each vector. */
static const struct cpu_costs dot_product_costs = {
    .forms = {.passes_per_unit = 3, .conversion = 144, .fewest_lines = 1}, .widening = 12};

/* Cascade Lake has VNNI for bytes, and counts bits as AVX2 does. An estimate. */
static const struct cpu_costs vnni_only_costs = {
    .forms = {.passes_per_unit = 1.5, .conversion = 144, .fewest_lines = 1}, .widening = 12};

/* Laptops from Alder Lake on have VNNI at half the width, and also count bits as AVX2 does. */
static const struct cpu_costs avx_vnni_costs = {
    .forms = {.passes_per_unit = 2.5, .conversion = 72, .fewest_lines = 1}, .widening = 6};

static const struct cpu_costs *costs_on(const struct device *device) {
    unsigned features = device->portable ? 0 : device->cpu_features;
    if (!(features & (CPU_AVX512_VNNI | CPU_NEON_DOT)))
        return features & CPU_AVX_VNNI ? &avx_vnni_costs : &plain_costs;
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

/* Whether converting the factor beforehand is cheaper than widening it in the kernel. */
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

/* The cost of "cpu" or "cpu-widening", whichever would be chosen. */
static double vector_cost(const struct device *device, const struct igemm_problem *p) {
    const struct cpu_costs *costs = costs_on(device);
    if (is_faster_by_widening(device, p))
        return widening_cost(costs, p);
    return cost_in_form(&costs->forms, p, cpu_form(device, p) == BYTES_FLAVOR);
}

/* The AMX kernel widens two 1-bit factors itself. All others are converted to bytes beforehand. */
unsigned amx_form(const struct device *device, const void *problem) {
    (void)device;
    const struct igemm_problem *p = problem;
    bool are_planes = !p->a.as_bytes && !p->b.as_bytes;
    return are_planes && p->a.format.bits * p->b.format.bits == 1 ? PLANES_FLAVOR : BYTES_FLAVOR;
}

/* AMX multiplies whole strips of 32 lines, which each tile of C must first arrange. The costs are
 * from a Xeon, where a multiply-add of bytes with VNNI takes 1. */
static double amx_cost(const struct device *device, const struct igemm_problem *p) {
    bool as_bytes = amx_form(device, p) == BYTES_FLAVOR;
    const double multiplying = 1.0 / 7, arranging = as_bytes ? 32 : 8; /* one value */
    const size_t strip_lines = 32;
    if (device->portable || !(device->cpu_features & CPU_AMX))
        return INFINITY;
    size_t m = larger(p->a.matrix.lines, 1), n = larger(p->b.matrix.lines, 1);
    double rows = (double)round_up(m, strip_lines), columns = (double)round_up(n, strip_lines);
    double down = (double)divide_up(m, AMX_TILE), across = (double)divide_up(n, AMX_TILE);
    double term = rows * columns * multiplying + (rows * across + columns * down) * arranging;

    /* AMX's large tiles can leave cores idle. The other variants have up to four times as many
     * tiles, so the penalty is at most 4. */
    size_t tiles = (size_t)(down * across), units = device->info.compute_units;
    double idleness = (double)smaller(larger(units, tiles), 4 * tiles) / (double)tiles;
    const struct cost_model *model = &dot_product_costs.forms;
    return term * idleness / (double)m / (double)n +
           conversion_cost(model, &p->a, &p->b, as_bytes) +
           conversion_cost(model, &p->b, &p->a, as_bytes);
}

bool is_faster_by_amx(const struct device *device, const void *problem) {
    return amx_cost(device, problem) < vector_cost(device, problem);
}

double cpu_cost(const struct device *device, const struct igemm_problem *p) {
    double by_amx = amx_cost(device, p), by_vectors = vector_cost(device, p);
    return by_amx < by_vectors ? by_amx : by_vectors;
}
