/* bitmill_sgemm: validates the BLAS arguments, turns them into a row-major problem, and copies host
 * matrices to the device block by block. */
#include "problem.h"

#include <bitmill/sgemm.h>

/* A matrix as stored: `rows` runs of `length` contiguous floats. */
struct stored {
    size_t rows, length;
};

static struct stored storage_of(const bitmill_sgemm_args *args, size_t rows, size_t columns,
                                bool transposed) {
    return transposed != (args->layout == BITMILL_COLUMN_MAJOR) ? (struct stored){columns, rows}
                                                                : (struct stored){rows, columns};
}

static bool resolve_ld(struct job *job, const char *name, size_t *ld, struct stored stored) {
    size_t minimum = larger(stored.length, 1);
    if (*ld == 0)
        *ld = minimum;
    return *ld >= minimum ||
           REJECT(&job->error, "%s is %zu; it must be at least %zu", name, *ld, minimum);
}

static size_t floats_spanned(struct stored stored, size_t ld, size_t batches, size_t stride) {
    if (stored.rows == 0 || stored.length == 0 || batches == 0)
        return 0;
    return size_sum(size_sum(size_product(batches - 1, stride), size_product(stored.rows - 1, ld)),
                    stored.length);
}

/* Results may follow each other, or lie side by side within the rows of a wider matrix. */
static bool results_are_apart(struct stored c, size_t ldc, bitmill_batch batch) {
    return batch.count <= 1 || batch.stride_c >= floats_spanned(c, ldc, 1, 0) ||
           (batch.stride_c >= c.length &&
            size_sum(size_product(batch.count - 1, batch.stride_c), c.length) <= ldc);
}

static bool validate(struct job *job, bitmill_sgemm_args *args, bitmill_batch batch) {
    if (args->layout != BITMILL_ROW_MAJOR && args->layout != BITMILL_COLUMN_MAJOR)
        return REJECT(&job->error, "layout is %d; it must be a bitmill_layout", args->layout);
    if (args->math != BITMILL_MATH_FMA && args->math != BITMILL_MATH_SPLIT)
        return REJECT(&job->error, "math is %d; it must be a bitmill_math", args->math);
    struct stored a = storage_of(args, args->m, args->k, args->transpose_a);
    struct stored b = storage_of(args, args->k, args->n, args->transpose_b);
    struct stored c = storage_of(args, args->m, args->n, false);
    if (!resolve_ld(job, "lda", &args->lda, a) || !resolve_ld(job, "ldb", &args->ldb, b) ||
        !resolve_ld(job, "ldc", &args->ldc, c))
        return false;
    if (!results_are_apart(c, args->ldc, batch))
        return REJECT(&job->error,
                      "batch->stride_c is %zu, so results overlap; %zu keeps them apart",
                      batch.stride_c, floats_spanned(c, args->ldc, 1, 0));
    size_t read = args->alpha != 0 && args->m > 0 && args->n > 0 ? batch.count : 0;
    return job_check_operand(job, "a", args->a, floats_spanned(a, args->lda, read, batch.stride_a),
                             sizeof(float)) &&
           job_check_operand(job, "b", args->b, floats_spanned(b, args->ldb, read, batch.stride_b),
                             sizeof(float)) &&
           job_check_operand(job, "c", as_input(args->c),
                             floats_spanned(c, args->ldc, batch.count, batch.stride_c),
                             sizeof(float));
}

static struct factor factor_of(size_t ld, size_t stride, bool along_terms) {
    return (struct factor){
        .line = along_terms ? ld : 1, .term = along_terms ? 1 : ld, .batch = stride};
}

static struct unstaged to_row_major(const bitmill_sgemm_args *args, bitmill_batch batch) {
    bool by_rows = args->layout == BITMILL_ROW_MAJOR, multiplies = args->alpha != 0 && args->k > 0;
    struct factor a = factor_of(args->lda, batch.stride_a, by_rows != args->transpose_a);
    struct factor b = factor_of(args->ldb, batch.stride_b, by_rows == args->transpose_b);
    struct result c = {.ld = args->ldc,
                       .batch = batch.stride_c,
                       .alpha = multiplies ? args->alpha : 0,
                       .beta = args->beta};
    struct unstaged call = {.problem = {.m = args->m,
                                        .n = args->n,
                                        .k = multiplies ? args->k : 0,
                                        .batches = batch.count,
                                        .a = a,
                                        .b = b,
                                        .c = c,
                                        .may_split = args->math == BITMILL_MATH_SPLIT},
                            .a = args->a,
                            .b = args->b,
                            .c = args->c};
    /* A column-major C, read by rows, is the transpose of B times the transpose of A. */
    if (!by_rows) {
        call.problem.m = args->n;
        call.problem.n = args->m;
        call.problem.a = b;
        call.problem.b = a;
        call.a = args->b;
        call.b = args->a;
    }
    return call;
}

