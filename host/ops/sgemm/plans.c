/* How the portable, classic, vector and CPU kernels of SGEMM are launched. */
#include "slices.h"

void enqueue_portable(struct job *job, const struct program *program, const void *problem) {
    const struct sgemm_problem *p = problem;
    const struct geometry *geometry = &program->geometry;
    size_t blocks = count_tiles(p, geometry->item_m, geometry->item_n);
    LAUNCH(job, program, "multiply", divide_up(blocks, geometry->group), PROBLEM(p));
}

static void fill_image(struct job *job, const struct program *program, cl_mem image, size_t pixels,
                       struct view from, size_t row_stride, size_t column_stride) {
    LAUNCH(job, program, "fill_image", divide_up(pixels, program->geometry.group), IMAGE(image),
           VIEW(from), U64(row_stride), U64(column_stride));
}

void enqueue_classic(struct job *job, const struct program *program, const void *problem) {
    const struct sgemm_problem *whole = problem;
    const struct geometry *geometry = &program->geometry;
    if (!program->variant->needs.images) {
        LAUNCH(job, program, "multiply", count_tiles(whole, geometry->tile_m, geometry->tile_n),
               PROBLEM(whole));
        return;
    }
    cl_mem a = job_image(job, larger(whole->k, 1), whole->m);
    cl_mem b = job_image(job, whole->n, larger(whole->k, 1));
    struct extent one_product = {whole->m, whole->n, whole->k, 1};
    for (struct blocks blocks = cut_into(extent_of(whole), one_product); has_block(job, &blocks);
         next_block(&blocks)) {
        struct sgemm_problem p = block_of(whole, one_product, blocks.at);
        fill_image(job, program, a, p.m * p.k, p.a.view, p.a.line, p.a.term);
        fill_image(job, program, b, p.k * p.n, p.b.view, p.b.term, p.b.line);
        LAUNCH(job, program, "multiply", count_tiles(&p, geometry->tile_m, geometry->tile_n),
               PROBLEM(&p), IMAGE(a), IMAGE(b));
    }
}

/* Applies split-K if `items` do not fill the device. Each slice has at least `fewest_terms`. */
static struct sliced slice(struct job *job, const struct program *program,
                           const struct sgemm_problem *p, size_t items, size_t fewest_terms) {
    size_t resident = (size_t)8 * program->geometry.group * job->device->info.compute_units;
    size_t slices = smaller(larger(resident / items, 1), most_slices(job, p, fewest_terms));
    return cut_terms(p, slices, room_for_slices(job, p, slices));
}

void enqueue_vector(struct job *job, const struct program *program, const void *problem) {
    const struct sgemm_problem *p = problem;
    const struct geometry *geometry = &program->geometry;
    size_t group = geometry->group, lines = p->m * p->n, lanes = 1;
    struct sliced sliced;
    if ((p->m == 1 ? p->b : p->a).term == 1) {
        while (lanes < group && lanes * 64 < p->k)
            lanes *= 2;
        size_t items = lines * p->batches * lanes;
        sliced = slice(job, program, p, items, 16 * KIB);
        LAUNCH(job, program, "along_terms", divide_up(items * sliced.slices, group), SLICED(sliced),
               U32(lanes));
    } else {
        size_t items = divide_up(lines, (size_t)geometry->steps * geometry->vector) * p->batches;
        sliced = slice(job, program, p, items, 64);
        LAUNCH(job, program, "along_lines", divide_up(items * sliced.slices, group),
               SLICED(sliced));
    }
    add_slices(job, program, p, &sliced);
}

static size_t packed_bytes(const struct geometry *geometry, struct extent size) {
    return (round_up(round_up(size.m, geometry->item_m) * size.k, 16) +
            round_up(size.n, geometry->item_n) * size.k) *
           size.batches * sizeof(float);
}

/* The size of a block whose packed form stays in a last-level cache between packing and use. */
static struct extent cpu_block(const struct job *job, const struct program *program,
                               const struct sgemm_problem *p) {
    const struct geometry *geometry = &program->geometry;
    size_t budget = job_budget(job, 16 * MIB);
    size_t lines = larger(budget / (2 * sizeof(float) * geometry->tile_k), 16);
    struct extent size = {smaller(p->m, lines), smaller(p->n, lines), geometry->tile_k, 1};
    size_t steps = larger(budget / 2 / packed_bytes(geometry, size), 1);
    /* Equal blocks, so that no short one is left over at the end. */
    size.k = divide_up(p->k, larger((p->k + size.k * steps / 2) / (size.k * steps), 1));
    size.batches = smaller(p->batches, budget / 2 / larger(packed_bytes(geometry, size), 1));
    size.batches = larger(size.batches, 1);
    return size;
}

void enqueue_cpu(struct job *job, const struct program *program, const void *problem) {
    enum {
        PANELS_PER_GROUP = 16
    };
    const struct geometry *geometry = &program->geometry;
    struct extent size = cpu_block(job, program, problem);
    struct view packed = job_scratch(job, packed_bytes(geometry, size));
    for (struct blocks blocks = cut_into(extent_of(problem), size); has_block(job, &blocks);
         next_block(&blocks)) {
        struct sgemm_problem p = block_of(problem, size, blocks.at);
        size_t packers = divide_up(p.m, (size_t)PANELS_PER_GROUP * geometry->item_m) +
                         divide_up(p.n, (size_t)PANELS_PER_GROUP * geometry->item_n);
        LAUNCH(job, program, "pack", packers * p.batches, SHAPE(&p), FACTOR(p.a), FACTOR(p.b),
               VIEW(packed));

        size_t rows = geometry->tile_m, wanted = (size_t)4 * job->device->info.compute_units;
        while (rows > geometry->item_m && count_tiles(&p, rows, geometry->tile_n) < wanted)
            rows = round_up(rows / 2, geometry->item_m);
        LAUNCH(job, program, "multiply", count_tiles(&p, rows, geometry->tile_n), SHAPE(&p),
               VIEW(packed), RESULT(p.c), U64(rows));
    }
}
