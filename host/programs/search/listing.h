/* Where the results of a search go, query by query: a table of text, arrays, or both. */
#ifndef LISTING_H
#define LISTING_H

#include "cells.h"
#include "output.h"
#include "search/collection.h"
#include "verifier.h"

struct array_output {
    struct output output; /* has no file if it was not asked for */
    struct writer writer;
};

struct listing {
    const struct collection *database, *queries;
    bitmill_metric metric;
    size_t k;
    size_t next_query; /* the first query not yet written to the arrays */
    struct output table;
    struct cells cells;
    bool has_heading, counts_only;
    struct array_output indices, scores, counts, matrix;
};

static inline bool has_hit_arrays(const struct listing *listing) {
    return listing->indices.output.file || listing->scores.output.file;
}

/* Exits if an output conflicts with the other options. `k` is 0 for no limit. */
void check_listing_options(const struct options *options, size_t k);

/* Opens the files, so that one that cannot be written is refused before any long work. */
struct listing listing_open(const struct options *options);

void listing_start(struct listing *listing, const bitmill_search_args *args,
                   const struct collection *database, const struct collection *queries);

/* Queries must come in order. A skipped query, such as a removed row, has no hits in the arrays and
 * no line in the table. */
void list_hits(struct listing *listing, size_t query, struct hit_list list);
void list_count(struct listing *listing, size_t query, uint64_t count);

/* Appends one query's scores to the matrix, in the format of bitmill_scores. */
void list_scores(struct listing *listing, const void *scores);

void listing_commit(struct listing *listing);

#endif