static struct region region_of(size_t offset, size_t rows, size_t length, size_t ld) {
    return (struct region){offset, length * sizeof(float), rows, ld * sizeof(float)};
}

static void stage_factor(struct job *job, bitmill_input operand, struct factor *factor,
                         size_t lines, const struct sgemm_problem *block) {
    size_t k = block->k, copies = factor->batch ? block->batches : 1, offset = factor->view.offset;
    /* With a leading dimension of 1 both strides are 1, and the longer side is the stored row. */
    bool along_terms = factor->line == factor->term ? k >= lines : factor->term == 1;
    size_t length = along_terms ? k : lines, rows = along_terms ? lines : k;
    size_t ld = larger(larger(factor->line, factor->term), length);
    struct view view = job_borrow(job, operand, region_of(offset, rows * copies, length, ld));
    if (operand.host)
        *factor = factor_of(length, factor->batch ? lines * k : 0, along_terms);
    factor->view = view;
}

static struct result stage_result(struct job *job, bitmill_output operand,
                                  const struct sgemm_problem *block) {
    struct result c = block->c;
    struct region region = region_of(c.view.offset, block->m * block->batches, block->n, c.ld);
    c.view = (c.beta == 0 ? job_borrow_output : job_borrow_update)(job, operand, region);
    if (operand.host) {
        c.ld = block->n;
        c.batch = block->m * block->n;
    }
    return c;
}

typedef const struct program *program_chooser(struct job *job, const struct operation *operation,
                                              const void *problem);

/* Multiplies a block that is on the device. Returns the last program that ran. */
static const struct program *multiply_staged(struct job *job, const struct sgemm_problem *staged,
                                             program_chooser *choose) {
    const struct program *program = choose(job, &sgemm_operation, staged);
    struct extent whole = extent_of(staged);
    struct extent size = fit_to_launch(whole, job_launch_items(job, program, 1));
    size_t mark = job_mark(job);
    for (struct blocks blocks = cut_into(whole, size); has_block(job, &blocks);
         next_block(&blocks)) {
        struct sgemm_problem block = block_of(staged, size, blocks.at);
        if (blocks.count > 1)
            program = choose(job, &sgemm_operation, &block);
        if (job_ok(job))
            program->variant->enqueue(job, program, &block);
        job_release(job, mark);
        job_progress(job, blocks.number + 1, blocks.count);
    }
    return program;
}

void multiply_on_device(struct job *job, const struct sgemm_problem *problem) {
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    multiply_staged(job, problem, job_helper);
    job_leave_phase(job, outer);
}

static void run(struct job *job, const struct unstaged *call) {
    const struct sgemm_problem *whole = &call->problem;
    if (whole->m == 0 || whole->n == 0 || whole->batches == 0) {
        job_choose(job, &sgemm_operation, whole);
        return;
    }
    struct extent size = fit_to_memory(job, call);
    struct result c = {0};
    const struct program *program = NULL;
    size_t callers_mark = job_mark(job), mark_after_c = 0;
    for (struct blocks blocks = cut_into(extent_of(whole), size); has_block(job, &blocks);
         next_block(&blocks)) {
        struct sgemm_problem block = block_of(whole, size, blocks.at);
        /* C stays on the device for all the blocks along k. */
        if (blocks.at.k == 0) {
            job_release(job, callers_mark);
            c = stage_result(job, call->c, &block);
            mark_after_c = job_mark(job);
        }
        job_release(job, mark_after_c);
        c.beta = block.c.beta;
        block.c = c;
        stage_factor(job, call->a, &block.a, block.m, &block);
        stage_factor(job, call->b, &block.b, block.n, &block);
        struct phase outer = enter_block(job, &blocks);
        program = multiply_staged(job, &block, job_choose);
        job_leave_phase(job, outer);
    }
    if (job_ok(job) && program && whole->may_split && !program->variant->split_math)
        context_note(job->context, "fma ran in place of split math, which needs NVIDIA compute "
                                   "capability 8.0 or later and matrices large enough to gain");
}

bitmill_status bitmill_sgemm(bitmill_context *context, const bitmill_sgemm_args *args,
                             const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_sgemm_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args)) {
        bitmill_batch batch = own.batch ? *own.batch : (bitmill_batch){.count = 1};
        if (validate(&job, &own, batch)) {
            struct unstaged unstaged = to_row_major(&own, batch);
            run(&job, &unstaged);
        }
    }
    return job_end(&job, error);
}
