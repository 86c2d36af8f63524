/* SGEMM for GPUs, in plain OpenCL C.
 *
 * A group owns a TILE_M x TILE_N tile of C and takes TILE_K terms a step. An item holds
 * ITEM_M x ITEM_N sums as 4 x 4 blocks, and 32 items sit 4 down by 8 across, so a read of local
 * memory is one conflict-free float4 that feeds many multiplies. Global loads run one step ahead
 * and local reads one term ahead, which leaves one barrier a step and nothing to wait for.
 *
 * A_ALONG_TERMS and B_ALONG_TERMS, where defined, fix the direction in which each factor is
 * contiguous and promise aligned vectors. Without them it is read at run time, for any problem. */
#include "lib/tiles.cl"
#include "sgemm/align.cl"
#include "sgemm/slices.cl"

#ifdef A_ALONG_TERMS
#define ALIGNED true
#else
#define ALIGNED false
#define A_ALONG_TERMS (a_term == 1)
#define B_ALONG_TERMS (b_term == 1)
#endif

/* A step's share of a factor lies in local memory as [term][line]. The padding spreads a
 * transposing store over the banks. */
#define PITCH(lines) ((lines) + 4)
#define LOADS(lines) DIVIDE_UP((lines)*TILE_K / 4, GROUP)
#define MOST_LOADS (TILE_M > TILE_N ? LOADS(TILE_M) : LOADS(TILE_N))

/* Carries one factor from global to local memory, four contiguous floats a load. */
struct loader {
    uint lines;
    bool along_terms;
    ulong step;
    global const float *from[MOST_LOADS];
    int lines_left[MOST_LOADS]; /* from the load's first line to the edge of the matrix */
    float4 loaded[MOST_LOADS];
};

/* The line (x) and term (y) at which an item's load starts. */
INLINE uint2 load_origin(const struct loader *loader, uint load) {
    uint vector = get_local_id(0) + load * GROUP;
    return loader->along_terms
               ? (uint2)(vector / (TILE_K / 4), vector % (TILE_K / 4) * 4)
               : (uint2)(vector % (loader->lines / 4) * 4, vector / (loader->lines / 4));
}

/* In a thin tile, some items have nothing to load. */
INLINE bool has_load(const struct loader *loader, uint load) {
    uint vectors = loader->lines * TILE_K / 4;
    return (load + 1) * GROUP <= vectors || get_local_id(0) + load * GROUP < vectors;
}

#define FOR_LOADS(load)                                                                            \
    UNROLL                                                                                         \
    for (uint load = 0; load < MOST_LOADS; load++)                                                 \
        if (load < LOADS(loader->lines) && has_load(loader, load))

/* Loads the last step, which may be short, and points at the first. Taking them in that order
 * frees the main loop of tests: its steps are whole, and a vector that overhangs the last line
 * still lies inside the matrix. Lines past the edge repeat others, and their sums are dropped. */
INLINE void start_loader(struct loader *loader, struct factor factor, uint first_line,
                         uint line_count, uint whole_steps, uint terms) {
    loader->step = TILE_K * (loader->along_terms ? 1 : factor.term);
    FOR_LOADS(load) {
        uint2 origin = load_origin(loader, load);
        uint line = first_line + origin.x < line_count ? first_line + origin.x : first_line;
        int terms_left = terms - whole_steps * TILE_K - origin.y;
        loader->from[load] = factor.at + line * factor.line + origin.y * factor.term;
        loader->lines_left[load] = line_count - line;
        loader->loaded[load] = load_up_to(loader->from[load] + whole_steps * loader->step,
                                          loader->along_terms ? terms_left
                                          : terms_left > 0    ? loader->lines_left[load]
                                                              : 0);
    }
}

INLINE void load_step(struct loader *loader) {
    FOR_LOADS(load) {
        loader->loaded[load] = ALIGNED
                                   ? *(global const float4 *)loader->from[load]
                                   : load_up_to(loader->from[load],
                                                loader->along_terms ? 4 : loader->lines_left[load]);
        loader->from[load] += loader->step;
    }
}

INLINE void store_step(const struct loader *loader, local float *stage) {
    uint pitch = PITCH(loader->lines);
    FOR_LOADS(load) {
        uint2 origin = load_origin(loader, load);
        local float *to = stage + origin.y * pitch + origin.x;
        float4 loaded = loader->loaded[load];
        if (loader->along_terms) {
            to[0] = loaded.x;
            to[pitch] = loaded.y;
            to[2 * pitch] = loaded.z;
            to[3 * pitch] = loaded.w;
        } else {
            *(local float4 *)to = loaded;
        }
    }
}

/* One term of an item's rows and columns. */
struct fragments {
    float4 a[ITEM_M / 4], b[ITEM_N / 4];
};

