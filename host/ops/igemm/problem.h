/* An integer multiplication as the variants see it. It mirrors cl/igemm/problem.cl. */
#ifndef IGEMM_PROBLEM_H
#define IGEMM_PROBLEM_H

#include "blocks.h"
#include "packed.h"

#include <bitmill/igemm.h>

/* A value is (code << shift) + bias, where the code is unsigned and has `bits` bits. */
struct code_format {
    unsigned bits, shift;
    int bias, least, most;
};

/* The result has `bits` = 0 if `type` is not a valid type. */
struct code_format code_format_of(bitmill_int_type type);

/* The bits that may be set in a valid value after the bias is subtracted. */
static inline unsigned allowed_bits(struct code_format format) {
    return ((1U << format.bits) - 1) << format.shift;
}

static inline struct packed shape_in_form(size_t lines, size_t k, unsigned bits, bool as_bytes) {
    return as_bytes ? packed_shape(lines, 1, k) : packed_shape(lines, bits, divide_up(k, 8));
}

/* A packed factor: its codes, and how they map to values. */
struct coded_matrix {
    struct packed matrix;
    struct code_format format;
    bool as_bytes; /* true: a byte for each code, whatever its bits; false: bit planes */
};

/* The shape of a packed factor, with no memory allocated. */
static inline struct coded_matrix coded_shape(size_t lines, size_t k, struct code_format format,
                                              bool as_bytes) {
    return (struct coded_matrix){.matrix = shape_in_form(lines, k, format.bits, as_bytes),
                                 .format = format,
                                 .as_bytes = as_bytes};
}

/* Chooses whether a factor is stored as bit planes or as bytes. Planes may have to be widened to
 * bytes later, so they must save at least a sixth of the memory. Seven planes never do. Each plane
 * is padded to 256 terms, so short lines are stored as bytes too. */
static inline struct coded_matrix stored_shape(size_t lines, size_t k, struct code_format format) {
    size_t as_planes = packed_line_bytes(shape_in_form(lines, k, format.bits, false));
    size_t as_bytes = packed_line_bytes(shape_in_form(lines, k, format.bits, true));
    return coded_shape(lines, k, format, 6 * as_planes > 5 * as_bytes);
}

struct igemm_problem {
    size_t k;
    struct coded_matrix a, b;
    struct view c;
    size_t c_row, c_column;                  /* strides, in elements */
    const struct unpacked_product *unpacked; /* set only while neither factor has been packed */
};

static inline const struct coded_matrix *other_factor(const struct igemm_problem *p,
                                                      const struct coded_matrix *factor) {
    return factor == &p->a ? &p->b : &p->a;
}

/* The factor that a widening kernel expands from planes to bytes. If both factors are planes, it is
 * the factor with more lines. */
static inline const struct coded_matrix *widened_factor(const struct igemm_problem *p) {
    if (p->a.as_bytes || p->b.as_bytes)
        return p->a.as_bytes ? &p->b : &p->a;
    return p->a.matrix.lines > p->b.matrix.lines ? &p->a : &p->b;
}

/* The extent of C, for cutting into blocks. Packed lines are never cut along k. */
static inline struct extent extent_of_c(size_t m, size_t n) {
    return (struct extent){.m = m, .n = n, .batches = 1};
}

/* Cuts `whole` into blocks. Starting from `size`, it halves a block's longer side until the block
 * has at most `most_elements`, or no side is longer than `shortest`. No block spans two panels. */
struct blocks cut_by_panels(struct extent whole, struct extent size, size_t most_elements,
                            size_t shortest);

/* An unpacked factor in the caller's memory. */
struct raw_factor {
    const char *name; /* the argument's name, for error messages */
    bitmill_pack_args args;
};

/* Validates the factor, and fills in its default leading dimension. */
bool validate_raw_factor(struct job *job, struct raw_factor *raw);

/* Fills `to` with the packed lines of `raw`, starting at `first_line`. */
void pack_lines(struct job *job, const struct raw_factor *raw, size_t first_line,
                struct coded_matrix to);

struct bitmill_packed {
    cl_context opencl; /* not retained: the buffer keeps it alive */
    bitmill_int_type type;
    size_t k;
    struct coded_matrix coded;
};

enum form {
    AS_PLANES,
    AS_BYTES,
    AS_SPREAD_PLANES /* see cl/igemm/problem.cl */
};

/* Returns the factor in `form`. If the factor is in another form, the result is a converted copy in
 * `space`, which must hold converted_bytes(). */
struct packed convert(struct job *job, struct coded_matrix factor, size_t k, enum form form,
                      struct view space);
size_t converted_bytes(struct coded_matrix factor, size_t k, enum form form);

/* The number of slices for split-K, or 1 if k is not split. */
size_t count_slices(const struct device *device, const struct variant *variant, struct packed a,
                    struct packed b);

/* Launches the multiply once, and adds up the slices if it used split-K. The factors must be in the
 * form that the kernel reads. */
void launch_product(struct job *job, const struct program *program, const struct igemm_problem *p,
                    struct packed a, struct packed b, struct view c);

/* The same product with A and B swapped. C's strides are swapped too, so the result is the same. */
struct igemm_problem swap_factors(const struct igemm_problem *p);

/* Computes the whole product. Each factor is converted to the given form, one strip at a time. */
void multiply_in_forms(struct job *job, const struct program *program,
                       const struct igemm_problem *p, enum form a_form, enum form b_form);

/* The launch plans. Each multiplies in bytes if the program's flavor is BYTES_FLAVOR. */
enum {
    PLANES_FLAVOR,
    BYTES_FLAVOR
};
void enqueue_tiles(struct job *job, const struct program *program, const void *problem);
void enqueue_tiles_small_first(struct job *job, const struct program *program, const void *problem);
void enqueue_thin(struct job *job, const struct program *program, const void *problem);

/* These plans pass one factor as planes, and one as bytes. The planes are widened_factor() as
 * A in the first plan, widened_factor() as B in the second, and long_factor() as B in the third. */
void enqueue_widening(struct job *job, const struct program *program, const void *problem);
void enqueue_cpu_widening(struct job *job, const struct program *program, const void *problem);
void enqueue_thin_widening(struct job *job, const struct program *program, const void *problem);

#endif
