/* Heads: a second, shorter code for each vector of a segment.
 *
 * Real embeddings keep most of their variance in a third of their directions. A vector's head holds
 * its components in those directions, and the norm of the rest, which is its tail. The product of
 * two heads is at least that of their vectors (docs/bound.md), so every scan of codes can scan
 * heads instead. It then reads fewer bytes, and rules out fewer rows.
 *
 * Searches make heads when they have paid for them (search/head_choice.h). Heads are never saved.
 */
#ifndef INDEX_HEADS_H
#define INDEX_HEADS_H

#include "os_threads.h"
#include "spectrum.h"

/* The heads of all tiled rows of a segment. It is a value that holds a reference to their memory.
 */
struct heads {
    size_t length;           /* 0 if there are none */
    struct view basis;       /* see write_basis */
    struct tiled_rows tiled; /* shares the positions, ordinals and sums of the segment's codes */
    struct shared *owner;
};

/* The device memory of the heads of a resident segment. */
size_t heads_bytes(const struct row_format *format, const struct segment *segment, size_t length);

/* The longest heads that a segment may have, or 0. They add at most half to the memory of its
 * codes. */
size_t longest_head(const struct index_facts *facts, const struct segment *segment);

/* They are complete once the job has waited. Release the owner even after a failure. */
struct heads make_heads(struct job *job, const struct index_facts *facts,
                        const struct segment *segment, const struct spectrum *spectrum,
                        size_t length);

/* The leading components of `count` vectors of padded_length floats, in scratch, as
 * [count][heads->length]. */
struct view project(struct job *job, const struct row_format *format, const struct heads *heads,
                    struct view vectors, size_t count);

/* The most by which rounding moves those components, as a fraction of the vector's norm. */
float projection_error(const struct row_format *format, size_t length);

/* What the searches of a segment have learnt about its heads. It lasts as long as its tiles. */
struct head_record {
    struct shared shared;
    os_mutex lock; /* of the rest */
    bool is_busy;  /* a search is finding the spectrum, or making heads */
    struct spectrum *spectrum;
    struct heads heads;

    /* The nanoseconds that the searches so far would have saved with other heads: by length, and
     * before there was a spectrum, at best. */
    double missed[HEAD_LENGTHS], hoped_for;

    /* How many times as many rows have survived as the spectrum predicts, less one. Queries can be
     * quite unlike the rows. */
    double excess;
};

/* The record of a resident segment, which the first call makes. NULL on failure. */
struct head_record *head_record_of(const struct segment *segment, bitmill_error *error);

/* Gives the record these heads, with their reference. The caller holds its lock. */
void replace_heads(const struct row_format *format, const struct segment *segment,
                   struct heads heads);

/* Frees a segment's heads, if it has any, once no search uses them. */
void drop_heads(const struct row_format *format, const struct segment *segment);

#endif
