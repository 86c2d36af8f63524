/* bitmill_igemm: validates the arguments, and packs any unpacked factor. If the device cannot hold
 * the whole product, C is computed block by block. */
#include "choices.h"
#include "lookup.h"
#include "unpacked.h"

/* A factor argument, packed or not. `whole` has no memory unless the caller packed it. */
struct side {
    const bitmill_packed *packed;
    struct raw_factor raw;
    bitmill_int_type type;
    struct coded_matrix whole;
};

static bool validate_packed_factor(struct job *job, const struct side *side) {
    const bitmill_packed *packed = side->packed;
    const bitmill_pack_args *raw = &side->raw.args;
    const char *name = side->raw.name;
    if (is_given(raw->input) || raw->transpose || (raw->type && raw->type != packed->type))
        return REJECT(&job->error,
                      "packed_%s is set; leave %s, its type and its transposition zero", name,
                      name);
    if (packed->opencl != job->context->opencl)
        return REJECT(&job->error, "packed_%s belongs to another context", name);
    if (packed->coded.matrix.lines != raw->rows || packed->k != raw->k)
        return REJECT(&job->error, "packed_%s is %zu x %zu; the product needs %zu x %zu", name,
                      packed->coded.matrix.lines, packed->k, raw->rows, raw->k);
    return true;
}

static bool validate_factor(struct job *job, struct side *side) {
    if (!(side->packed ? validate_packed_factor(job, side) : validate_raw_factor(job, &side->raw)))
        return false;
    side->type = side->packed ? side->packed->type : side->raw.args.type;
    const bitmill_pack_args *raw = &side->raw.args;
    side->whole = side->packed ? side->packed->coded
                               : stored_shape(raw->rows, raw->k, code_format_of(side->type));
    return true;
}

/* A factor that this call packs goes straight to bytes if it would be widened to them anyway. */
static void choose_packed_form(struct side *side, const struct side *other) {
    if (side->packed || !is_better_as_bytes(&side->whole, &other->whole))
        return;
    const bitmill_pack_args *raw = &side->raw.args;
    struct coded_matrix bytes = coded_shape(raw->rows, raw->k, side->whole.format, true);
    /* The bytes may not take more memory than the planes plus one widened strip would. */
    if (packed_bytes(bytes.matrix) <= packed_bytes(side->whole.matrix) + BLOCK_BUDGET)
        side->whole = bytes;
}

static bool validate(struct job *job, bitmill_igemm_args *args, struct side *a, struct side *b) {
    if (!validate_factor(job, a) || !validate_factor(job, b))
        return false;
    size_t most = bitmill_igemm_max_k(a->type, b->type);
    if (args->k > most)
        return REJECT(&job->error, "k is %zu; %s times %s could overflow int32 beyond k = %zu",
                      args->k, bitmill_int_type_name(a->type), bitmill_int_type_name(b->type),
                      most);
    if (args->ldc == 0)
        args->ldc = args->n;
    if (args->ldc < args->n)
        return REJECT(&job->error, "ldc is %zu; it must be at least %zu", args->ldc, args->n);
    size_t elements =
        args->m && args->n ? size_sum(size_product(args->m - 1, args->ldc), args->n) : 0;
    return job_check_operand(job, "c", as_input(args->c), elements, sizeof(int32_t));
}

/* Advances the operands' offsets to product `number` of the batch. */
static void move_to_product(size_t number, bitmill_batch batch, bitmill_igemm_args *args,
                            struct side *a, struct side *b) {
    bitmill_input *a_input = &a->raw.args.input, *b_input = &b->raw.args.input;
    a_input->offset = size_sum(a_input->offset, size_product(number, batch.stride_a));
    b_input->offset = size_sum(b_input->offset, size_product(number, batch.stride_b));
    size_t elements = size_product(number, batch.stride_c);
    args->c.offset = size_sum(args->c.offset, size_product(elements, sizeof(int32_t)));
}

/* The caller has validated the first product. If the last is valid too, all products are. */
static bool validate_batch(struct job *job, bitmill_batch batch, bitmill_igemm_args args,
                           struct side a, struct side b) {
    if (batch.count == 1)
        return true;
    if ((a.packed && batch.stride_a) || (b.packed && batch.stride_b))
        return REJECT(&job->error,
                      "a packed factor serves the whole batch, so its stride must be 0");
    size_t spanned = args.m && args.n ? (args.m - 1) * args.ldc + args.n : 0;
    if (batch.stride_c < spanned)
        return REJECT(&job->error, "batch->stride_c is %zu; it must be at least %zu",
                      batch.stride_c, spanned);
    move_to_product(batch.count - 1, batch, &args, &a, &b);
    return validate(job, &args, &a, &b);
}

