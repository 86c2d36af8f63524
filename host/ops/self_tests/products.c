/* The self-tests of matrix products and of packing. The result C is larger than the largest tile,
 * and ends in a partial tile. */
#include "digest.h"
#include "igemm/choices.h"
#include "igemm/lookup.h"
#include "known_answers.h"
#include "self_tests.h"
#include "sgemm/cpu_thin.h"
#include "sgemm/slices.h"

/* ---- SGEMM ----
 *
 * The values are integers whose sums stay below 2^24, so every order of adding gives the same
 * bits. A case is a shape, and the layouts of A and B. */

enum {
    ALIGNED,
    MISALIGNED,
    ONE_ROW,
    ONE_COLUMN,
    FEW_ROWS,
    FEW_COLUMNS,
    SGEMM_SHAPE_COUNT,

    MOST_M = 132,
    MOST_N = 260,
    MOST_K = 132
};

static const struct extent sgemm_shapes[SGEMM_SHAPE_COUNT] = {
    [ALIGNED] = {MOST_M, MOST_N, 68}, [MISALIGNED] = {131, 259, 67},
    [ONE_ROW] = {1, 259, MOST_K},     [ONE_COLUMN] = {131, 1, MOST_K},
    [FEW_ROWS] = {7, 259, MOST_K},    [FEW_COLUMNS] = {131, 7, MOST_K},
};

static unsigned pick_sgemm(const struct operation *table, const struct program *program,
                           const void *problem) {
    const struct sgemm_problem *p = problem;
    if (table != &sgemm_operation)
        return NO_CASE;
    unsigned shape = program->flavor ? ALIGNED : MISALIGNED;
    if (program->variant->thin)
        shape = p->m == 1 ? ONE_ROW : ONE_COLUMN;
    if (program->variant->enqueue == enqueue_cpu_thin)
        shape = p->m <= p->n ? FEW_ROWS : FEW_COLUMNS;
    return shape + SGEMM_SHAPE_COUNT * ((p->a.term != 1) + 2U * (p->b.term == 1));
}

struct float_matrices {
    int16_t a_noise[MOST_M][MOST_K], b_noise[MOST_N][MOST_K];
    float a[MOST_M * MOST_K], b[MOST_N * MOST_K], c[MOST_M * MOST_N];
};

/* Fills a factor with integers. Every other term has 13 bits, so that split math needs both its
 * high and its low part. */
static void fill_floats(float *to, int16_t (*noise)[MOST_K], size_t lines, size_t k,
                        bool along_terms, size_t first_wide_term) {
    for (size_t line = 0; line < lines; line++)
        for (size_t term = 0; term < k; term++) {
            int value = noise[line][term] / (term % 2 == first_wide_term ? 4 : 4096);
            to[along_terms ? line * k + term : term * lines + line] = (float)value;
        }
}

/* A product is split along its terms (split-K), or has a factor copied to aligned memory, only if
 * it is far larger than a case. So the kernels for those steps are launched on their own, with
 * these sizes, and the host checks their results. */
enum {
    SLICES = 35, /* enough for several work-items to share each sum */
    STEP_ROWS = 9,
    STEP_COLUMNS = 83,
    STEP_ELEMENTS = STEP_ROWS * STEP_COLUMNS
};

static void test_float_slices(struct trial_run *trial) {
    struct float_matrices *matrices = trial->memory;
    struct job *job = &trial->job;
    size_t bytes = STEP_ELEMENTS * sizeof(float);
    struct sgemm_problem p = {STEP_ROWS, STEP_COLUMNS, .batches = 1,
                              .c = {job_scratch(job, bytes), STEP_COLUMNS, .alpha = 1}};
    struct view parts = job_read_host(job, matrices->b, SLICES * bytes);
    add_slices(job, trial->program, &p, &(struct sliced){{.c.view = parts}, SLICES});
    job_receive(job, p.c.view, matrices->c, bytes);
    for (size_t i = 0; i < STEP_ELEMENTS; i++) {
        float sum = 0;
        for (size_t slice = 0; slice < SLICES; slice++)
            sum += matrices->b[slice * STEP_ELEMENTS + i];
        expect(trial, matrices->c[i] == sum);
    }
}

