#include "cpu_thin.h"

#include "slices.h"

/* The sizes at which another variant becomes faster. Measured with AVX2, by `bitmill bench sgemm
 * --all-variants`. */
enum {
    MOST_DOT_PRODUCTS = 8,
    ONE_PASS_ROWS = 16, /* up to this many, the long factor is read only once */
    MOST_ROWS = 64,
    FEWEST_TERMS = 128,          /* to be worth several passes */
    FEWEST_LINES_PER_ROW = 4,    /* to be worth copying the short factor for every tile */
    TERMS_PER_SCATTERED_ROW = 4, /* to be worth storing C an element at a time */
};

enum {
    LINE_UNIT = 48, /* a multiple of this many lines leaves no lane or register idle */
    FEWEST_TILE_LINES = 2 * LINE_UNIT,
    FEWEST_SLICE_TERMS = 4096,
};

/* `rows` counts the lines of the short factor, and `lines` those of the long factor. */
struct thin_shape {
    size_t rows, lines;
    bool along_terms; /* the long factor's lines are contiguous */
};

static struct thin_shape thin_shape_of(const struct sgemm_problem *p) {
    return (struct thin_shape){.rows = smaller(p->m, p->n),
                               .lines = larger(p->m, p->n),
                               .along_terms = (p->m <= p->n ? p->b : p->a).term == 1};
}

bool is_few_dot_products(const struct device *device, const void *problem) {
    (void)device;
    struct thin_shape shape = thin_shape_of(problem);
    return shape.along_terms && shape.lines <= MOST_DOT_PRODUCTS;
}

bool is_too_thin_to_pack(const struct device *device, const void *problem) {
    (void)device;
    const struct sgemm_problem *p = problem;
    struct thin_shape shape = thin_shape_of(p);
    if (shape.rows > ONE_PASS_ROWS)
        return shape.rows <= MOST_ROWS && p->k >= FEWEST_TERMS &&
               shape.lines >= FEWEST_LINES_PER_ROW * shape.rows;
    /* A vector of sums runs across the rows if the lines are contiguous, and else across lines. */
    bool scatters = shape.along_terms == (p->m <= p->n);
    return !scatters || p->k >= TERMS_PER_SCATTERED_ROW * shape.rows ||
           shape.lines <= ONE_PASS_ROWS;
}

/* Wide tiles read long runs of memory. They are narrowed until all cores get equally many. */
static size_t lines_per_tile(const struct geometry *geometry, struct thin_shape shape,
                             size_t cores) {
    size_t widest = geometry->tile_n;
    if (!shape.along_terms)
        widest *= larger(geometry->tile_m / shape.rows, 1);
    size_t across = round_up(divide_up(shape.lines, widest), cores);
    return round_up(larger(divide_up(shape.lines, across), FEWEST_TILE_LINES), LINE_UNIT);
}

void enqueue_cpu_thin(struct job *job, const struct program *program, const void *problem) {
    const struct sgemm_problem *p = problem;
    struct thin_shape shape = thin_shape_of(p);
    size_t cores = job->device->info.compute_units;
    size_t bands = divide_up(shape.rows, program->geometry.tile_m) * p->batches;
    size_t tile_lines = lines_per_tile(&program->geometry, shape, divide_up(cores, bands));
    size_t tiles = bands * divide_up(shape.lines, tile_lines);

    size_t slices = smaller(larger(cores / tiles, 1), most_slices(job, p, FEWEST_SLICE_TERMS));
    struct sliced sliced = cut_terms(p, slices, room_for_slices(job, p, slices));
    LAUNCH(job, program, shape.along_terms ? "along_terms" : "along_lines", tiles * sliced.slices,
           SLICED(sliced), U32(tile_lines));
    add_slices(job, program, p, &sliced);
}
