/* What the two codings of vectors share. cl/search/vectors/encode.cl has the kernels. */
#ifndef SEARCH_CODINGS_VECTORS_H
#define SEARCH_CODINGS_VECTORS_H

#include "coding.h"

/* The arguments behind VECTORS in cl/search/vectors/load.cl, and the number of dimensions. */
#define VECTORS(format, raw)                                                                       \
    VIEW((raw).view), U64((raw).pitch), VIEW((raw).scales), U32((format)->element),                \
        U32((format)->length)

const struct program *vector_encoder(struct job *job);

/* Gives `coded` the queries in the form that true scores are taken from. */
void normalise_queries(struct job *job, const struct query_lines *lines,
                       struct coded_queries *coded);

#endif
