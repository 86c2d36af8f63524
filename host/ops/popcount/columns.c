/* Counts the set bits in each column. cl/popcount/columns.cl explains lines, strips and slices. */
#include "columns.h"

#include "blocks.h"

enum {
    STRIP_VECTORS = 32,
    LINES_AT_ONCE = 8,
    MOST_LANE_LINES = 255 * LINES_AT_ONCE, /* an item's 8-bit counters count in units of 8 */
    COUNTS_PER_CPU_ITEM = 4096,
    FEW_ROWS = 31, /* a CPU counts up to this many rows faster without strips */
};

/* One block of the input on the device: the same rows and columns of `count` matrices. */
struct matrices {
    struct bit_source source;
    size_t count, rows, row_bytes, pitch;
    unsigned column_bits;
};

#define MATRICES(m)                                                                                \
    SOURCE((m)->source), U64((m)->rows *(m)->pitch), U64((m)->pitch), U64((m)->row_bytes),         \
        U32((m)->column_bits)

/* How count_strips divides each matrix. `slices` is 0 if the matrix has too few rows to gain from
 * strips. */
struct strip_plan {
    size_t line_rows, lines, slice_lines, slices, strips;
};

/* The number of rows that form one line: as many as fit in a strip, or fewer if that makes a line a
 * whole number of vectors. */
static size_t rows_in_line(const struct matrices *m, size_t strip_bytes, size_t vector_bytes) {
    size_t most = m->pitch == m->row_bytes ? larger(strip_bytes / m->row_bytes, 1) : 1;
    for (size_t rows = most; rows > 0; rows--)
        if (rows * m->row_bytes % vector_bytes == 0)
            return rows;
    return most;
}

static struct strip_plan plan_strips(const struct job *job, const struct program *program,
                                     const struct matrices *m) {
    size_t group = program->geometry.group, vector_bytes = group == 1 ? 32 : 8;
    size_t strip_vectors = group == 1 ? STRIP_VECTORS : smaller(group, STRIP_VECTORS);
    size_t lanes = larger(group / strip_vectors, 1), strip_bytes = strip_vectors * vector_bytes;
    struct strip_plan plan = {.line_rows = rows_in_line(m, strip_bytes, vector_bytes)};
    size_t line_bytes = plan.line_rows * m->row_bytes;
    plan.strips = divide_up(line_bytes, strip_bytes);

    /* The last vector of a line may reach beyond it, but must stay within the matrix. */
    size_t spare_rows = line_bytes % vector_bytes ? divide_up(vector_bytes, m->pitch) : 0;
    plan.lines = (m->rows - smaller(m->rows, spare_rows)) / plan.line_rows;
    bool has_few_rows = group == 1 && m->rows <= FEW_ROWS && m->column_bits > 1;
    if (has_few_rows || plan.lines < larger(LINES_AT_ONCE, 2 * lanes))
        return (struct strip_plan){0};

    /* A group's totals have 16 bits. A line adds at most 1 to a bit's total, or 8 to a byte's. */
    size_t unit = LINES_AT_ONCE * lanes, most_total = UINT16_MAX / smaller(m->column_bits, 8);
    size_t most_lines = smaller(MOST_LANE_LINES * lanes, most_total / unit * unit);
    size_t wave = divide_up(resident_groups(job, program), m->count * plan.strips);
    size_t slices = round_up(divide_up(plan.lines, most_lines), wave);
    plan.slice_lines = larger(round_up(divide_up(plan.lines, slices), unit), 4 * unit);
    plan.slices = divide_up(plan.lines, plan.slice_lines);
    return plan;
}

