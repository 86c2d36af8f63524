/* The integer multiplies, which suits what, and when bytes beat bit planes. */
#include "problem.h"

enum {
    THIN_ROWS = 16
};

static const char *const forms[] = {[PLANES_FLAVOR] = "", [BYTES_FLAVOR] = "-DBYTES", NULL};

/* Costs are in multiply-adds of bytes: `passes` over bit planes cost as much as one, and changing
 * one element's form costs `conversion`. Fewer lines than a `tile` take as long as a whole one.
 * docs/performance.md has the measurements. */
static unsigned cheaper_form(const struct igemm_problem *p, double passes, double conversion,
                             size_t tile) {
    double costs[] = {
        [PLANES_FLAVOR] = p->a.coding.bits * p->b.coding.bits / passes, [BYTES_FLAVOR] = 1};
    costs[packs_as_bytes(p->a.coding) ? PLANES_FLAVOR : BYTES_FLAVOR] +=
        conversion / (double)larger(p->b.matrix.lines, tile);
    costs[packs_as_bytes(p->b.coding) ? PLANES_FLAVOR : BYTES_FLAVOR] +=
        conversion / (double)larger(p->a.matrix.lines, tile);
    return costs[PLANES_FLAVOR] <= costs[BYTES_FLAVOR] ? PLANES_FLAVOR : BYTES_FLAVOR;
}

static unsigned tensor_form(const struct device *device, const void *problem) {
    /* Blackwell is reported to emulate the 1-bit instruction. */
    return device->info.compute_capability >= 100 ? BYTES_FLAVOR
                                                  : cheaper_form(problem, 7.5, 400, 128);
}

static const char *const wgmma_flavors[] = {"", "-DBYTES", "-DSHORT_SUMS", NULL};

static unsigned wgmma_flavor(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    size_t largest_sum = p->k * ((1U << p->a.coding.bits) - 1) * ((1U << p->b.coding.bits) - 1);
    unsigned form = tensor_form(device, p);
    return form == PLANES_FLAVOR && largest_sum <= UINT16_MAX ? 2 : form;
}

static unsigned scalar_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(problem, 12, 8, 1);
}

static unsigned cpu_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(problem, 5.5, 32, 1);
}

static const struct factor *long_factor(const struct igemm_problem *p) {
    return p->b.matrix.lines < p->a.matrix.lines ? &p->a : &p->b;
}

static size_t thin_rows(const struct igemm_problem *p) {
    return smaller(p->a.matrix.lines, p->b.matrix.lines);
}

static const char *refuse_unless_thin(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    if (thin_rows(p) > THIN_ROWS)
        return "needs m or n to be at most 16";
    return THIN_ROWS * (p->k + KIB) > smaller(256 * MIB, device->info.max_allocation_bytes)
               ? "has no room for rows this long"
               : NULL;
}

static unsigned thin_form(const struct device *device, const void *problem) {
    (void)device;
    return packs_as_bytes(long_factor(problem)->coding) ? BYTES_FLAVOR : PLANES_FLAVOR;
}

/* Beyond four rows of planes, reading A would cost more than reading B. */
static bool has_many_planes(const struct device *device, const void *problem) {
    return thin_form(device, problem) == PLANES_FLAVOR && thin_rows(problem) > 4;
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

static const char *const thin_mma_flavors[] = {"-DROWS=4", "-DROWS=16 -DBYTES", "-DROWS=1", NULL};

static unsigned thin_mma_flavor(const struct device *device, const void *problem) {
    unsigned form = thin_form(device, problem);
    return form == BYTES_FLAVOR || thin_rows(problem) > 1 ? form : 2;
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
     .geometry = {.group = 384, .tile_m = 128, .tile_n = 256},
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
     .geometry =
         {.group = 128, .tile_m = 128, .tile_n = 128, .tile_k = 4, .item_m = 64, .item_n = 64},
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
