/* How the tensor-core SGEMMs are launched; cl/sgemm/split.cl has the method. */
#include "packed.h"
#include "problem.h"

enum {
    TERM_BYTES = 2 * sizeof(float),
    TERMS_AT_ONCE = 32,
    MOST_TERMS = 16384
};

/* The fallback: plain multiply-adds, for a block with values that cannot be split. */
static const struct variant fallback = {.name = "fma",
                                        .source = "sgemm/gpu.cl",
                                        .needs = {.ptx = 80, .whole_group = true},
                                        .geometry = {.group = 128,
                                                     .tile_m = USUAL_TILE,
                                                     .tile_n = USUAL_TILE,
                                                     .tile_k = 8,
                                                     .item_m = 8,
                                                     .item_n = 16},
                                        .flavors = (const char *const[]){"-DSTANDS_IN", NULL}};

const struct operation split_stand_in_helper = {"split-stand-in", &fallback, 1, .helps = "sgemm"};

static struct packed split_shape(size_t lines, size_t k) {
    return packed_shape(lines, 1, round_up(larger(k, 1), TERMS_AT_ONCE) * TERM_BYTES);
}

static struct packed split_factor(struct job *job, const struct program *program,
                                  struct factor factor, size_t lines, size_t k, struct view space,
                                  struct view unfit) {
    struct packed parts = split_shape(lines, k);
    parts.data = space;
    size_t items = packed_data_bytes(parts) / ((size_t)8 * TERM_BYTES);
    LAUNCH(job, program, "split", divide_up(items, program->geometry.group), FACTOR(factor), U32(k),
           PACKED(parts), VIEW(unfit));
    return parts;
}

static void launch_fallback(struct job *job, const struct sgemm_problem *p, struct view needed) {
    const struct program *program = job_helper(job, &split_stand_in_helper, p);
    size_t tiles = count_tiles(p, program->geometry.tile_m, program->geometry.tile_n);
    LAUNCH(job, program, "multiply", tiles, PROBLEM(p), U32(1), U32(p->k), VIEW(needed));
}

void enqueue_split(struct job *job, const struct program *program, const void *problem) {
    const struct sgemm_problem *whole = problem;
    const struct geometry *geometry = &program->geometry;
    size_t k = divide_up(whole->k, larger(divide_up(whole->k, MOST_TERMS), 1));
    size_t line_bytes = packed_line_bytes(split_shape(1, k)), room = job_budget(job, 512 * MIB);
    struct extent size = {lines_at_a_time(whole->m, line_bytes, room),
                          lines_at_a_time(whole->n, line_bytes, room), k, 1};
    struct view a_space = job_scratch(job, size.m * line_bytes),
                b_space = job_scratch(job, size.n * line_bytes);
    struct view unfit = job_scratch(job, sizeof(uint32_t));
    for (struct blocks blocks = cut_into(extent_of(whole), size); has_block(job, &blocks);
         next_block(&blocks)) {
        struct sgemm_problem p = block_of(whole, size, blocks.at);
        job_zero(job, unfit, sizeof(uint32_t));
        struct packed a = split_factor(job, program, p.a, p.m, p.k, a_space, unfit);
        struct packed b = split_factor(job, program, p.b, p.n, p.k, b_space, unfit);
        LAUNCH(job, program, "multiply",
               groups_for_tiles(job, program, count_tiles(&p, geometry->tile_m, geometry->tile_n)),
               PACKED(a), PACKED(b), RESULT(p.c), VIEW(unfit));
        launch_fallback(job, &p, unfit);
    }
}
