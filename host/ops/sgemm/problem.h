/* An SGEMM as the variants see it: row-major, valid, and on the device. It mirrors
 * cl/sgemm/problem.cl. */
#ifndef SGEMM_PROBLEM_H
#define SGEMM_PROBLEM_H

#include "blocks.h"
#include "operands.h"

enum {
    USUAL_TILE = 128 /* rows and columns, in the variant "gpu" and in split math */
};

/* A's rows or B's columns, each a line of k terms. Strides are in floats. */
struct factor {
    struct view view;
    size_t line, term, batch;
};

struct result {
    struct view view;
    size_t ld, batch;
    float alpha, beta;
};

struct sgemm_problem {
    size_t m, n, k, batches;
    struct factor a, b;
    struct result c;
    bool may_split;
};

#define SHAPE(p) U64((p)->m), U64((p)->n), U64((p)->k), U64((p)->batches)
#define FACTOR(f) VIEW((f).view), U64((f).line), U64((f).term), U64((f).batch)
#define RESULT(c) VIEW((c).view), U64((c).ld), U64((c).batch), F32((c).alpha), F32((c).beta)
#define PROBLEM(p) SHAPE(p), FACTOR((p)->a), FACTOR((p)->b), RESULT((p)->c)

static inline struct extent extent_of(const struct sgemm_problem *p) {
    return (struct extent){.m = p->m, .n = p->n, .k = p->k, .batches = p->batches};
}

/* A problem that is not on the device yet. Its views are only offsets into `a`, `b` and `c`. */
struct unstaged {
    struct sgemm_problem problem;
    bitmill_input a, b;
    bitmill_output c;
};

/* The size of a block whose host matrices each fit BLOCK_BUDGET on the device. */
struct extent fit_to_memory(const struct job *job, const struct unstaged *call);

/* Cuts a block down to the work that one launch may do. */
struct extent fit_to_launch(struct extent size, size_t most_multiply_adds);

/* The block at `at`, cut off at the edges. Blocks after the first along k add to C. */
struct sgemm_problem block_of(const struct sgemm_problem *whole, struct extent size,
                              struct extent at);

static inline size_t count_tiles(const struct sgemm_problem *p, size_t tile_m, size_t tile_n) {
    return divide_up(p->m, tile_m) * divide_up(p->n, tile_n) * p->batches;
}

/* Whether enqueue_gpu's kernel gets aligned factors: the caller's own, or copies of them. */
bool loads_as_vectors(const struct device *device, const struct sgemm_problem *p);

/* For other operations: multiplies matrices that are on the device, in ordinary fp32. It reports no
 * progress. */
void multiply_on_device(struct job *job, const struct sgemm_problem *problem);

/* Computes the dot products of `m` rows of `a` with `n` rows of `b`. No matrix has padding. */
static inline void multiply_rows(struct job *job, struct view a, size_t m, struct view b, size_t n,
                                 size_t k, struct view c) {
    multiply_on_device(
        job, &(struct sgemm_problem){m, n, k, 1, {a, k, 1}, {b, k, 1}, {c, n, .alpha = 1}});
}

/* The launch plans. */
void enqueue_portable(struct job *job, const struct program *program, const void *problem);
void enqueue_classic(struct job *job, const struct program *program, const void *problem);
void enqueue_gpu(struct job *job, const struct program *program, const void *problem);
void enqueue_vector(struct job *job, const struct program *program, const void *problem);
void enqueue_split(struct job *job, const struct program *program, const void *problem);
void enqueue_cpu(struct job *job, const struct program *program, const void *problem);

#endif
