/* How cl/sgemm/gpu.cl is launched, so that odd shapes run about as fast as round ones.
 *
 * Tiles run in waves of as many as the device holds, and a nearly empty wave takes as long as a
 * full one. So the rows of the last wave may get a launch of their own, which uses split-K to fill
 * the wave. A factor that is not aligned for vector loads may first be copied to aligned scratch
 * memory. */
#include "slices.h"

enum {
    FEWEST_TERMS = 384, /* in one slice */
    SLICE_COST = 100,   /* storing and adding a wave of slices takes as long as this many terms */
    LAUNCH_COST = 50,   /* a separate launch for the last rows, in the same unit */
};

static size_t leading_dimension(const struct factor *factor) {
    return factor->term == 1 ? factor->line : factor->term;
}

static bool is_aligned(const struct factor *factor) {
    return view_is_aligned(factor->view, 16) && leading_dimension(factor) % 4 == 0 &&
           factor->batch % 4 == 0;
}

/* An aligned copy saves time if each float is used hundreds of times, and the product takes far
 * longer than two launches. */
static bool is_worth_aligning(const struct device *device, size_t m, size_t n, size_t k) {
    return smaller(smaller(m, n), k) >= 512 &&
           size_product(size_product(m, n), k) >= 16 * MIB * device->info.compute_units;
}

/* How many terms of the unaligned factors to copy at a time, or 0 to copy nothing. */
static size_t terms_to_align(const struct device *device, const struct sgemm_problem *p) {
    size_t lines = larger(is_aligned(&p->a) ? 0 : p->m, is_aligned(&p->b) ? 0 : p->n);
    if (lines == 0 || p->batches != 1)
        return 0;
    size_t most = device_budget(device, 96 * MIB) / sizeof(float) / round_up(lines, 4) / 4 * 4;
    if (!is_worth_aligning(device, p->m, p->n, smaller(p->k, most)))
        return 0;
    return round_up(divide_up(p->k, divide_up(p->k, most)), 4);
}

bool loads_as_vectors(const struct device *device, const struct sgemm_problem *p) {
    return (is_aligned(&p->a) && is_aligned(&p->b)) || terms_to_align(device, p) > 0;
}

static struct view reserve_aligned_copy(struct job *job, const struct factor *factor, size_t lines,
                                        size_t terms) {
    return terms == 0 || is_aligned(factor)
               ? (struct view){0}
               : job_scratch(job, round_up(lines, 4) * terms * sizeof(float));
}

static struct factor aligned(struct job *job, const struct program *program, struct factor factor,
                             size_t lines, size_t terms, struct view room) {
    if (!room.buffer)
        return factor;
    bool along_terms = factor.term == 1;
    size_t runs = along_terms ? lines : terms, length = along_terms ? terms : lines;
    size_t ld = round_up(length, 4);
    LAUNCH(job, program, "align_runs", divide_up(runs * ld / 4, program->geometry.group),
           VIEW(factor.view), U64(leading_dimension(&factor)), U32(runs), U32(length), VIEW(room));
    return (struct factor){room, along_terms ? ld : 1, along_terms ? 1 : ld};
}

static size_t tiles_of(const struct program *program, const struct sgemm_problem *p) {
    return count_tiles(p, program->geometry.tile_m, program->geometry.tile_n);
}

/* If a compute unit holds many groups, the groups of a partly filled wave simply run faster. */
static bool waves_matter(const struct program *program) {
    return program->variant->groups_per_unit <= 2;
}

/* The estimated time. The unit is the time in which one group multiplies one term. */
static size_t estimated_time(const struct job *job, const struct program *program,
                             const struct sgemm_problem *p, size_t slices) {
    return divide_up(tiles_of(program, p) * slices, resident_groups(job, program)) *
           (divide_up(p->k, larger(slices, 1)) + (slices > 1 ? SLICE_COST : 0));
}

static size_t best_slices(const struct job *job, const struct program *program,
                          const struct sgemm_problem *p) {
    size_t most = most_slices(job, p, FEWEST_TERMS);
    size_t one_wave =
               larger(smaller(resident_groups(job, program) / tiles_of(program, p), most), 1),
           best = one_wave;
    size_t last = waves_matter(program) ? smaller(one_wave + 3, most) : one_wave;
    for (size_t slices = one_wave; slices <= last; slices++)
        if (estimated_time(job, program, p, slices) < estimated_time(job, program, p, best))
            best = slices;
    return best;
}

static struct sgemm_problem rows_of(const struct sgemm_problem *p, size_t first, size_t count) {
    return block_of(p, (struct extent){count, p->n, p->k, p->batches}, (struct extent){.m = first});
}

/* The first `head_rows` rows run without split-K. The other rows have k cut into `slices`. */
struct schedule {
    size_t head_rows, slices;
    struct view room;
};

static struct schedule schedule_for(struct job *job, const struct program *program,
                                    const struct sgemm_problem *p) {
    const struct geometry *geometry = &program->geometry;
    size_t in_full_waves =
        tiles_of(program, p) / resident_groups(job, program) * resident_groups(job, program);
    size_t rows = in_full_waves / count_tiles(p, p->m, geometry->tile_n) * geometry->tile_m;
    struct schedule best = {0, best_slices(job, program, p)};
    if (waves_matter(program) && rows > 0 && rows < p->m) {
        struct sgemm_problem head = rows_of(p, 0, rows), tail = rows_of(p, rows, p->m);
        size_t slices = best_slices(job, program, &tail);
        if (estimated_time(job, program, &head, 1) + LAUNCH_COST +
                estimated_time(job, program, &tail, slices) <
            estimated_time(job, program, p, best.slices))
            best = (struct schedule){rows, slices};
    }
    struct sgemm_problem tail = rows_of(p, best.head_rows, p->m);
    best.room = room_for_slices(job, &tail, best.slices);
    return best;
}

static void multiply(struct job *job, const struct program *program, struct sgemm_problem p,
                     size_t slices, struct view room) {
    struct sliced sliced = cut_terms(&p, slices, room);
    LAUNCH(job, program, "multiply", tiles_of(program, &p) * sliced.slices, SLICED(sliced));
    add_slices(job, program, &p, &sliced);
}

void enqueue_gpu(struct job *job, const struct program *program, const void *problem) {
    const struct sgemm_problem *whole = problem;
    size_t terms = terms_to_align(job->device, whole);
    struct view a_room = reserve_aligned_copy(job, &whole->a, whole->m, terms);
    struct view b_room = reserve_aligned_copy(job, &whole->b, whole->n, terms);
    struct extent size = extent_of(whole);
    size.k = terms ? terms : whole->k;
    struct sgemm_problem first = block_of(whole, size, (struct extent){0});
    struct schedule schedule = schedule_for(job, program, &first);
    for (struct blocks blocks = cut_into(extent_of(whole), size); has_block(job, &blocks);
         next_block(&blocks)) {
        struct sgemm_problem p = block_of(whole, size, blocks.at);
        p.a = aligned(job, program, p.a, p.m, p.k, a_room);
        p.b = aligned(job, program, p.b, p.n, p.k, b_room);
        if (schedule.head_rows)
            multiply(job, program, rows_of(&p, 0, schedule.head_rows), 1, (struct view){0});
        multiply(job, program, rows_of(&p, schedule.head_rows, p.m), schedule.slices,
                 schedule.room);
    }
}
