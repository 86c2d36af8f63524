/* The integer multiplies, which suits what, and when bytes beat bit planes. */
#include "problem.h"

enum {
    THIN_ROWS = 16,
    /* Beyond so many rows of spread planes, reading A would cost more than reading B. */
    FEW_SPREAD_ROWS = 4,
    TENSOR_TILE = 128, /* the rows of a tile on tensor cores */
};

static const char *const forms[] = {[PLANES_FLAVOR] = "", [BYTES_FLAVOR] = "-DBYTES", NULL};

/* What decides between bit planes and bytes. The unit of time is one multiply-add of bytes. */
struct cost_model {
    double passes_per_unit; /* one term of so many pairs of planes takes as long */
    double conversion;      /* to change one value from either form to the other */
    size_t fewest_lines;    /* a factor with fewer takes as long as one with these */
};

/* On the H100, bytes are faster than eight passes and about as fast as seven (docs/performance.md).
 * A conversion is bound by memory: 2 x 10^12 values a second, against 800 x 10^12 multiply-adds. */
static const struct cost_model tensor_costs = {
    .passes_per_unit = 7.5, .conversion = 400, .fewest_lines = TENSOR_TILE};

/* Estimates, with no measurement on record. A pass takes 32 terms in three instructions, and bytes
 * take more than one a term. */
static const struct cost_model scalar_costs = {
    .passes_per_unit = 12, .conversion = 8, .fewest_lines = 1};

/* With AVX2, bytes cost between five and six passes (docs/performance.md). The conversion is an
 * estimate. */
static const struct cost_model cpu_costs = {
    .passes_per_unit = 5.5, .conversion = 32, .fewest_lines = 1};

/* For each of the m x n x k products. A converted value serves every line of the other factor. */
static double conversion_cost(const struct cost_model *model, const struct coded_matrix *factor,
                              const struct coded_matrix *other, bool to_bytes) {
    if (packs_as_bytes(factor->coding) == to_bytes)
        return 0;
    return model->conversion / (double)larger(other->matrix.lines, model->fewest_lines);
}

static double cost_in_form(const struct cost_model *model, const struct igemm_problem *p,
                           bool as_bytes) {
    unsigned passes = p->a.coding.bits * p->b.coding.bits;
    double multiplying = as_bytes ? 1 : passes / model->passes_per_unit;
    return multiplying + conversion_cost(model, &p->a, &p->b, as_bytes) +
           conversion_cost(model, &p->b, &p->a, as_bytes);
}

static unsigned cheaper_form(const struct cost_model *model, const struct igemm_problem *p) {
    double as_planes = cost_in_form(model, p, false);
    double as_bytes = cost_in_form(model, p, true);
    return as_planes <= as_bytes ? PLANES_FLAVOR : BYTES_FLAVOR;
}

static unsigned tensor_form(const struct device *device, const void *problem) {
    /* From Blackwell on, ptxas emulates the 1-bit instruction. */
    if (device->info.compute_capability >= 100)
        return BYTES_FLAVOR;
    return cheaper_form(&tensor_costs, problem);
}

enum {
    SHORT_SUMS_FLAVOR = BYTES_FLAVOR + 1
};

static const char *const wgmma_flavors[] = {
    [PLANES_FLAVOR] = "", [BYTES_FLAVOR] = "-DBYTES", [SHORT_SUMS_FLAVOR] = "-DSHORT_SUMS", NULL};

static size_t largest_code(struct coding coding) {
    return (1U << coding.bits) - 1;
}

static unsigned wgmma_flavor(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    size_t largest_sum = p->k * largest_code(p->a.coding) * largest_code(p->b.coding);
    unsigned form = tensor_form(device, p);
    return form == PLANES_FLAVOR && largest_sum <= UINT16_MAX ? SHORT_SUMS_FLAVOR : form;
}

static unsigned scalar_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(&scalar_costs, problem);
}

static unsigned cpu_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(&cpu_costs, problem);
}

static const struct coded_matrix *long_factor(const struct igemm_problem *p) {
    return p->b.matrix.lines < p->a.matrix.lines ? &p->a : &p->b;
}

static size_t thin_rows(const struct igemm_problem *p) {
    return smaller(p->a.matrix.lines, p->b.matrix.lines);
}

static const char *refuse_unless_thin(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    if (thin_rows(p) > THIN_ROWS)
        return "needs m or n to be at most 16";
    /* The thin factor is converted whole. A value takes a byte, and a line up to 1 KiB of padding.
     */
    size_t converted = THIN_ROWS * (p->k + KIB);
    size_t room = smaller(BLOCK_BUDGET, device->info.max_allocation_bytes);
    return converted > room ? "has no room for rows this long" : NULL;
}

static unsigned thin_form(const struct device *device, const void *problem) {
    (void)device;
    return packs_as_bytes(long_factor(problem)->coding) ? BYTES_FLAVOR : PLANES_FLAVOR;
}