static void test_aligning_copy(struct trial_run *trial) {
    struct float_matrices *matrices = trial->memory;
    struct job *job = &trial->job;
    size_t pitch = round_up(STEP_COLUMNS, 4), floats = STEP_ROWS * pitch;
    struct view from = job_read_host(job, matrices->b, STEP_ELEMENTS * sizeof(float));
    struct view to = job_scratch(job, floats * sizeof(float));
    LAUNCH(job, trial->program, "align_runs", divide_up(floats / 4, trial->program->geometry.group),
           VIEW(from), U64(STEP_COLUMNS), U32(STEP_ROWS), U32(STEP_COLUMNS), VIEW(to));
    job_receive(job, to, matrices->c, floats * sizeof(float));
    for (size_t row = 0; row < STEP_ROWS; row++)
        for (size_t i = 0; i < pitch; i++)
            expect(trial, matrices->c[row * pitch + i] ==
                              (i < STEP_COLUMNS ? matrices->b[row * STEP_COLUMNS + i] : 0));
}

static void test_large_product_steps(struct trial_run *trial) {
    struct float_matrices *matrices = trial->memory;
    const struct variant *variant = trial->program->variant;
    if (variant->enqueue != enqueue_gpu && variant->enqueue != enqueue_vector &&
        variant->enqueue != enqueue_cpu_thin)
        return;
    fill_floats(matrices->b, matrices->b_noise, MOST_N, MOST_K, true, 0);
    test_float_slices(trial);
    if (variant->enqueue == enqueue_gpu)
        test_aligning_copy(trial);
}

static void run_sgemm(struct trial_run *trial) {
    struct float_matrices *matrices = trial->memory;
    struct extent shape = sgemm_shapes[trial->number % SGEMM_SHAPE_COUNT];
    unsigned layout = trial->number / SGEMM_SHAPE_COUNT;
    bool splits = trial->program && trial->program->variant->split_math;
    bitmill_sgemm_args args = {sizeof args,
                               .transpose_a = layout & 1,
                               .transpose_b = layout & 2,
                               .m = shape.m,
                               .n = shape.n,
                               .k = shape.k,
                               .alpha = 1,
                               .a.host = matrices->a,
                               .lda = layout & 1 ? shape.m : shape.k,
                               .b.host = matrices->b,
                               .ldb = layout & 2 ? shape.k : shape.n,
                               .c.host = matrices->c,
                               .ldc = shape.n,
                               .math = splits ? BITMILL_MATH_SPLIT : BITMILL_MATH_FMA};
    for (size_t line = 0; line < shape.n; line++)
        matrices->b_noise[line][0] = 0;
    fill_floats(matrices->a, matrices->a_noise, shape.m, shape.k, !args.transpose_a, 0);
    fill_floats(matrices->b, matrices->b_noise, shape.n, shape.k, args.transpose_b, 1);

    /* With split math, a second round adds a value that is too small to split, so that the fallback
     * kernel computes the product. That value is multiplied only by zeros, so the answer stays the
     * same. */
    for (unsigned round = 0; round < (splits ? 2U : 1U); round++) {
        uint32_t earlier_digest = trial->digest;
        if (round == 1)
            matrices->a[0] = 0x1p-110F;
        if (TRIAL_CALL(trial, bitmill_sgemm, &args, NULL) && trial->review)
            trial->review(&args);
        for (size_t i = 0; i < shape.m * shape.n; i++)
            matrices->c[i] += 0.0F; /* a sum of 0 may have either sign */
        trial->digest = 0;
        expect_answer(trial, matrices->c, shape.m * shape.n * sizeof(float));
        expect(trial, round == 0 || trial->digest == earlier_digest);
    }
    if (trial->program)
        test_large_product_steps(trial);
}

extern const struct operation split_stand_in_helper, convert_helper;

