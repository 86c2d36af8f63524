/* The state of Lloyd's method on a device, and the steps that change it. Rows go by their places
 * among the index's live rows, so results do not depend on how the index is stored. */
#ifndef KMEANS_LLOYD_H
#define KMEANS_LLOYD_H

#include "index/codes.h"
#include "index/index.h"

/* Labels that are no cluster, as in cl/kmeans/steps.cl. */
#define UNLABELLED 0xFFFFFFFDU
#define NO_DIRECTION 0xFFFFFFFEU /* all zeros, under cosine */
#define REMOVED 0xFFFFFFFFU

/* As many rows of one segment as a launch takes. */
struct piece {
    const struct segment *segment;
    size_t first, count; /* by ordinal, with any removed rows */
    size_t first_place;  /* of its first live row */
    struct view memory;  /* its labels and distances, and then its codes unless it streams */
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

/* `index` has nothing deferred, and at least `k` live rows. Always pair it with
 * lloyd_close. */
bool lloyd_open(struct lloyd *lloyd, struct job *job, const bitmill_index *index, size_t k);
void lloyd_close(struct lloyd *lloyd);

/* Sets the first `count` centres, which under cosine are then normalised. A later call may only
 * append to them. */
void set_centres(struct lloyd *lloyd, const float *centres, size_t count);

/* Gives each row its nearest centre. If `updates_sums`, the clusters' sums and sizes follow. */
void assign_rows(struct lloyd *lloyd, bool updates_sums);

/* Moves these rows to these clusters, after assign_rows has updated the sums and fetch_labels. */
void move_rows(struct lloyd *lloyd, const uint32_t *places, const uint32_t *clusters, size_t count);

/* Makes each centre the mean of its rows, and starts the next turn. */
void move_centres(struct lloyd *lloyd);

/* These bring the host's copies up to date, and return whether the job is still going. */
bool fetch_labels(struct lloyd *lloyd);
bool fetch_centres(struct lloyd *lloyd);
bool fetch_sizes(struct lloyd *lloyd);

/* After fetch_sizes: whether any row has changed its cluster in this turn. */
bool has_changed(const struct lloyd *lloyd);

/* Copies rows to `memory`, side by side and as they are stored. */
struct host_vectors read_places(const struct lloyd *lloyd, const uint32_t *places, size_t count,
                                void *memory);

/* Floats of the rows' length and metric, side by side. */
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
