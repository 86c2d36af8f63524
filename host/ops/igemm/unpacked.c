#include "unpacked.h"

#include "choice.h"

/* Beyond these sizes, packing is faster. Measured with `bitmill bench igemm --batch N
 * --all-variants`. */
enum {
    MOST_ROWS_ACROSS_LINES = 16,
    MOST_TERMS_ACROSS_LINES = 32,
    MOST_ROWS_ALONG_TERMS = 8,
    MOST_CPU_STEPS = 1 << 24,
    MOST_GPU_BATCH_STEPS = 1 << 24,
    MOST_GPU_STEPS = 1 << 16,
};

enum {
    LINE_UNIT = 16,             /* a CPU's tile has a multiple of this many lines */
    STEPS_OF_CPU_ITEM = 1 << 20 /* enough work to outweigh starting an item */
};

/* A factor as the kernels take it. It mirrors cl/igemm/unpacked_problem.cl. */
struct byte_factor {
    const bitmill_pack_args *args;
    size_t line, term, batch; /* strides */
    size_t c_stride;          /* C's stride for one line of this factor */
    size_t lines;
    struct view view;
};

static struct byte_factor byte_factor_of(const bitmill_pack_args *args, size_t batch_stride) {
    return (struct byte_factor){.args = args,
                                .line = args->transpose ? 1 : args->ld,
                                .term = args->transpose ? args->ld : 1,
                                .batch = batch_stride,
                                .lines = args->rows};
}

static unsigned banned_bits(const struct byte_factor *factor) {
    return UINT8_MAX & ~allowed_bits(code_format_of(factor->args->type));
}

#define BYTE_FACTOR(f)                                                                             \
    VIEW((f).view), U64((f).line), U64((f).term), U64((f).batch), U32((f).lines),                  \
        U32(code_format_of((f).args->type).bias), U32(banned_bits(&(f)))

static size_t bytes_spanned(const bitmill_pack_args *args) {
    size_t stored_rows = args->transpose ? args->k : args->rows;
    return (stored_rows - 1) * args->ld + (args->transpose ? args->rows : args->k);
}

/* The kernels call their factors `few` and `many`, by their numbers of lines. A can be `few` even
 * with more lines than B, if that avoids scattered stores to C. */
static bool has_few_in_a(const struct unpacked_product *p) {
    size_t m = p->a->rows, n = p->b->rows;
    return m <= n || (p->b->transpose && n >= LINE_UNIT && (!p->a->transpose || m <= 4 * n));
}

const char *refuse_unless_unpacked(const struct device *device, const void *problem) {
    const struct unpacked_product *p = ((const struct igemm_problem *)problem)->unpacked;
    if (!p || p->a->storage != BITMILL_BYTES || p->b->storage != BITMILL_BYTES)
        return "takes only factors that are not packed, and have a byte for each value";
    if (p->a->rows == 0 || p->b->rows == 0 || p->a->k == 0)
        return "takes no empty factor";
    size_t c_bytes = size_product(p->a->rows, p->b->rows * sizeof(int32_t));
    size_t largest = larger(larger(bytes_spanned(p->a), bytes_spanned(p->b)), c_bytes);
    return largest > device_budget(device, SIZE_MAX)
               ? "takes only matrices that fit the device whole"
               : NULL;
}

bool is_faster_unpacked(const struct device *device, const void *problem) {
    const struct unpacked_product *p = ((const struct igemm_problem *)problem)->unpacked;
    size_t steps = size_product(p->a->rows * p->b->rows, p->a->k);
    if (device->info.type != BITMILL_DEVICE_CPU)
        return steps <= (p->batch.count > 1 ? MOST_GPU_BATCH_STEPS : MOST_GPU_STEPS) &&
               bytes_spanned(p->a) + bytes_spanned(p->b) <= MIB;
    const bitmill_pack_args *many = has_few_in_a(p) ? p->b : p->a;
    size_t most_rows = many->transpose ? MOST_ROWS_ACROSS_LINES : MOST_ROWS_ALONG_TERMS;
    if (many->transpose && p->a->k <= MOST_TERMS_ACROSS_LINES)
        return true;
    return steps <= MOST_CPU_STEPS || smaller(p->a->rows, p->b->rows) <= most_rows;
}

/* Some products of the batch, with their operands on the device. */
struct staged_product {
    struct byte_factor few, many;
    size_t batches;
    struct view c, misfit;
    size_t c_batch;
};

static void launch(struct job *job, const struct program *program, const struct staged_product *p) {
    const struct geometry *geometry = &program->geometry;
    size_t k = p->few.args->k;
#define PROBLEM                                                                                    \
    BYTE_FACTOR(p->few), BYTE_FACTOR(p->many), U32(k), U64(p->batches), VIEW(p->c),                \
        U64(p->few.c_stride), U64(p->many.c_stride), U64(p->c_batch), VIEW(p->misfit)
    if (!geometry->tile_m) {
        size_t elements = p->batches * p->few.lines * p->many.lines;
        LAUNCH(job, program, "multiply", divide_up(elements, geometry->group), PROBLEM);
        return;
    }
    /* Wide tiles read long runs of memory. Narrow them until all cores get equally many tiles. */
    size_t rows = smaller(p->few.lines, geometry->tile_m);
    size_t bands = p->batches * divide_up(p->few.lines, geometry->tile_m);
    size_t widest = geometry->tile_n / rows / LINE_UNIT * LINE_UNIT;
    size_t across = round_up(divide_up(p->many.lines, widest),
                             divide_up(job->device->info.compute_units, bands));
    size_t tile_lines = round_up(divide_up(p->many.lines, across), LINE_UNIT);
    size_t tiles = bands * divide_up(p->many.lines, tile_lines);
    size_t turns = divide_up(STEPS_OF_CPU_ITEM, rows * tile_lines * round_up(k, 64));
    LAUNCH(job, program, "multiply", divide_up(tiles, turns), PROBLEM, U32(tile_lines), U32(turns));
#undef PROBLEM
}