INLINE void read_fragments(struct fragments *to, local const float *a, local const float *b,
                           uint term) {
    UNROLL
    for (uint i = 0; i < ITEM_M / 4; i++)
        to->a[i] = *(local const float4 *)(a + term * PITCH(TILE_M) + i * 16);
    UNROLL
    for (uint j = 0; j < ITEM_N / 4; j++)
        to->b[j] = *(local const float4 *)(b + term * PITCH(TILE_N) + j * 32);
}

INLINE void accumulate(float4 sums[ITEM_M][ITEM_N / 4], const struct fragments *term) {
    UNROLL
    for (uint i = 0; i < ITEM_M / 4; i++) {
        UNROLL
        for (uint j = 0; j < ITEM_N / 4; j++) {
            sums[4 * i][j] += term->a[i].x * term->b[j];
            sums[4 * i + 1][j] += term->a[i].y * term->b[j];
            sums[4 * i + 2][j] += term->a[i].z * term->b[j];
            sums[4 * i + 3][j] += term->a[i].w * term->b[j];
        }
    }
}

INLINE void store_four(global float *c, float4 sums, int count, float alpha, float beta) {
    if (count >= 4 && IS_ALIGNED(c, 16)) {
        *(global float4 *)c = BLEND(sums, *(global float4 *)c);
        return;
    }
    float4 blended = BLEND(sums, load_up_to(c, count));
    if (count > 0)
        c[0] = blended.x;
    if (count > 1)
        c[1] = blended.y;
    if (count > 2)
        c[2] = blended.z;
    if (count > 3)
        c[3] = blended.w;
}

#define A_STAGE (TILE_K * PITCH(TILE_M))
#define STAGE (A_STAGE + TILE_K * PITCH(TILE_N))

/* Each slice of each batch has a C of its own. As the stand-in for sgemm/split.cl, it learns only
 * on the device whether it is needed. */
#ifdef STANDS_IN
KERNEL void multiply(PROBLEM, uint slices, uint slice_terms, INPUT(needed)) {
    if (!*AT(const uint, needed))
        return;
#else
KERNEL void multiply(PROBLEM, uint slices, uint slice_terms) {
#endif
    local float stages[2 * STAGE] __attribute__((aligned(16)));
    uint down = DIVIDE_UP((uint)m, TILE_M), across = DIVIDE_UP((uint)n, TILE_N);
    uint product = (uint)get_group_id(0) / (down * across), batch = product / slices;
    uint2 corner = tile_corner((uint)get_group_id(0) % (down * across), m, n);
    uint first_term = product % slices * slice_terms,
         terms = min(slice_terms, (uint)k - first_term);
    uint whole_steps = terms > 0 ? (terms - 1) / TILE_K : 0;

    struct factor a = FACTOR_OF(a, batch), b = FACTOR_OF(b, batch);
    a.at += first_term * a.term;
    b.at += first_term * b.term;
    struct loader a_loader = {TILE_M, A_ALONG_TERMS}, b_loader = {TILE_N, B_ALONG_TERMS};
    start_loader(&a_loader, a, corner.y, m, whole_steps, terms);
    start_loader(&b_loader, b, corner.x, n, whole_steps, terms);
    store_step(&a_loader, stages);
    store_step(&b_loader, stages + A_STAGE);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint warps_across = TILE_N / (8 * ITEM_N);
    uint warp = get_local_id(0) / 32, lane = get_local_id(0) % 32;
    uint y = warp / warps_across * 4 * ITEM_M + lane / 8 * 4;
    uint x = warp % warps_across * 8 * ITEM_N + lane % 8 * 4;
    float4 sums[ITEM_M][ITEM_N / 4] = {{0}};
    struct fragments fragments[2];
    read_fragments(&fragments[0], stages + y, stages + A_STAGE + x, 0);

    uint stage = 0;
    for (int steps_left = whole_steps; steps_left >= 0; steps_left--) {
        if (steps_left > 0) {
            load_step(&a_loader);
            load_step(&b_loader);
        }
        UNROLL
        for (uint term = 0; term < TILE_K; term++) {
            if (term == TILE_K - 1) {
                stage ^= STAGE;
                store_step(&a_loader, stages + stage);
                store_step(&b_loader, stages + stage + A_STAGE);
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            read_fragments(&fragments[(term + 1) % 2], stages + stage + y,
                           stages + stage + A_STAGE + x, (term + 1) % TILE_K);
            accumulate(sums, &fragments[term % 2]);
        }
    }

    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        uint row = corner.y + y + i / 4 * 16 + i % 4;
        UNROLL
        for (uint j = 0; j < ITEM_N / 4; j++) {
            uint column = corner.x + x + j * 32;
            store_four(RESULT_OF(product) + row * ldc + column, sums[i][j],
                       row < (uint)m ? (int)n - (int)column : 0, alpha, beta);
        }
    }
}
