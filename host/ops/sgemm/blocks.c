#include "problem.h"

static bool advance(size_t *at, size_t step, size_t end) {
    *at = end - *at > step ? *at + step : 0;
    return *at != 0;
}

bool next_block(const struct sgemm_problem *whole, struct extent size, struct extent *at) {
    return advance(&at->k, size.k, whole->k) || advance(&at->n, size.n, whole->n) ||
           advance(&at->m, size.m, whole->m) || advance(&at->batches, size.batches, whole->batches);
}

size_t count_blocks(const struct sgemm_problem *whole, struct extent size) {
    size_t along_terms = whole->k > 0 ? divide_up(whole->k, size.k) : 1;
    return along_terms * divide_up(whole->n, size.n) * divide_up(whole->m, size.m) *
           divide_up(whole->batches, size.batches);
}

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