static void count_matrices(struct job *job, const struct program *program, const struct matrices *m,
                           struct view counts, bool adds_to_counts) {
    struct strip_plan plan = plan_strips(job, program, m);
    size_t total = m->count * (m->row_bytes * 8 / m->column_bits);
    struct view partials = {0};
    if (plan.slices > 0)
        partials = job_scratch(job, total * plan.slices * sizeof(uint32_t));
    LAUNCH(job, program, "count_strips", m->count * plan.slices * plan.strips, MATRICES(m),
           VIEW(partials), U32(plan.line_rows), U64(plan.lines), U32(plan.slice_lines),
           U32(plan.slices), U32(plan.strips));

    /* Teams grow while the device has idle items and each lane still has several terms to add. */
    size_t first_row = plan.lines * plan.line_rows, terms = plan.slices + m->rows - first_row;
    size_t group = program->geometry.group, lanes = 1;
    while (lanes < group && 4 * lanes < terms &&
           total * lanes < resident_groups(job, program) * group)
        lanes *= 2;
    size_t turns = group == 1 ? smaller(total, COUNTS_PER_CPU_ITEM) : 1;
    LAUNCH(job, program, "add_columns", divide_up(total, group / lanes * turns), MATRICES(m),
           VIEW(partials), U32(plan.slices), U64(first_row), U64(m->rows), U64(m->count),
           VIEW(counts), U32(adds_to_counts), U32(lanes), U32(turns));
}

/* The size of a block: n is the bytes of a row, and k the rows. A block has several matrices only
 * if it holds them whole. */
static struct extent block_size(const struct job *job, const struct program *program,
                                const bitmill_popcount_args *args) {
    size_t budget = job_budget(job, 64 * MIB), count_bytes_per_byte = 64 / args->column_bits;
    /* Without staging, the limit keeps the partials of all slices within the budget. */
    size_t most_bytes = smaller(staged_source_bytes(args, 1) ? budget : 32 * budget,
                                job_launch_items(job, program, 8 / smaller(args->column_bits, 8)));
    size_t widest = larger(smaller(budget / count_bytes_per_byte, most_bytes) / 64, 1) * 64;
    struct extent size = {.m = 1, .n = smaller(args->row_bytes, widest), .batches = 1};
    size_t rows = larger(most_bytes / size.n, 1);
    size.k = rows > 8 ? rows / 8 * 8 : rows; /* which keeps the next block aligned */
    /* Partial rows are contiguous once staged from the host, but not in the caller's buffer. The
     * kernels take one pitch for both inputs, so with one input of each kind a block is one row. */
    if (size.n < args->row_bytes && args->op && !args->input.host != !args->other.host)
        size.k = 1;
    if (size.n == args->row_bytes && size.k >= args->rows)
        size.batches = smaller(size.k / larger(args->rows, 1), widest / size.n);
    return size;
}

void count_columns(struct job *job, const struct program *program,
                   const bitmill_popcount_args *args) {
    if (args->row_bytes == 0)
        return;
    struct extent whole = {.m = 1, .n = args->row_bytes, .k = args->rows, .batches = args->batches};
    struct extent size = block_size(job, program, args);
    size_t count_bytes_per_byte = 64 / args->column_bits, mark = job_mark(job),
           mark_after_counts = mark;
    struct view counts = {0};
    for (struct blocks blocks = cut_into(whole, size); has_block(job, &blocks);
         next_block(&blocks)) {
        struct extent at = blocks.at;
        struct matrices m = {.count = smaller(size.batches, whole.batches - at.batches),
                             .rows = smaller(size.k, whole.k - at.k),
                             .row_bytes = smaller(size.n, whole.n - at.n),
                             .column_bits = args->column_bits};
        /* The counts stay on the device for all the blocks of rows. */
        if (at.k == 0) {
            job_release(job, mark);
            counts = job_borrow_output(job, args->counts,
                                       span((at.batches * whole.n + at.n) * count_bytes_per_byte,
                                            m.count * m.row_bytes * count_bytes_per_byte));
            mark_after_counts = job_mark(job);
        }
        struct region region = {.offset = (at.batches * whole.k + at.k) * whole.n + at.n,
                                .row_bytes = m.row_bytes,
                                .rows = m.count * m.rows,
                                .pitch = whole.n};
        m.source = borrow_source(job, args, region, region);
        m.pitch = args->input.host ? m.row_bytes : whole.n;
        count_matrices(job, program, &m, counts, at.k > 0);
        job_release(job, mark_after_counts);
        job_progress(job, blocks.number + 1, blocks.count);
    }
    job_release(job, mark);
}
