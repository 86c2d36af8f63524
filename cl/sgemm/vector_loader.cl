/* The loader for aligned factors: four contiguous floats a load. See sgemm/stage.cl. */
#ifndef SGEMM_VECTOR_LOADER_CL
#define SGEMM_VECTOR_LOADER_CL

#include "sgemm/align.cl"
#include "sgemm/stage.cl"

#define LOADS(lines) DIVIDE_UP((lines)*TILE_K / 4, GROUP)

struct loader {
    uint lines;
    bool along_terms;
    ulong step;
    global const float *from[LOADS(LONGER_SIDE)];
    float4 loaded[LOADS(LONGER_SIDE)];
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
    for (uint load = 0; load < LOADS(LONGER_SIDE); load++)                                         \
        if (load < LOADS(loader->lines) && has_load(loader, load))

/* In a whole step, a vector that overhangs the last line still lies inside the matrix. Lines past
 * the edge repeat the first, and their sums are dropped. */
INLINE void start_loader(struct loader *loader, struct panel panel, uint whole_steps, uint terms) {
    loader->lines = panel.lines;
    loader->along_terms = panel.along_terms;
    loader->step = TILE_K * (panel.along_terms ? 1 : panel.factor.term);
    FOR_LOADS(load) {
        uint2 origin = load_origin(loader, load);
        uint line = origin.x < panel.existing_lines ? origin.x : 0;
        int terms_left = terms - whole_steps * TILE_K - origin.y;
        int lines_left = terms_left > 0 ? panel.existing_lines - line : 0;
        loader->from[load] =
            panel.factor.at + line * panel.factor.line + origin.y * panel.factor.term;
        loader->loaded[load] = load_up_to(loader->from[load] + whole_steps * loader->step,
                                          panel.along_terms ? terms_left : lines_left);
    }
}

INLINE void load_step(struct loader *loader) {
    FOR_LOADS(load) {
        loader->loaded[load] = *(global const float4 *)loader->from[load];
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

#endif
