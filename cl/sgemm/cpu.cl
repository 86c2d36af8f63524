/* SGEMM for CPUs: groups of one item, explicit vectors, no barriers.
 *
 * `pack` copies A into panels of ITEM_M lines and B into panels of ITEM_N, each stored as
 * [term][line] and padded with zeros. `multiply` then keeps an ITEM_M x ITEM_N block of sums in
 * vector registers, of VECTOR floats each. TILE_K terms of one A panel stay in the first-level
 * cache while the tile's B panels stream past from the second, and C is walked along its rows. */
#include "sgemm/problem.cl"

#define PANELS_PER_GROUP 16
#define CACHE_LINE_FLOATS 16

typedef PASTE(float, VECTOR) floats;
#define LOAD_FLOATS PASTE(vload, VECTOR)
#define STORE_FLOATS PASTE(vstore, VECTOR)
#define ROW_VECTORS (ITEM_N / VECTOR)

/* Here and below, `count` is a constant, even, and at most ITEM_N. */
INLINE void copy_floats(global float *to, global const float *from, uint count) {
    UNROLL
    for (uint at = 0; at < ITEM_N; at += 8)
        if (at + 8 <= count)
            vstore8(vload8(0, from + at), 0, to + at);
    if (count & 4)
        vstore4(vload4(0, from + count / 8 * 8), 0, to + count / 8 * 8);
    if (count & 2)
        vstore2(vload2(0, from + count - 2), 0, to + count - 2);
}

INLINE void prefetch_floats(global const float *first, uint count) {
    UNROLL
    for (uint at = 0; at < ITEM_N; at += CACHE_LINE_FLOATS)
        if (at < count)
            prefetch_line(first + at);
}

INLINE void pack_panels(global float *restrict to, struct factor from, ulong lines, ulong k,
                        uint width, ulong first_panel) {
    ulong first_line = first_panel * width;
    uint count = min(lines - first_line, (ulong)PANELS_PER_GROUP * width), whole = count / width;
    from.at += first_line * from.line;
    to += first_line * k;
    /* Either way the source is read in the order in which it is stored. */
    if (from.line == 1) {
        for (ulong term = 0; term < k; term++) {
            for (uint panel = 0; panel < whole; panel++) {
                global const float *piece = from.at + term * from.term + panel * width;
                global float *packed = to + (panel * k + term) * width;
                prefetch_floats(piece + 4 * from.term, width);
                copy_floats(packed, piece, width);
            }
        }
    } else {
        for (uint panel = 0; panel < whole; panel++) {
            for (ulong term = 0; term < k; term++) {
                UNROLL
                for (uint i = 0; i < ITEM_N; i++)
                    if (i < width)
                        to[(panel * k + term) * width + i] = term_of(from, panel * width + i, term);
            }
        }
    }
    for (ulong term = 0; term < k && whole * width < count; term++)
        for (uint i = 0, line = whole * width; i < width; i++, line++)
            to[(whole * k + term) * width + i] = line < count ? term_of(from, line, term) : 0;
}

/* Each batch's packed form is all of B's panels, which keeps them aligned, then all of A's. */
INLINE ulong packed_floats(ulong lines, ulong k, uint width) {
    return DIVIDE_UP(DIVIDE_UP(lines, width) * width * k, 16) * 16;
}

KERNEL void pack(SHAPE, FACTOR(a), FACTOR(b), OUTPUT(packed)) {
    ulong a_groups = DIVIDE_UP(m, PANELS_PER_GROUP * ITEM_M);
    ulong b_groups = DIVIDE_UP(n, PANELS_PER_GROUP * ITEM_N);
    ulong b_floats = packed_floats(n, k, ITEM_N);
    /* Neighbouring groups run on one core, so A's and B's are spread evenly among each other. */
    ulong groups = a_groups + b_groups, batch = get_group_id(0) / groups;
    ulong group = get_group_id(0) % groups, b_before = group * b_groups / groups;
    global float *to = AT(float, packed) + batch * (b_floats + packed_floats(m, k, ITEM_M));
    if ((group + 1) * b_groups / groups > b_before)
        pack_panels(to, FACTOR_OF(b, batch), n, k, ITEM_N, b_before * PANELS_PER_GROUP);
    else
        pack_panels(to + b_floats, FACTOR_OF(a, batch), m, k, ITEM_M,
                    (group - b_before) * PANELS_PER_GROUP);
}

INLINE void multiply_block(global const float *a, global const floats *b, uint terms,
                           global float *c, ulong ldc, uint rows, uint columns, float alpha,
                           float beta) {
    floats sums[ITEM_M][ROW_VECTORS];
    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        UNROLL
        for (uint j = 0; j < ROW_VECTORS; j++)
            sums[i][j] = 0;
        prefetch_floats(c + i * ldc, ITEM_N);
        prefetch_line(c + i * ldc + ITEM_N - 1);
    }
    UNROLL_BY(4)
    for (uint term = 0; term < terms; term++, a += ITEM_M, b += ROW_VECTORS) {
        UNROLL
        for (uint i = 0; i < ITEM_M; i++) {
            UNROLL
            for (uint j = 0; j < ROW_VECTORS; j++)
                sums[i][j] += a[i] * b[j];
        }
    }
    UNROLL
    for (uint i = 0; i < ITEM_M; i++, c += ldc) {
        if (i < rows && columns == ITEM_N) {
            UNROLL
            for (uint j = 0; j < ROW_VECTORS; j++)
                STORE_FLOATS(BLEND(sums[i][j], LOAD_FLOATS(j, c)), j, c);
        } else if (i < rows) {
            float row[ITEM_N];
            UNROLL
            for (uint j = 0; j < ROW_VECTORS; j++)
                STORE_FLOATS(sums[i][j], j, row);
            for (uint j = 0; j < columns; j++)
                c[j] = BLEND(row[j], c[j]);
        }
    }
}

/* A group owns `tile_rows` x TILE_N of C. Neighbouring groups share their B panels. */
KERNEL void multiply(SHAPE, INPUT(packed), RESULT, ulong tile_rows) {
    ulong down = DIVIDE_UP(m, tile_rows), across = DIVIDE_UP(n, TILE_N), tile = get_group_id(0);
    ulong batch = tile / (down * across), b_floats = packed_floats(n, k, ITEM_N);
    ulong top = tile % down * tile_rows, left = tile / down % across * TILE_N;
    global const float *b =
        AT(const float, packed) + batch * (b_floats + packed_floats(m, k, ITEM_M));
    global const float *a = b + b_floats;

    /* Equal steps of about TILE_K terms: a short last one would cost a whole sweep of C. */
    ulong step = DIVIDE_UP(max(k, 1UL), max((k + TILE_K / 2) / TILE_K, 1UL));
    for (ulong first = 0; first == 0 || first < k; first += step)
        for (ulong row = top; row < min(top + tile_rows, m); row += ITEM_M)
            for (ulong column = left; column < min(left + TILE_N, n); column += ITEM_N)
                multiply_block(a + row * k + first * ITEM_M,
                               (global const floats *)(b + column * k + first * ITEM_N),
                               min(k - first, step), RESULT_OF(batch) + row * ldc + column, ldc,
                               min(m - row, (ulong)ITEM_M), min(n - column, (ulong)ITEM_N), alpha,
                               first == 0 ? beta : 1);
}
