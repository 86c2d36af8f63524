/* An integer multiplication as the variants see it. It mirrors cl/igemm/problem.cl. */
#ifndef IGEMM_PROBLEM_H
#define IGEMM_PROBLEM_H

#include "blocks.h"
#include "packed.h"

#include <bitmill/igemm.h>

/* A value is (code << shift) + bias, where the code is unsigned and has `bits` bits. */
struct coding {
    unsigned bits, shift;
    int bias, least, most;
};

/* No bits for a value that is no type. */
struct coding coding_of(bitmill_int_type type);

/* Which bits of a byte may be set once its bias is taken off. */
static inline unsigned allowed_bits(struct coding coding) {
    return ((1U << coding.bits) - 1) << coding.shift;
}

static inline struct packed shape_in_form(size_t lines, size_t k, unsigned bits, bool as_bytes) {
    return as_bytes ? packed_shape(lines, 1, k) : packed_shape(lines, bits, divide_up(k, 8));
}

/* A factor once it is packed: its codes, and what they stand for. */
struct coded_matrix {
    struct packed matrix;
    struct coding coding;
    bool as_bytes; /* a byte for each code, however few its bits; otherwise bit planes */
};

/* A factor with no memory yet. */
static inline struct coded_matrix coded_shape(size_t lines, size_t k, struct coding coding,
                                              bool as_bytes) {
    return (struct coded_matrix){.matrix = shape_in_form(lines, k, coding.bits, as_bytes),
                                 .coding = coding,
                                 .as_bytes = as_bytes};
}

/* The form in which a factor is kept. Planes must save at least a sixth of the memory to be worth
 * widening, which seven never do. Each is padded to 256 terms, so short lines are bytes too. */
static inline struct coded_matrix stored_shape(size_t lines, size_t k, struct coding coding) {
    size_t as_planes = packed_line_bytes(shape_in_form(lines, k, coding.bits, false));
    size_t as_bytes = packed_line_bytes(shape_in_form(lines, k, coding.bits, true));
    return coded_shape(lines, k, coding, 6 * as_planes > 5 * as_bytes);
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

/* The one to widen within a kernel: of those that are planes, the one with more lines. */
static inline const struct coded_matrix *widened_factor(const struct igemm_problem *p) {
    if (p->a.as_bytes || p->b.as_bytes)
        return p->a.as_bytes ? &p->b : &p->a;
    return p->a.matrix.lines > p->b.matrix.lines ? &p->a : &p->b;
}

/* C as a product to be cut into blocks. Packed lines are never cut along k. */
static inline struct extent extent_of_c(size_t m, size_t n) {
    return (struct extent){.m = m, .n = n, .batches = 1};
}

/* Cuts `whole` into blocks of at most `size`, whose longer side is halved until they have at most
 * so many elements, or no side is longer than `shortest`. No block straddles two panels. */
struct blocks cut_by_panels(struct extent whole, struct extent size, size_t most_elements,
                            size_t shortest);

/* A factor as the caller holds it. */
struct raw_factor {
    const char *name; /* of the argument */
    bitmill_pack_args args;
};

/* Checks it, and settles its leading dimension. */
bool admit_raw(struct job *job, struct raw_factor *raw);

/* Packs as many of its lines as `to` has, from `first_line`. */
void pack_lines(struct job *job, const struct raw_factor *raw, size_t first_line,
                struct coded_matrix to);

struct bitmill_packed {
    cl_context opencl; /* which the buffer keeps alive */
    bitmill_int_type type;
    size_t k;
    struct coded_matrix coded;
};

enum form {
    AS_PLANES,
    AS_BYTES,
    AS_SPREAD_PLANES /* see cl/igemm/problem.cl */
};

/* The factor in this form: itself if it is so already, else a copy in `space`, which must hold
 * converted_bytes. */
struct packed convert(struct job *job, struct coded_matrix factor, size_t k, enum form form,
                      struct view space);
size_t converted_bytes(struct coded_matrix factor, size_t k, enum form form);

/* Into how many slices to cut the terms of these factors (split-K); 1 to leave them whole. */
size_t count_slices(const struct device *device, const struct variant *variant, struct packed a,
                    struct packed b);

/* One launch of the program, with the split-K that it needs, for factors in the kernel's form. */
void launch_product(struct job *job, const struct program *program, const struct igemm_problem *p,
                    struct packed a, struct packed b, struct view c);

/* The same product with the factors exchanged, which writes C through exchanged strides. */
struct igemm_problem exchanged(const struct igemm_problem *p);

/* The whole product, with each factor converted to its form a strip at a time. */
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

/* These leave one factor as planes, and take the other as bytes. Their kernels get, in turn, the
 * widened_factor as A, the same as B, and the longer factor as B. */
void enqueue_widening(struct job *job, const struct program *program, const void *problem);
void enqueue_cpu_widening(struct job *job, const struct program *program, const void *problem);
void enqueue_thin_widening(struct job *job, const struct program *program, const void *problem);

#endif
