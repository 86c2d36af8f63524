/* SGEMM where m or n is 1, at the speed of reading the matrix once. Which kernel runs depends on
 * the direction in which the matrix is contiguous. Long sums use split-K (sgemm/slices.cl). */
#include "sgemm/slices.cl"

#include <bitmill/reduce.cl>

typedef PASTE(float, VECTOR) floats_t;

/* One slice of one product. */
struct slice {
    struct factor matrix, vector;
    global float *c;
    ulong lines, c_stride;
    uint terms;
};

#define SLICE_OF(product)                                                                          \
    make_slice(FACTOR_OF(a, (product) / slices), FACTOR_OF(b, (product) / slices),                 \
               RESULT_OF(product), m, n, ldc, (product) % slices * slice_terms, k, slice_terms)

INLINE struct slice make_slice(struct factor a, struct factor b, global float *c, ulong m, ulong n,
                               ulong ldc, ulong first, ulong k, uint slice_terms) {
    a.at += first * a.term;
    b.at += first * b.term;
    uint terms = min(k - first, (ulong)slice_terms);
    return m == 1 ? (struct slice){b, a, c, n, 1, terms} : (struct slice){a, b, c, m, ldc, terms};
}

/* A GPU makes one wide load only where it is sure of the alignment. */
INLINE floats_t load_floats(global const float *from, bool aligned) {
    return aligned ? *(global const floats_t *)from : PASTE(vload, VECTOR)(0, from);
}

INLINE float dot_vectors(global const float *x, global const float *y, uint vectors, uint lane,
                         uint lanes, bool aligned) {
    floats_t sums[4] = {0};
    uint at = lane;
    for (; at + 3 * lanes < vectors; at += 4 * lanes) {
        prefetch_line(x + at * VECTOR + 256);
        UNROLL
        for (uint i = 0; i < 4; i++)
            sums[i] += load_floats(x + (at + i * lanes) * VECTOR, aligned) *
                       load_floats(y + (at + i * lanes) * VECTOR, aligned);
    }
    for (; at < vectors; at += lanes)
        sums[0] += load_floats(x + at * VECTOR, aligned) * load_floats(y + at * VECTOR, aligned);
    float parts[VECTOR], sum = 0;
    PASTE(vstore, VECTOR)(sums[0] + sums[1] + (sums[2] + sums[3]), 0, parts);
    UNROLL
    for (uint i = 0; i < VECTOR; i++)
        sum += parts[i];
    return sum;
}

/* For lines that are contiguous: a team of `lanes` items takes one. */
KERNEL void along_terms(PROBLEM, uint slices, uint slice_terms, uint lanes) {
    local float exchange[GROUP];
    ulong team = get_global_id(0) / lanes, product = team / (m * n), line = team - product * m * n;
    bool exists = product < batches * slices;
    struct slice slice = SLICE_OF(exists ? product : 0);
    global const float *x = slice.matrix.at + line * slice.matrix.line, *y = slice.vector.at;
    uint lane = get_local_id(0) & (lanes - 1),
         vectors = slice.vector.term == 1 ? slice.terms / VECTOR : 0;

    float sum = IS_ALIGNED(x, sizeof(floats_t)) && IS_ALIGNED(y, sizeof(floats_t))
                    ? dot_vectors(x, y, vectors, lane, lanes, true)
                    : dot_vectors(x, y, vectors, lane, lanes, false);
    UNROLL_BY(4)
    for (uint term = vectors * VECTOR + lane; term < slice.terms; term += lanes)
        sum += x[term] * y[term * slice.vector.term];
    sum = bitmill_team_sum_float(sum, lanes, exchange);
    global float *c = slice.c + line * slice.c_stride;
    if (exists && lane == 0)
        *c = BLEND(sum, *c);
}

#if STEPS == 1
#define TERMS_IN_FLIGHT 8
#else
#define TERMS_IN_FLIGHT 1
#endif

INLINE void add_terms(floats_t sums[STEPS], struct slice slice, ulong first_line, uint vectors,
                      bool aligned) {
    UNROLL_BY(TERMS_IN_FLIGHT)
    for (uint term = 0; term < slice.terms; term++) {
        global const float *from = slice.matrix.at + term * slice.matrix.term + first_line;
        float factor = slice.vector.at[term * slice.vector.term];
        UNROLL_BY(2)
        for (uint i = 0; i < (STEPS == 1 ? 1 : vectors); i++) {
            prefetch_line(from + slice.matrix.term + i * VECTOR);
            sums[i] += factor * load_floats(from + i * VECTOR, aligned);
        }
    }
}

/* For lines that lie side by side: an item takes STEPS vectors of them. */
KERNEL void along_lines(PROBLEM, uint slices, uint slice_terms) {
    ulong items = DIVIDE_UP(m * n, STEPS * VECTOR), product = get_global_id(0) / items;
    ulong first_line = (get_global_id(0) - product * items) * STEPS * VECTOR;
    if (product >= batches * slices)
        return;
    struct slice slice = SLICE_OF(product);
    uint lines = min(slice.lines - first_line, (ulong)STEPS * VECTOR), vectors = lines / VECTOR;
    union {
        floats_t vectors[STEPS];
        float lines[STEPS * VECTOR];
    } sums = {{0}};
    if (vectors > 0 && IS_ALIGNED(slice.matrix.at, sizeof(floats_t)) &&
        slice.matrix.term % VECTOR == 0)
        add_terms(sums.vectors, slice, first_line, vectors, true);
    else if (vectors > 0)
        add_terms(sums.vectors, slice, first_line, vectors, false);

    UNROLL_BY(VECTOR)
    for (uint i = 0; i < STEPS * VECTOR; i++) {
        if (i >= lines)
            break;
        float sum = sums.lines[i];
        for (uint term = 0; i >= vectors * VECTOR && term < slice.terms; term++)
            sum += term_of(slice.matrix, first_line + i, term) * term_of(slice.vector, 0, term);
        global float *c = slice.c + (first_line + i) * slice.c_stride;
        *c = BLEND(sum, *c);
    }
}