static size_t lines_that_fit(const struct job *job, const struct side *side) {
    struct packed matrix = side->whole.matrix;
    return lines_at_a_time(matrix.lines, packed_line_bytes(matrix) + sizeof(uint32_t),
                           side->packed ? SIZE_MAX : job_budget(job, SIZE_MAX));
}

static struct coded_matrix get_packed_lines(struct job *job, const struct side *side, size_t first,
                                            size_t count) {
    struct coded_matrix factor = side->whole;
    factor.matrix = packed_lines(factor.matrix, first, count);
    if (side->packed)
        return factor;
    struct packed shape =
        shape_in_form(factor.matrix.lines, side->raw.args.k, factor.format.bits, factor.as_bytes);
    factor.matrix = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    struct phase outer = job_enter_phase(job, 0, 0, 1); /* progress counts only the multiplying */
    pack_lines(job, &side->raw, first, factor);
    job_leave_phase(job, outer);
    return factor;
}

static void multiply_block(struct job *job, const bitmill_igemm_args *args, struct igemm_problem p,
                           size_t top, size_t left) {
    struct region block = {.offset = (top * args->ldc + left) * sizeof(int32_t),
                           .row_bytes = p.b.matrix.lines * sizeof(int32_t),
                           .rows = p.a.matrix.lines,
                           .pitch = args->ldc * sizeof(int32_t)};
    p.c = job_borrow_output(job, args->c, block);
    p.c_row = args->c.host ? p.b.matrix.lines : args->ldc;
    const struct program *program = job_choose(job, &igemm_operation, &p);
    program->variant->enqueue(job, program, &p);
}

static void run(struct job *job, const bitmill_igemm_args *args, struct side *a, struct side *b) {
    struct igemm_problem stored = {.k = args->k, .a = a->whole, .b = b->whole};
    if (!is_faster_by_lookup(job->device, &stored)) {
        choose_packed_form(a, b);
        choose_packed_form(b, a);
    }
    struct igemm_problem p = {args->k, a->whole, b->whole, .c_column = 1};
    job_choose(job, &igemm_operation, &p);
    struct extent whole = extent_of_c(args->m, args->n);
    struct extent size = extent_of_c(lines_that_fit(job, a), lines_that_fit(job, b));
    size_t room = args->c.host ? job_budget(job, BLOCK_BUDGET) / sizeof(int32_t) : SIZE_MAX;
    struct blocks blocks = cut_by_panels(whole, size, room, GROUP_LINES);
    size_t callers_mark = job_mark(job), mark_after_a = callers_mark;
    for (; has_block(job, &blocks); next_block(&blocks)) {
        /* A's rows stay packed for a whole row of blocks. */
        if (blocks.at.n == 0) {
            job_release(job, callers_mark);
            p.a = get_packed_lines(job, a, blocks.at.m, blocks.size.m);
            mark_after_a = job_mark(job);
        }
        p.b = get_packed_lines(job, b, blocks.at.n, blocks.size.n);
        struct phase outer = enter_block(job, &blocks);
        multiply_block(job, args, p, blocks.at.m, blocks.at.n);
        job_leave_phase(job, outer);
        job_release(job, mark_after_a);
    }
    job_release(job, callers_mark);
}

static void run_batch(struct job *job, bitmill_batch batch, const bitmill_igemm_args *args,
                      const struct side *a, const struct side *b) {
    struct unpacked_product unpacked = {&a->raw.args, &b->raw.args, args->c, args->ldc, batch};
    struct igemm_problem whole = {args->k, a->whole, b->whole, .unpacked = &unpacked};
    if (!a->packed && !b->packed && multiply_unpacked(job, &igemm_operation, whole))
        return;
    for (size_t number = 0; number < batch.count && job_ok(job); number++) {
        bitmill_igemm_args product_args = *args;
        struct side product_a = *a, product_b = *b;
        move_to_product(number, batch, &product_args, &product_a, &product_b);
        struct phase outer = job_enter_phase(job, number, 1, batch.count);
        run(job, &product_args, &product_a, &product_b);
        job_leave_phase(job, outer);
    }
}

bitmill_status bitmill_igemm(bitmill_context *context, const bitmill_igemm_args *args,
                             const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_igemm_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args)) {
        struct side a = {
            own.packed_a,
            {"a", {0, own.a_type, own.a_storage, own.m, own.k, own.transpose_a, own.a, own.lda}}};
        struct side b = {
            own.packed_b,
            {"b", {0, own.b_type, own.b_storage, own.n, own.k, !own.transpose_b, own.b, own.ldb}}};
        if (b.packed)
            b.raw.args.transpose = own.transpose_b;
        bitmill_batch batch = own.batch ? *own.batch : (bitmill_batch){.count = 1};
        if (batch.count > 0 && validate(&job, &own, &a, &b) &&
            validate_batch(&job, batch, own, a, b))
            run_batch(&job, batch, &own, &a, &b);
    }
    return job_end(&job, error);
}
