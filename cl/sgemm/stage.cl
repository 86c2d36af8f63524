/* What the two loaders of sgemm/gpu.cl share. Each defines a `struct loader` that carries one
 * factor from global to local memory, through registers, and three functions:
 *
 *   start_loader  loads the last step, which may be short, and points at the first
 *   load_step     loads the next step, which is whole
 *   store_step    puts what was loaded in a stage
 *
 * Taking the steps in that order frees the main loop of tests for the end of the terms. */
#ifndef SGEMM_STAGE_CL
#define SGEMM_STAGE_CL

#include "sgemm/problem.cl"

/* A stage holds a step's share of each factor as [term][line]. The padding spreads a transposing
 * store over the banks. */
#define PITCH(lines) ((lines) + 4)
#define A_STAGE (TILE_K * PITCH(TILE_M))
#define STAGE (A_STAGE + TILE_K * PITCH(TILE_N))

#define LONGER_SIDE (TILE_M > TILE_N ? TILE_M : TILE_N)

/* The lines of a factor that a tile needs. */
struct panel {
    struct factor factor; /* from the tile's first line and term on */
    uint lines;           /* TILE_M or TILE_N */
    uint existing_lines;  /* from the first to the edge of the matrix */
    bool along_terms;     /* is how its floats follow each other in memory */
};

#endif
