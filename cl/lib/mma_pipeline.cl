/* Feeds the steps of a tile (lib/steps.cl) through a ring of stages to a warp's `mma.sync`. */
#ifndef LIB_MMA_PIPELINE_CL
#define LIB_MMA_PIPELINE_CL

#include "lib/mma.cl"
#include "lib/steps.cl"

#define CHUNK_PITCH (STAGE_LINES * 16)
#define STAGE_BYTES (STAGE_CHUNKS * 16)

/* Every card gives a kernel 48 KiB, but the driver may want a few bytes of them. Turing has 64 for
 * the two groups of a compute unit. */
#ifndef STAGES
#define STAGES (IS_TURING ? 2 : (48 * 1024 - 1) / STAGE_BYTES)
#endif

struct pipeline {
    local uint4 *stages;
    uint filling, reading; /* stages */
    uint step;             /* the next to copy */
#if IS_TURING
    uint4 held[COPY_ROUNDS];
#endif
};

#define DECLARE_PIPELINE(name)                                                                     \
    local uint4 name##_stages[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));                \
    struct pipeline name = {.stages = name##_stages}

INLINE uint stage_after(uint stage) {
    return stage + 1 == STAGES ? 0 : stage + 1;
}

INLINE uint stage_address(const struct pipeline *pipeline, uint stage) {
    return LOCAL_ADDRESS(pipeline->stages) + stage * STAGE_BYTES;
}

/* start_copy asks for the next step, and finish_copy waits for this item's share of the oldest. */
#if IS_TURING
INLINE void start_copy(struct pipeline *pipeline, struct packed a, struct packed b,
                       struct tile_pass pass) {
    fetch_step(pipeline->held, a, b, pass, pipeline->step++);
}

INLINE void finish_copy(struct pipeline *pipeline) {
    store_step(pipeline->stages + pipeline->reading * STAGE_CHUNKS, pipeline->held);
}
#else
/* Past the last step it commits an empty batch, which keeps the count that AWAIT_COPIES needs. */
INLINE void start_copy(struct pipeline *pipeline, struct packed a, struct packed b,
                       struct tile_pass pass) {
    uint stage = stage_address(pipeline, pipeline->filling);
    if (pipeline->step < step_count(a)) {
        UNROLL
        for (uint round = 0; round < COPY_ROUNDS; round++)
            copy_async(stage + place_in_stage(round) * 16,
                       source_of(a, b, pass, pipeline->step, round),
                       has_chunk_to_copy(a, pipeline->step));
    }
    commit_copies();
    pipeline->step++;
    pipeline->filling = stage_after(pipeline->filling);
}

INLINE void finish_copy(struct pipeline *pipeline) {
    AWAIT_COPIES(STAGES - 2);
}
#endif

/* Copies run STAGES - 1 steps ahead. */
INLINE uint start_steps(struct pipeline *pipeline, struct packed a, struct packed b,
                        struct tile_pass pass) {
    barrier(CLK_LOCAL_MEM_FENCE); /* some warp may still be reading the last product */
    pipeline->step = pipeline->filling = pipeline->reading = 0;
    for (uint ahead = 1; ahead < STAGES; ahead++)
        start_copy(pipeline, a, b, pass);
    return step_count(a);
}

/* Waits for the oldest step and returns its address. Every warp is then done with the step before
 * it, whose stage takes the next copy. */
INLINE uint next_step(struct pipeline *pipeline, struct packed a, struct packed b,
                      struct tile_pass pass) {
    finish_copy(pipeline);
    barrier(CLK_LOCAL_MEM_FENCE);
    start_copy(pipeline, a, b, pass);
    uint stage = stage_address(pipeline, pipeline->reading);
    pipeline->reading = stage_after(pipeline->reading);
    return stage;
}

/* Runs through the terms of one pass. */
#define FOR_STEPS(stage, pipeline, a, b, pass)                                                     \
    for (uint stage, steps_left = start_steps(pipeline, a, b, pass);                               \
         steps_left > 0 && (stage = next_step(pipeline, a, b, pass), true); steps_left--)

#endif
