/* bitmill_sgemm: checks the BLAS arguments, turns them into a row-major problem, and brings host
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

static bool settle_ld(struct job *job, const char *name, size_t *ld, struct stored stored) {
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
    if (!settle_ld(job, "lda", &args->lda, a) || !settle_ld(job, "ldb", &args->ldb, b) ||
        !settle_ld(job, "ldc", &args->ldc, c))
        return false;
    if (!results_are_apart(c, args->ldc, batch))
        return REJECT(&job->error,
                      "batch->stride_c is %zu, so results overlap; %zu keeps them apart",
                      batch.stride_c, floats_spanned(c, args->ldc, 1, 0));
    size_t read = args->alpha != 0 && args->m > 0 && args->n > 0 ? batch.count : 0;
    return job_admit(job, "a", args->a, floats_spanned(a, args->lda, read, batch.stride_a),
                     sizeof(float)) &&
           job_admit(job, "b", args->b, floats_spanned(b, args->ldb, read, batch.stride_b),
                     sizeof(float)) &&
           job_admit(job, "c", as_input(args->c),
                     floats_spanned(c, args->ldc, batch.count, batch.stride_c), sizeof(float));
}

/* The problem with offsets in place of views, and the operands that they point into. */
struct unstaged {
    struct sgemm_problem problem;
    bitmill_input a, b;
    bitmill_output c;
};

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
    bool may_split = args->math == BITMILL_MATH_SPLIT;
    size_t k = multiplies ? args->k : 0;
    /* A column-major C, read by rows, is the transpose of B times the transpose of A. */
    if (by_rows)
        return (struct unstaged){
            {args->m, args->n, k, batch.count, a, b, c, may_split}, args->a, args->b, args->c};
    return (struct unstaged){
        {args->n, args->m, k, batch.count, b, a, c, may_split}, args->b, args->a, args->c};
}

static bool is_dense(const struct factor *factor, size_t lines, size_t k) {
    bool tight = factor->term == 1 ? factor->line == k : factor->term == lines;
    return tight && (factor->batch == 0 || factor->batch == lines * k);
}

/* The largest block whose host matrices each fit the budget. Batches go together only where they
 * form one run of memory. */
static struct extent staged_block(const struct job *job, const struct unstaged *call) {
    const struct sgemm_problem *p = &call->problem;
    struct extent size = {p->m, p->n, p->k, p->batches};
    if (!job->stages)
        return size;
    size_t room = job_budget(job, 256 * MIB) / sizeof(float), largest = 0;
    for (;;) {
        size_t a = staged_bytes(call->a, size.m * size.k),
               b = staged_bytes(call->b, size.n * size.k);
        size_t c = staged_bytes(as_input(call->c), size.m * size.n);
        largest = larger(larger(a, b), larger(c, 1));
        if (largest <= room)
            break;
        size_t *first = largest == a || largest == c ? &size.m : &size.n;
        size_t *second = largest == c ? &size.n : &size.k;
        size_t *longer = *first >= *second ? first : second;
        *longer = divide_up(*longer, 2);
    }
    bool whole = size.m == p->m && size.n == p->n && size.k == p->k;
    bool dense = is_dense(&p->a, p->m, p->k) && is_dense(&p->b, p->n, p->k) && p->c.ld == p->n &&
                 p->c.batch == p->m * p->n;
    size.batches = whole && dense ? smaller(p->batches, room / largest) : 1;
    return size;
}

/* Cuts a block down to the multiply-adds that one launch may make. */
static struct extent within_one_launch(struct extent size, size_t most_steps) {
    while (size_product(size_product(size.m, size.n),
                        size_product(larger(size.k, 1), size.batches)) > most_steps) {
        size_t *longer = size.m > size.n ? &size.m : &size.n;
        bool keeps_terms = size.k <= 128 || (*longer > 1024 && *longer > size.k / 8);
        size_t *cut = size.batches > 1 ? &size.batches : keeps_terms ? longer : &size.k;
        *cut = *cut > 512 && cut != &size.batches ? round_up(*cut / 2, 128) : divide_up(*cut, 2);
    }
    return size;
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
    struct view view = job_read(job, operand, region_of(offset, rows * copies, length, ld));
    if (operand.host)
        *factor = factor_of(length, factor->batch ? lines * k : 0, along_terms);
    factor->view = view;
}

static struct result stage_result(struct job *job, bitmill_output operand,
                                  const struct sgemm_problem *block) {
    struct result c = block->c;
    struct region region = region_of(c.view.offset, block->m * block->batches, block->n, c.ld);
    c.view = (c.beta == 0 ? job_write : job_update)(job, operand, region);
    if (operand.host) {
        c.ld = block->n;
        c.batch = block->m * block->n;
    }
    return c;
}

/* Multiplies a block that is on the device. Returns the last program that it took. */
static const struct program *multiply_staged(struct job *job, const struct sgemm_problem *staged) {
    const struct program *program = job_choose(job, &sgemm_operation, staged);
    struct extent size = {staged->m, staged->n, staged->k, staged->batches}, at = {0};
    size = within_one_launch(size, job_launch_items(job, program, 1));
    size_t blocks = count_blocks(staged, size), done = 0, mark = job_mark(job);
    do {
        struct sgemm_problem block = block_of(staged, size, at);
        if (blocks > 1)
            program = job_choose(job, &sgemm_operation, &block);
        if (job_ok(job))
            program->variant->enqueue(job, program, &block);
        job_release(job, mark);
    } while (job_progress(job, ++done, blocks) && next_block(staged, size, &at));
    return program;
}

static void run(struct job *job, const struct unstaged *call) {
    const struct sgemm_problem *whole = &call->problem;
    if (whole->m == 0 || whole->n == 0 || whole->batches == 0) {
        job_choose(job, &sgemm_operation, whole);
        return;
    }
    struct extent size = staged_block(job, call), at = {0};
    size_t blocks = count_blocks(whole, size), done = 0;
    struct result c = {0};
    const struct program *program = NULL;
    size_t callers_mark = job_mark(job), with_result = 0;
    do {
        struct sgemm_problem block = block_of(whole, size, at);
        /* C stays on the device for all the blocks along k. */
        if (at.k == 0) {
            job_release(job, callers_mark);
            c = stage_result(job, call->c, &block);
            with_result = job_mark(job);
        }
        job_release(job, with_result);
        c.beta = block.c.beta;
        block.c = c;
        stage_factor(job, call->a, &block.a, block.m, &block);
        stage_factor(job, call->b, &block.b, block.n, &block);
        struct share outer = job_enter_share(job, done++, 1, blocks);
        program = multiply_staged(job, &block);
        job_leave_share(job, outer);
    } while (job_ok(job) && next_block(whole, size, &at));
    if (job_ok(job) && whole->may_split && !program->variant->split_math)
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
