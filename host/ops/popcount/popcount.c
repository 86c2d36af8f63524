/* bitmill_popcount: validates the arguments, and counts the set bits in each row. */
#include "columns.h"

enum {
    MOST_WAVES = 8
};

static const char *const flavors[] = {"", "-DPAIRS", "-DCOLUMNS", NULL};

static unsigned flavor(const struct device *device, const void *problem) {
    (void)device;
    const bitmill_popcount_args *args = problem;
    return args->column_bits ? 2 : args->op != BITMILL_OP_NONE;
}

#define VARIANT(variant_name, ...)                                                                 \
    {                                                                                              \
        .name = (variant_name), .source = "popcount.cl", .flavors = flavors, .flavor = flavor,     \
        __VA_ARGS__                                                                                \
    }

static const struct variant variants[] = {
    VARIANT("ptx", .needs = {.ptx = ANY_NVIDIA}, .instruction = "popc.b32", .groups_per_unit = 1,
            .geometry = {.group = 1024, .vector = 4, .steps = 16}),
    VARIANT("cpu", .audience = FOR_CPUS, .groups_per_unit = 4,
            .geometry = {.group = 1, .vector = 8, .steps = 8192}),
    VARIANT("portable", .groups_per_unit = 4, .geometry = {.group = 256, .vector = 4, .steps = 64}),
};

const struct operation popcount_operation = {"popcount", variants, COUNT_OF(variants)};

const char *bitmill_bit_op_name(bitmill_bit_op op) {
    static const char *const names[] = {NULL, "and", "or", "xor", "andnot"};
    return (size_t)op < COUNT_OF(names) ? names[op] : NULL;
}

