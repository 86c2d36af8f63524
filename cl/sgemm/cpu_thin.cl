/* SGEMM for CPUs where one side is short. Packing the long factor would cost more than using it, so
 * it is read just once, where it lies. Which kernel runs depends on the direction in which it is
 * contiguous. Groups are of one item, and long sums use split-K (sgemm/slices.cl).
 *
 * Here the short factor's lines are called rows, even if they are B's. An item owns a tile of up to
 * TILE_M rows and `tile_lines` lines of the long factor. */
#include "sgemm/slices.cl"

#define LANES 16 /* floats in a cache line, and in a sum */
#define HELD 6   /* such vectors that stay in registers: twelve of AVX2's sixteen */

/* One slice of one tile. Its pointers are to its own first elements. */
struct tile {
    struct factor few, many;
    global float *c;
    ulong row_stride, line_stride; /* of C */
    uint rows, lines, terms;
};

#define TILING uint slices, uint slice_terms, uint tile_lines

/* Neighbouring groups take the same lines, which are then still in a cache. */
INLINE struct tile own_tile(PROBLEM, TILING) {
    ulong rows = min(m, n), lines = max(m, n);
    ulong down = DIVIDE_UP(rows, TILE_M), across = DIVIDE_UP(lines, tile_lines);
    ulong first_row = get_group_id(0) % down * TILE_M;
    ulong first_line = get_group_id(0) / down % across * tile_lines;
    ulong product = get_group_id(0) / down / across, first_term = product % slices * slice_terms;
    struct factor a = FACTOR_OF(a, product / slices), b = FACTOR_OF(b, product / slices);
    struct tile tile = {.few = m <= n ? a : b,
                        .many = m <= n ? b : a,
                        .row_stride = m <= n ? ldc : 1,
                        .line_stride = m <= n ? 1 : ldc,
                        .rows = min(rows - first_row, (ulong)TILE_M),
                        .lines = min(lines - first_line, (ulong)tile_lines),
                        .terms = min(k - first_term, (ulong)slice_terms)};
    tile.few.at += first_row * tile.few.line + first_term * tile.few.term;
    tile.many.at += first_line * tile.many.line + first_term * tile.many.term;
    tile.c = RESULT_OF(product) + first_row * tile.row_stride + first_line * tile.line_stride;
    return tile;
}

#define OWN_TILE                                                                                   \
    own_tile(m, n, k, batches, a_buffer, a_offset, a_line, a_term, a_batch, b_buffer, b_offset,    \
             b_line, b_term, b_batch, c_buffer, c_offset, ldc, c_batch, alpha, beta, slices,       \
             slice_terms, tile_lines)

/* Blends the first `count` sums into elements of C that lie `stride` apart. */
INLINE void store_sums(float16 sums, uint count, global float *c, ulong stride, float alpha,
                       float beta) {
    if (count >= LANES && stride == 1) {
        vstore16(BLEND(sums, vload16(0, c)), 0, c);
        return;
    }
    float parts[LANES];
    vstore16(sums, 0, parts);
    UNROLL_BY(1)
    for (uint i = 0; i < min(count, (uint)LANES); i++, c += stride)
        *c = BLEND(parts[i], *c);
}

/* The first `count` floats, then zeros. */
INLINE float16 load_some(global const float *from, uint count) {
    float parts[LANES] = {0};
    UNROLL_BY(1)
    for (uint i = 0; i < count; i++)
        parts[i] = from[i];
    return vload16(0, parts);
}

/* Adds HELD terms of LANES lines, which stay in registers, to the sums of every row. */
INLINE void add_held_terms(float16 *sums, uint rows, const float *factors,
                           const float16 held[HELD]) {
    UNROLL_BY(2)
    for (uint row = 0; row < rows; row++, factors += HELD) {
        float16 sum = sums[row];
        UNROLL
        for (uint i = 0; i < HELD; i++)
            sum += factors[i] * held[i];
        sums[row] = sum;
    }
}

/* For lines that lie side by side. It sweeps across the tile with HELD terms at a time, while it
 * prefetches the next ones. With fewer rows, a tile may have more than TILE_N lines. */
KERNEL void along_lines(PROBLEM, TILING) {
    const struct tile tile = OWN_TILE;
    uint vectors = DIVIDE_UP(tile.lines, LANES);
    float16 sums[TILE_M * TILE_N / LANES]; /* [vector][row] */
    for (uint i = 0; i < vectors * tile.rows; i++)
        sums[i] = 0;

    ulong pitch = tile.many.term;
    for (uint first = 0; first < tile.terms; first += HELD) {
        uint terms = min(tile.terms - first, (uint)HELD);
        float factors[TILE_M * HELD];
        for (uint row = 0; row < tile.rows; row++) {
            UNROLL
            for (uint i = 0; i < HELD; i++)
                factors[row * HELD + i] = i < terms ? term_of(tile.few, row, first + i) : 0;
        }
        global const float *from = tile.many.at + first * pitch;
        /* A ragged vector may be read whole if the matrix goes on. Its spare lanes are not stored.
         */
        bool goes_on = (tile.terms - first - terms) * pitch >= LANES;
        uint vector = 0, whole = goes_on ? vectors : terms == HELD ? tile.lines / LANES : 0;
        for (; vector < whole; vector++, from += LANES) {
            float16 held[HELD];
            UNROLL
            for (uint i = 0; i < HELD; i++) {
                held[i] = vload16(0, from + i * pitch);
                prefetch_line(from + (HELD + i) * pitch);
            }
            add_held_terms(sums + vector * tile.rows, tile.rows, factors, held);
        }
        for (; vector < vectors; vector++, from += LANES) {
            uint lines = tile.lines - vector * LANES;
            float16 held[HELD];
            UNROLL
            for (uint i = 0; i < HELD; i++)
                held[i] = i >= terms       ? 0
                          : lines >= LANES ? vload16(0, from + i * pitch)
                                           : load_some(from + i * pitch, lines);
            add_held_terms(sums + vector * tile.rows, tile.rows, factors, held);
        }
    }

    for (uint line = 0; line < tile.lines; line += LANES)
        for (uint row = 0; row < tile.rows; row++)
            store_sums(sums[line / LANES * tile.rows + row], tile.lines - line,
                       tile.c + row * tile.row_stride + line * tile.line_stride, tile.line_stride,
                       alpha, beta);
}

