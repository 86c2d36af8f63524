#include "streams.h"

#include <bitmill/popcount.h>

static const struct variant variants[] = {
    {.name = "ptx",
     .source = "popcount.cl",
     .needs = {.ptx = ANY_NVIDIA},
     .geometry = {.group = 1024, .vector = 4, .steps = 16},
     .instruction = "popc.b32"},
    {.name = "cpu",
     .source = "popcount.cl",
     .geometry = {.group = 1, .vector = 8, .steps = 8192},
     .audience = FOR_CPUS},
    {.name = "portable",
     .source = "popcount.cl",
     .geometry = {.group = 256, .vector = 4, .steps = 64}},
};

const struct operation popcount_operation = {"popcount", variants, COUNT_OF(variants)};

static bool is_word_size(size_t bytes) {
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

/* The items that share a part: enough that each has about two loads to make. */
static unsigned team_lanes(const struct program *program, size_t row_bytes) {
    unsigned lanes = 1;
    while (lanes < program->geometry.group && (size_t)lanes * (lanes < 32 ? 32 : 128) < row_bytes)
        lanes *= 2;
    return lanes;
}

static void count_rows(struct job *job, const struct program *program, struct view input,
                       size_t rows, size_t row_bytes, struct view counts, size_t count_bytes) {
    size_t tile = tile_bytes(program), group = program->geometry.group;
    if (is_word_size(row_bytes) && count_bytes == 1 && view_is_aligned(input, row_bytes)) {
        LAUNCH(job, program, "count_elements", divide_up(rows * row_bytes, tile), VIEW(input),
               VIEW(counts), U64(rows), U32(row_bytes));
        return;
    }
    size_t parts = larger(divide_up(row_bytes, tile), 1), lanes = team_lanes(program, row_bytes);
    size_t turns = group == 1 ? divide_up(tile, larger(row_bytes, 1)) : 1;
    struct view part_counts =
        parts > 1 ? job_scratch(job, rows * parts * sizeof(uint32_t)) : counts;
    LAUNCH(job, program, "count_parts", divide_up(rows * parts, group / lanes * turns), VIEW(input),
           VIEW(part_counts), U32(parts > 1 ? sizeof(uint32_t) : count_bytes), U64(rows),
           U64(row_bytes), U64(parts), U32(lanes), U32(turns));
    if (parts > 1)
        LAUNCH(job, program, "add_parts", rows, VIEW(part_counts), VIEW(counts), U32(count_bytes),
               U64(parts));
}

/* The most bytes of one row that are counted at once. */
static size_t longest_piece(const struct job *job, const struct program *program,
                            const bitmill_popcount_args *args) {
    size_t staged = job_chunk(job, args->row_bytes, staged_bytes(args->input, 1));
    return smaller(staged, job_launch_items(job, program, 1));
}

/* A row that is longer than that: each piece's count is one part. */
static void count_long_row(struct job *job, const struct program *program,
                           const bitmill_popcount_args *args, size_t row, struct view count) {
    size_t piece = smaller(longest_piece(job, program, args), 256 * MIB); /* a part has 32 bits */
    size_t row_bytes = args->row_bytes, parts = divide_up(row_bytes, piece);
    struct view part_counts = job_scratch(job, parts * sizeof(uint32_t));
    for (size_t part = 0, mark = job_mark(job); part < parts && job_ok(job); part++) {
        size_t start = row * row_bytes + part * piece;
        size_t bytes = smaller(piece, row_bytes - part * piece);
        count_rows(job, program, job_borrow(job, args->input, span(start, bytes)), 1, bytes,
                   view_at(part_counts, part * sizeof(uint32_t)), sizeof(uint32_t));
        job_release(job, mark);
        job_progress(job, start + bytes, args->rows * row_bytes);
    }
    LAUNCH(job, program, "add_parts", 1, VIEW(part_counts), VIEW(count), U32(args->count_bytes),
           U64(parts));
}

static void run(struct job *job, const bitmill_popcount_args *args) {
    enum {
        STEPS_PER_ROW = 32 /* beside one for each byte */
    };
    const struct program *program = job_choose(job, &popcount_operation, args);
    size_t row_bytes = args->row_bytes, count_bytes = args->count_bytes, mark = job_mark(job);
    size_t staged = larger(staged_bytes(args->input, row_bytes),
                           staged_bytes(as_input(args->counts), count_bytes));
    size_t chunk = smaller(job_chunk(job, args->rows, staged),
                           job_launch_items(job, program, row_bytes + STEPS_PER_ROW));
    for (size_t first = 0; first < args->rows && job_ok(job); first += chunk) {
        size_t rows = smaller(chunk, args->rows - first);
        struct view counts =
            job_write(job, args->counts, span(first * count_bytes, rows * count_bytes));
        if (row_bytes > longest_piece(job, program, args))
            count_long_row(job, program, args, first, counts);
        else
            count_rows(job, program,
                       job_borrow(job, args->input, span(first * row_bytes, rows * row_bytes)),
                       rows, row_bytes, counts, count_bytes);
        job_release(job, mark);
        job_progress(job, first + rows, args->rows);
    }
}

static bool validate(struct job *job, bitmill_popcount_args *args) {
    if (args->count_bytes == 0)
        args->count_bytes = sizeof(uint64_t);
    if (!is_word_size(args->count_bytes))
        return REJECT(&job->error, "count_bytes is %zu; it must be 1, 2, 4 or 8",
                      args->count_bytes);
    size_t longest = (UINT64_MAX >> (64 - 8 * args->count_bytes)) / 8;
    if (args->row_bytes > longest)
        return REJECT(&job->error, "row_bytes is %zu; with count_bytes %zu it may be at most %zu",
                      args->row_bytes, args->count_bytes, longest);
    return job_admit(job, "input", args->input, size_product(args->rows, args->row_bytes), 1) &&
           job_admit(job, "counts", as_input(args->counts), args->rows, args->count_bytes);
}

bitmill_status bitmill_popcount(bitmill_context *context, const bitmill_popcount_args *args,
                                const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_popcount_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate(&job, &own))
        run(&job, &own);
    return job_end(&job, error);
}
