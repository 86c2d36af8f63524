/* Estimates each variant's time on Hopper. The constants are microseconds, fitted to timings on the
 * H100, and only have to rank the variants. */
#include "hopper_choices.h"

#include <float.h>

#define LAUNCH_TIME 7.0      /* of any kernel, with filling its pipeline */
#define CONVERSION_TIME 14.0 /* the fixed cost of a launch that converts a factor */
#define TILE_TIME 0.7        /* from a tile's last step to its first store */
#define COLUMN_TIME 0.013    /* for each column of a tile's epilogue, even past C's edge */
#define THIN_TILE_TIME 1.2   /* the least time of a compute unit for thin-mma's 32 lines */

/* Rates per microsecond. */
#define BYTES_READ 2.7e6
#define VALUES_CONVERTED 2.0e6
#define PARTIAL_BYTES_ADDED 1.4e6 /* that split-K writes, and reads back */
#define SUMS_STORED 20000.0       /* by one compute unit, while all units are storing */

enum kernel {
    THIN_MMA,
    FLAT_WGMMA,
    WIDENING_64,
    WIDENING_128,
    WIDENING_256,
    WGMMA_64,
    WGMMA_128,
    WGMMA_256,
    KERNEL_COUNT
};

/* A step multiplies one block of a tile. */
static const struct tiling {
    unsigned tile_n;
    double step_time;
    double many_planes_step_time; /* where more than FEW_WIDENED_PLANES are widened */
} tilings[KERNEL_COUNT] = {
    [FLAT_WGMMA] = {.tile_n = 128, .step_time = 0.38},
    [WIDENING_64] = {.tile_n = 64, .step_time = 0.43, .many_planes_step_time = 0.62},
    [WIDENING_128] = {.tile_n = 128, .step_time = 0.52, .many_planes_step_time = 0.70},
    [WIDENING_256] = {.tile_n = 256, .step_time = 0.70, .many_planes_step_time = 0.88},
    [WGMMA_64] = {.tile_n = 64, .step_time = 0.30},
    [WGMMA_128] = {.tile_n = 128, .step_time = 0.38},
    [WGMMA_256] = {.tile_n = 256, .step_time = 0.62},
};

/* A factor as a kernel reads it, and the time to convert the factor to that form. */
struct operand {
    struct packed matrix;
    double conversion_time;
};

static struct operand in_form(const struct coded_matrix *factor, size_t k, bool as_bytes) {
    size_t lines = factor->matrix.lines;
    double conversion_time = CONVERSION_TIME + (double)lines * (double)k / VALUES_CONVERTED;
    return (struct operand){.matrix = shape_in_form(lines, k, factor->format.bits, as_bytes),
                            .conversion_time = factor->as_bytes == as_bytes ? 0 : conversion_time};
}

static struct operand spread(size_t k) {
    return (struct operand){.matrix = shape_in_form(TENSOR_TILE, k, 1, false),
                            .conversion_time = CONVERSION_TIME};
}

static double longer(double time, double other) {
    return time > other ? time : other;
}

static double reading_time(struct operand a, struct operand b) {
    return ((double)packed_data_bytes(a.matrix) + (double)packed_data_bytes(b.matrix)) / BYTES_READ;
}

static double tiled_time(const struct device *device, unsigned tile_n, struct operand a,
                         struct operand b, size_t passes, double step_time) {
    const struct variant variant = {.geometry = {.tile_m = TENSOR_TILE, .tile_n = tile_n},
                                    .groups_per_unit = 1,
                                    .tensor_cores = true,
                                    .split_k = true};
    size_t m = a.matrix.lines, n = b.matrix.lines;
    size_t slices = count_slices(device, &variant, a.matrix, b.matrix);
    size_t tiles = divide_up(m, TENSOR_TILE) * divide_up(n, tile_n);
    double waves = (double)divide_up(tiles * slices, device->info.compute_units);
    size_t steps = passes * divide_up(b.matrix.chunks, BLOCK_CHUNKS * slices);

    double multiplying = waves * (double)steps * step_time;
    double reading = reading_time(a, b);
    size_t tile_sums = smaller(m, TENSOR_TILE) * smaller(n, tile_n);
    double storing = waves * (TILE_TIME + tile_n * COLUMN_TIME + (double)tile_sums / SUMS_STORED);
    double partial_bytes = (double)(slices * m * n * sizeof(int32_t));
    double adding = slices > 1 ? LAUNCH_TIME + partial_bytes / PARTIAL_BYTES_ADDED : 0;
    return a.conversion_time + b.conversion_time + LAUNCH_TIME + longer(multiplying, reading) +
           storing + adding;
}

