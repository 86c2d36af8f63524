/* What the rows of variants.c decide about a problem: whether they take it, and in which flavor.
 * Each family of devices has a file of its own, and choices.c holds what they share. */
#ifndef IGEMM_CHOICES_H
#define IGEMM_CHOICES_H

#include "problem.h"

enum {
    THIN_ROWS = 16,
    TENSOR_TILE = 128, /* the rows of a tile on tensor cores */
    AMX_TILE = 256,    /* the rows and the columns of one with AMX */
};

/* What decides between bit planes and bytes. The unit of time is one multiply-add of bytes. */
struct cost_model {
    double passes_per_unit; /* one term of so many pairs of planes takes as long */
    double conversion;      /* to change one value from either form to the other */
    size_t fewest_lines;    /* a factor with fewer takes as long as one with these */
};

/* For each of the m x n x k products. A converted value serves every line of the other factor. */
double conversion_cost(const struct cost_model *model, const struct coded_matrix *factor,
                       const struct coded_matrix *other, bool to_bytes);

/* Of each of the m x n x k products, with its share of converting the factors to that form. */
double cost_in_form(const struct cost_model *model, const struct igemm_problem *p, bool as_bytes);

/* The flavors PLANES_FLAVOR and BYTES_FLAVOR, and the one of them that takes less time. */
extern const char *const form_flavors[];
unsigned cheaper_form(const struct cost_model *model, const struct igemm_problem *p);

/* Whether a factor that is yet to be packed had better be bytes, on any device. */
bool is_better_as_bytes(const struct coded_matrix *factor, const struct coded_matrix *other);

/* A thin product reads its long factor once, in the form that it is packed in. */
const struct coded_matrix *long_factor(const struct igemm_problem *p);
size_t thin_rows(const struct igemm_problem *p);
unsigned thin_form(const struct device *device, const void *problem);
bool suits_thin(const struct device *device, const void *problem);
const char *refuse_unless_thin(const struct device *device, const void *problem);

/* tensor_choices.c: NVIDIA's tensor cores */
extern const char *const wgmma_flavors[];
extern const char *const widening_flavors[];
extern const char *const thin_mma_flavors[];
unsigned tensor_form(const struct device *device, const void *problem);
unsigned wgmma_flavor(const struct device *device, const void *problem);
unsigned thin_mma_flavor(const struct device *device, const void *problem);
unsigned widening_flavor(const struct device *device, const void *problem);
const char *refuse_unless_planes(const struct device *device, const void *problem);
const char *refuse_many_planes(const struct device *device, const void *problem);
const char *refuse_unless_thin_planes(const struct device *device, const void *problem);

/* gpu_choices.c: other GPUs */
bool cannot_and_bits(const struct device *device, const void *problem);
unsigned mma_form(const struct device *device, const void *problem);
unsigned dot_product_form(const struct device *device, const void *problem);
unsigned scalar_form(const struct device *device, const void *problem);

/* cpu_choices.c */
bool has_byte_shuffle(const struct device *device);
unsigned cpu_form(const struct device *device, const void *problem);
unsigned amx_form(const struct device *device, const void *problem);
bool is_faster_by_amx(const struct device *device, const void *problem);
bool is_faster_by_widening(const struct device *device, const void *problem);
double cpu_cost(const struct device *device, const struct igemm_problem *p); /* without lookups */

#endif
