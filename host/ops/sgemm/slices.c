#include "slices.h"

static size_t result_bytes(const struct sgemm_problem *p) {
    return p->m * p->n * p->batches * sizeof(float);
}

size_t most_slices(const struct job *job, const struct sgemm_problem *p, size_t fewest_terms) {
    return larger(smaller(p->k / fewest_terms, job_budget(job, 64 * MIB) / result_bytes(p)), 1);
}

struct view room_for_slices(struct job *job, const struct sgemm_problem *p, size_t slices) {
    return slices > 1 ? job_scratch(job, slices * result_bytes(p)) : (struct view){0};
}

struct sliced cut_terms(const struct sgemm_problem *p, size_t slices, struct view room) {
    struct sliced sliced = {*p, .terms = round_up(divide_up(larger(p->k, 1), slices), 32)};
    sliced.slices = larger(divide_up(p->k, sliced.terms), 1);
    if (sliced.slices > 1)
        sliced.problem.c = (struct result){room, p->n, p->m * p->n, .alpha = 1};
    return sliced;
}

void add_slices(struct job *job, const struct program *program, const struct sgemm_problem *p,
                const struct sliced *sliced) {
    size_t group = program->geometry.group, ways = sliced->slices >= 32 ? smaller(group, 8) : 1;
    if (sliced->slices > 1)
        LAUNCH(job, program, "add_slices", divide_up(p->m * p->n * p->batches, group / ways),
               SHAPE(p), VIEW(sliced->problem.c.view), RESULT(p->c), U32(sliced->slices),
               U32(ways));
}