static bool is_word_size(size_t bytes) {
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

/* How many items count one part of a row together. Each item gets about two loads. */
static unsigned team_lanes(const struct program *program, size_t row_bytes) {
    unsigned lanes = 1;
    while (lanes < program->geometry.group && (size_t)lanes * (lanes < 32 ? 32 : 128) < row_bytes)
        lanes *= 2;
    return lanes;
}

static void count_rows(struct job *job, const struct program *program, struct bit_source source,
                       size_t other_pitch, size_t rows, size_t row_bytes, struct view counts,
                       size_t count_bytes) {
    size_t tile = tile_bytes(program), group = program->geometry.group;
    if (is_word_size(row_bytes) && count_bytes == 1) {
        LAUNCH(job, program, "count_elements", divide_up(rows * row_bytes, tile), SOURCE(source),
               U64(other_pitch), VIEW(counts), U64(rows), U32(row_bytes));
        return;
    }
    bool shares_other = source.op && other_pitch == 0;
    size_t parts = larger(divide_up(row_bytes, tile), 1);
    size_t lanes = team_lanes(program, row_bytes), turns = 1;
    /* With a shared row, a GPU's group would make too few loads from memory to outweigh its
     * start-up cost. So each team takes several rows, and the launch has only a few waves of
     * groups. */
    if (group == 1)
        turns = divide_up(tile, larger(row_bytes, 1));
    else if (shares_other && parts == 1)
        turns = divide_up(rows, MOST_WAVES * resident_groups(job, program) * (group / lanes));
    struct view part_counts =
        parts > 1 ? job_scratch(job, rows * parts * sizeof(uint32_t)) : counts;
    LAUNCH(job, program, "count_parts", divide_up(rows * parts, group / lanes * turns),
           SOURCE(source), U64(other_pitch), VIEW(part_counts),
           U32(parts > 1 ? sizeof(uint32_t) : count_bytes), U64(rows), U64(row_bytes), U64(parts),
           U32(lanes), U32(turns));
    if (parts > 1)
        LAUNCH(job, program, "add_parts", rows, VIEW(part_counts), VIEW(counts), U32(count_bytes),
               U64(parts));
}

/* The most bytes of one row that are counted at once. */
static size_t longest_piece(const struct job *job, const struct program *program,
                            const bitmill_popcount_args *args) {
    size_t staged = job_chunk(job, args->row_bytes, staged_source_bytes(args, 1));
    return smaller(staged, job_launch_items(job, program, 1));
}

/* Counts a row that is longer than longest_piece(), by adding up the counts of its pieces. */
static void count_long_row(struct job *job, const struct program *program,
                           const bitmill_popcount_args *args, size_t row, struct view count) {
    size_t piece = smaller(longest_piece(job, program, args), 256 * MIB); /* a part has 32 bits */
    size_t row_bytes = args->row_bytes, parts = divide_up(row_bytes, piece);
    struct view part_counts = job_scratch(job, parts * sizeof(uint32_t));
    for (size_t part = 0, mark = job_mark(job); part < parts && job_ok(job); part++) {
        size_t start = row * row_bytes + part * piece;
        size_t bytes = smaller(piece, row_bytes - part * piece);
        struct region other_region = span(args->shares_other ? part * piece : start, bytes);
        count_rows(job, program, borrow_source(job, args, span(start, bytes), other_region), 0, 1,
                   bytes, view_at(part_counts, part * sizeof(uint32_t)), sizeof(uint32_t));
        job_release(job, mark);
        job_progress(job, start + bytes, args->rows * row_bytes);
    }
    LAUNCH(job, program, "add_parts", 1, VIEW(part_counts), VIEW(count), U32(args->count_bytes),
           U64(parts));
}

static void count_each_row(struct job *job, const struct program *program,
                           const bitmill_popcount_args *args) {
    enum {
        STEPS_PER_ROW = 32 /* in addition to one step for each byte */
    };
    size_t row_bytes = args->row_bytes, count_bytes = args->count_bytes, mark = job_mark(job);
    size_t staged = larger(staged_source_bytes(args, row_bytes),
                           staged_bytes(as_input(args->counts), count_bytes));
    size_t chunk = smaller(job_chunk(job, args->rows, staged),
                           job_launch_items(job, program, row_bytes + STEPS_PER_ROW));
    for (size_t first = 0; first < args->rows && job_ok(job); first += chunk) {
        size_t rows = smaller(chunk, args->rows - first);
        struct view counts =
            job_borrow_output(job, args->counts, span(first * count_bytes, rows * count_bytes));
        struct region input_region = span(first * row_bytes, rows * row_bytes);
        struct region other_region = args->shares_other ? span(0, row_bytes) : input_region;
        if (row_bytes > longest_piece(job, program, args))
            count_long_row(job, program, args, first, counts);
        else
            count_rows(job, program, borrow_source(job, args, input_region, other_region),
                       args->shares_other ? 0 : row_bytes, rows, row_bytes, counts, count_bytes);
        job_release(job, mark);
        job_progress(job, first + rows, args->rows);
    }
}

static bool validate_other(struct job *job, const bitmill_popcount_args *args, size_t elements,
                           size_t element_bytes) {
    if (args->op == BITMILL_OP_NONE)
        return !is_given(args->other) ||
               REJECT(&job->error, "other is set, but op is not; it must be a bitmill_bit_op");
    if (!bitmill_bit_op_name(args->op))
        return REJECT(&job->error, "op is %d; it must be a bitmill_bit_op", args->op);
    return job_check_operand(job, "other", args->other,
                             args->shares_other ? args->row_bytes : elements, element_bytes);
}

static bool validate_columns(struct job *job, bitmill_popcount_args *args) {
    size_t bits = args->column_bits, element_bytes = divide_up(bits, 8);
    if (bits != 1 && (bits % 8 || !is_word_size(element_bytes)))
        return REJECT(&job->error, "column_bits is %zu; it must be 1, 8, 16, 32 or 64", bits);
    if (args->row_bytes % element_bytes)
        return REJECT(&job->error, "row_bytes is %zu; it must be whole columns of %zu bits",
                      args->row_bytes, bits);
    if (args->count_bytes != sizeof(uint64_t) || args->shares_other)
        return REJECT(&job->error,
                      "with column_bits, count_bytes must be 8 and shares_other must be false");
    args->batches = larger(args->batches, 1);
    size_t across = size_product(args->batches, args->row_bytes / element_bytes);
    size_t elements = size_product(across, args->rows);
    return job_check_operand(job, "input", args->input, elements, element_bytes) &&
           validate_other(job, args, elements, element_bytes) &&
           job_check_operand(job, "counts", as_input(args->counts),
                             size_product(across, bits == 1 ? 8 : 1), sizeof(uint64_t));
}

static bool validate(struct job *job, bitmill_popcount_args *args) {
    if (args->count_bytes == 0)
        args->count_bytes = sizeof(uint64_t);
    if (!is_word_size(args->count_bytes))
        return REJECT(&job->error, "count_bytes is %zu; it must be 1, 2, 4 or 8",
                      args->count_bytes);
    if (args->column_bits)
        return validate_columns(job, args);
    if (args->batches > 1)
        return REJECT(&job->error, "batches is %zu, which needs column_bits", args->batches);
    size_t longest = (UINT64_MAX >> (64 - 8 * args->count_bytes)) / 8;
    if (args->row_bytes > longest)
        return REJECT(&job->error, "row_bytes is %zu; with count_bytes %zu it may be at most %zu",
                      args->row_bytes, args->count_bytes, longest);
    size_t bytes = size_product(args->rows, args->row_bytes);
    return job_check_operand(job, "input", args->input, bytes, 1) &&
           validate_other(job, args, bytes, 1) &&
           job_check_operand(job, "counts", as_input(args->counts), args->rows, args->count_bytes);
}

bitmill_status bitmill_popcount(bitmill_context *context, const bitmill_popcount_args *args,
                                const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_popcount_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate(&job, &own)) {
        const struct program *program = job_choose(&job, &popcount_operation, &own);
        (own.column_bits ? count_columns : count_each_row)(&job, program, &own);
    }
    return job_end(&job, error);
}
