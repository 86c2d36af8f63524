/* Taking a matrix product block by block, where it is too large for the device's memory or for one
 * launch:
 *
 *     for (struct blocks blocks = cut_into(whole, size); has_block(job, &blocks);
 *          next_block(&blocks))
 *
 * Blocks come in the order of the loops `for batch, for m, for n, for k`. So a block of C is
 * finished before the next is begun, and a strip of A's rows serves a whole row of blocks. */
#ifndef BLOCKS_H
#define BLOCKS_H

#include "job.h"

/* The most that a block of one matrix takes in scratch. Large enough to keep any device busy, it
 * leaves most of a small one's memory to the caller. */
#define BLOCK_BUDGET (256 * MIB)

/* A size, or a position, along each of a product's four dimensions. */
struct extent {
    size_t m, n, k, batches;
};

struct blocks {
    struct extent whole, size;
    struct extent at;     /* where the current block starts */
    size_t number, count; /* the current block's number, from 0, and the total */
};

/* A product with k = 0 still has blocks, since C must be written. */
static inline struct blocks cut_into(struct extent whole, struct extent size) {
    size_t down = divide_up(whole.m, larger(size.m, 1));
    size_t across = divide_up(whole.n, larger(size.n, 1));
    size_t deep = divide_up(larger(whole.k, 1), larger(size.k, 1));
    size_t batches = divide_up(whole.batches, larger(size.batches, 1));
    return (struct blocks){.whole = whole, .size = size, .count = down * across * deep * batches};
}

static inline bool has_block(const struct job *job, const struct blocks *blocks) {
    return job_ok(job) && blocks->number < blocks->count;
}

/* Moves on by `step` or, at the end, back to 0. Returns whether it went back. */
static inline bool wraps_around(size_t *at, size_t step, size_t end) {
    *at = end - *at > step ? *at + step : 0;
    return *at == 0;
}

static inline void next_block(struct blocks *blocks) {
    struct extent *at = &blocks->at, size = blocks->size, whole = blocks->whole;
    blocks->number++;
    if (wraps_around(&at->k, size.k, whole.k) && wraps_around(&at->n, size.n, whole.n) &&
        wraps_around(&at->m, size.m, whole.m))
        at->batches += size.batches;
}

/* Starts the current block's phase of the job's progress. End it with job_leave_phase. */
static inline struct phase enter_block(struct job *job, const struct blocks *blocks) {
    return job_enter_phase(job, blocks->number, 1, blocks->count);
}

/* The larger of m and n. Cutting that side keeps blocks square, which reads the least of A and
 * B. */
static inline size_t *longer_side(struct extent *size) {
    return size->m > size->n ? &size->m : &size->n;
}

#endif
