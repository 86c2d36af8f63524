/* The loader for any factor: one float a load. See sgemm/stage.cl.
 *
 * Neighbouring items take neighbouring floats, so a warp's loads coalesce wherever they start. An
 * item's own loads are evenly spaced, which is all that it needs to know of the direction:
 *
 *     along terms    0 1 2 3     along lines    0 4 0 4        the item that loads each float,
 *                    4 5 6 7                    1 5 1 5        with lines down and terms across
 *                    0 1 2 3                    2 6 2 6
 *                    4 5 6 7                    3 7 3 7 */
#ifndef SGEMM_SCALAR_LOADER_CL
#define SGEMM_SCALAR_LOADER_CL

#include "sgemm/stage.cl"

#if GROUP % TILE_M || GROUP % TILE_N || GROUP % TILE_K
#error "a group must cover whole rows and columns of a stage"
#endif

#define LOADS(lines) ((lines)*TILE_K / GROUP)

struct loader {
    uint loads, existing_loads; /* the others lie past the edge, and stay zero */
    global const float *from;
    ulong from_spacing, step;
    uint to, to_spacing;
    float loaded[LOADS(LONGER_SIDE)];
};

INLINE void load_floats(struct loader *loader, global const float *from, uint count) {
    UNROLL
    for (uint load = 0; load < LOADS(LONGER_SIDE); load++) {
        if (load < loader->loads && load < count)
            loader->loaded[load] = *from;
        from += loader->from_spacing;
    }
}

/* How many of an item's loads lie inside the panel's lines and the first `terms` terms. In `origin`
 * and `spacing`, x counts lines and y terms. */
INLINE uint loads_inside(struct panel panel, uint terms, uint2 origin, uint2 spacing) {
    if (origin.x >= panel.existing_lines || origin.y >= terms)
        return 0;
    return panel.along_terms ? DIVIDE_UP(panel.existing_lines - origin.x, spacing.x)
                             : DIVIDE_UP(terms - origin.y, spacing.y);
}

INLINE void start_loader(struct loader *loader, struct panel panel, uint whole_steps, uint terms) {
    uint item = get_local_id(0), pitch = PITCH(panel.lines);
    uint2 origin = panel.along_terms ? (uint2)(item / TILE_K, item % TILE_K)
                                     : (uint2)(item % panel.lines, item / panel.lines);
    uint2 spacing =
        panel.along_terms ? (uint2)(GROUP / TILE_K, 0) : (uint2)(0, GROUP / panel.lines);
    struct factor factor = panel.factor;

    loader->loads = LOADS(panel.lines);
    loader->existing_loads = loads_inside(panel, TILE_K, origin, spacing);
    loader->from = factor.at + origin.x * factor.line + origin.y * factor.term;
    loader->from_spacing = spacing.x * factor.line + spacing.y * factor.term;
    loader->step = TILE_K * factor.term;
    loader->to = origin.x + origin.y * pitch;
    loader->to_spacing = spacing.x + spacing.y * pitch;
    UNROLL
    for (uint load = 0; load < LOADS(LONGER_SIDE); load++)
        loader->loaded[load] = 0;
    load_floats(loader, loader->from + whole_steps * loader->step,
                loads_inside(panel, terms - whole_steps * TILE_K, origin, spacing));
}

INLINE void load_step(struct loader *loader) {
    load_floats(loader, loader->from, loader->existing_loads);
    loader->from += loader->step;
}

INLINE void store_step(const struct loader *loader, local float *stage) {
    UNROLL
    for (uint load = 0; load < LOADS(LONGER_SIDE); load++)
        if (load < loader->loads)
            stage[loader->to + load * loader->to_spacing] = loader->loaded[load];
}

#endif
