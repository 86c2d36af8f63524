/* Split-K: a product's terms are cut into slices that run in parallel, and cl/sgemm/slices.cl adds
 * them up. */
#ifndef SGEMM_SLICES_H
#define SGEMM_SLICES_H

#include "problem.h"

/* A problem in which each slice has a C of its own. */
struct sliced {
    struct sgemm_problem problem;
    size_t slices, terms;
};

#define SLICED(s) PROBLEM(&(s).problem), U32((s).slices), U32((s).terms)

/* The most slices of `fewest_terms` whose results fit in scratch; at least 1. */
size_t most_slices(const struct job *job, const struct sgemm_problem *p, size_t fewest_terms);

/* Reserves scratch memory for the slices' results. A single slice needs none. */
struct view room_for_slices(struct job *job, const struct sgemm_problem *p, size_t slices);

/* Cuts k into at most `slices` parts, whose results go to `room`. */
struct sliced cut_terms(const struct sgemm_problem *p, size_t slices, struct view room);

void add_slices(struct job *job, const struct program *program, const struct sgemm_problem *p,
                const struct sliced *sliced);

#endif
