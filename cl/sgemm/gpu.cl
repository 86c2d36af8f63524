/* SGEMM for GPUs, in plain OpenCL C.
 *
 * A group owns a TILE_M x TILE_N tile of C and takes TILE_K terms a step. An item holds
 * ITEM_M x ITEM_N sums as 4 x 4 blocks, and 32 items sit 4 down by 8 across, so a read of local
 * memory is one conflict-free float4 that feeds many multiplies. Global loads run one step ahead
 * and local reads one term ahead, which leaves one barrier a step and nothing to wait for.
 *
 * A group may have items enough to cover its tile several times. Each such team then takes its
 * share of every step's terms (sliced-K), so a small tile still fills a compute unit.
 *
 * A_ALONG_TERMS and B_ALONG_TERMS, where defined, fix the direction in which each factor is
 * contiguous and promise aligned vectors. Without them it is read at run time, for any problem. */
#include "lib/tiles.cl"
#include "sgemm/align.cl"
#include "sgemm/slices.cl"
#include "sgemm/stage.cl"

#ifdef A_ALONG_TERMS
#include "sgemm/vector_loader.cl"
#else
#include "sgemm/scalar_loader.cl"
#define A_ALONG_TERMS (a_term == 1)
#define B_ALONG_TERMS (b_term == 1)
#endif

#define SUMS (ITEM_M * ITEM_N)
#define TEAM_ITEMS (TILE_M / ITEM_M * (TILE_N / ITEM_N))
#define TEAMS (GROUP / TEAM_ITEMS)
#define TEAM_TERMS (TILE_K / TEAMS)

/* Intel's GPUs have registers for 8 x 8 sums, but not for two terms beside them. */
#define READS_AHEAD (SUMS != 64)

/* Two stages, whose room the teams later use to add up their sums. */
#define LOCAL_FLOATS (TEAMS > 1 && TILE_M * TILE_N > 2 * STAGE ? TILE_M * TILE_N : 2 * STAGE)

/* The column (x) and row (y) of an item's first sum in the tile. Lanes zigzag, which makes an
 * H100's reads of local memory a little faster than rows of eight do:
 *
 *      0  2  4  6  8 10 12 14
 *      1  3  5  7  9 11 13 15
 *     16 18 ...                */
INLINE uint2 item_corner(uint item) {
    const uint warps_across = TILE_N / (8 * ITEM_N);
    uint warp = item / 32, lane = item % 32;
    uint2 of_warp = (uint2)(warp % warps_across * 8 * ITEM_N, warp / warps_across * 4 * ITEM_M);
    uint2 of_lane = (uint2)(lane / 2 % 8 * 4, (lane / 16 * 2 + lane % 2) * 4);
    return of_warp + of_lane;
}

/* One term of an item's rows and columns. */
struct fragments {
    float a[ITEM_M], b[ITEM_N];
};

INLINE void read_four(float *to, local const float *from) {
    float4 four = *(local const float4 *)from;
    to[0] = four.x;
    to[1] = four.y;
    to[2] = four.z;
    to[3] = four.w;
}

INLINE void read_fragments(struct fragments *to, local const float *a, local const float *b,
                           int term) {
    UNROLL
    for (int i = 0; i < ITEM_M; i += 4)
        read_four(to->a + i, a + term * PITCH(TILE_M) + i * 4);
    UNROLL
    for (int j = 0; j < ITEM_N; j += 4)
        read_four(to->b + j, b + term * PITCH(TILE_N) + j * 8);
}

/* A GPU's registers cannot deliver three new operands every cycle. Going back and forth along the
 * rows, each multiply-add shares one with the one before. */
INLINE void accumulate(float sums[SUMS], const struct fragments *term) {
    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        UNROLL
        for (uint turn = 0; turn < ITEM_N; turn++) {
            uint j = i % 2 ? ITEM_N - 1 - turn : turn;
            sums[i * ITEM_N + j] += term->a[i] * term->b[j];
        }
    }
}