/* Cuts the lines of one factor into launches that are short enough. */
static void launch_in_parts(struct job *job, const struct program *program,
                            const struct staged_product *whole) {
    bool cuts_few = whole->few.lines > whole->many.lines;
    size_t lines = larger(whole->few.lines, whole->many.lines);
    size_t line_steps = smaller(whole->few.lines, whole->many.lines) * whole->few.args->k;
    size_t most = smaller(job_launch_items(job, program, whole->batches * line_steps / 8), lines);
    for (size_t first = 0; first < lines && job_ok(job); first += most) {
        struct staged_product part = *whole;
        struct byte_factor *cut = cuts_few ? &part.few : &part.many;
        cut->lines = smaller(most, lines - first);
        cut->view = view_at(cut->view, first * cut->line);
        part.c = view_at(part.c, first * cut->c_stride * sizeof(int32_t));
        launch(job, program, &part);
        job_progress(job, first + cut->lines, lines);
    }
}

static void stage_factor(struct job *job, struct byte_factor *factor, size_t first, size_t count) {
    size_t bytes = (count - 1) * factor->batch + bytes_spanned(factor->args);
    factor->view = job_borrow(job, factor->args->input, span(first * factor->batch, bytes));
}

/* Returns whether all values are within their types. */
static bool multiply_batches(struct job *job, const struct program *program,
                             const struct unpacked_product *p, size_t first, size_t count) {
    size_t m = p->a->rows, n = p->b->rows, mark = job_mark(job);
    struct byte_factor a = byte_factor_of(p->a, p->batch.stride_a);
    struct byte_factor b = byte_factor_of(p->b, p->batch.stride_b);
    stage_factor(job, &a, first, count);
    stage_factor(job, &b, first, count);
    a.c_stride = p->c.host ? n : p->ldc;
    b.c_stride = 1;
    struct region results = {.offset = first * p->batch.stride_c * sizeof(int32_t),
                             .row_bytes = n * sizeof(int32_t),
                             .rows = count * m,
                             .pitch = p->ldc * sizeof(int32_t)};
    /* The flag costs a copy each way, so leave it out if no value can be out of range. */
    _Alignas(uint64_t) uint32_t has_misfit = 0;
    bitmill_output flag = {.host = banned_bits(&a) || banned_bits(&b) ? &has_misfit : NULL};
    struct staged_product staged = {.few = has_few_in_a(p) ? a : b,
                                    .many = has_few_in_a(p) ? b : a,
                                    .batches = count,
                                    .c_batch = p->c.host ? m * n : p->batch.stride_c};
    staged.c = job_borrow_output(job, p->c, results);
    staged.misfit = job_borrow_update(job, flag, span(0, sizeof has_misfit));
    launch_in_parts(job, program, &staged);
    job_release(job, mark);
    return !has_misfit;
}

static size_t batches_at_once(const struct job *job, const struct program *program,
                              const struct unpacked_product *p) {
    size_t m = p->a->rows, n = p->b->rows;
    if (p->c.host && p->batch.stride_c != m * p->ldc) /* C's rows are not evenly spaced */
        return 1;
    size_t bytes = larger(larger(p->batch.stride_a, bytes_spanned(p->a)),
                          larger(p->batch.stride_b, bytes_spanned(p->b)));
    size_t most = smaller(job_chunk(job, p->batch.count, larger(bytes, m * n * sizeof(int32_t))),
                          job_launch_items(job, program, size_product(m * n, p->a->k) / 8 + 64));
    return most > 8 && most < p->batch.count ? most / 8 * 8 : most; /* which keeps alignment */
}

bool multiply_unpacked(struct job *job, const struct operation *table,
                       struct igemm_problem problem) {
    /* Find the variant before building it. If it needs packed factors, their form may still change,
     * and the build would be wasted. */
    const char *name = job->call.variant;
    const struct variant *variant =
        name ? named_variant(table, job->device, &problem, name, &(bitmill_error){0})
             : choose_variant(table, job->device, &problem, NULL);
    if (!variant || !variant->unpacked)
        return false;
    const struct program *program = job_choose(job, table, &problem);
    if (!program->variant->unpacked)
        return false;
    const struct unpacked_product *p = problem.unpacked;
    size_t total = p->batch.count, most = batches_at_once(job, program, p);
    for (size_t first = 0; first < total && job_ok(job); first += most) {
        size_t count = smaller(most, total - first);
        struct phase outer = job_enter_phase(job, first, count, total);
        bool fits = multiply_batches(job, program, p, first, count);
        job_leave_phase(job, outer);
        if (!fits) {
            job->call.variant = NULL;
            return false;
        }
    }
    return true;
}