static double thin_time(const struct device *device, const struct igemm_problem *p) {
    const struct coded_matrix *many = long_factor(p);
    struct operand a = many->as_bytes ? in_form(other_factor(p, many), p->k, true) : spread(p->k);
    struct operand b = in_form(many, p->k, many->as_bytes);
    double waves = (double)divide_up(b.matrix.lines, 32 * (size_t)device->info.compute_units);
    return a.conversion_time + LAUNCH_TIME + longer(reading_time(a, b), waves * THIN_TILE_TIME);
}

static double flat_time(const struct device *device, const struct igemm_problem *p) {
    struct tiling tiling = tilings[FLAT_WGMMA];
    struct operand b = in_form(long_factor(p), p->k, false);
    return tiled_time(device, tiling.tile_n, spread(p->k), b, b.matrix.planes, tiling.step_time);
}

static double widening_time(const struct device *device, const struct igemm_problem *p,
                            struct tiling tiling) {
    const struct coded_matrix *widened = widened_factor(p);
    bool has_few_planes = widened->format.bits <= FEW_WIDENED_PLANES;
    return tiled_time(device, tiling.tile_n, in_form(widened, p->k, false),
                      in_form(other_factor(p, widened), p->k, true), 1,
                      has_few_planes ? tiling.step_time : tiling.many_planes_step_time);
}

static double wgmma_time(const struct device *device, const struct igemm_problem *p,
                         struct tiling tiling) {
    bool as_bytes = tensor_form(device, p) == BYTES_FLAVOR;
    struct operand a = in_form(&p->a, p->k, as_bytes), b = in_form(&p->b, p->k, as_bytes);
    size_t passes = a.matrix.planes * b.matrix.planes;
    return tiled_time(device, tiling.tile_n, a, b, passes, tiling.step_time);
}

/* DBL_MAX if the kernel refuses the problem. */
static double time_of(enum kernel kernel, const struct device *device,
                      const struct igemm_problem *p) {
    switch (kernel) {
    case THIN_MMA:
        return refuse_many_planes(device, p) ? DBL_MAX : thin_time(device, p);
    case FLAT_WGMMA:
        return refuse_unless_thin_planes(device, p) ? DBL_MAX : flat_time(device, p);
    case WIDENING_64:
    case WIDENING_128:
    case WIDENING_256:
        return refuse_unless_planes(device, p) ? DBL_MAX
                                               : widening_time(device, p, tilings[kernel]);
    default:
        return wgmma_time(device, p, tilings[kernel]);
    }
}

static enum kernel fastest(const struct device *device, const struct igemm_problem *p) {
    enum kernel best = WGMMA_256;
    if (p->a.matrix.lines == 0 || p->b.matrix.lines == 0)
        return best;
    double least = time_of(best, device, p);
    for (enum kernel kernel = 0; kernel < WGMMA_256; kernel++) {
        double time = time_of(kernel, device, p);
        if (time < least) {
            least = time;
            best = kernel;
        }
    }
    return best;
}

/* thin-mma also runs on other generations, where the only alternative is one tiled variant. */
bool suits_thin_mma(const struct device *device, const void *problem) {
    if (device->info.compute_capability != 90)
        return suits_thin(device, problem);
    return fastest(device, problem) == THIN_MMA;
}

bool suits_flat_wgmma(const struct device *device, const void *problem) {
    return fastest(device, problem) == FLAT_WGMMA;
}

bool suits_widening_64(const struct device *device, const void *problem) {
    return fastest(device, problem) == WIDENING_64;
}

bool suits_widening_128(const struct device *device, const void *problem) {
    return fastest(device, problem) == WIDENING_128;
}

bool suits_widening_256(const struct device *device, const void *problem) {
    return fastest(device, problem) == WIDENING_256;
}

bool suits_wgmma_64(const struct device *device, const void *problem) {
    return fastest(device, problem) == WGMMA_64;
}

bool suits_wgmma_128(const struct device *device, const void *problem) {
    return fastest(device, problem) == WGMMA_128;
}
