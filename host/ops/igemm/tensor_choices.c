/* The flavors and refusals of the variants on NVIDIA's tensor cores. */
#include "hopper_choices.h"

enum {
    /* Beyond this many rows of spread planes, reading A would cost more than reading B. */
    FEW_SPREAD_ROWS = 4,
};

/* On the H100, bytes are faster than eight passes and about as fast as seven (docs/performance.md).
 * A conversion is bound by memory: 2 x 10^12 values a second, against 800 x 10^12 multiply-adds. */
static const struct cost_model tensor_costs = {
    .passes_per_unit = 7.5, .conversion = 400, .fewest_lines = TENSOR_TILE};

unsigned tensor_form(const struct device *device, const void *problem) {
    /* From Blackwell on, ptxas emulates the 1-bit instruction. */
    if (device->info.compute_capability >= 100)
        return BYTES_FLAVOR;
    return cheaper_form(&tensor_costs, problem);
}

enum {
    SHORT_SUMS_FLAVOR = BYTES_FLAVOR + 1
};

const char *const wgmma_flavors[] = {
    [PLANES_FLAVOR] = "", [BYTES_FLAVOR] = "-DBYTES", [SHORT_SUMS_FLAVOR] = "-DSHORT_SUMS", NULL};

static size_t largest_code(struct code_format format) {
    return (1U << format.bits) - 1;
}

unsigned wgmma_flavor(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    size_t largest_sum = p->k * largest_code(p->a.format) * largest_code(p->b.format);
    unsigned form = tensor_form(device, p);
    return form == PLANES_FLAVOR && largest_sum <= UINT16_MAX ? SHORT_SUMS_FLAVOR : form;
}

static bool has_many_planes(const struct device *device, const void *problem) {
    return thin_form(device, problem) == PLANES_FLAVOR && thin_rows(problem) > FEW_SPREAD_ROWS;
}

const char *refuse_many_planes(const struct device *device, const void *problem) {
    return has_many_planes(device, problem) ? "needs m or n to be at most 4, or 16 against bytes"
                                            : refuse_unless_thin(device, problem);
}

const char *refuse_unless_planes(const struct device *device, const void *problem) {
    (void)device;
    return widened_factor(problem)->as_bytes ? "needs a factor to be packed as planes" : NULL;
}

const char *refuse_unless_thin_planes(const struct device *device, const void *problem) {
    return long_factor(problem)->as_bytes ? "needs the longer factor to be packed as planes"
                                          : refuse_unless_thin(device, problem);
}

/* PLANES is the most planes that the flavor can widen. */
const char *const widening_flavors[] = {"-DPLANES=4", "-DPLANES=6", NULL};

unsigned widening_flavor(const struct device *device, const void *problem) {
    (void)device;
    return widened_factor(problem)->format.bits > FEW_WIDENED_PLANES;
}

enum {
    ONE_ROW_FLAVOR = BYTES_FLAVOR + 1
};

/* ROWS is the most rows that the flavor takes: FEW_SPREAD_ROWS, THIN_ROWS or 1. */
const char *const thin_mma_flavors[] = {[PLANES_FLAVOR] = "-DROWS=4",
                                        [BYTES_FLAVOR] = "-DROWS=16 -DBYTES",
                                        [ONE_ROW_FLAVOR] = "-DROWS=1",
                                        NULL};

unsigned thin_mma_flavor(const struct device *device, const void *problem) {
    unsigned form = thin_form(device, problem);
    return form == PLANES_FLAVOR && thin_rows(problem) <= 1 ? ONE_ROW_FLAVOR : form;
}
