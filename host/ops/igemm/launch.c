/* Launches one integer multiply. If C is small, k is divided among several groups (split-K). */
#include "problem.h"

/* Split-K measures a tile's work by the bytes that the tile reads. On the H100, a compute unit
 * reads about 70 bytes a nanosecond with tensor cores, and the launch that adds up the slices takes
 * about 10 µs. */
enum {
    LEAST_SAVING = 768 * 1024,
    LEAST_SLICE = 128 * 1024,
    SCALAR_SLOWDOWN = 4, /* for each byte, without tensor cores */
    AMX_DISCOUNT = 8     /* AMX's tiles are large, and a CPU is slow to add up their slices */
};

static size_t count_blocks(struct packed matrix) {
    return divide_up(matrix.chunks, BLOCK_CHUNKS);
}

static size_t count_tiles(const struct variant *variant, struct packed a, struct packed b) {
    size_t down = variant->thin ? 1 : divide_up(a.lines, variant->geometry.tile_m);
    return down * divide_up(b.lines, variant->geometry.tile_n);
}

size_t count_slices(const struct device *device, const struct variant *variant, struct packed a,
                    struct packed b) {
    if (!variant->split_k)
        return 1;
    const struct geometry *tile = &variant->geometry;
    size_t passes = (variant->thin ? 1 : a.planes) * b.planes;
    size_t work = passes * (tile->tile_m * a.chunks + tile->tile_n * b.chunks) * CHUNK_BYTES;
    if (variant->needs.amx)
        work /= AMX_DISCOUNT;
    else if (!variant->tensor_cores)
        work *= SCALAR_SLOWDOWN;

    size_t resident = (size_t)device->info.compute_units * variant->groups_per_unit;
    size_t result_bytes = a.lines * b.lines * sizeof(int32_t);
    size_t slices = smaller(resident / count_tiles(variant, a, b), work / LEAST_SLICE);
    slices = smaller(slices, device_budget(device, BLOCK_BUDGET) / result_bytes);
    if (slices < 2 || work - work / slices < LEAST_SAVING)
        return 1;

    /* Slices are whole blocks, and none is empty. */
    size_t blocks = smaller(count_blocks(a), count_blocks(b));
    return divide_up(blocks, divide_up(blocks, slices));
}

/* The blocks of `own` in one slice. If only `own` is bytes, it has eight blocks for each block of
 * `other`. */
static size_t slice_blocks(struct packed own, struct packed other, size_t slices) {
    if (count_blocks(own) > count_blocks(other))
        return 8 * divide_up(count_blocks(other), slices);
    return divide_up(count_blocks(own), slices);
}

static size_t count_groups(const struct job *job, const struct program *program, struct packed a,
                           struct packed b) {
    if (!program->geometry.tile_m)
        return divide_up(a.lines * b.lines, program->geometry.group);
    return groups_for_tiles(job, program, count_tiles(program->variant, a, b));
}

/* Where a launch writes its results, with strides in elements. */
struct destination {
    struct view at;
    size_t row, column;
};

/* With values s * x + t and u * y + v, the sum of k products is
 * su * sum(xy) + sv * sum(x) + tu * sum(y) + k * tv. */
static void multiply_slices(struct job *job, const struct program *program,
                            const struct igemm_problem *p, struct packed a, struct packed b,
                            struct destination to, size_t slices) {
    struct code_format x = p->a.format, y = p->b.format;
    LAUNCH(job, program, "multiply", slices * count_groups(job, program, a, b), PACKED(a),
           PACKED(b), VIEW(to.at), U64(to.row), U64(to.column), U32(x.shift + y.shift),
           U32(y.bias * (1 << x.shift)), U32(x.bias * (1 << y.shift)),
           U32(p->k * (size_t)(x.bias * y.bias)), U32(slices), U32(slice_blocks(a, b, slices)),
           U32(slice_blocks(b, a, slices)));
}

void launch_product(struct job *job, const struct program *program, const struct igemm_problem *p,
                    struct packed a, struct packed b, struct view c) {
    if (!job_ok(job))
        return;
    size_t slices = count_slices(job->device, program->variant, a, b);
    struct destination whole = {.at = c, .row = p->c_row, .column = p->c_column};
    if (slices == 1) {
        multiply_slices(job, program, p, a, b, whole, 1);
        return;
    }

    /* Each slice writes a matrix that is row-major or column-major like C, but has no padding. */
    bool by_rows = whole.column == 1;
    size_t elements = a.lines * b.lines, mark = job_mark(job);
    struct destination parts = {.at = job_scratch(job, slices * elements * sizeof(int32_t)),
                                .row = by_rows ? b.lines : 1,
                                .column = by_rows ? 1 : a.lines};
    multiply_slices(job, program, p, a, b, parts, slices);
    LAUNCH(job, program, "add_slices", divide_up(elements, program->geometry.group), VIEW(parts.at),
           U32(slices), U32(elements), U32(by_rows ? b.lines : a.lines), VIEW(c),
           U64(by_rows ? whole.row : whole.column));
    job_release(job, mark);
}
