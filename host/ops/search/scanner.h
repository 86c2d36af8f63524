/* A pass on the device: its memory, its programs, and what all of its kernels are given. */
#ifndef SEARCH_SCANNER_H
#define SEARCH_SCANNER_H

#include "codings/vectors.h"
#include "pass.h"

/* Rows that a pass comes to: a resident segment, or a chunk of a streamed one. */
struct visit {
    const struct segment *segment;
    struct tiled_rows tiled; /* if it is direct, only the shape of the raw rows */
    struct view live;        /* absent if the tiles hold no dead row */
    size_t base_row;         /* of the segment in its shard */

    struct raw_rows raw; /* vectors, where the device has them */
    size_t first, count; /* the ordinals that it covers, which are those of `raw` */
    bool is_direct;      /* they are all scored in fp32 */
};

struct scanner {
    const struct pass *pass;
    const struct program *scan, *select;
    struct coded_queries queries;
    struct view members, states, lists;
    struct view leader_states, leaders; /* where hits are provisional */
    struct feed feed;
    size_t rows_seen;
    bool needs_tightening; /* the lists have changed since they were last cut down */
};

/* What it takes of scratch lasts until the caller releases the job. */
void scanner_open(struct scanner *scanner, const struct pass *pass);

/* Publishes the hits, and asks for the states. */
void scanner_finish(struct scanner *scanner);

/* Whether some hits may be provisional. */
static inline bool scans_bytes(const struct pass *pass) {
    return pass->request->scoring.kernel == VECTOR_KERNEL && !pass->is_direct;
}

/* The 16-byte chunks of a line that are not all padding. */
size_t used_chunks(const struct scanner *scanner);

/* The arguments behind SEARCH in cl/search/hit.cl, and SCORER in cl/search/vectors/score.cl. */
#define SEARCH(scanner, visit)                                                                     \
    PACKED((scanner)->queries.packed), PACKED((visit)->tiled.packed),                              \
        VIEW((scanner)->queries.terms), VIEW((visit)->tiled.terms), VIEW((visit)->tiled.ordinals), \
        VIEW((visit)->tiled.tiles), VIEW((visit)->live), VIEW((scanner)->states),                  \
        VIEW((scanner)->lists), PARAMETERS(&(scanner)->pass->request->scoring),                    \
        U32(used_chunks(scanner)), U32((visit)->base_row)
#define SCORER(scanner, visit)                                                                     \
    VECTORS(&(scanner)->pass->request->facts->format, (visit)->raw), U32((visit)->first),          \
        VIEW((scanner)->queries.units), VIEW((scanner)->queries.unit_scales)

#define PAIR(x, y) ((struct kernel_argument){sizeof(cl_uint2), &(cl_uint2){{x, y}}})

#endif
