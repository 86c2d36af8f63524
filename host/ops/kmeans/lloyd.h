/* The state of Lloyd's method on a device, and the steps that change it. A row is identified by its
 * place, which is its rank among the index's live rows. Results therefore do not depend on how the
 * index is stored. */
#ifndef KMEANS_LLOYD_H
#define KMEANS_LLOYD_H

#include "index/codes.h"
#include "index/index.h"

/* Special labels, as in cl/kmeans/steps.cl. */
#define UNLABELLED 0xFFFFFFFDU
#define NO_DIRECTION 0xFFFFFFFEU /* all zeros, under cosine */
#define REMOVED 0xFFFFFFFFU

/* The rows of one segment that a single launch processes. */
struct piece {
    const struct segment *segment;
    size_t first, count; /* by ordinal, with any removed rows */
    size_t first_place;  /* of its first live row */
    struct view memory;  /* labels, distances, and codes unless the piece streams */
    bool has_codes;
};

struct lloyd {
    struct job *job;
    const bitmill_index *index;
    const struct row_format *format;
    size_t rows, k;

    /* On the host. */
    uint64_t *numbers; /* of the rows */
    uint32_t *labels;  /* of the rows, after fetch_labels */
    float *distances;  /* likewise: squared, and under cosine 2 - 2 score; 0 for NO_DIRECTION */
    float *centres;    /* k x dimensions, after fetch_centres */
    uint32_t *sizes;   /* of the clusters, after fetch_sizes */
    uint32_t *changed_in;
    cl_float4 *scales;
    bool has_centres; /* `centres` is up to date */

    const struct program *scan, *steps;
    struct segment *segments;
    struct piece *pieces;
    size_t segment_count, piece_count;
    struct feed feed;

    uint32_t turn;
    size_t centre_count; /* below k while k-means++ is drawing them */
    bool has_sums;

    /* cl/kmeans/steps.cl describes these. */
    struct {
        struct view origin, means, scales, values, order, spans, codes;
        struct view sums, sizes, changed_in;
    } device;
};

/* `index` must have no deferred work, and at least `k` live rows. Call lloyd_close even after a
 * failure. */
bool lloyd_open(struct lloyd *lloyd, struct job *job, const bitmill_index *index, size_t k);
void lloyd_close(struct lloyd *lloyd);

/* Sets the first `count` centres, which under cosine are then normalised. A later call may only
 * append to them. */
void set_centres(struct lloyd *lloyd, const float *centres, size_t count);

/* Labels each row with its nearest centre. If `updates_sums`, also updates the clusters' sums and
 * sizes. */
void assign_rows(struct lloyd *lloyd, bool updates_sums);

/* Moves row `places[i]` to cluster `clusters[i]`. First call assign_rows with `updates_sums`, and
 * then fetch_labels. */
void move_rows(struct lloyd *lloyd, const uint32_t *places, const uint32_t *clusters, size_t count);

/* Makes each centre the mean of its rows, and starts the next iteration. */
void move_centres(struct lloyd *lloyd);

/* These update the host's copies, and return false if the job has failed. */
bool fetch_labels(struct lloyd *lloyd);
bool fetch_centres(struct lloyd *lloyd);
bool fetch_sizes(struct lloyd *lloyd);

/* Whether any row changed its cluster in this iteration. Call fetch_sizes first. */
bool has_changed(const struct lloyd *lloyd);

/* Copies the rows at these places contiguously to `memory`, in their stored element type. */
struct host_vectors read_places(const struct lloyd *lloyd, const uint32_t *places, size_t count,
                                void *memory);

/* Describes `count` contiguous fp32 vectors that have the rows' length and metric. */
static inline struct host_vectors as_vectors(const struct row_format *format, const float *floats,
                                             size_t count) {
    struct host_vectors vectors = {.format = *format,
                                   .at = (const char *)floats,
                                   .count = count,
                                   .pitch = format->length * sizeof *floats};
    vectors.format.element = BITMILL_ELEMENT_FLOAT32;
    return vectors;
}

#endif