/* Leaves the total with team 0. */
INLINE void add_teams(float sums[SUMS], local float *room, uint team, uint item) {
    UNROLL
    for (uint giver = 1; giver < TEAMS; giver++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (team == giver) {
            UNROLL
            for (uint at = 0; at < SUMS; at++)
                room[at * TEAM_ITEMS + item] = sums[at];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (team == 0) {
            UNROLL
            for (uint at = 0; at < SUMS; at++)
                sums[at] += room[at * TEAM_ITEMS + item];
        }
    }
}

INLINE void store_four(global float *c, const float *four, int count, float alpha, float beta) {
    float4 sums = (float4)(four[0], four[1], four[2], four[3]);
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

INLINE struct factor factor_from(struct factor factor, uint line, uint term) {
    factor.at += line * factor.line + term * factor.term;
    return factor;
}

/* An offset in bytes spares the main loop a shift for each address. */
INLINE local float *in_stage(local float *in_first_stage, uint stage_bytes) {
    return (local float *)((local char *)in_first_stage + stage_bytes);
}

/* Each slice of each batch has a C of its own. As the stand-in for sgemm/split.cl, it learns only
 * on the device whether it is needed. */
#ifdef STANDS_IN
KERNEL void multiply(PROBLEM, uint slices, uint slice_terms, INPUT(needed)) {
    if (!*AT(const uint, needed))
        return;
#else
KERNEL void multiply(PROBLEM, uint slices, uint slice_terms) {
#endif
    local float stages[LOCAL_FLOATS] __attribute__((aligned(16)));
    uint tiles = DIVIDE_UP((uint)m, TILE_M) * DIVIDE_UP((uint)n, TILE_N);
    uint product = (uint)get_group_id(0) / tiles, batch = product / slices;
    uint2 corner = tile_corner((uint)get_group_id(0) % tiles, m, n);
    uint first_term = product % slices * slice_terms;
    uint terms = min(slice_terms, (uint)k - first_term);
    uint whole_steps = terms > 0 ? (terms - 1) / TILE_K : 0;

    struct panel a = {.factor = factor_from(FACTOR_OF(a, batch), corner.y, first_term),
                      .lines = TILE_M,
                      .existing_lines = m - corner.y,
                      .along_terms = A_ALONG_TERMS};
    struct panel b = {.factor = factor_from(FACTOR_OF(b, batch), corner.x, first_term),
                      .lines = TILE_N,
                      .existing_lines = n - corner.x,
                      .along_terms = B_ALONG_TERMS};
    struct loader a_loader, b_loader;
    start_loader(&a_loader, a, whole_steps, terms);
    start_loader(&b_loader, b, whole_steps, terms);
    store_step(&a_loader, stages);
    store_step(&b_loader, stages + A_STAGE);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint team = get_local_id(0) / TEAM_ITEMS % TEAMS, item = get_local_id(0) % TEAM_ITEMS;
    uint2 own = item_corner(item);
    local float *own_a = stages + team * TEAM_TERMS * PITCH(TILE_M) + own.y;
    local float *own_b = stages + A_STAGE + team * TEAM_TERMS * PITCH(TILE_N) + own.x;
    float sums[SUMS];
    UNROLL
    for (uint at = 0; at < SUMS; at++)
        sums[at] = 0;
    struct fragments fragments[2];
    read_fragments(&fragments[0], own_a, own_b, 0);

    uint stage = 0;
    for (int steps_left = whole_steps; steps_left >= 0; steps_left--) {
        if (steps_left > 0) {
            load_step(&a_loader);
            load_step(&b_loader);
        }
        UNROLL
        for (uint term = 0; term < TEAM_TERMS; term++) {
            if (!READS_AHEAD)
                accumulate(sums, &fragments[term % 2]);
            if (term == TEAM_TERMS - 1) {
                stage ^= STAGE * sizeof(float);
                store_step(&a_loader, in_stage(stages, stage));
                store_step(&b_loader, in_stage(stages + A_STAGE, stage));
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            read_fragments(&fragments[(term + 1) % 2], in_stage(own_a, stage),
                           in_stage(own_b, stage), (term + 1) % TEAM_TERMS);
            if (READS_AHEAD)
                accumulate(sums, &fragments[term % 2]);
        }
    }
    add_teams(sums, stages, team, item);
    if (team > 0)
        return;

    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        uint row = corner.y + own.y + i / 4 * 16 + i % 4;
        UNROLL
        for (uint j = 0; j < ITEM_N; j += 4) {
            uint column = corner.x + own.x + j * 8;
            store_four(RESULT_OF(product) + row * ldc + column, sums + i * ITEM_N + j,
                       row < (uint)m ? (int)n - (int)column : 0, alpha, beta);
        }
    }
}
