/* Where an SGEMM is cut into blocks: first to fit the device's memory, then to fit a launch. */
#include "problem.h"

enum {
    /* Long sides are cut at whole tiles. Rounding a short one up would undo the cut. */
    LONG_SIDE = 4 * USUAL_TILE,
    /* A side longer than this can be halved, and still has many tiles to run in parallel. */
    AMPLE_SIDE = 8 * USUAL_TILE,
    /* Each cut along k reads and writes C once more, which is too costly below this many terms. */
    FEWEST_TERMS = 128,
    /* A block this many times deeper than it is wide has a small C, so cuts along k are cheap. */
    DEEP_BLOCK = 8,
};

static struct factor factor_from(struct factor factor, size_t line, struct extent at) {
    size_t floats = at.batches * factor.batch + line * factor.line + at.k * factor.term;
    factor.view = view_at(factor.view, floats * sizeof(float));
    return factor;
}

struct sgemm_problem block_of(const struct sgemm_problem *whole, struct extent size,
                              struct extent at) {
    struct result c = whole->c;
    c.view = view_at(c.view, (at.batches * c.batch + at.m * c.ld + at.n) * sizeof(float));
    c.beta = at.k == 0 ? c.beta : 1;
    return (struct sgemm_problem){.m = smaller(size.m, whole->m - at.m),
                                  .n = smaller(size.n, whole->n - at.n),
                                  .k = smaller(size.k, whole->k - at.k),
                                  .batches = smaller(size.batches, whole->batches - at.batches),
                                  .a = factor_from(whole->a, at.m, at),
                                  .b = factor_from(whole->b, at.n, at),
                                  .c = c,
                                  .may_split = whole->may_split};
}

static bool is_dense(const struct factor *factor, size_t lines, size_t k) {
    bool tight = factor->term == 1 ? factor->line == k : factor->term == lines;
    return tight && (factor->batch == 0 || factor->batch == lines * k);
}

/* Whether the matrices of the batch are contiguous in memory, so that one copy can take several. */
static bool batches_adjoin(const struct sgemm_problem *p) {
    bool c_is_dense = p->c.ld == p->n && p->c.batch == p->m * p->n;
    return is_dense(&p->a, p->m, p->k) && is_dense(&p->b, p->n, p->k) && c_is_dense;
}

/* The floats of one product's A, B and C that must be copied to the device. */
struct footprint {
    size_t a, b, c, largest;
};

static struct footprint footprint_of(const struct unstaged *call, struct extent size) {
    struct footprint floats = {.a = staged_bytes(call->a, size.m * size.k),
                               .b = staged_bytes(call->b, size.n * size.k),
                               .c = staged_bytes(as_input(call->c), size.m * size.n)};
    floats.largest = larger(larger(floats.a, floats.b), floats.c);
    return floats;
}

/* Halves a matrix, usually along its longer side. A CPU uses a block without a copy if its stored
 * rows are whole, so on a CPU the number of stored rows is halved while it exceeds AMPLE_SIDE. */
static void halve(const struct job *job, size_t *first, size_t *second, bool first_is_contiguous) {
    size_t *side = first_is_contiguous ? second : first;
    if (job->device->info.type != BITMILL_DEVICE_CPU || *side <= AMPLE_SIDE)
        side = *first >= *second ? first : second;
    *side = divide_up(*side, 2);
}

struct extent fit_to_memory(const struct job *job, const struct unstaged *call) {
    const struct sgemm_problem *p = &call->problem;
    struct extent size = extent_of(p);
    if (!job->stages)
        return size;
    size_t room = job_budget(job, BLOCK_BUDGET) / sizeof(float);
    struct footprint floats = footprint_of(call, size);
    bool products_fit = floats.largest <= room;
    while (floats.largest > room) {
        if (floats.largest == floats.c)
            halve(job, &size.m, &size.n, false);
        else if (floats.largest == floats.a)
            halve(job, &size.m, &size.k, p->a.term != 1);
        else
            halve(job, &size.n, &size.k, p->b.term != 1);
        floats = footprint_of(call, size);
    }
    size.batches = 1;
    if (products_fit && batches_adjoin(p))
        size.batches = smaller(p->batches, room / larger(floats.largest, 1));
    return size;
}

static size_t multiply_adds(struct extent size) {
    size_t elements = size_product(size_product(size.m, size.n), size.batches);
    return size_product(elements, larger(size.k, 1));
}

static size_t about_half(size_t side) {
    return side > LONG_SIDE ? round_up(side / 2, USUAL_TILE) : divide_up(side, 2);
}

/* Cutting the batch costs nothing. Cutting C costs parallelism, and cutting k costs traffic. */
struct extent fit_to_launch(struct extent size, size_t most_multiply_adds) {
    while (multiply_adds(size) > most_multiply_adds) {
        size_t *side = longer_side(&size);
        bool c_has_tiles_to_spare = *side > AMPLE_SIDE && *side > size.k / DEEP_BLOCK;
        if (size.batches > 1)
            size.batches = divide_up(size.batches, 2);
        else if (c_has_tiles_to_spare || size.k <= FEWEST_TERMS)
            *side = about_half(*side);
        else
            size.k = about_half(size.k);
    }
    return size;
}