const struct self_test sgemm_self_test = {"sgemm",
                                          {&sgemm_operation, &split_stand_in_helper},
                                          pick_sgemm,
                                          run_sgemm,
                                          sizeof(struct float_matrices),
                                          sgemm_answers,
                                          SGEMM_SHAPE_COUNT};

/* ---- Packing ---- */

/* Turns random bytes into values of `bits` bits, and returns their type. The type is signed,
 * because signed types also exercise the bias. */
static bitmill_int_type fill_integers(uint8_t *values, size_t count, unsigned bits) {
    bitmill_int_type type = bits == 1 ? BITMILL_PM1 : (bitmill_int_type)(BITMILL_S2 + bits - 2);
    struct code_format format = code_format_of(type);
    unsigned mask = (1U << bits) - 1;
    for (size_t i = 0; i < count; i++)
        values[i] = (uint8_t)(((values[i] & mask) << format.shift) + (unsigned)format.bias);
    return type;
}

static struct coded_matrix pack_factor(struct job *job, bitmill_pack_args args, bool as_bytes) {
    struct raw_factor raw = {"input", args};
    struct coded_matrix coded = coded_shape(args.rows, args.k, code_format_of(args.type), as_bytes);
    coded.matrix = packed_place(coded.matrix, job_scratch(job, packed_bytes(coded.matrix)));
    if (job_ok(job) && validate_raw_factor(job, &raw))
        pack_lines(job, &raw, 0, coded);
    return coded;
}

enum {
    PACKED_ROWS = 37,
    PACKED_TERMS = 1100,
    ALONG_COLUMNS =
        BITMILL_BITS_LOW_FIRST + 1 /* a case number that follows those of the storages */
};

static unsigned pick_pack(const struct operation *table, const struct program *program,
                          const void *problem) {
    (void)table;
    (void)program;
    const bitmill_pack_args *args = &((const struct raw_factor *)problem)->args;
    return args->transpose ? ALONG_COLUMNS : args->storage;
}

static unsigned expected_code(const bitmill_pack_args *args, size_t line, size_t term) {
    const uint8_t *values = args->input.host;
    struct code_format format = code_format_of(args->type);
    if (args->storage != BITMILL_BYTES) {
        size_t bit = args->storage == BITMILL_BITS_LOW_FIRST ? term % 8 : 7 - term % 8;
        return values[line * divide_up(args->k, 8) + term / 8] >> bit & 1;
    }
    uint8_t value = values[args->transpose ? term * args->rows + line : line * args->k + term];
    return (unsigned)(uint8_t)(value - format.bias) >> format.shift;
}

struct pack_arrays {
    uint8_t values[PACKED_ROWS * PACKED_TERMS], packed[64 * 1024];
    uint32_t sums[PACKED_ROWS];
};

static void expect_codes(struct trial_run *trial, const bitmill_pack_args *args,
                         struct coded_matrix coded) {
    struct pack_arrays *arrays = trial->memory;
    struct packed matrix = coded.matrix;
    for (size_t line = 0; line < args->rows; line++) {
        uint32_t sum = 0;
        for (size_t term = 0; term < args->k; term += 8) {
            uint64_t codes = 0; /* eight of them, a byte each */
            for (size_t i = 0; i < 8; i++) {
                unsigned code = term + i < args->k ? expected_code(args, line, term + i) : 0;
                codes |= (uint64_t)code << 8 * i;
                sum += code;
                if (coded.as_bytes)
                    expect(trial, packed_byte(arrays->packed, matrix, 0, line, term + i) == code);
            }
            for (size_t plane = 0; plane < matrix.planes && !coded.as_bytes; plane++) {
                /* The product gathers the low bits of the eight bytes in the highest one. */
                uint64_t bits = (codes >> plane & 0x0101010101010101) * 0x0102040810204080 >> 56;
                expect(trial, packed_byte(arrays->packed, matrix, plane, line, term / 8) == bits);
            }
        }
        expect(trial, arrays->sums[line] == sum);
    }
}