/* So many neighbouring terms, over and over. A CPU loads that as fast as a single float. */
INLINE float16 repeat_terms(global const float *from, uint depth) {
    if (depth == 1)
        return *from;
    if (depth == LANES)
        return vload16(0, from);
    if (depth == 2)
        return as_float16((ulong8)as_ulong(vload2(0, from)));
    float4 terms = vload4(0, from);
    return (float16)(terms, terms, terms, terms);
}

/* Copies terms of the short factor, as [step][row][term of the step]. Padding is zero. */
INLINE void pack_rows(float16 *packed, struct tile tile, uint first, uint terms, uint depth) {
    for (uint step = 0; step < DIVIDE_UP(terms, depth); step++)
        packed[step] = 0;
    for (uint row = 0; row < tile.rows; row++)
        for (uint term = 0; term < terms; term++)
            ((float *)(packed + term / depth))[row * depth + term % depth] =
                term_of(tile.few, row, first + term);
}

/* Adds the products of HELD lines with the packed rows, while it prefetches `ahead` of them. */
INLINE void add_lines(float16 sums[HELD], const float16 *packed,
                      global const float *const lines[HELD], long ahead, uint terms, uint depth) {
    float16 held[HELD];
    UNROLL
    for (uint i = 0; i < HELD; i++)
        held[i] = sums[i];
    size_t term = 0;
    while (term + LANES <= terms) {
        UNROLL
        for (uint i = 0; i < HELD; i++)
            prefetch_line(lines[i] + term + ahead);
        UNROLL_BY(4)
        for (uint step = 0; step < LANES / depth; step++, term += depth, packed++) {
            UNROLL
            for (uint i = 0; i < HELD; i++)
                held[i] += *packed * repeat_terms(lines[i] + term, depth);
        }
    }
    UNROLL_BY(1)
    for (; term + depth <= terms; term += depth, packed++) {
        UNROLL
        for (uint i = 0; i < HELD; i++)
            held[i] += *packed * repeat_terms(lines[i] + term, depth);
    }
    UNROLL
    for (uint i = 0; i < HELD; i++)
        sums[i] = held[i];
    UNROLL_BY(1)
    for (uint i = 0; i < HELD && term < terms; i++) {
        if (depth == LANES) {
            sums[i] += *packed * load_some(lines[i] + term, terms - term);
            continue;
        }
        float4 last = (float4)(lines[i][term], term + 1 < terms ? lines[i][term + 1] : 0,
                               term + 2 < terms ? lines[i][term + 2] : 0, 0);
        sums[i] += *packed * (depth == 2 ? last.s0101010101010101 : last.s0123012301230123);
    }
}

/* A line's sum has a lane for each of LANES / depth rows and `depth` neighbouring terms. */
INLINE void multiply_lines(float16 *sums, float16 *packed, struct tile tile, uint depth) {
    for (uint first = 0; first < tile.terms; first += TILE_K * depth) {
        uint terms = min(tile.terms - first, TILE_K * depth);
        pack_rows(packed, tile, first, terms, depth);
        for (uint line = 0; line < tile.lines; line += HELD) {
            global const float *lines[HELD];
            UNROLL
            for (uint i = 0; i < HELD; i++)
                lines[i] = tile.many.at + min(line + i, tile.lines - 1) * tile.many.line + first;
            add_lines(sums + line, packed, lines, HELD * tile.many.line, terms, depth);
        }
    }
}

/* For lines that are contiguous. With fewer than LANES rows, a vector takes several terms of each
 * row at once, so that few lanes are idle. The rows are packed TILE_K vectors at a time. */
KERNEL void along_terms(PROBLEM, TILING) {
    const struct tile tile = OWN_TILE;
    float16 sums[TILE_N + HELD], packed[TILE_K];
    for (uint line = 0; line < tile.lines + HELD; line++)
        sums[line] = 0;

    uint depth = tile.rows <= LANES / 4 ? 4 : tile.rows <= LANES / 2 ? 2 : 1;
    if (tile.rows == 1 && tile.terms >= 16 * LANES)
        depth = LANES;
    if (depth == LANES)
        multiply_lines(sums, packed, tile, LANES);
    else if (depth == 4)
        multiply_lines(sums, packed, tile, 4);
    else if (depth == 2)
        multiply_lines(sums, packed, tile, 2);
    else
        multiply_lines(sums, packed, tile, 1);

    for (uint line = 0; line < tile.lines; line++) {
        float16 sum = sums[line];
        for (uint left = depth; left > 1; left /= 2)
            sum.lo = sum.even + sum.odd;
        store_sums(sum, tile.rows, tile.c + line * tile.line_stride, tile.row_stride, alpha, beta);
    }
}