static bool has_many_planes(const struct device *device, const void *problem) {
    return thin_form(device, problem) == PLANES_FLAVOR && thin_rows(problem) > FEW_SPREAD_ROWS;
}

static const char *refuse_many_planes(const struct device *device, const void *problem) {
    return has_many_planes(device, problem)
               ? "needs m or n to be at most 4, or 16 against 8-bit values"
               : refuse_unless_thin(device, problem);
}

static const char *refuse_unless_thin_planes(const struct device *device, const void *problem) {
    return thin_form(device, problem) == BYTES_FLAVOR
               ? "needs the longer factor to have fewer than 8 bits"
               : refuse_unless_thin(device, problem);
}

enum {
    ONE_ROW_FLAVOR = BYTES_FLAVOR + 1
};

/* ROWS is the most that the flavor takes: FEW_SPREAD_ROWS, THIN_ROWS or 1. */
static const char *const thin_mma_flavors[] = {[PLANES_FLAVOR] = "-DROWS=4",
                                               [BYTES_FLAVOR] = "-DROWS=16 -DBYTES",
                                               [ONE_ROW_FLAVOR] = "-DROWS=1",
                                               NULL};

static unsigned thin_mma_flavor(const struct device *device, const void *problem) {
    unsigned form = thin_form(device, problem);
    return form == PLANES_FLAVOR && thin_rows(problem) <= 1 ? ONE_ROW_FLAVOR : form;
}

static const struct variant variants[] = {
    {.name = "thin-mma",
     .source = "igemm/thin.cl",
     .needs = {.ptx = 80, .whole_group = true},
     .geometry = {.group = 256, .tile_m = THIN_ROWS, .tile_n = 32},
     .instruction = "mma.sync",
     .tensor_cores = true,
     .flavors = thin_mma_flavors,
     .flavor = thin_mma_flavor,
     .thin = true,
     .refuses = refuse_many_planes,
     .enqueue = enqueue_thin},
    {.name = "flat-mma",
     .source = "igemm/mma.cl",
     .needs = {.ptx = 80, .whole_group = true},
     .geometry = {.group = 128,
                  .tile_m = 8 * THIN_ROWS,
                  .tile_n = 128,
                  .tile_k = 4,
                  .item_m = 64,
                  .item_n = 64},
     .instruction = "mma.sync",
     .tensor_cores = true,
     .flavors = (const char *const[]){"-DSPREAD", NULL},
     .thin = true,
     .refuses = refuse_unless_thin_planes,
     .enqueue = enqueue_thin},
    {.name = "wgmma",
     .source = "igemm/wgmma.cl",
     .needs = {.ptx = 90, .wgmma = true, .whole_group = true},
     .geometry = {.group = 384, .tile_m = TENSOR_TILE, .tile_n = 256},
     .instruction = "wgmma.mma_async",
     .groups_per_unit = 1,
     .persistent = true,
     .tensor_cores = true,
     .flavors = wgmma_flavors,
     .flavor = wgmma_flavor,
     .enqueue = enqueue_tiles},
    {.name = "mma",
     .source = "igemm/mma.cl",
     .needs = {.ptx = 80, .whole_group = true},
     .geometry = {.group = 128,
                  .tile_m = TENSOR_TILE,
                  .tile_n = 128,
                  .tile_k = 4,
                  .item_m = 64,
                  .item_n = 64},
     .instruction = "mma.sync",
     .tensor_cores = true,
     .flavors = forms,
     .flavor = tensor_form,
     .enqueue = enqueue_tiles},
    {.name = "thin",
     .source = "igemm/thin.cl",
     .geometry = {.group = 256, .tile_m = THIN_ROWS, .tile_n = 8},
     .needs = {.whole_group = true},
     .audience = FOR_GPUS,
     .flavors = forms,
     .flavor = thin_form,
     .thin = true,
     .refuses = refuse_unless_thin,
     .enqueue = enqueue_thin},
    {.name = "tiled",
     .source = "igemm/tiled.cl",
     .needs = {.whole_group = true, .local_bytes = 16 * 1024},
     .geometry = {.group = 256, .tile_m = 64, .tile_n = 64, .item_m = 4, .item_n = 4},
     .audience = FOR_GPUS,
     .flavors = forms,
     .flavor = scalar_form,
     .enqueue = enqueue_tiles},
    {.name = "cpu",
     .source = "igemm/cpu.cl",
     .geometry = {.group = 1, .tile_m = 32, .tile_n = 128},
     .audience = FOR_CPUS,
     .flavors = forms,
     .flavor = cpu_form,
     .enqueue = enqueue_tiles_small_first},
    {.name = "portable",
     .source = "igemm/portable.cl",
     .geometry = {.group = 64},
     .flavors = forms,
     .flavor = scalar_form,
     .enqueue = enqueue_tiles},
};

const struct operation igemm_operation = {"igemm", variants, COUNT_OF(variants)};