/* Packs the values as planes and as bytes, and checks every packed code. */
static void run_pack(struct trial_run *trial) {
    struct pack_arrays *arrays = trial->memory;
    struct job *job = &trial->job;
    bitmill_pack_args args = {sizeof args,
                              BITMILL_U1,
                              .storage = trial->number % ALONG_COLUMNS,
                              .rows = PACKED_ROWS,
                              .k = PACKED_TERMS,
                              .transpose = trial->number == ALONG_COLUMNS,
                              .input.host = arrays->values};
    if (args.storage == BITMILL_BYTES)
        args.type = fill_integers(arrays->values, sizeof arrays->values, 6);
    for (unsigned as_bytes = 0; as_bytes < 2; as_bytes++) {
        struct coded_matrix coded = pack_factor(job, args, as_bytes);
        job_receive(job, coded.matrix.data, arrays->packed, packed_data_bytes(coded.matrix));
        job_receive(job, coded.matrix.sums, arrays->sums, sizeof arrays->sums);
        if (job_ok(job))
            expect_codes(trial, &args, coded);
    }
}

const struct self_test pack_self_test = {
    "pack", {&pack_operation}, pick_pack, run_pack, sizeof(struct pack_arrays)};

/* ---- Integer products ----
 *
 * A case has the bits of both factors, the rows of A, and the forms in which the two are packed.
 * The forms decide which conversions run, but not the answer. A is the factor with fewer lines. */

static const size_t igemm_rows[] = {1, 4, 13, 136};

enum {
    MOST_ROWS = 136,
    COLUMNS = 264,
    MOST_TERMS = 1100,
    IGEMM_ANSWER_COUNT = COUNT_OF(igemm_rows) * 8 * 8
};

static unsigned pick_igemm(const struct operation *table, const struct program *program,
                           const void *problem) {
    if (table != &igemm_operation)
        return NO_CASE;
    const struct igemm_problem *p = problem;
    const struct coded_matrix *b = long_factor(p), *a = other_factor(p, b);
    unsigned a_bits = a->format.bits, b_bits = b->format.bits;
    /* If both factors are planes, either may become the lookup tables, so both get a width that
     * suits the flavor. */
    if (program->variant->enqueue == enqueue_lookup && !a->as_bytes && !b->as_bytes)
        a_bits = b_bits = program->flavor ? 5 : 3;
    unsigned shape = program->variant->unpacked ? 2 : 3;
    if (program->variant->thin)
        shape = thin_rows(p) > 4 ? 2 : thin_rows(p) > 1;
    unsigned forms = program->variant->unpacked ? 0 : a->as_bytes + 2U * b->as_bytes;
    return a_bits - 1 + 8 * (b_bits - 1) + 64 * shape + IGEMM_ANSWER_COUNT * forms;
}

/* The number of terms. Where the types allow, the sums fit in 16 bits, which one flavor
 * requires. */
static size_t igemm_terms(unsigned a_bits, unsigned b_bits) {
    size_t most = UINT16_MAX / (((1U << a_bits) - 1) * ((1U << b_bits) - 1));
    return most >= MOST_TERMS ? MOST_TERMS : most >= 250 ? 250 : 600;
}

struct integer_matrices {
    int32_t c[MOST_ROWS * COLUMNS];
    uint8_t a[MOST_ROWS * MOST_TERMS], b[COLUMNS * MOST_TERMS], transposed[COLUMNS * MOST_TERMS];
};

/* Multiplies unpacked factors with bitmill_igemm. Their kernels have a loop for each layout of B,
 * so both layouts are tested. */
