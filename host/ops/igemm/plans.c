/* How the integer multiplies are launched. */
#include "problem.h"

enum {
    FEWEST_LAUNCH_LINES = 32, /* more than a thin factor has, which cannot be cut */
    TENSOR_CORE_SPEEDUP = 16
};

struct cut cut_down(struct cut cut, size_t m, size_t n, size_t most_elements, size_t shortest) {
    while (smaller(cut.rows, m) * smaller(cut.columns, n) > most_elements &&
           larger(cut.rows, cut.columns) > shortest) {
        size_t *longer = cut.rows > cut.columns ? &cut.rows : &cut.columns;
        *longer =
            *longer > PANEL_LINES ? round_up(*longer / 2, PANEL_LINES) : cuttable(*longer - 1);
    }
    return cut;
}

static size_t count_groups(const struct job *job, const struct program *program, size_t m,
                           size_t n) {
    const struct geometry *geometry = &program->geometry;
    if (!geometry->tile_m)
        return divide_up(m * n, geometry->group);
    return groups_for_tiles(job, program,
                            divide_up(m, geometry->tile_m) * divide_up(n, geometry->tile_n));
}

/* With values s * x + t and u * y + v, the sum of k products is
 * su * sum(xy) + sv * sum(x) + tu * sum(y) + k * tv. */
static void launch(struct job *job, const struct program *program, const struct igemm_problem *p,
                   struct packed a, struct packed b, struct view c) {
    struct coding x = p->a.coding, y = p->b.coding;
    size_t groups = count_groups(job, program, program->variant->thin ? 1 : a.lines, b.lines);
    LAUNCH(job, program, "multiply", groups, PACKED(a), PACKED(b), VIEW(c), U64(p->c_row),
           U64(p->c_column), U32(x.shift + y.shift), U32(y.bias * (1 << x.shift)),
           U32(x.bias * (1 << y.shift)), U32(p->k * (size_t)(x.bias * y.bias)));
}

static struct view element_at(const struct igemm_problem *p, struct view c, size_t row,
                              size_t column) {
    return view_at(c, (row * p->c_row + column * p->c_column) * sizeof(int32_t));
}

/* Multiplies factors that are in the kernel's form, in launches that are short enough. */
static void multiply(struct job *job, const struct program *program, const struct igemm_problem *p,
                     struct packed a, struct packed b, struct view c) {
    /* A step takes two bytes of each factor, in one pair of their planes. */
    size_t element_steps = a.planes * b.planes * b.chunks * CHUNK_BYTES / 2;
    if (program->variant->tensor_cores)
        element_steps /= TENSOR_CORE_SPEEDUP;
    struct cut cut = cut_down((struct cut){a.lines, b.lines}, a.lines, b.lines,
                              job_launch_items(job, program, element_steps), FEWEST_LAUNCH_LINES);
    size_t launches = count_cuts(cut, a.lines, b.lines), done = 0;
    for (size_t top = 0; top < a.lines && job_ok(job); top += cut.rows) {
        for (size_t left = 0; left < b.lines && job_ok(job); left += cut.columns) {
            launch(job, program, p, packed_lines(a, top, cut.rows),
                   packed_lines(b, left, cut.columns), element_at(p, c, top, left));
            job_progress(job, ++done, launches);
        }
    }
}

/* A factor's lines, taken as many at a time as their converted form has room for. */
struct slices {
    size_t lines;
    struct view space;
};

static struct slices plan_slices(struct job *job, struct factor factor, size_t k, enum form form) {
    size_t all = factor.matrix.lines, bytes = converted_bytes(factor, k, form);
    if (bytes == 0)
        return (struct slices){all, {0}};
    size_t line_bytes = bytes / round_up(all, GROUP_LINES);
    size_t lines = lines_at_a_time(all, line_bytes, job_budget(job, 256 * MIB));
    return (struct slices){lines, job_scratch(job, lines * line_bytes)};
}

static struct packed take_slice(struct job *job, struct factor factor, size_t k, enum form form,
                                struct slices slices, size_t first) {
    factor.matrix = packed_lines(factor.matrix, first, slices.lines);
    return convert(job, factor, k, form, slices.space);
}

void enqueue_tiles(struct job *job, const struct program *program, const void *problem) {
    const struct igemm_problem *p = problem;
    enum form form = program->flavor == BYTES_FLAVOR ? AS_BYTES : AS_PLANES;
    struct slices rows = plan_slices(job, p->a, p->k, form),
                  columns = plan_slices(job, p->b, p->k, form);
    size_t pairs =
        count_cuts((struct cut){rows.lines, columns.lines}, p->a.matrix.lines, p->b.matrix.lines);
    size_t done = 0;
    struct packed b = {0};
    for (size_t top = 0; top < p->a.matrix.lines && job_ok(job); top += rows.lines) {
        struct packed a = take_slice(job, p->a, p->k, form, rows, top);
        for (size_t left = 0; left < p->b.matrix.lines && job_ok(job); left += columns.lines) {
            if (b.lines != p->b.matrix.lines)
                b = take_slice(job, p->b, p->k, form, columns, left);
            struct share outer = job_enter_share(job, done++, 1, pairs);
            multiply(job, program, p, a, b, element_at(p, p->c, top, left));
            job_leave_share(job, outer);
        }
    }
}

/* The same product with the factors exchanged, which writes C through exchanged strides. */
static struct igemm_problem exchanged(const struct igemm_problem *p) {
    return (struct igemm_problem){p->k, p->b, p->a, p->c, p->c_column, p->c_row};
}

void enqueue_tiles_small_first(struct job *job, const struct program *program,
                               const void *problem) {
    const struct igemm_problem *p = problem;
    struct igemm_problem other = exchanged(p);
    enqueue_tiles(job, program,
                  p->b.matrix.lines < smaller(p->a.matrix.lines, GROUP_LINES) ? &other : p);
}

void enqueue_thin(struct job *job, const struct program *program, const void *problem) {
    struct igemm_problem p = *(const struct igemm_problem *)problem;
    if (p.b.matrix.lines < p.a.matrix.lines)
        p = exchanged(&p);
    enum form form = packs_as_bytes(p.b.coding) ? AS_BYTES : AS_SPREAD_PLANES;
    size_t bytes = converted_bytes(p.a, p.k, form);
    struct packed a =
        convert(job, p.a, p.k, form, bytes ? job_scratch(job, bytes) : (struct view){0});
    multiply(job, program, &p, a, p.b.matrix, p.c);
}
