/* Heads: a second, shorter code for each vector of a segment.
 *
 * Real embeddings keep most of their variance in a third of their directions. A vector's head holds
 * its components in those directions, and the norm of the remainder, which is called the tail. The
 * product of two heads is at least the product of their vectors (docs/bound.md), so any scan can
 * read heads instead of full codes. It then reads fewer bytes, but rules out fewer rows.
 *
 * A search makes heads once they would have saved enough time (search/head_choice.h). Heads are
 * never saved to a file. */
#ifndef INDEX_HEADS_H
#define INDEX_HEADS_H

#include "os_threads.h"
#include "spectrum.h"

/* The heads of all tiled rows of a segment. `owner` is a counted reference to their memory. */
struct heads {
    size_t length;           /* 0 if there are none */
    struct view basis;       /* see write_basis */
    struct tiled_rows tiled; /* shares the positions, ordinals and sums of the segment's codes */
    struct shared *owner;
};

/* The device memory of the heads of a resident segment. */
size_t heads_bytes(const struct row_format *format, const struct segment *segment, size_t length);

/* The greatest head length for a segment, or 0 if it cannot have heads. Heads may take at most half
 * as much memory as the segment's codes. */
size_t longest_head(const struct index_facts *facts, const struct segment *segment);

/* The heads are ready after the next job_wait. Release their owner even after a failure. */
struct heads make_heads(struct job *job, const struct index_facts *facts,
                        const struct segment *segment, const struct spectrum *spectrum,
                        size_t length);

/* Computes the leading components of `count` vectors of padded_length floats. The result is in
 * scratch memory, as [count][heads->length]. */
struct view project(struct job *job, const struct row_format *format, const struct heads *heads,
                    struct view vectors, size_t count);

/* A bound on the rounding error of `project`, as a fraction of the vector's norm. */
float projection_error(const struct row_format *format, size_t length);

/* A segment's heads, and the statistics from which searches choose their length. The record lives
 * as long as the segment's tiles. */
struct head_record {
    struct shared shared;
    os_mutex lock; /* guards the fields below */
    bool is_busy;  /* a search is finding the spectrum, or making heads */
    struct spectrum *spectrum;
    struct heads heads;

    /* The nanoseconds that earlier searches would have saved with other heads. `missed` has an
     * estimate for each length. `hoped_for` is the best case, counted while there is no spectrum
     * yet. */
    double missed[HEAD_LENGTHS], hoped_for;

    /* The ratio of the observed to the predicted number of surviving rows, minus 1. It corrects for
     * queries that are unlike the rows. */
    double excess;
};

/* Returns a resident segment's record, and creates it on the first call. Returns NULL on
 * failure. */
struct head_record *head_record_of(const struct segment *segment, bitmill_error *error);

/* Stores the heads in the segment's record, which takes over their reference. The caller must hold
 * the record's lock. */
void replace_heads(const struct row_format *format, const struct segment *segment,
                   struct heads heads);

/* Frees a segment's heads, if it has any, once no search uses them. */
void drop_heads(const struct row_format *format, const struct segment *segment);

#endif
