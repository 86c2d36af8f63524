/* The callbacks of the variants in variants.c: whether a variant takes a problem, and in which
 * flavor. Each family of devices has its own file, and choices.c holds the shared code. */
#ifndef IGEMM_CHOICES_H
#define IGEMM_CHOICES_H

#include "problem.h"

enum {
    THIN_ROWS = 16,
    TENSOR_TILE = 128, /* the rows of a tile on tensor cores */
    AMX_TILE = 256,    /* the rows and the columns of a tile with AMX */
};

/* The costs that decide between bit planes and bytes. The unit of time is one multiply-add of
 * bytes. */
struct cost_model {
    double passes_per_unit; /* how many pairs of planes can multiply one term in a unit of time */
    double conversion;      /* the time to convert one value, in either direction */
    size_t fewest_lines;    /* a factor with fewer lines takes as long as one with this many */
};

/* The time to convert `factor`, divided among the m x n x k multiply-adds. Each converted value is
 * used once for every line of `other`. */
double conversion_cost(const struct cost_model *model, const struct coded_matrix *factor,
                       const struct coded_matrix *other, bool to_bytes);

/* The time of one multiply-add in the given form, including the conversion of both factors. */
double cost_in_form(const struct cost_model *model, const struct igemm_problem *p, bool as_bytes);

/* The build options of PLANES_FLAVOR and BYTES_FLAVOR. cheaper_form returns the faster flavor. */
extern const char *const form_flavors[];
unsigned cheaper_form(const struct cost_model *model, const struct igemm_problem *p);

/* Whether an unpacked factor should be packed as bytes, on any device. */
bool is_better_as_bytes(const struct coded_matrix *factor, const struct coded_matrix *other);

/* A product is thin if one factor has at most THIN_ROWS lines. The other factor, called the long
 * factor, is read once in its stored form. */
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
bool lacks_and_mma(const struct device *device, const void *problem);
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
