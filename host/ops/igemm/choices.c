/* The choices that all devices share: bytes or bit planes, and whether a product is thin. */
#include "choices.h"

enum {
    MANY_PASSES = 8, /* from this many, bytes were at least as fast on every device measured */
    FEW_PLANES = 2,  /* up to this many planes are packed about as fast as bytes */
};

const char *const form_flavors[] = {[PLANES_FLAVOR] = "", [BYTES_FLAVOR] = "-DBYTES", NULL};

double conversion_cost(const struct cost_model *model, const struct coded_matrix *factor,
                       const struct coded_matrix *other, bool to_bytes) {
    if (factor->as_bytes == to_bytes)
        return 0;
    return model->conversion / (double)larger(other->matrix.lines, model->fewest_lines);
}

/* The ratio of a line's padded length as planes to its padded length as bytes, in terms. */
static double plane_padding(size_t k) {
    size_t plane_terms = 8 * packed_line_bytes(shape_in_form(1, k, 1, false));
    size_t byte_terms = packed_line_bytes(shape_in_form(1, k, 8, true));
    return (double)plane_terms / (double)byte_terms;
}

double cost_in_form(const struct cost_model *model, const struct igemm_problem *p, bool as_bytes) {
    unsigned passes = p->a.format.bits * p->b.format.bits;
    double multiplying = as_bytes ? 1 : passes * plane_padding(p->k) / model->passes_per_unit;
    return multiplying + conversion_cost(model, &p->a, &p->b, as_bytes) +
           conversion_cost(model, &p->b, &p->a, as_bytes);
}

unsigned cheaper_form(const struct cost_model *model, const struct igemm_problem *p) {
    double as_planes = cost_in_form(model, p, false);
    double as_bytes = cost_in_form(model, p, true);
    return as_planes <= as_bytes ? PLANES_FLAVOR : BYTES_FLAVOR;
}

bool is_better_as_bytes(const struct coded_matrix *factor, const struct coded_matrix *other) {
    /* A thin product's time depends on the size of its long factor, which is never converted. */
    size_t lines = factor->matrix.lines, other_lines = other->matrix.lines;
    if (other_lines <= THIN_ROWS && lines >= other_lines && factor->format.bits <= FEW_PLANES)
        return false;
    return other->as_bytes || factor->format.bits * other->format.bits >= MANY_PASSES;
}

const struct coded_matrix *long_factor(const struct igemm_problem *p) {
    return p->b.matrix.lines < p->a.matrix.lines ? &p->a : &p->b;
}

size_t thin_rows(const struct igemm_problem *p) {
    return smaller(p->a.matrix.lines, p->b.matrix.lines);
}

const char *refuse_unless_thin(const struct device *device, const void *problem) {
    const struct igemm_problem *p = problem;
    if (thin_rows(p) > THIN_ROWS)
        return "needs m or n to be at most 16";
    /* The thin factor is converted whole: a byte per value, and up to 1 KiB of padding per line. */
    size_t converted = THIN_ROWS * (p->k + KIB);
    size_t room = smaller(BLOCK_BUDGET, device->info.max_allocation_bytes);
    return converted > room ? "has no room for rows this long" : NULL;
}

unsigned thin_form(const struct device *device, const void *problem) {
    (void)device;
    return long_factor(problem)->as_bytes ? BYTES_FLAVOR : PLANES_FLAVOR;
}

/* A thin kernel divides a few lines among all items of a group, so short lines leave most items
 * idle. */
bool suits_thin(const struct device *device, const void *problem) {
    (void)device;
    return long_factor(problem)->matrix.chunks > 2 * (size_t)BLOCK_CHUNKS;
}
