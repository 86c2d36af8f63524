/* The launch plans of igemm. They convert the factors, and cut the product into launches. */
#include "problem.h"

enum {
    FEWEST_LAUNCH_LINES = 32, /* above THIN_ROWS, because a thin factor must not be cut */
    TENSOR_CORE_SPEEDUP = 16,
    AMX_SPEEDUP = 64 /* for bytes; AMX is no faster for a bit than for a byte */
};

/* About half of `lines`: whole panels or, within one panel, a power of two line groups. */
static size_t about_half(size_t lines) {
    return lines > PANEL_LINES ? round_up(lines / 2, PANEL_LINES) : aligned_lines(lines - 1);
}

struct blocks cut_by_panels(struct extent whole, struct extent size, size_t most_elements,
                            size_t shortest) {
    for (;;) {
        size_t elements = smaller(size.m, whole.m) * smaller(size.n, whole.n);
        size_t *side = longer_side(&size);
        if (elements <= most_elements || *side <= shortest)
            return cut_into(whole, size);
        *side = about_half(*side);
    }
}

static struct view element_at(const struct igemm_problem *p, struct view c, struct extent at) {
    return view_at(c, (at.m * p->c_row + at.n * p->c_column) * sizeof(int32_t));
}

/* Multiplies factors that are in the kernel's form, in launches that are short enough. */
static void multiply(struct job *job, const struct program *program, const struct igemm_problem *p,
                     struct packed a, struct packed b, struct view c) {
    /* A step takes two bytes of each factor, in one pair of their planes. */
    size_t element_steps = a.planes * b.planes * b.chunks * CHUNK_BYTES / 2;
    if (program->variant->tensor_cores)
        element_steps /= TENSOR_CORE_SPEEDUP;
    if (program->variant->needs.amx)
        element_steps /= program->flavor == BYTES_FLAVOR ? AMX_SPEEDUP : AMX_SPEEDUP / 8;
    struct extent whole = extent_of_c(a.lines, b.lines);
    size_t most_elements = job_launch_items(job, program, element_steps);
    struct blocks blocks = cut_by_panels(whole, whole, most_elements, FEWEST_LAUNCH_LINES);
    for (; has_block(job, &blocks); next_block(&blocks)) {
        struct packed rows = packed_lines(a, blocks.at.m, blocks.size.m);
        struct packed columns = packed_lines(b, blocks.at.n, blocks.size.n);
        launch_product(job, program, p, rows, columns, element_at(p, c, blocks.at));
        job_progress(job, blocks.number + 1, blocks.count);
    }
}

/* A factor is converted a strip at a time: as many lines as there is room for. */
struct strips {
    size_t lines;
    struct view space;
};

static struct strips plan_strips(struct job *job, struct coded_matrix factor, size_t k,
                                 enum form form) {
    size_t all = factor.matrix.lines, bytes = converted_bytes(factor, k, form);
    if (bytes == 0)
        return (struct strips){.lines = all};
    size_t line_bytes = bytes / round_up(all, GROUP_LINES);
    size_t lines = lines_at_a_time(all, line_bytes, job_budget(job, BLOCK_BUDGET));
    return (struct strips){.lines = lines, .space = job_scratch(job, lines * line_bytes)};
}

static struct packed take_strip(struct job *job, struct coded_matrix factor, size_t k,
                                enum form form, struct strips strips, size_t first) {
    factor.matrix = packed_lines(factor.matrix, first, strips.lines);
    return convert(job, factor, k, form, strips.space);
}

void multiply_in_forms(struct job *job, const struct program *program,
                       const struct igemm_problem *p, enum form a_form, enum form b_form) {
    struct strips rows = plan_strips(job, p->a, p->k, a_form);
    struct strips columns = plan_strips(job, p->b, p->k, b_form);
    struct extent whole = extent_of_c(p->a.matrix.lines, p->b.matrix.lines);
    struct blocks blocks = cut_into(whole, extent_of_c(rows.lines, columns.lines));
    struct packed a = {0}, b = {0};
    for (; has_block(job, &blocks); next_block(&blocks)) {
        if (blocks.at.n == 0)
            a = take_strip(job, p->a, p->k, a_form, rows, blocks.at.m);
        bool holds_all_of_b = b.lines == whole.n;
        if (!holds_all_of_b)
            b = take_strip(job, p->b, p->k, b_form, columns, blocks.at.n);
        struct phase outer = enter_block(job, &blocks);
        multiply(job, program, p, a, b, element_at(p, p->c, blocks.at));
        job_leave_phase(job, outer);
    }
}

void enqueue_tiles(struct job *job, const struct program *program, const void *problem) {
    enum form form = program->flavor == BYTES_FLAVOR ? AS_BYTES : AS_PLANES;
    multiply_in_forms(job, program, problem, form, form);
}

struct igemm_problem swap_factors(const struct igemm_problem *p) {
    return (struct igemm_problem){
        .k = p->k, .a = p->b, .b = p->a, .c = p->c, .c_row = p->c_column, .c_column = p->c_row};
}

void enqueue_tiles_small_first(struct job *job, const struct program *program,
                               const void *problem) {
    const struct igemm_problem *p = problem;
    struct igemm_problem other = swap_factors(p);
    enqueue_tiles(job, program,
                  p->b.matrix.lines < smaller(p->a.matrix.lines, GROUP_LINES) ? &other : p);
}

void enqueue_widening(struct job *job, const struct program *program, const void *problem) {
    struct igemm_problem p = *(const struct igemm_problem *)problem;
    if (widened_factor(&p) == &p.b)
        p = swap_factors(&p);
    multiply_in_forms(job, program, &p, AS_PLANES, AS_BYTES);
}

void enqueue_cpu_widening(struct job *job, const struct program *program, const void *problem) {
    struct igemm_problem p = *(const struct igemm_problem *)problem;
    if (widened_factor(&p) == &p.a)
        p = swap_factors(&p);
    multiply_in_forms(job, program, &p, AS_BYTES, AS_PLANES);
}

void enqueue_thin_widening(struct job *job, const struct program *program, const void *problem) {
    struct igemm_problem p = *(const struct igemm_problem *)problem;
    if (p.b.matrix.lines < p.a.matrix.lines)
        p = swap_factors(&p);
    multiply_in_forms(job, program, &p, AS_BYTES, AS_PLANES);
}

void enqueue_thin(struct job *job, const struct program *program, const void *problem) {
    struct igemm_problem p = *(const struct igemm_problem *)problem;
    if (p.b.matrix.lines < p.a.matrix.lines)
        p = swap_factors(&p);
    enum form form = p.b.as_bytes ? AS_BYTES : AS_SPREAD_PLANES;
    size_t bytes = converted_bytes(p.a, p.k, form);
    struct packed a =
        convert(job, p.a, p.k, form, bytes ? job_scratch(job, bytes) : (struct view){0});
    multiply(job, program, &p, a, p.b.matrix, p.c);
}