static void multiply_unpacked(struct trial_run *trial, bitmill_pack_args a, bitmill_pack_args b) {
    struct integer_matrices *matrices = trial->memory;
    size_t k = a.k, bytes = a.rows * COLUMNS * sizeof(int32_t);
    bitmill_call call = {sizeof call, trial->program ? trial->program->variant->name : NULL};
    bitmill_igemm_args args = {
        sizeof args,         .m = a.rows,    .n = COLUMNS,         .k = k,       .a_type = a.type,
        .a = a.input,        .lda = k,       .b_type = b.type,     .b = b.input, .ldb = k,
        .transpose_b = true, .ldc = COLUMNS, .c.host = matrices->c};
    if (TRIAL_CALL(trial, bitmill_igemm, &args, &call) && trial->review)
        trial->review(&args);
    expect_answer(trial, matrices->c, bytes);
    if (!trial->program)
        return;
    for (size_t term = 0; term < k; term++)
        for (size_t line = 0; line < COLUMNS; line++)
            matrices->transposed[term * COLUMNS + line] = matrices->b[line * k + term];
    uint64_t first_digest = digest_of(0, matrices->c, bytes);
    memset(matrices->c, 0, bytes);
    args.b.host = matrices->transposed;
    args.ldb = COLUMNS;
    args.transpose_b = false;
    if (TRIAL_CALL(trial, bitmill_igemm, &args, &call))
        expect(trial, digest_of(0, matrices->c, bytes) == first_digest);
}

/* Like test_float_slices, for integers. The bytes of B serve as the partial sums, which wrap modulo
 * 2^32. */
static void test_integer_slices(struct trial_run *trial, const struct program *program) {
    struct integer_matrices *matrices = trial->memory;
    struct job *job = &trial->job;
    size_t bytes = STEP_ELEMENTS * sizeof(uint32_t);
    struct view parts = job_read_host(job, matrices->b, SLICES * bytes);
    struct view sums = job_scratch(job, bytes);
    LAUNCH(job, program, "add_slices", divide_up(STEP_ELEMENTS, program->geometry.group),
           VIEW(parts), U32(SLICES), U32(STEP_ELEMENTS), U32(STEP_COLUMNS), VIEW(sums),
           U64(STEP_COLUMNS));
    job_receive(job, sums, matrices->c, bytes);
    for (size_t i = 0; i < STEP_ELEMENTS; i++) {
        uint32_t sum = 0, part = 0;
        for (size_t slice = 0; slice < SLICES; slice++) {
            memcpy(&part, matrices->b + slice * bytes + i * sizeof part, sizeof part);
            sum += part;
        }
        expect(trial, (uint32_t)matrices->c[i] == sum);
    }
}

static void run_igemm(struct trial_run *trial) {
    struct integer_matrices *matrices = trial->memory;
    struct job *job = &trial->job;
    unsigned a_bits = trial->number % 8 + 1, b_bits = trial->number / 8 % 8 + 1;
    unsigned forms = trial->number / IGEMM_ANSWER_COUNT;
    size_t m = igemm_rows[trial->number % IGEMM_ANSWER_COUNT / 64], k = igemm_terms(a_bits, b_bits);
    bitmill_pack_args a = {sizeof a, fill_integers(matrices->a, m * k, a_bits), .rows = m, .k = k,
                           .input.host = matrices->a};
    bitmill_pack_args b = {sizeof b, fill_integers(matrices->b, COLUMNS * k, b_bits),
                           .rows = COLUMNS, .k = k, .input.host = matrices->b};
    size_t bytes = m * COLUMNS * sizeof(int32_t);
    if (!trial->program || trial->program->variant->unpacked) {
        multiply_unpacked(trial, a, b);
        return;
    }
    struct igemm_problem p = {k, .c = job_scratch(job, bytes), .c_row = COLUMNS, .c_column = 1};
    p.a = pack_factor(job, a, forms & 1);
    p.b = pack_factor(job, b, forms & 2);
    const struct program *program = job_choose(job, &igemm_operation, &p);
    program->variant->enqueue(job, program, &p);
    job_receive(job, p.c, matrices->c, bytes);
    expect_answer(trial, matrices->c, bytes);
    if (program->variant->split_k)
        test_integer_slices(trial, program);
}

const struct self_test igemm_self_test = {"igemm",
                                          {&igemm_operation, &convert_helper},
                                          pick_igemm,
                                          run_igemm,
                                          sizeof(struct integer_matrices),
                                          igemm_answers,
                                          IGEMM_ANSWER_COUNT,
                                          .cases_per_part = IGEMM_ANSWER_COUNT,
                                          .suits_any_flavor = true};
