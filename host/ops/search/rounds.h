/* The launches of a pass: scans in rounds, and what happens to the lists between and after. */
#ifndef SEARCH_ROUNDS_H
#define SEARCH_ROUNDS_H

#include "pass.h"

/* Tiled rows that a pass comes to: a resident segment, or a chunk of a streamed one. */
struct visit {
    struct tiled_rows tiled;
    struct view live; /* absent if the tiles hold no dead row */
    size_t base_row;  /* of the segment in its shard */
};

/* A pass on the device. */
struct scanner {
    const struct pass *pass;
    const struct program *scan, *select;
    struct coded_queries queries;
    struct view members, states, lists;
    struct feed feed;
    size_t rows_seen;
    bool needs_tightening; /* a scan has run since the lists were last cut down */
};

/* What it takes of scratch lasts until the caller releases the job. */
void scanner_open(struct scanner *scanner, const struct pass *pass);

void scan_tiles(struct scanner *scanner, const struct visit *visit);

/* Publishes the hits, and asks for the states. */
void scanner_finish(struct scanner *scanner);

/* The arguments behind SEARCH in cl/search/hit.cl. */
#define SEARCH(scanner, visit)                                                                     \
    PACKED((scanner)->queries.packed), PACKED((visit)->tiled.packed),                              \
        VIEW((scanner)->queries.terms), VIEW((visit)->tiled.terms), VIEW((visit)->tiled.ordinals), \
        VIEW((visit)->tiled.tiles), VIEW((visit)->live), VIEW((scanner)->states),                  \
        VIEW((scanner)->lists), parameters_of(scanner), U32((visit)->base_row)

static inline struct kernel_argument parameters_of(const struct scanner *scanner) {
    const cl_uint4 *parameters = &scanner->pass->request->scoring.parameters;
    return (struct kernel_argument){.bytes = sizeof *parameters, .value = parameters};
}

#endif
